"""What every format of table offers: columns that are picked by name or position."""

import abc
import copy
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from trainer.errors import InputError
from trainer.reading.cells.fields import Batch, Place, as_lists
from trainer.reading.cells.number_reader import NumberReader
from trainer.reading.formats.splitting import Row
from trainer.reading.sources.lines import Origins

BATCH = 1 << 19
"""The usual number of rows in a batch."""

MAX_NESTING = 64
_MAX_LISTED_NAMES = 20


class Records(abc.ABC):
    """A table in any format. `records.open_records` makes one.

    Attributes:
        name: what to call it in a message.
        names: the column names; for a grid, its first row, which may turn out to be data.
        where: says where the record of a given number stands.
        data_positions: the columns, without an index, partitions and empty ones at the end.
        outer_positions: those of a named index, and of the folders that partition it.
        is_grid: whether it is a text table or a sheet.
        delimiter: that of a text table.
        decimal: a grid's decimal mark, if the user or its cells have settled that.
    """

    is_grid = False
    delimiter: str | None = None
    decimal: str | None = None
    _keeps_empty_rows = False

    def __init__(self, name: str, names: Iterable[str], origins: Origins, outer: int = 0) -> None:
        self.name = name
        self.names = [each.strip() for each in names]
        self.origins = origins
        self.where = origins.where
        self.data_positions = list(range(len(self.names) - outer))
        self.outer_positions = list(range(len(self.data_positions), len(self.names)))

    @abc.abstractmethod
    def read(self, positions: list[int], header: bool, batch_rows: int = BATCH) -> Iterator[Batch]:
        """Yields batches of some columns, none of them empty.

        Args:
            positions: the columns, from 0.
            header: whether to skip a grid's first row.
            batch_rows: the most rows in a batch. A grid bounds the size of its batches itself.
        """

    def rows(self, positions: list[int], header: bool, batch_rows: int = 1 << 14) -> Iterator[Row]:
        """As `read`, but yields each record's number and cells as text. A list gives several."""
        for columns, numbers in self.read(positions, header, batch_rows):
            lists = [as_lists(cells, self.place(numbers)) for cells in columns]
            for number, *cells in zip(numbers.tolist(), *lists, strict=True):
                yield number, list(itertools.chain.from_iterable(cells))

    def has_header(self, positions: list[int]) -> bool | None:
        """Whether the first row names these columns; `None` if it could be either."""
        return True

    def skip_further_headers(self) -> None:  # noqa: B027  (only a grid has any)
        """Leaves out the units, tickers or questions that stand in rows below a header."""

    def with_empty_rows(self) -> Self:
        """Also a grid's rows whose cells are all empty, for results that must line up with it."""
        records = copy.copy(self)
        records._keeps_empty_rows = True
        return records

    def place(self, numbers: np.ndarray) -> Place:
        """Returns what says where each row of a batch stands."""
        return lambda index: self.where(numbers[index])

    def number_reader(self, decimal: str | None, advice: str = "") -> NumberReader:
        """Returns a reader for one column of numbers. See `NumberReader` for the arguments."""
        return NumberReader(self.decimal or decimal, self.delimiter, advice)

    def has(self, column: str) -> bool:
        """Whether a column has this name, in any case."""
        return column.strip().casefold() in map(str.casefold, self.names)

    def pick(self, columns: Sequence[str]) -> tuple[list[int], bool]:
        """Returns the positions of some columns, and whether that proves there is a header."""
        if self.is_grid and all(map(self._is_position, columns)):
            return [int(column) - 1 for column in columns], False
        return [self.position(column) for column in columns], True

    def position(self, column: str) -> int:
        """Finds a column by its name, then by its name in any case, then by its position from 1."""
        wanted = column.strip()
        for spell in (str, str.casefold):
            found = [index for index, name in enumerate(self.names) if spell(name) == spell(wanted)]
            if len(found) > 1:
                raise InputError(
                    f"{self.name} has several columns named {wanted!r}. Give a position from 1."
                )
            if found:
                return found[0]
        if self._is_position(wanted):
            return int(wanted) - 1

        message = f"{self.name} has no column {wanted!r}. It has {self.listing()}."
        if self.is_grid:
            message += " If that is not its header, give a position from 1"
            message += ", or check --delimiter and --decimal." if self.delimiter else "."
        raise InputError(message)

    def listing(self) -> str:
        """Returns the first column names, for a message."""
        listed = ", ".join(repr(name[:30]) for name in self.names[:_MAX_LISTED_NAMES])
        return f"{listed}, ..." if len(self.names) > _MAX_LISTED_NAMES else listed

    def _is_position(self, column: str) -> bool:
        return column.strip().isdecimal() and 1 <= int(column) <= len(self.names)


def too_deep(where: str) -> InputError:
    """Returns the error for fields that are nested past the limit."""
    return InputError(f"{where}: fields are nested past the limit of {MAX_NESTING} levels.")
