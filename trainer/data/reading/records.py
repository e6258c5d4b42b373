"""Named columns, from a text file, a Parquet file or a data frame alike."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from trainer.data.reading.delimited import Batch, DelimitedFile
from trainer.data.reading.fields import Place, is_text
from trainer.data.reading.files import open_bytes, suffix_of
from trainer.data.reading.options import TableOptions
from trainer.data.reading.sniffing import filled
from trainer.errors import InputError
from trainer.store import PathLike

_BATCH_ROWS = 1 << 19
_IDENTIFIER_NAME = re.compile(
    r"(?i)#?\s*(.*[ _.]id|(row|col|column|user|item|source|target|from|to|src|dst|customer|product"
    r"|artist|song|track|movie|book|doc|document|word|term|context|gene|cell|sample|node|fromnode"
    r"|tonode|key|index|name|label|tag)?[ _.]?(id|name|key)?s?)"
)


def names_identifiers(cell: str) -> bool:
    """Whether a cell reads like the heading of a column of identifiers, such as `user_id`."""
    return len(cell.strip()) > 1 and bool(_IDENTIFIER_NAME.fullmatch(cell.strip()))


def is_frame(source: object) -> bool:
    return isinstance(source, pa.Table) or (hasattr(source, "iloc") and hasattr(source, "columns"))


@dataclasses.dataclass(frozen=True)
class Records:
    """A table whose columns are picked by name or position.

    Attributes:
        name: what to call it in a message.
        names: the column names; for a text file, its first row, which may turn out to be data.
        read: given column positions and whether there is a header, yields those columns.
        text: the text file behind it, if any.
    """

    name: str
    names: list[str]
    read: Callable[[list[int], bool], Iterator[Batch]]
    text: DelimitedFile | None = None

    def place(self, numbers: np.ndarray) -> Place:
        unit = "line" if self.text else "row"
        return lambda index: f"{self.name}, {unit} {numbers[index]}"

    def has(self, column: str) -> bool:
        return column.strip().casefold() in [name.casefold() for name in self.names]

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
        advice = " If that is not its header, check --delimiter and --decimal." if self.text else ""
        raise InputError(f"{self.name} has no column {wanted!r}. It has {self.listing()}.{advice}")

    def listing(self) -> str:
        more = ", ..." if len(self.names) > 20 else ""
        return ", ".join(repr(name[:30]) for name in self.names[:20]) + more


def open_records(source: Any, encoding: str, options: TableOptions) -> Records:
    """Open a path, a pandas frame or an Arrow table."""
    if is_frame(source):
        names = source.column_names if isinstance(source, pa.Table) else source.columns
        read = functools.partial(_read_frame, source)
        return Records("The frame", [str(name).strip() for name in names], read)
    if suffix_of(source) == ".parquet":
        return _open_parquet(source)
    text = DelimitedFile(source, encoding, options)
    line, first = next(row for row in text.head if filled(row[1]))
    if len(first) < text.width and any(filled(row[len(first) :]) for _, row in text.head):
        raise InputError(
            f"{source}, line {line}: {len(first)} field(s) where other lines have {text.width}, "
            f"split at {text.delimiter!r}. Correct the line, or give --delimiter or --decimal."
        )
    text.head = [row for row in text.head if row[0] >= line]
    names = [name.strip() for name in first + [""] * text.width][: text.width]
    return Records(str(source), names, functools.partial(_read_text, text), text)


def _read_text(text: DelimitedFile, positions: list[int], header: bool) -> Iterator[Batch]:
    for columns, lines in text.batches(header):
        used = functools.reduce(pc.or_, (pc.not_equal(cells, "") for cells in columns))
        columns = [columns[position] for position in positions]
        if used.false_count:
            columns = [cells.filter(used) for cells in columns]
            lines = lines[used.to_numpy(zero_copy_only=False)]
        yield columns, lines


def plain_array(cells: Any) -> pa.Array:
    """One Arrow array, without chunks or a dictionary, from an Arrow or pandas column."""
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        try:
            cells = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):  # mixed, huge or sparse
            cells = pa.array([str(cell) for cell in cells], mask=np.asarray(cells.isna()))
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    return cells.cast(pa.string()) if is_text(cells) or cells.type == pa.string_view() else cells


def _read_frame(frame: Any, positions: list[int], header: bool) -> Iterator[Batch]:
    for start in range(0, len(frame), _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        columns = [
            plain_array(frame[at][rows] if isinstance(frame, pa.Table) else frame.iloc[rows, at])
            for at in positions
        ]
        yield columns, start + 1 + np.arange(len(columns[0]))


def _open_parquet(path: PathLike) -> Records:
    def batches(columns: list[str] | None) -> Iterator[Any]:
        try:
            with open_bytes(path) as stream:
                file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
                if columns is None:
                    yield file.schema_arrow.names
                else:
                    yield from file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
        except pa.ArrowException as error:
            raise InputError(f"{path} is cut off or is not Parquet: {error}") from error

    (names,) = batches(None)
    names = [name for name in names if not name.startswith("__index_level_")]

    def read(positions: list[int], header: bool) -> Iterator[Batch]:
        wanted, start = [names[position] for position in positions], 1
        for batch in batches(list(dict.fromkeys(wanted))):
            yield [plain_array(batch[name]) for name in wanted], start + np.arange(len(batch))
            start += len(batch)

    return Records(str(path), [name.strip() for name in names], read)
