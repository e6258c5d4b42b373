"""A table of any size, while it is counted: its keys in memory, and its lines in pieces."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from trainer.counting.cells import Array, make_cells, renumbered
from trainer.counting.counts import Counts
from trainer.counting.fingerprints import Inputs
from trainer.counting.npy import PART_ITEMS
from trainer.counting.tables.guests import GuestLines
from trainer.counting.tables.pieces import Pieces, Space, as_lines
from trainer.reading.cells.identifiers import Spellings
from trainer.reading.table import Table


@dataclasses.dataclass(frozen=True)
class TableLines:
    """The filled lines of a table. A pair may stand more than once.

    Attributes:
        row_keys, column_keys: the distinct identifiers, in which the lines hold positions.
        lines: their values are finite. A count is not 0, and a negative one is a return.
        is_dated: whether the table is a log, whose lines have times.
        is_sequence: whether the lines have no times, but their order is that of the events.
        has_sessions: whether a column of sessions was read with the lines.
        is_real: whether the values are real values, and not counts.
        exports: one more than the highest `export` of a line.
        names: what to show for the columns, by key.
        headings: the table's own name for `row`, `column`, `value` and any further column.
        is_swapped: whether the headings made the file's second column the rows.
        date_order: the one in which its dates are written, if that matters.
        zeros: how many lines were left out for a count of 0.
        originals: the lines as read of the pairs that `joining.settled` has changed.
        inputs: the fingerprints of what it was read from.
        guests: a log's lines that have a session but no row.
    """

    row_keys: list[str]
    column_keys: list[str]
    lines: Pieces
    is_dated: bool = False
    is_sequence: bool = False
    has_sessions: bool = False
    is_real: bool = False
    exports: int = 1
    names: dict[str, str] = dataclasses.field(default_factory=dict)
    headings: dict[str, str] = dataclasses.field(default_factory=dict)
    is_swapped: bool = False
    date_order: str | None = None
    zeros: int = 0
    originals: Array | None = None
    inputs: Inputs = dataclasses.field(default_factory=Inputs)
    guests: GuestLines | None = None

    @classmethod
    def of_matrix(cls, matrix: Table, is_real: bool, space: Space) -> "TableLines":
        """The filled cells of a matrix that has been read."""
        starts = range(0, len(matrix.values), PART_ITEMS)
        parts = (matrix.only(slice(start, start + PART_ITEMS)) for start in starts)
        cells = (make_cells(part.rows, part.columns, part.values) for part in parts)
        return cls(matrix.row_keys, matrix.column_keys, pieces_of(cells, space), is_real=is_real)

    @classmethod
    def of_counts(cls, counts: Counts, parts: Iterable[Array], space: Space) -> "TableLines":
        """Some of a table's cells or steps, with all else that its counts keep."""
        return cls(
            counts.rows.keys,
            counts.columns.keys,
            pieces_of(parts, space),
            is_dated=counts.is_dated,
            is_real=not counts.kind.absent_is_zero,
            names=dict(zip(counts.columns.keys, counts.columns.names or (), strict=False)),
            originals=counts.originals,
            inputs=Inputs.of(counts),
            guests=GuestLines.of(counts.guests, space),
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of row keys and of column keys."""
        return len(self.row_keys), len(self.column_keys)

    @property
    def is_ordered(self) -> bool:
        """Whether the table has a history."""
        return self.is_dated or self.is_sequence

    def with_lines(self, lines: Pieces) -> "TableLines":
        """Other lines, under the same keys."""
        return dataclasses.replace(self, lines=lines)

    def by_pair(self) -> "TableLines":
        """See `Pieces.by_pair`."""
        return self.with_lines(self.lines.by_pair())

    def respelled(self, row_keys: list[str], column_keys: list[str]) -> "TableLines":
        """The table with these keys in place of its own. Equal ones become one."""
        if row_keys == self.row_keys and column_keys == self.column_keys:
            return self
        spellings = zip(self.column_keys, column_keys, strict=True)
        names = {new: self.names[old] for old, new in spellings if old in self.names}
        table = dataclasses.replace(self, row_keys=row_keys, column_keys=column_keys, names=names)
        return table.numbered_after([], [])

    def with_guests_spelled(self, spellings: Spellings) -> "TableLines":
        """The table with its guests' columns spelled as some known ones are."""
        if self.guests is None:
            return self
        guests = self.guests.respelled(spellings.of_all(self.guests.column_keys))
        return dataclasses.replace(self, guests=guests)

    def numbered_after(self, row_keys: Sequence[str], column_keys: Sequence[str]) -> "TableLines":
        """The same lines, under these distinct keys and then those of its own that they lack."""
        all_rows, row_ids = _extended(row_keys, self.row_keys)
        all_columns, column_ids = _extended(column_keys, self.column_keys)
        lines = self.lines.changed(renumbered, row_ids=row_ids, column_ids=column_ids)
        return dataclasses.replace(self, row_keys=all_rows, column_keys=all_columns, lines=lines)

    def in_memory(self) -> Table:
        """All the lines, in one table."""
        lines = np.concatenate(list(self.lines.read("Reading")))
        cells = lines["row"], lines["column"], lines["value"]
        times = lines["time"] if self.is_dated else None
        sessions = lines["session"] if lines["session"].any() else None
        return Table(self.row_keys, self.column_keys, *cells, times, self.names, sessions)


def pieces_of(parts: Iterable[Array], space: Space) -> Pieces:
    """Takes in arrays of cells, events or steps."""
    return Pieces.of(map(as_lines, parts), space)


def _extended(known: Sequence[str], more: list[str]) -> tuple[list[str], Array]:
    """All the distinct keys, and the position among them of each of `more`."""
    positions = {key: position for position, key in enumerate(known)}
    ids = np.array([positions.setdefault(key, len(positions)) for key in more], np.int32)
    return list(positions), ids
