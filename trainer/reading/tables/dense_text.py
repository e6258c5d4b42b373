"""Reads a matrix written out as a text table or a sheet, with or without names on its edges."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.fields import is_empty
from trainer.reading.cells.number_reader import check_values
from trainer.reading.cells.words import count_filled, is_word
from trainer.reading.formats.grid import Grid
from trainer.reading.formats.headers import is_identifier_heading
from trainer.reading.tables.totals import ends_with_total

_ADVICE = "If it is a name, give --header or --row-names; for a list of pairs, --input pairs."
# Fewer whole numbers than this may well rise by chance.
_MIN_RISING_NUMBERS = 5
_JUDGED_CELLS = 500


class NamedMatrix(NamedTuple):
    """A dense or sparse `[rows, columns]` matrix, and the names on its edges if it has any."""

    values: Any
    row_names: list[str] | None = None
    column_names: list[str] | None = None


def read_dense_text(grid: Grid, real: bool, options: TableOptions) -> NamedMatrix:
    """Reads a dense float64 matrix. An empty cell is NaN among `real` values and 0 among counts."""
    if len(grid.origins.starts) > 1:
        raise InputError(
            f"{grid.name} has several matrices with one header. Pick one with --sheet."
        )
    header, has_row_names = _find_edges(grid, options.header, options.row_names)
    line, top = grid.head[0]
    if header and (len(top) < grid.width - 1 or count_filled(top[grid.width :])):
        raise grid.uneven(line, top)
    if has_row_names and grid.width == 1:
        raise InputError(f"{grid.name} has one column, of names. Check --delimiter.")

    first = int(has_row_names)
    numbers = grid.number_reader(options.decimal, _ADVICE)
    blocks = [np.empty((0, grid.width - first))]
    row_names = []
    has_last_column = header and bool(grid.names[-1])  # or else a delimiter ends each line
    for columns, lines in grid.batches(header):
        place = functools.partial(_place, grid, lines, first)
        cells = pa.concat_arrays(columns[first:])  # one column after another
        empty = is_empty(cells)
        values = np.where(empty, np.nan if real else 0, numbers.read(cells, place))
        check_values(values, real, place)
        values, empty = (each.reshape(-1, len(lines)).T for each in (values, empty))
        has_last_column = has_last_column or not empty[:, -1].all()
        if has_row_names:  # without names, an empty row keeps its place, since that is its key
            kept = ~(empty.all(axis=1) & is_empty(columns[0]))
            row_names += columns[0].filter(kept).to_pylist()
            values = values[kept]
        blocks.append(values)
    matrix = np.concatenate(blocks)[:, : None if has_last_column else -1]
    column_names = grid.names[first:][: matrix.shape[1]] if header else []

    for side, names, values in (("row", row_names, matrix), ("column", column_names, matrix.T)):
        if ends_with_total(names, values):
            raise InputError(f"{grid.name}: the last {side} is a total, not data. Remove it.")
    return NamedMatrix(
        matrix, row_names if has_row_names else None, column_names if header else None
    )


def _find_edges(grid: Grid, header: bool | None, row_names: bool | None) -> tuple[bool, bool]:
    """Whether the first row and the first column hold names, where the user has not said."""
    corner = grid.names[0]
    across, down = list(filter(None, grid.names[1:])), grid.below(0)
    corner_is_heading = not corner or is_identifier_heading(corner)
    # A pivot table's names may be numbers. Its corner gives it away, being empty or a word.
    may_be_names = [
        _mostly_words(cells) or _are_distinct_integers(cells) for cells in (across, down)
    ]
    is_pivot = (not corner or is_word(corner)) and all(may_be_names)

    if header is None:
        corner_names_a_row = _mostly_words(down) and not corner_is_heading
        header = _mostly_words(across or [corner]) or (is_pivot and not corner_names_a_row)
        if is_pivot and not header and _are_rising_integers(across):
            raise InputError(
                f"{grid.name}: the first row may be names or values. Give --header or --no-header."
            )
    if row_names is None and not header:
        row_names = _mostly_words([corner, *down])
    elif row_names is None:
        heads_names = corner_is_heading or not _mostly_words(across)
        row_names = _mostly_words(down) or not corner or (is_pivot and heads_names)
        if is_pivot and not row_names and _are_rising_integers(down):
            raise InputError(
                f"{grid.name}: the column {corner!r} may be names or values. "
                "Give --row-names or --no-row-names."
            )
    return header, row_names


def _mostly_words(cells: list[str]) -> bool:
    return sum(map(is_word, cells[:_JUDGED_CELLS])) > len(cells[:_JUDGED_CELLS]) / 2


def _are_distinct_integers(cells: list[str]) -> bool:
    return bool(cells) and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _are_rising_integers(cells: list[str]) -> bool:
    are_enough = len(cells) >= _MIN_RISING_NUMBERS and _are_distinct_integers(cells)
    return are_enough and cells == sorted(cells, key=float)


def _place(grid: Grid, lines: np.ndarray, first_column: int, index: int) -> str:
    column, row = divmod(index, len(lines))
    return f"{grid.where(lines[row])}, field {first_column + column + 1}"
