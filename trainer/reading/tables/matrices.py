"""Reads matrices: Matrix Market, NumPy and SciPy files, dense text, and arrays in memory."""

import functools
import io
import itertools
import logging
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.io
import scipy.sparse

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.number_reader import NumberReader, check_values
from trainer.reading.formats.columnar import is_frame, plain_array
from trainer.reading.formats.records import open_grid
from trainer.reading.report import describe, shown
from trainer.reading.sources.files import format_of, open_bytes, suffix_of
from trainer.reading.sources.lines import TextFile
from trainer.reading.table import Table
from trainer.reading.tables.dense_text import NamedMatrix, read_dense_text
from trainer.reading.tables.labels import read_labels
from trainer.store import PathLike

# Every row and column gets a key, however few cells are filled.
_LONGEST_SIDE = 100_000_000

logger = logging.getLogger(__name__)


def read_matrix(source: Any, real: bool, encoding: str, options: TableOptions) -> Table:
    """Reads the filled cells of a matrix. A row or column without any still has its key.

    See `open_table` for the arguments.
    """
    if options.columns or options.skip_bad_rows:
        flag = "--columns" if options.columns else "--skip-bad-rows"
        raise InputError(f"{flag} applies to pairs and lists. Leave it out for a matrix.")
    name = str(source) if isinstance(source, str | os.PathLike) else "The matrix"
    matrix, row_names, column_names = _load(source, real, encoding, options)
    _check_shape(name, matrix)
    row_count, column_count = matrix.shape
    rows, columns, values = _stored_cells(matrix, real)
    del matrix

    def place(index: int) -> str:
        return f"{name}, row {rows[index] + 1}, column {columns[index] + 1}"

    check_values(values, real, place)
    kept = ~np.isnan(values) if real else values > 0
    row_keys = _keys(name, "row", row_count, row_names, options.row_labels, encoding)
    column_keys = _keys(name, "column", column_count, column_names, options.column_labels, encoding)
    rows, columns, values = rows[kept], columns[kept], values[kept]
    if len(values):
        first = shown(row_keys[rows[0]]), shown(column_keys[columns[0]]), values[0]
        message = "Read %s as a matrix. Its first filled cell is %s, %s, %g."
        logger.info(message, describe([source]), *first)
    return Table(row_keys, column_keys, rows.astype(np.int32), columns.astype(np.int32), values)


def _check_shape(name: str, matrix: Any) -> None:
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


def _stored_cells(matrix: Any, real: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `[cells]` rows, columns and float64 values of the cells that are not absent or masked."""
    if scipy.sparse.issparse(matrix):
        cells = matrix.tocoo()
        return cells.row, cells.col, cells.data.astype(np.float64)
    absent = np.nan if real else 0
    dense = np.asarray(np.ma.filled(matrix.astype(np.float64, copy=False), absent))
    rows, columns = np.nonzero(~np.isnan(dense) if real else dense)
    return rows, columns, dense[rows, columns]


def _load(source: Any, real: bool, encoding: str, options: TableOptions) -> NamedMatrix:
    if isinstance(source, np.ndarray) or scipy.sparse.issparse(source):
        return NamedMatrix(source)
    if is_frame(source) and not isinstance(source, pa.Table):
        return _load_frame(source, real, options)
    if isinstance(source, pa.Table) or format_of(source) in ("parquet", "json"):
        raise InputError("Parquet, JSON and Arrow are read as pairs. Leave out --input matrix.")
    if suffix_of(source) == ".mtx":
        return NamedMatrix(_load_matrix_market(source, encoding))
    if suffix_of(source) in (".npz", ".npy"):
        return NamedMatrix(_load_numpy(source))
    return read_dense_text(open_grid(source, encoding, options), real, options)


def _load_frame(frame: Any, real: bool, options: TableOptions) -> NamedMatrix:
    def place(column: int, row: int) -> str:
        return f"The frame, row {row + 1}, column {frame.columns[column]!r}"

    numbers = NumberReader(options.decimal, None, "Move names to the frame's index.")
    values = np.empty(frame.shape)
    for column in range(frame.shape[1]):
        cells = plain_array(frame.iloc[:, column])
        values[:, column] = numbers.read(cells, functools.partial(place, column))
    if not real:  # a pivot leaves NaN where a pair does not occur
        values[np.isnan(values)] = 0
    return NamedMatrix(values, list(map(str, frame.index)), list(map(str, frame.columns)))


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
    source: str, side: str, size: int, names: list[str] | None, labels: str | None, encoding: str
) -> list[str]:
    """The keys of one side: from a file of `labels`, or else the matrix's names, or else from 0."""
    if labels is not None:
        source, names = labels, read_labels(labels, encoding)
    if names is None:
        return [str(index) for index in range(size)]
    if len(names) != size:
        raise InputError(
            f"{source} has {len(names):,} labels, and the matrix has {size:,} {side}s. "
            f"Give --{side}-labels one label a line, without a header."
        )
    if "" in names:
        raise InputError(f"{source}: {side} {names.index('') + 1} has no name. Give it one.")
    return names if len(set(names)) == size else _number_repeats(source, names)


def _number_repeats(source: str, names: list[str]) -> list[str]:
    """Calls the second `x` `x-1`, as single-cell tools do. Gene symbols, for one, do repeat."""
    taken = set(names)

    @functools.cache
    def spellings(name: str) -> Iterator[str]:
        numbered = (f"{name}-{number}" for number in itertools.count(1))
        return itertools.chain([name], (key for key in numbered if key not in taken))

    keys = [next(spellings(name)) for name in names]
    renamed = [key for key in keys if key not in taken]
    logger.warning(
        "%s: %d repeated name(s) got a number, as in %r.", source, len(renamed), renamed[0]
    )
    return keys
