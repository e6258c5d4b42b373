"""A trained model as plain arrays: what training gives, and what every later stage takes."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np

from trainer.component import components
from trainer.config import Config
from trainer.counting.cells import make_cells
from trainer.errors import InputError
from trainer.model import ops
from trainer.model.parts import Part
from trainer.model.scorer import Cells, Scorer
from trainer.model.side import Lists, Side
from trainer.model.specification import Specification

SomePart = TypeVar("SomePart", bound=Part)


@dataclasses.dataclass(frozen=True)
class Record(Part):
    """The data behind a table's model, for `update` and for baselines. Older models have none.

    Attributes:
        values: those of the cells that `seen` lists.
        events: a log's, as `trainer.counting.cells.make_events` orders them.
        test: the cells that were held out. A column past the model's is one that it lacks.
        tested: of a random hold-out, the lists of a model without it. A value is a rank.
    """

    prefix = "record"

    values: np.ndarray
    events: np.ndarray | None = None
    test: np.ndarray | None = None
    tested: np.ndarray | None = None


@dataclasses.dataclass(frozen=True)
class Strongest(Part):
    """A text's cells, of the lower triangle, whose counts are above the `[1]` floor."""

    prefix = "strongest"

    cells: np.ndarray
    floor: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Factorization:
    """A trained model.

    Attributes:
        rows, columns: the two sides. For text, they are words and contexts.
        seen: the columns that each row of a table has.
        record: the data behind a table's model.
        strongest: a text's largest counts.
        parts: the components' arrays, by their class. See `part`.
        path: the local folder that it was opened from.
        is_stored: whether that folder holds these very rows, and not those that were folded in.
    """

    rows: Side
    columns: Side
    specification: Specification
    seen: Lists | None = None
    record: Record | None = None
    strongest: Strongest | None = None
    parts: Mapping[type[Part], Part] = dataclasses.field(default_factory=dict)
    path: Path = Path()
    is_stored: bool = False

    @property
    def config(self) -> Config:
        """What it was counted and trained with."""
        return self.specification.config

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

    def side(self, side: str) -> Side:
        """`rows` for "row", and `columns` for "column"."""
        if side not in ("row", "column"):
            raise InputError(f"--side must be row or column, not {side!r}.")
        return self.rows if side == "row" else self.columns

    def part(self, kind: type[SomePart]) -> SomePart | None:
        """A component's arrays of this class, if the model has them."""
        return cast("SomePart | None", self.parts.get(kind))

    def with_parts(self, *parts: Part) -> Self:
        """With these parts added, or in place of those of the same classes."""
        added = {type(part): part for part in parts}
        return dataclasses.replace(self, parts={**self.parts, **added})

    def without_parts(self, *kinds: type[Part]) -> Self:
        """Without the parts of these classes."""
        kept = {kind: part for kind, part in self.parts.items() if kind not in kinds}
        return dataclasses.replace(self, parts=kept)

    def with_state(self, section: type, **changes: Any) -> Self:
        """With these fields of a component's `state` changed."""
        return self.specified(state=self.specification.state.replace(section, **changes))

    @functools.cached_property
    def scorer(self) -> Scorer:
        """What gives its cells their whole score: a component's scorer, or else that of μ."""
        offered = (component.scorer(self) for component in components())
        return next(filter(None, offered), self.specification.scorer)

    def cells(self, rows: np.ndarray, columns: np.ndarray, dtype: type = np.float32) -> Cells:
        """The `[n]` cells at these positions, with all that their score reads."""
        sides = self.rows.encode(rows, dtype), self.columns.encode(columns, dtype)
        cells = self.scorer.pairs(*sides, self.specification.likelihood.shared)
        return cells.paired(self.scorer.pair_parameters(self, rows, columns))


def as_lists(rows: np.ndarray, columns: np.ndarray, count: int) -> Lists:
    """The columns of each of `count` rows, from cells in any order."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))])
    return starts, columns[np.argsort(rows, kind="stable")]


def listed_cells(lists: Lists, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell that these rows list: its row's place in `rows`, and its column."""
    owners, places = ops.spans(lists[0], rows)
    return owners, lists[1][places]
