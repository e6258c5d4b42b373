"""Reads the sources whose columns have types: pandas frames, Arrow tables and Parquet files."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.errors import InputError
from trainer.reading.fields import Batch, is_text
from trainer.reading.files import open_bytes
from trainer.store import PathLike


def is_frame(source: object) -> bool:
    """Whether it is an Arrow table or a pandas frame. pandas is not imported to find out."""
    return isinstance(source, pa.Table) or (hasattr(source, "iloc") and hasattr(source, "columns"))


def plain_array(cells: Any) -> pa.Array:
    """Converts an Arrow or pandas column to one Arrow array, without chunks or a dictionary."""
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        try:
            cells = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):  # mixed, huge or sparse
            cells = pa.array([str(cell) for cell in cells], mask=np.asarray(cells.isna()))
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells) or cells.type == pa.string_view():
        cells = cells.cast(pa.string())
    return cells


def frame_names(frame: Any) -> list[str]:
    """Returns a frame's column names as strings."""
    names = frame.column_names if isinstance(frame, pa.Table) else frame.columns
    return [str(name) for name in names]


def frame_batches(frame: Any, positions: list[int], batch_rows: int) -> Iterator[Batch]:
    """Yields the columns at these positions. Rows are numbered from 1."""
    for start in range(0, len(frame), batch_rows):
        rows = slice(start, start + batch_rows)
        if isinstance(frame, pa.Table):
            columns = [plain_array(frame[position][rows]) for position in positions]
        else:
            columns = [plain_array(frame.iloc[rows, position]) for position in positions]
        yield columns, start + 1 + np.arange(len(columns[0]))


def parquet_names(path: PathLike) -> list[str]:
    """Returns a Parquet file's column names, without that of pandas's unnamed index."""
    with _open_parquet(path) as file:
        return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


def parquet_batches(path: PathLike, names: list[str], batch_rows: int) -> Iterator[Batch]:
    """Yields the columns with these names, which may repeat. Rows are numbered from 1."""
    distinct_names = list(dict.fromkeys(names))
    start = 1
    with _open_parquet(path) as file:
        for batch in file.iter_batches(batch_rows, columns=distinct_names, use_threads=False):
            yield [plain_array(batch[name]) for name in names], start + np.arange(len(batch))
            start += len(batch)


@contextlib.contextmanager
def _open_parquet(path: PathLike) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        with open_bytes(path) as stream:
            yield pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
    except pa.ArrowException as error:
        raise InputError(f"{path} is cut off or is not Parquet: {error}") from error
