"""Reads a matrix written out as a text table or a sheet, with or without names on its edges."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells import count_filled, is_word
from trainer.reading.fields import is_empty
from trainer.reading.headers import matrix_edges
from trainer.reading.number_reader import NumberReader, check_values
from trainer.reading.records import Grid, open_grid
from trainer.reading.totals import ends_with_total
from trainer.store import PathLike

_ADVICE = "If it is a name, give --header or --row-names; for a list of pairs, --input pairs."


class NamedMatrix(NamedTuple):
    """A dense or sparse `[rows, columns]` matrix, and the names on its edges if it has any."""

    values: Any
    row_names: list[str] | None = None
    column_names: list[str] | None = None


def read_dense_text(
    path: PathLike, real: bool, encoding: str, options: TableOptions
) -> NamedMatrix:
    """Reads a dense float64 matrix. An empty cell is NaN among `real` values and 0 among counts."""
    grid = open_grid(path, encoding, options)
    top = [cell.strip() for cell in grid.head[0][1]]
    if len(top) == grid.width - 1 and any(map(is_word, top)):  # R leaves out the corner
        top.insert(0, "")
    down = [fields[0].strip() for _, fields in grid.head[1:] if count_filled(fields)]
    header, has_row_names = matrix_edges(grid.name, top, down, options.header, options.row_names)
    if header and (len(top) < grid.width or count_filled(top[grid.width :])):
        raise InputError(f"{path}: the header has {len(top)} fields, and rows have {grid.width}.")
    if has_row_names and grid.width == 1:
        raise InputError(f"{path} has one column, of names. Check --delimiter.")

    matrix, row_names, fills_last_column = _read_body(grid, header, has_row_names, real)
    names_last_column = header and top[grid.width - 1]
    if not fills_last_column and not names_last_column:  # a delimiter ends each line
        matrix = matrix[:, :-1]
    column_names = []
    if header:
        headings = top[1:] if has_row_names else top
        column_names = headings[: matrix.shape[1]]

    if ends_with_total(row_names, matrix):
        raise InputError(f"{path}: the last row is a total, not data. Remove it.")
    if ends_with_total(column_names, matrix.T):
        raise InputError(f"{path}: the last column is a total, not data. Remove it.")
    return NamedMatrix(
        matrix, row_names if has_row_names else None, column_names if header else None
    )


def _read_body(
    grid: Grid, header: bool, has_row_names: bool, real: bool
) -> tuple[np.ndarray, list[str], bool]:
    """Returns the values, the rows' names, and whether the last column holds anything."""
    first_column = 1 if has_row_names else 0
    width = grid.width - first_column
    numbers = NumberReader(grid.decimal, grid.delimiter, _ADVICE)
    blocks = [np.empty((0, width))]
    row_names = []
    fills_last_column = False
    for columns, lines in grid.batches(header):
        place = functools.partial(_place, grid, lines, first_column)
        cells = pa.concat_arrays(columns[first_column:])  # one column after another
        empty = is_empty(cells)
        values = np.where(empty, np.nan if real else 0, numbers.read(cells, place))
        check_values(values, real, place)

        values = values.reshape(width, -1).T
        empty = empty.reshape(width, -1).T
        fills_last_column = fills_last_column or not empty[:, -1].all()
        if has_row_names:  # without names, an empty row keeps its place, since that is its key
            kept = ~(empty.all(axis=1) & is_empty(columns[0]))
            row_names += columns[0].filter(kept).to_pylist()
            values = values[kept]
        blocks.append(values)
    return np.concatenate(blocks), row_names, fills_last_column


def _place(grid: Grid, lines: np.ndarray, first_column: int, index: int) -> str:
    column, row = divmod(index, len(lines))
    return f"{grid.where(lines[row])}, field {first_column + column + 1}"
