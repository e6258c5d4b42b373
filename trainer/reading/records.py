"""The one reader of records: named columns, whatever the format that they are stored in."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading import columnar, json_lines
from trainer.reading.cells import count_filled, is_word
from trainer.reading.delimited import DelimitedFile
from trainer.reading.fields import Batch, Place, as_keys, to_numpy
from trainer.reading.files import format_of
from trainer.reading.lines import TextFile
from trainer.reading.number_reader import NumberReader
from trainer.reading.sheets import Sheet
from trainer.reading.splitting import Row

Grid: TypeAlias = DelimitedFile | Sheet
"""Rows of text cells, the first of which may or may not name the columns."""

_BATCH_ROWS = 1 << 19
# Python's strings take more memory than Arrow's.
_PYTHON_BATCH_ROWS = 1 << 14
_MAX_LISTED_NAMES = 20


@dataclasses.dataclass(frozen=True)
class Records:
    """A table whose columns are picked by name or position. `open_records` makes one.

    Attributes:
        name: what to call it in a message.
        names: the column names; for a grid, its first row, which may turn out to be data.
        where: says where the record of a given number stands.
        grid: the text file or sheet behind it, if any.
    """

    name: str
    names: list[str]
    where: Callable[[int], str]
    _read_batches: Callable[[list[int], bool, int], Iterator[Batch]]
    grid: Grid | None = None

    def read(
        self, positions: list[int], header: bool, batch_rows: int = _BATCH_ROWS
    ) -> Iterator[Batch]:
        """Yields batches of some columns, none of them empty.

        Args:
            positions: the columns, from 0.
            header: whether to skip a grid's first row.
            batch_rows: the rows in a batch. A grid bounds the size of its batches itself.
        """
        for columns, record_numbers in self._read_batches(positions, header, batch_rows):
            if len(record_numbers):
                yield columns, record_numbers

    def rows(
        self, positions: list[int], header: bool, batch_rows: int = _PYTHON_BATCH_ROWS
    ) -> Iterator[Row]:
        """As `read`, but yields each record's number and cells as text. A list gives several."""
        for columns, record_numbers in self.read(positions, header, batch_rows):
            lists = [as_lists(cells, self.place(record_numbers)) for cells in columns]
            for record_number, *cells in zip(record_numbers.tolist(), *lists, strict=True):
                yield record_number, list(itertools.chain.from_iterable(cells))

    @property
    def is_grid(self) -> bool:
        """Whether it is a text table or a sheet, whose first row may be data."""
        return self.grid is not None

    @property
    def delimiter(self) -> str | None:
        """What separates the fields of a text table."""
        return self.grid and self.grid.delimiter

    @property
    def decimal(self) -> str | None:
        """The decimal mark, if the user gave it or the format settles it."""
        return self.grid and self.grid.decimal

    def has_header(self, positions: list[int]) -> bool | None:
        """Whether the first row names these columns; `None` if it could be either."""
        return not self.grid or all(is_word(self.names[position]) for position in positions)

    def with_empty_rows(self) -> "Records":
        """Also a grid's rows whose cells are all empty, for results that must line up with it."""
        grid = self.grid
        if grid is None:
            return self

        def read_batches(positions: list[int], header: bool, batch_rows: int) -> Iterator[Batch]:
            for columns, lines in grid.batches(header):
                yield [columns[position] for position in positions], lines

        return dataclasses.replace(self, _read_batches=read_batches)

    def place(self, record_numbers: np.ndarray) -> Place:
        """Returns what says where each row of a batch stands."""
        return lambda index: self.where(record_numbers[index])

    def file_numbers(self, record_numbers: np.ndarray) -> np.ndarray:
        """Returns the file that each record is from, counted from 0. Small files come joined."""
        if isinstance(self.grid, DelimitedFile):
            return self.grid.file_numbers(record_numbers)
        return np.zeros(len(record_numbers), np.int32)

    def number_reader(self, decimal: str | None, advice: str = "") -> NumberReader:
        """Returns a reader for one column of numbers. See `NumberReader` for the arguments."""
        if self.grid is None:
            return NumberReader(decimal, None, advice)
        return NumberReader(self.grid.decimal, self.grid.delimiter, advice)

    def has(self, column: str) -> bool:
        """Whether a column has this name, in any case."""
        return column.strip().casefold() in [name.casefold() for name in self.names]

    def pick(self, columns: Sequence[str]) -> tuple[list[int], bool]:
        """Finds columns that the user gave by name or by position from 1.

        Returns:
            Their positions from 0, and whether the first row is thereby known to be a header.
        """
        if self.grid and all(map(self._is_position, columns)):
            return [int(column) - 1 for column in columns], False
        return [self.position(column) for column in columns], True

    def position(self, column: str) -> int:
        """Finds a column by its name, then by its name in any case, then by its position from 1."""
        wanted = column.strip()
        found = [index for index, name in enumerate(self.names) if name == wanted]
        if not found:
            folded = wanted.casefold()
            found = [index for index, name in enumerate(self.names) if name.casefold() == folded]
        if len(found) > 1:
            raise InputError(
                f"{self.name} has several columns named {wanted!r}. Give a position from 1."
            )
        if found:
            return found[0]
        if self._is_position(wanted):
            return int(wanted) - 1

        message = f"{self.name} has no column {wanted!r}. It has {self.listing()}."
        if self.grid:
            message += " If that is not its header, give a position from 1"
            message += ", or check --delimiter and --decimal." if self.grid.delimiter else "."
        raise InputError(message)

    def listing(self) -> str:
        """Returns the first column names, for a message."""
        listed = [repr(name[:30]) for name in self.names[:_MAX_LISTED_NAMES]]
        if len(self.names) > _MAX_LISTED_NAMES:
            listed.append("...")
        return ", ".join(listed)

    def _is_position(self, column: str) -> bool:
        return column.strip().isdecimal() and 1 <= int(column) <= len(self.names)


