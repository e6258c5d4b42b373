"""Reads the sources whose columns have types: pandas frames, Arrow tables and Parquet files."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.errors import InputError
from trainer.reading.delimited import Batch
from trainer.reading.fields import is_text
from trainer.reading.files import open_bytes
from trainer.store import PathLike


def is_frame(source: object) -> bool:
    return isinstance(source, pa.Table) or (hasattr(source, "iloc") and hasattr(source, "columns"))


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


def frame_batches(frame: Any, positions: list[int], rows: int) -> Iterator[Batch]:
    for start in range(0, len(frame), rows):
        part = slice(start, start + rows)
        columns = [
            plain_array(frame[at][part] if isinstance(frame, pa.Table) else frame.iloc[part, at])
            for at in positions
        ]
        yield columns, start + 1 + np.arange(len(columns[0]))


def parquet_names(path: PathLike) -> list[str]:
    with _open_parquet(path) as file:
        return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


def parquet_batches(path: PathLike, names: list[str], rows: int) -> Iterator[Batch]:
    start = 1
    with _open_parquet(path) as file:
        for batch in file.iter_batches(rows, columns=list(dict.fromkeys(names)), use_threads=False):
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
