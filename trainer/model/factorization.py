"""A trained model as plain arrays: what training gives, and what every later stage takes."""

import dataclasses

import numpy as np

from trainer.model.mixtures import Mixtures
from trainer.model.side import Side
from trainer.model.specification import Specification
from trainer.model.timeline import Timeline

Lists = tuple[np.ndarray, np.ndarray]
"""`(starts, columns)`: row `i` has `columns[starts[i]:starts[i + 1]]`."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Factorization:
    """For text, `rows` are words and `columns` contexts. A table's rows have `seen` columns."""

    rows: Side
    columns: Side
    specification: Specification
    seen: Lists | None = None
    timeline: Timeline | None = None
    mixtures: Mixtures | None = None

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.rows.vectors.shape[1]


def as_lists(rows: np.ndarray, columns: np.ndarray, count: int) -> Lists:
    """The columns of each of `count` rows, from cells in any order."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))])
    return starts, columns[np.argsort(rows, kind="stable")]


def listed_cells(lists: Lists, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell that these rows list: its row's place in `rows`, and its column."""
    starts, sizes = lists[0][rows], lists[0][rows + 1] - lists[0][rows]
    owners = np.repeat(np.arange(len(rows)), sizes)
    return owners, lists[1][np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners]]
