"""Reads the sources whose columns have types: pandas frames, Arrow tables and Parquet files."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.cells.fields import Batch, is_list, is_text, repeated, sizes_of
from trainer.reading.formats.columns import BATCH, MAX_NESTING, Records, too_deep
from trainer.reading.sources.files import open_bytes
from trainer.reading.sources.folders import files_in, partitions_of
from trainer.reading.sources.lines import LONGEST_LINE, Origins, check_length
from trainer.store import PathLike

_Path = tuple[Any, ...]
"""A column, and the fields that lead into it."""


def is_frame(source: object) -> bool:
    """Whether it is an Arrow table or a pandas frame. pandas is not imported to find out."""
    return isinstance(source, pa.Table) or (hasattr(source, "iloc") and hasattr(source, "columns"))


def plain_array(cells: Any) -> pa.Array:
    """Converts an Arrow or pandas column to one Arrow array, without chunks or a dictionary."""
    if hasattr(cells, "freqstr") and hasattr(cells, "start_time"):  # periods, which Arrow numbers
        cells = cells.start_time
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


class Frame(Records):
    """A pandas frame or an Arrow table. The named levels of an index follow its columns."""

    def __init__(self, frame: Any) -> None:
        if isinstance(frame, pa.Table):
            named, index = list(zip(frame.column_names, frame.columns, strict=True)), []
        else:
            levels = [name for name in frame.index.names if name not in (None, *frame.columns)]
            index = [(name, frame.index.get_level_values(name).array) for name in levels]
            named = [(name, cells.array) for name, cells in frame.items()]
        self._columns = [cells for _, cells in named + index]
        self._paths: list[_Path] = []
        names = []
        for position, (name, cells) in enumerate(named + index):
            for fields in _leaves(plain_array(cells[:100]).type, "The frame"):
                self._paths.append((position, *fields))
                names.append(".".join([str(name), *fields]))
        super().__init__("The frame", names, Origins("the table", "row"), len(index))

    def read(self, positions: list[int], header: bool, batch_rows: int = BATCH) -> Iterator[Batch]:
        paths = [self._paths[position] for position in positions]
        for start in range(0, len(self._columns[0]), batch_rows):
            rows = slice(start, start + batch_rows)
            columns = [_field(self._columns[at][rows], fields) for at, *fields in paths]
            yield columns, start + 1 + np.arange(len(columns[0]))


class Parquet(Records):
    """A Parquet file or a folder of them. Folders such as `day=3` above a file are columns too."""

    def __init__(self, path: PathLike) -> None:
        self._files = files_in(path)
        with _open_parquet(self._files[0]) as open_file:
            schema = open_file().schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        self._paths: list[_Path] = [
            (column.name, *fields)
            for column in schema
            for fields in _leaves(column.type, str(path))
            if not column.name.startswith("__index_level_")  # pandas's unnamed one
        ]
        partitions = [name for name in partitions_of(self._files[0]) if name not in schema.names]
        outer = sum(column in index for column, *_ in self._paths) + len(partitions)
        self._paths += [(name,) for name in partitions]
        super().__init__(str(path), map(".".join, self._paths), Origins(str(path), "row"), outer)

    def read(self, positions: list[int], header: bool, batch_rows: int = BATCH) -> Iterator[Batch]:
        paths = [self._paths[position] for position in positions]
        start = 1
        for name in self._files:
            partitions = partitions_of(name)
            for batch in _parquet_batches(name, {column for column, *_ in paths}, batch_rows):
                cells = {key: repeated(value, len(batch)) for key, value in partitions.items()}
                cells |= dict(zip(batch.column_names, batch.columns, strict=True))
                if missing := [column for column, *_ in paths if column not in cells]:
                    raise InputError(f"{name} has no column {missing[0]!r}, as other files have.")
                columns = [_field(cells[column], fields) for column, *fields in paths]
                yield columns, start + np.arange(len(batch))
                start += len(batch)


def _leaves(column_type: pa.DataType, name: str, depth: int = 0) -> list[tuple[str, ...]]:
    """The paths to the plain values in a column, through any structs and lists."""
    if depth > MAX_NESTING:
        raise too_deep(name)
    if pa.types.is_list(column_type) or pa.types.is_large_list(column_type):
        return _leaves(column_type.value_type, name, depth + 1)
    if not pa.types.is_struct(column_type):
        return [()]
    return [
        (each.name, *path) for each in column_type for path in _leaves(each.type, name, depth + 1)
    ]


def _field(cells: Any, fields: list[str]) -> pa.Array:
    """Follows a path into a column. Within a list it gives a list."""
    cells = plain_array(cells)
    if not fields:
        return cells
    if is_list(cells):
        offsets = np.append(0, sizes_of(cells).cumsum())
        return pa.LargeListArray.from_arrays(offsets, _field(cells.flatten(), fields))
    if not pa.types.is_struct(cells.type) or cells.type.get_field_index(fields[0]) < 0:
        return pa.nulls(len(cells))
    return _field(pc.struct_field(cells, [fields[0]]), fields[1:])


def _parquet_batches(path: str, wanted: set[str], batch_rows: int) -> Iterator[pa.RecordBatch]:
    with _open_parquet(path) as open_file:
        file = open_file()
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        large = {
            each.path_in_schema for each in chunks if each.total_uncompressed_size > LONGEST_LINE
        }
        # Only these can hold too long a field. In a dictionary it is not copied for each row.
        texts = [name for name in large & wanted if is_text(file.schema_arrow.field(name))]
        names = [name for name in file.schema_arrow.names if name in wanted]
        file = open_file(metadata=file.metadata, read_dictionary=texts)
        for batch in filter(len, file.iter_batches(batch_rows, columns=names, use_threads=False)):
            for name in texts:
                longest = pc.max(pc.utf8_length(batch[name].dictionary)).as_py()
                check_length(longest or 0, f"{path}, column {name!r}", "a field")
            yield batch


@contextlib.contextmanager
def _open_parquet(path: PathLike) -> Iterator[Any]:
    """Yields what makes a `ParquetFile` of it."""
    import pyarrow.parquet

    try:
        with open_bytes(path) as stream:
            yield functools.partial(pyarrow.parquet.ParquetFile, stream, pre_buffer=False)
    except pa.ArrowException as error:
        raise InputError(f"{path} is cut off or is not Parquet: {error}") from error
