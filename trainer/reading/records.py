"""The one reader of records: named columns, whatever the format that they are stored in."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading import columnar, json_lines
from trainer.reading.delimited import Batch, DelimitedFile
from trainer.reading.fields import NumberReader, Place, as_keys, is_word
from trainer.reading.files import format_of
from trainer.reading.lines import TextFile
from trainer.reading.options import TableOptions
from trainer.reading.sheets import Sheet
from trainer.reading.sniffing import Row, filled

Grid: TypeAlias = DelimitedFile | Sheet
"""Rows of text cells, the first of which may or may not name the columns."""

_BATCH_ROWS = 1 << 19
_IDENTIFIER_NAME = re.compile(
    r"(?i)#?\s*(.*[ _.]id|(row|col|column|user|item|source|target|from|to|src|dst|customer|product"
    r"|artist|song|track|movie|book|doc|document|word|term|context|gene|cell|sample|node|fromnode"
    r"|tonode|key|index|name|label|tag)?[ _.]?(id|name|key)?s?)"
)


def names_identifiers(cell: str) -> bool:
    """Whether a cell reads like the heading of a column of identifiers, such as `user_id`."""
    return len(cell.strip()) > 1 and bool(_IDENTIFIER_NAME.fullmatch(cell.strip()))


@dataclasses.dataclass(frozen=True)
class Records:
    """A table whose columns are picked by name or position.

    Attributes:
        name: what to call it in a message.
        names: the column names; for a grid, its first row, which may turn out to be data.
        where: says where the record of a given number stands.
        grid: the text file or sheet behind it, if any.
    """

    name: str
    names: list[str]
    where: Callable[[int], str]
    _read: Callable[[list[int], bool, int], Iterator[Batch]]
    grid: Grid | None = None

    def read(self, positions: list[int], header: bool, rows: int = _BATCH_ROWS) -> Iterator[Batch]:
        """These columns, in batches of `rows` or, from a grid, of a bounded size."""
        return (batch for batch in self._read(positions, header, rows) if len(batch[1]))

    def rows(self, positions: list[int], header: bool, rows: int = 1 << 14) -> Iterator[Row]:
        """Each record's number and its cells as text. A cell that is a list gives several."""
        for columns, numbers in self.read(positions, header, rows):
            lists = [as_lists(cells, self.place(numbers)) for cells in columns]
            for number, *cells in zip(numbers.tolist(), *lists, strict=True):
                yield number, list(itertools.chain.from_iterable(cells))

    def place(self, numbers: np.ndarray) -> Place:
        return lambda index: self.where(numbers[index])

    def number_reader(self, decimal: str | None, advice: str = "") -> NumberReader:
        if self.grid is None:
            return NumberReader(decimal, None, advice)
        return NumberReader(self.grid.decimal, self.grid.delimiter, advice)

    def has(self, column: str) -> bool:
        return column.strip().casefold() in [name.casefold() for name in self.names]

    def pick(self, columns: Sequence[str]) -> tuple[list[int], bool]:
        """The columns' positions, and whether the first row is thereby known to be a header."""
        numbers = [int(name) if name.strip().isdecimal() else 0 for name in columns]
        if self.grid and all(1 <= number <= len(self.names) for number in numbers):
            return [number - 1 for number in numbers], False
        return [self.position(name) for name in columns], True

    def position(self, column: str) -> int:
        """Find a column by its name, then by its name in any case, then by its number."""
        wanted = column.strip()
        for fold in (str, str.casefold):
            found = [index for index, name in enumerate(self.names) if fold(name) == fold(wanted)]
            if len(found) > 1:
                raise InputError(
                    f"{self.name} has several columns named {wanted!r}. Give a position from 1."
                )
            if found:
                return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        advice = " If that is not its header, give a position from 1" if self.grid else ""
        if self.grid:
            advice += ", or check --delimiter and --decimal." if self.grid.delimiter else "."
        raise InputError(f"{self.name} has no column {wanted!r}. It has {self.listing()}.{advice}")

    def listing(self) -> str:
        more = ", ..." if len(self.names) > 20 else ""
        return ", ".join(repr(name[:30]) for name in self.names[:20]) + more


