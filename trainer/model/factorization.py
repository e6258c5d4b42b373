"""A trained model as plain arrays: what training gives, and what every later stage takes."""

import dataclasses
from typing import Any, Self

import numpy as np

from trainer.counting.cells import make_cells
from trainer.model import ops
from trainer.model.side import Lists, Side
from trainer.model.specification import Specification
from trainer.recommend.signals.past import Links, Past
from trainer.usage.periods.timeline import Timeline
from trainer.usage.senses.mixtures import Mixtures


@dataclasses.dataclass(frozen=True)
class Record:
    """The data behind a table's model, for `update` and for baselines. Older models have none.

    Attributes:
        values: those of the cells that `seen` lists.
        events: a log's, as `trainer.counting.cells.make_events` orders them.
        test: the cells that were held out. A column past the model's is one that it lacks.
        tested: of a random hold-out, the lists of a model without it. A value is a rank.
    """

    values: np.ndarray
    events: np.ndarray | None = None
    test: np.ndarray | None = None
    tested: np.ndarray | None = None


@dataclasses.dataclass(frozen=True)
class Strongest:
    """A text's cells, of the lower triangle, whose counts are above the `[1]` floor."""

    cells: np.ndarray
    floor: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Factorization:
    """For text, `rows` are words and `columns` contexts. A table's rows have `seen` columns.

    Where the score has signals, `past` holds numbers for each seen cell, and `links` lead from
    those cells to other columns.
    """

    rows: Side
    columns: Side
    specification: Specification
    seen: Lists | None = None
    record: Record | None = None
    past: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    links: dict[str, Links] = dataclasses.field(default_factory=dict)
    strongest: Strongest | None = None
    timeline: Timeline | None = None
    mixtures: Mixtures | None = None

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.rows.vectors.shape[1]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def specified(self, **changes: Any) -> Self:
        """With these fields of its specification changed."""
        own = dataclasses.replace(self.specification, **changes)
        return dataclasses.replace(self, specification=own)

    def filled_cells(self) -> np.ndarray:
        """A table's. Without a `record`, each has the value 1."""
        assert self.seen is not None
        rows = np.repeat(np.arange(len(self.rows), dtype=np.int32), np.diff(self.seen[0]))
        values = self.record.values if self.record else np.ones(len(rows))
        return make_cells(rows, self.seen[1], values)

    def past_of(self, rows: np.ndarray, own: bool = True) -> Past:
        """Of the rows at some positions. Without `own`, it says nothing of repeats."""
        assert self.seen is not None
        owners, places = ops.spans(self.seen[0], rows)
        numbers = {name: x[places] for name, x in self.past.items() if own or name == "weight"}
        return Past(len(rows), owners, self.seen[1][places], numbers)


def as_lists(rows: np.ndarray, columns: np.ndarray, count: int) -> Lists:
    """The columns of each of `count` rows, from cells in any order."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))])
    return starts, columns[np.argsort(rows, kind="stable")]


def listed_cells(lists: Lists, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell that these rows list: its row's place in `rows`, and its column."""
    owners, places = ops.spans(lists[0], rows)
    return owners, lists[1][places]
