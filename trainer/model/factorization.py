"""A trained model as plain arrays: what training gives, and what every later stage takes."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np

from trainer.component import sole_offer
from trainer.config import Config
from trainer.counting import paging
from trainer.counting.cells import make_cells
from trainer.counting.history import STEP
from trainer.errors import InputError
from trainer.model import ops
from trainer.model.data import MissingDataError, ModelData
from trainer.model.parts import Part
from trainer.model.record import Record, Strongest
from trainer.model.scorer import Cells, Scorer
from trainer.model.side import DEVIATIONS, Lists, Side
from trainer.model.specification import Specification

SomePart = TypeVar("SomePart", bound=Part)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Factorization:
    """A trained model.

    Attributes:
        rows, columns: the two sides. For text, they are words and contexts.
        specification: all that is not an array.
        seen: the columns that each row of a table has.
        strongest: a text's largest counts.
        parts: its further arrays, by their class. See `part`.
        data: the private parts that are stored beside it.
        path: the local folder that it was opened from; `None` for a model in memory.
        place: the path or URL at which this very model is stored; `None` once rows are folded in.
    """

    rows: Side
    columns: Side
    specification: Specification
    seen: Lists | None = None
    strongest: Strongest | None = None
    parts: Mapping[type[Part], Part] = dataclasses.field(default_factory=dict)
    data: ModelData | None = None
    path: Path | None = None
    place: str | None = None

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
        """The numbers of rows and of columns."""
        return len(self.rows), len(self.columns)

    @property
    def label(self) -> str:
        """What a message calls it, at the start of a sentence."""
        return "The model" if self.path is None else str(self.path)

    @property
    def has_same_keys(self) -> bool:
        """Whether the rows and the columns have the same keys, in the same order."""
        return list(self.rows.keys) == list(self.columns.keys)

    @property
    def has_posterior(self) -> bool:
        """Whether its factors have standard deviations."""
        return DEVIATIONS in self.rows.extras

    @property
    def record(self) -> Record | None:
        """The data behind a table's model. Like `part`, it fails if `MODEL.data` is missing."""
        return self.part(Record)

    @functools.cached_property
    def history(self) -> np.ndarray | None:
        """`Counts.history` of what it was trained on, from its `record`."""
        return self.record.steps() if self.record else None

    @property
    def visits(self) -> np.ndarray:
        """The `Guests.visits` to its columns, from its `record`. There may be none."""
        guests = self.record.guests if self.record else None
        return guests.visits(self.columns.find(guests.column_keys)) if guests else np.empty(0, STEP)

    def at_posterior_mean(self) -> Self:
        """Without the standard deviations of its factors, so that predictions take the mean."""
        if not self.has_posterior:
            return self
        rows = _without_deviations(self.rows)
        columns = _without_deviations(self.columns)
        return dataclasses.replace(self, rows=rows, columns=columns)

    def specified(self, **changes: Any) -> Self:
        """With these fields of its specification changed."""
        specification = dataclasses.replace(self.specification, **changes)
        return dataclasses.replace(self, specification=specification)

    def seen_span(self, row: int) -> slice:
        """Where a table's row lies in the columns of `seen`, and in any array along them."""
        assert self.seen is not None
        starts, _ = self.seen
        return slice(starts[row], starts[row + 1])

    def seen_columns(self, row: int) -> np.ndarray:
        """The columns of the filled cells of a table's row, as a view."""
        assert self.seen is not None
        _, columns = self.seen
        return columns[self.seen_span(row)]

    def filled_cells(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The filled cells of a table, by row. Without a `record`, each has the value 1.

        Args:
            rows: the positions of the rows whose cells are wanted; by default all.
        """
        assert self.seen is not None
        starts, columns = self.seen
        if rows is None:
            rows = np.arange(len(self.rows))
        owners, places = ops.spans(starts, rows)
        record = self.record
        values = paging.take(record.values, places) if record else np.ones(len(places))
        return make_cells(rows[owners], paging.take(columns, places), values)

    def cell_parts(self) -> Iterator[np.ndarray]:
        """Yields all the `filled_cells`, about a million at a time, in whole rows."""
        assert self.seen is not None
        for rows in paging.row_ranges(self.seen[0]):
            yield self.filled_cells(np.arange(rows.start, rows.stop))

    def side(self, side: str) -> Side:
        """`rows` for "row", and `columns` for "column"."""
        if side not in ("row", "column"):
            raise InputError(f"--side must be row or column, not {side!r}.")
        return self.rows if side == "row" else self.columns

    def part(self, kind: type[SomePart]) -> SomePart | None:
        """Its arrays of this class, if it was trained with any.

        Raises:
            MissingDataError: if they belong in `MODEL.data`, and cannot be read there.
        """
        if kind not in self.parts and self.data and kind.prefix in self.data.prefixes:
            return kind.from_arrays(self.data.groups[kind.prefix])
        return cast("SomePart | None", self.parts.get(kind))

    def part_at_hand(self, kind: type[SomePart]) -> SomePart | None:
        """Like `part`, for an answer that can do without one which is missing."""
        try:
            return self.part(kind)
        except MissingDataError:
            return None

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
        offered = sole_offer("scorer", lambda component: component.scorer(self))
        return self.specification.scorer if offered is None else offered

    def cells(self, rows: np.ndarray, columns: np.ndarray, dtype: type = np.float32) -> Cells:
        """The `[n]` cells at these positions, with all that their score reads."""
        cells = self.scorer.pairs(
            self.rows.encode(rows, dtype),
            self.columns.encode(columns, dtype),
            self.specification.likelihood.shared,
        )
        return cells.paired(self.scorer.pair_parameters(self, rows, columns))


def as_lists(rows: np.ndarray, columns: np.ndarray, count: int) -> Lists:
    """The columns of each of `count` rows, from cells in any order."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))])
    return starts, columns[np.argsort(rows, kind="stable")]


def listed_cells(lists: Lists, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell that these rows list: its row's index in `rows`, and its column."""
    starts, columns = lists
    row_indices, entry_indices = ops.spans(starts, rows)
    return row_indices, paging.take(columns, entry_indices)


def _without_deviations(side: Side) -> Side:
    extras = {name: array for name, array in side.extras.items() if name != DEVIATIONS}
    return dataclasses.replace(side, extras=extras)