def open_records(source: Any, encoding: str, options: TableOptions) -> Records:
    """Open a CSV, TSV, Parquet, JSON Lines or Excel file, a pandas frame or an Arrow table."""
    if columnar.is_frame(source):
        names = source.column_names if isinstance(source, pa.Table) else source.columns
        return Records(
            "The frame",
            [str(name).strip() for name in names],
            "the table, row {}".format,
            lambda positions, _, rows: columnar.frame_batches(source, positions, rows),
        )
    format = stored_format(source, encoding)
    if format == "parquet":
        read = functools.partial(columnar.parquet_batches, source)
        names = columnar.parquet_names(source)
        return _by_name(str(source), names, lambda row: f"{source}, row {row}", read)
    if format == "json":
        file = TextFile(source, encoding)
        read = functools.partial(json_lines.read_batches, file)
        return _by_name(file.name, json_lines.names_in(file), file.where, read)
    return grid_records(open_grid(source, encoding, options), options)


def stored_format(path: Any, encoding: str) -> str:
    """`delimited`, `json`, `parquet` or `sheet`. JSON Lines often come without their suffix."""
    if format := format_of(path):
        return format
    first = next((line for line in TextFile(path, encoding).sample() if line.strip()), "")
    return "json" if json_lines.is_object(first) else "delimited"


def open_grid(path: Any, encoding: str, options: TableOptions) -> Grid:
    if format_of(path) == "sheet":
        return Sheet(path, options)
    return DelimitedFile(TextFile(path, encoding), options)


def grid_records(grid: Grid, options: TableOptions) -> Records:
    """The records below a grid's first filled row, or from that row on."""
    line, first = next(row for row in grid.head if filled(row[1]))
    grid.head = [row for row in grid.head if row[0] >= line]
    if len(first) < grid.width and any(filled(row[len(first) :]) for _, row in grid.head):
        assert isinstance(grid, DelimitedFile)
        if not _lacks_only_the_corner(grid, first, options):
            raise grid.uneven(line, first)
        first = ["", *first]
        grid.head[0] = line, first
    names = [name.strip() for name in first + [""] * grid.width][: grid.width]
    return Records(grid.name, names, grid.where, functools.partial(_read_grid, grid), grid)


def _lacks_only_the_corner(grid: DelimitedFile, first: list[str], options: TableOptions) -> bool:
    """R's `write.table` names every row, and writes no heading above those names."""
    rows = [fields for _, fields in grid.head[1:] if filled(fields)]
    if len(first) != grid.width - 1 or False in (options.header, options.row_names):
        return False
    if options.row_names:
        return True
    if len({row[0] for row in rows}) < len(rows) or not all(map(is_word, first)):
        return False
    if grid.starts_quoted:
        return True
    digits = [all(map(str.isdecimal, column)) for column in zip(*rows, strict=False)]
    # An unquoted decimal comma also makes one field too many.
    cut_number = grid.delimiter == "," and any(map(all, itertools.pairwise(digits)))
    return not cut_number and (digits[0] or len(first) > 2)


def _read_grid(grid: Grid, positions: list[int], header: bool, _: int) -> Iterator[Batch]:
    for columns, lines in grid.batches(header):
        used = functools.reduce(pc.or_, (pc.not_equal(cells, "") for cells in columns))
        columns = [columns[position] for position in positions]
        if used.false_count:
            columns = [cells.filter(used) for cells in columns]
            lines = lines[used.to_numpy(zero_copy_only=False)]
        yield columns, lines


def _by_name(
    name: str,
    names: list[str],
    where: Callable[[int], str],
    read: Callable[[list[str], int], Iterator[Batch]],
) -> Records:
    return Records(
        name,
        [own.strip() for own in names],
        where,
        lambda positions, _, rows: read([names[position] for position in positions], rows),
    )


def as_lists(cells: pa.Array, place: Place) -> list[list[str]]:
    if not hasattr(cells, "value_lengths"):
        return [[key] for key in as_keys(cells, place).to_pylist()]
    keys = iter(as_keys(cells.flatten(), place).to_pylist())
    return [list(itertools.islice(keys, size or 0)) for size in cells.value_lengths().to_pylist()]
