"""Reads matrices: Matrix Market, NumPy and SciPy files, dense text, and arrays in memory."""

import io
import logging
import os
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.io
import scipy.sparse

from trainer.errors import InputError
from trainer.reading.columnar import is_frame, plain_array
from trainer.reading.dense_text import read_dense_text
from trainer.reading.fields import NumberReader, check_values
from trainer.reading.files import format_of, open_bytes, suffix_of
from trainer.reading.labels import read_labels
from trainer.reading.lines import TextFile
from trainer.reading.options import TableOptions
from trainer.reading.table import Table
from trainer.store import PathLike

_LONGEST_SIDE = 100_000_000


def read_matrix(source: Any, real: bool, encoding: str, options: TableOptions) -> Table:
    """The filled cells of a matrix. A row or column without any still has its key."""
    name = str(source) if isinstance(source, str | os.PathLike) else "The matrix"
    matrix, row_names, column_names = _load(source, real, encoding, options)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must have two dimensions and hold real numbers, not shape {matrix.shape} "
            f"and type {matrix.dtype}."
        )
    if max(matrix.shape) > _LONGEST_SIDE:
        raise InputError(
            f"{name} has shape {matrix.shape}, and a side can be {_LONGEST_SIDE:,} at most. "
            "Give its filled cells as pairs."
        )
    if scipy.sparse.issparse(matrix):
        matrix = matrix.tocoo()
        rows, columns, values = matrix.row, matrix.col, matrix.data.astype(np.float64)
    else:
        matrix = np.asarray(
            np.ma.filled(matrix.astype(np.float64, copy=False), np.nan if real else 0)
        )
        rows, columns = np.nonzero(~np.isnan(matrix) if real else matrix)
        values = matrix[rows, columns]
    check_values(values, real, lambda at: f"{name}, row {rows[at] + 1}, column {columns[at] + 1}")
    kept = ~np.isnan(values) if real else values > 0
    return Table(
        _keys(name, "row", matrix.shape[0], row_names, options.row_labels, encoding),
        _keys(name, "column", matrix.shape[1], column_names, options.column_labels, encoding),
        rows[kept].astype(np.int32),
        columns[kept].astype(np.int32),
        values[kept],
    )


def _load(
    source: Any, real: bool, encoding: str, options: TableOptions
) -> tuple[Any, list[str] | None, list[str] | None]:
    if isinstance(source, np.ndarray) or scipy.sparse.issparse(source):
        return source, None, None
    if isinstance(source, pa.Table) or (
        not is_frame(source) and format_of(source) in ("parquet", "json")
    ):
        raise InputError("Parquet, JSON and Arrow are read as pairs. Leave out --input matrix.")
    if is_frame(source):
        row_names, column_names = ([str(key) for key in axis] for axis in source.axes)
        return _load_frame(source, real, options), row_names, column_names
    if suffix_of(source) == ".mtx":
        return _load_matrix_market(source, encoding), None, None
    if suffix_of(source) in (".npz", ".npy"):
        return _load_numpy(source), None, None
    return read_dense_text(source, real, encoding, options)


def _load_frame(frame: Any, real: bool, options: TableOptions) -> np.ndarray:
    numbers = NumberReader(options.decimal, None, "Move names to the frame's index.")
    values = np.empty(frame.shape)
    for column in range(frame.shape[1]):

        def place(row: int, column: int = column) -> str:
            return f"The frame, row {row + 1}, column {frame.columns[column]!r}"

        values[:, column] = numbers.read(plain_array(frame.iloc[:, column]), place)
    # A pivot leaves NaN where a pair does not occur.
    return values if real else np.where(np.isnan(values), 0, values)


def _load_matrix_market(path: PathLike, encoding: str) -> Any:
    text = "".join(TextFile(path, encoding).chunks())
    data = text.replace("\r\n", "\n").replace("\r", "\n").encode()
    del text
    try:
        return scipy.io.mmread(io.BytesIO(data.strip() + b"\n"), spmatrix=False)
    except (ValueError, OverflowError, MemoryError) as error:
        raise InputError(f"{path} is not a valid Matrix Market file. {error}") from error


def _load_numpy(path: PathLike) -> Any:
    with open_bytes(path) as stream:
        try:
            stored = np.load(stream, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return stored
            if len(stored.files) == 1:
                return stored[stored.files[0]]
            stream.seek(0)
            return scipy.sparse.load_npz(stream)
        except (ValueError, KeyError) as error:
            raise InputError(
                f"{path} does not hold one matrix of numbers. "
                "Write it with scipy.sparse.save_npz or numpy.save."
            ) from error


def _keys(
    name: str, side: str, size: int, names: list[str] | None, file: str | None, encoding: str
) -> list[str]:
    if file is not None:
        name, names = file, read_labels(file, encoding)
    if names is None:
        return [str(index) for index in range(size)]
    if len(names) != size:
        raise InputError(
            f"{name} has {len(names):,} labels, and the matrix has {size:,} {side}s. "
            f"Give --{side}-labels one label a line, without a header."
        )
    if "" in names:
        raise InputError(f"{name}: {side} {names.index('') + 1} has no name. Give it one.")
    return names if len(set(names)) == size else _number_repeats(name, names)


def _number_repeats(source: str, names: list[str]) -> list[str]:
    """Gene symbols, for one, do repeat. Call the second `x` `x-1`, as single-cell tools do."""
    taken, last, unique = set(names), dict.fromkeys(names, -1), []
    for name in names:
        last[name] += 1
        while last[name] and f"{name}-{last[name]}" in taken:
            last[name] += 1
        unique.append(f"{name}-{last[name]}" if last[name] else name)
    renamed = [new for new in unique if new not in taken]
    logging.getLogger(__name__).warning(
        "%s: %d repeated name(s) got a number, as in %r.", source, len(renamed), renamed[0]
    )
    return unique