def open_records(source: Any, encoding: str, options: TableOptions) -> Records:
    """Opens a CSV, TSV, Parquet, JSON Lines or Excel file, a pandas frame or an Arrow table."""
    if columnar.is_frame(source):
        return _frame_records(source)
    file_format = stored_format(source, encoding)
    if file_format == "parquet":
        return _records_read_by_name(
            str(source),
            columnar.parquet_names(source),
            lambda row: f"{source}, row {row}",
            functools.partial(columnar.parquet_batches, source),
        )
    if file_format == "json":
        file = TextFile(source, encoding)
        read = functools.partial(json_lines.read_batches, file)
        return _records_read_by_name(file.name, json_lines.names_in(file), file.where, read)
    return grid_records(open_grid(source, encoding, options), options)


def open_column(source: Any, column: str, encoding: str, options: TableOptions) -> Records:
    """As `open_records`, for one column of numbers, which may be all that the file has."""
    return open_records(source, encoding, options)


def stored_format(path: Any, encoding: str) -> str:
    """Returns `delimited`, `json`, `parquet` or `sheet`. JSON Lines often lack their suffix."""
    if by_suffix := format_of(path):
        return by_suffix
    filled_lines = (line for line in TextFile(path, encoding).sample() if line.strip())
    return "json" if json_lines.is_object(next(filled_lines, "")) else "delimited"


def open_grid(path: Any, encoding: str, options: TableOptions) -> Grid:
    """Opens a workbook, or else a text table."""
    if format_of(path) == "sheet":
        return Sheet(path, options)
    return DelimitedFile(TextFile(path, encoding), options)


def grid_records(grid: Grid, options: TableOptions) -> Records:
    """Returns the records of a grid, whose `head` is made to start at its first filled row."""
    first_line, first = next(row for row in grid.head if count_filled(row[1]))
    grid.head = [row for row in grid.head if row[0] >= first_line]
    is_short = len(first) < grid.width and any(
        count_filled(fields[len(first) :]) for _, fields in grid.head
    )
    if is_short:
        assert isinstance(grid, DelimitedFile)  # a sheet's rows all have its width
        if not _lacks_only_the_corner(grid, first, options):
            raise grid.uneven(first_line, first)
        first = ["", *first]
        grid.head[0] = (first_line, first)

    names = [name.strip() for name in first[: grid.width]]
    names += [""] * (grid.width - len(names))

    def read_batches(positions: list[int], header: bool, batch_rows: int) -> Iterator[Batch]:
        return _filled_rows(grid, positions, header)

    return Records(grid.name, names, grid.where, read_batches, grid)


def as_lists(cells: pa.Array, place: Place) -> list[list[str]]:
    """Returns each cell's identifiers: a list's elements, or else the cell alone."""
    if not hasattr(cells, "value_lengths"):
        return [[key] for key in as_keys(cells, place).to_pylist()]
    keys = iter(as_keys(cells.flatten(), place).to_pylist())
    sizes = cells.value_lengths().to_pylist()
    return [list(itertools.islice(keys, size or 0)) for size in sizes]


def _frame_records(frame: Any) -> Records:
    def read_batches(positions: list[int], header: bool, batch_rows: int) -> Iterator[Batch]:
        return columnar.frame_batches(frame, positions, batch_rows)

    names = [name.strip() for name in columnar.frame_names(frame)]
    return Records("The frame", names, lambda row: f"the table, row {row}", read_batches)


def _records_read_by_name(
    name: str,
    stored_names: list[str],
    where: Callable[[int], str],
    read: Callable[[list[str], int], Iterator[Batch]],
) -> Records:
    def read_batches(positions: list[int], header: bool, batch_rows: int) -> Iterator[Batch]:
        return read([stored_names[position] for position in positions], batch_rows)

    return Records(name, [stored.strip() for stored in stored_names], where, read_batches)


def _lacks_only_the_corner(grid: DelimitedFile, first: list[str], options: TableOptions) -> bool:
    """R's `write.table` names every row, and writes no heading above those names."""
    if len(first) != grid.width - 1 or options.header is False:
        return False
    if options.row_names is not None:
        return options.row_names

    rows = [fields for _, fields in grid.head[1:] if count_filled(fields)]
    has_distinct_names = len({fields[0] for fields in rows}) == len(rows)
    if not has_distinct_names or not all(map(is_word, first)):
        return False
    if grid.starts_quoted:
        return True
    is_integer = [all(map(str.isdecimal, column)) for column in zip(*rows, strict=False)]
    # An unquoted decimal comma also makes one field too many.
    if grid.delimiter == "," and any(
        left and right for left, right in itertools.pairwise(is_integer)
    ):
        return False
    return is_integer[0] or len(first) > 2


def _filled_rows(grid: Grid, positions: list[int], header: bool) -> Iterator[Batch]:
    """Some columns of the rows that hold anything, in any column."""
    for all_columns, lines in grid.batches(header):
        is_filled = functools.reduce(pc.or_, (pc.not_equal(cells, "") for cells in all_columns))
        columns = [all_columns[position] for position in positions]
        if is_filled.false_count:
            columns = [cells.filter(is_filled) for cells in columns]
            lines = lines[to_numpy(is_filled)]
        yield columns, lines
