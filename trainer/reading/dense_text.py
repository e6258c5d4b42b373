"""Reads a matrix written out as a text table or a sheet, with or without names on its edges."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.fields import NumberReader, check_values, is_total, is_word
from trainer.reading.options import TableOptions
from trainer.reading.records import Grid, names_identifiers, open_grid
from trainer.reading.sniffing import filled
from trainer.store import PathLike

_ADVICE = "If it is a name, give --header or --row-names; for a list of pairs, --input pairs."


def read_dense_text(
    path: PathLike, real: bool, encoding: str, options: TableOptions
) -> tuple[np.ndarray, list[str] | None, list[str] | None]:
    """The `[rows, columns]` values, and the names of the rows and of the columns if it has them.

    An empty cell is NaN among real values and 0 among counts.
    """
    text = open_grid(path, encoding, options)
    top = [name.strip() for name in text.head[0][1]]
    if len(top) == text.width - 1 and any(map(is_word, top)):  # R leaves out the corner
        top.insert(0, "")
    header, named = _find_edges(text, top, options)
    if header and (len(top) < text.width or filled(top[text.width :])):
        raise InputError(f"{path}: the header has {len(top)} fields, and rows have {text.width}.")
    width = text.width - named
    if not width:
        raise InputError(f"{path} has one column, of names. Check --delimiter.")

    numbers = NumberReader(text.decimal, text.delimiter, _ADVICE)
    blocks, row_names, last_used = [np.empty((0, width))], [], False
    for columns, lines in text.batches(header):

        def place(index: int, lines: np.ndarray = lines) -> str:
            column, row = divmod(index, len(lines))
            return f"{text.where(lines[row])}, field {column + named + 1}"

        cells = pa.concat_arrays(columns[named:])
        empty = pc.equal(cells, "").to_numpy(zero_copy_only=False)
        values = np.where(empty, np.nan if real else 0, numbers.read(cells, place))
        check_values(values, real, place)
        values, empty = values.reshape(width, -1).T, empty.reshape(width, -1).T
        last_used = last_used or not empty[:, -1].all()
        if named:  # without names, an empty row keeps its place, since the place is its key
            used = ~empty.all(axis=1) | pc.not_equal(columns[0], "").to_numpy(zero_copy_only=False)
            row_names += columns[0].filter(used).to_pylist()
            values = values[used]
        blocks.append(values)
    if not last_used and not (header and top[text.width - 1]):  # a delimiter ends each line
        width -= 1
    column_names = top[named:][:width] if header else None
    matrix = np.concatenate(blocks)[:, :width]
    _refuse_total(path, "row", row_names, matrix)
    _refuse_total(path, "column", column_names, matrix.T)
    return matrix, row_names if named else None, column_names


def _refuse_total(path: PathLike, side: str, names: list[str] | None, matrix: np.ndarray) -> None:
    if names and is_total(names[-1]):  # it may be a word like any other, so check the sums
        sums = np.nansum(matrix[:-1], axis=0)
        if np.isclose(sums, matrix[-1], rtol=0.01)[~np.isnan(matrix[-1])].all():
            raise InputError(f"{path}: the last {side} is a total, not data. Remove it.")


def _find_edges(text: Grid, top: list[str], options: TableOptions) -> tuple[bool, bool]:
    """Whether the first row names the columns, and whether the first column names the rows."""
    corner = top[0]
    across = [cell for cell in top[1:] if cell]
    down = [fields[0].strip() for _, fields in text.head[1:] if filled(fields)]
    header, named = options.header, options.row_names
    # A pivot table's names may be numbers. Its corner gives it away, being empty or a word.
    pivot = (
        (not corner or is_word(corner))
        and (_mostly_words(across) or _distinct_integers(across))
        and (_mostly_words(down) or _distinct_integers(down))
    )
    if header is None:
        corner_is_a_row = _mostly_words(down) and corner and not names_identifiers(corner)
        header = _mostly_words(across or top) or (pivot and not corner_is_a_row)
        if pivot and not header and len(across) > 4 and _rising(across):
            raise InputError(
                f"{text.name}: the first row may be names or values. Give --header or --no-header."
            )
    if named is None:
        keyed = not corner or names_identifiers(corner) or not _mostly_words(across)
        named = _mostly_words(down if header else [corner, *down]) or (
            header and keyed and (pivot or not corner)
        )
        if header and pivot and not named and len(down) > 4 and _rising(down):
            raise InputError(
                f"{text.name}: the column {corner!r} may be names or values. "
                "Give --row-names or --no-row-names."
            )
    return header, named


def _mostly_words(cells: list[str]) -> bool:
    return 2 * sum(map(is_word, cells)) > len(cells)


def _distinct_integers(cells: list[str]) -> bool:
    return all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells) > 0


def _rising(cells: list[str]) -> bool:
    return _distinct_integers(cells) and cells == sorted(cells, key=int)
