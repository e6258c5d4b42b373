"""Columns of cells, as every format hands them over, and their conversion to identifiers."""

import contextlib
import itertools
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.report import shown

Batch = tuple[list[pa.Array], np.ndarray]
"""Columns of equal length, and the number of the line or record that each row came from."""

Place = Callable[[int], str]
"""Says where the cell at an index stands, as in `plays.csv, line 7`."""


def is_text(cells: pa.Array) -> bool:
    """Whether a column holds strings."""
    return cells.type in (pa.string(), pa.large_string())


def is_list(cells: pa.Array) -> bool:
    """Whether a column holds lists."""
    return hasattr(cells, "value_lengths")


def sizes_of(lists: pa.Array) -> np.ndarray:
    """Returns the `[cells]` lengths of a column's lists. A null is an empty one."""
    return lists.value_lengths().fill_null(0).to_numpy()


def to_numpy(cells: pa.Array) -> np.ndarray:
    """Converts a column, with a copy if need be. A null among numbers becomes NaN."""
    return cells.to_numpy(zero_copy_only=False)


def repeated(text: str | None, size: int) -> pa.Array:
    """Returns a column that holds one text throughout."""
    return pa.repeat(pa.scalar(text, pa.string()), size)


def is_empty(cells: pa.Array) -> np.ndarray:
    """Returns the `[cells]` mask of the empty strings."""
    return to_numpy(pc.equal(cells, ""))


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Returns the `[cells]` mask of the strings in which a regular expression is found."""
    return to_numpy(pc.match_substring_regex(cells, pattern).fill_null(False))


def map_distinct(read: Callable[[str], Any], cells: pa.Array, dtype: type = float) -> np.ndarray:
    """Returns `read` of each string, and calls it once for each distinct one, in order."""
    encoded = cells.dictionary_encode()
    results = [read(text) for text in encoded.dictionary.to_pylist()]
    return np.array(results, dtype)[encoded.indices.to_numpy()]


def refuse_first(is_bad: np.ndarray, cells: pa.Array, place: Place, fault: str) -> None:
    """Raises an error that shows the first bad cell, if there is one, followed by its fault."""
    if is_bad.any():
        index = int(is_bad.argmax())
        raise InputError(f"{place(index)}: {shown(cells[index].as_py())} {fault}".strip())


def as_keys(cells: pa.Array, place: Place) -> pa.Array:
    """Converts identifiers of any type to strings. A missing one becomes the empty string."""
    if is_text(cells):
        return cells.cast(pa.string()).fill_null("")
    try:
        is_uuid = cells.type in (pa.uuid(), pa.binary(16))
        plain = cells.cast(pa.binary(16)) if is_uuid else cells
        encoded = pc.dictionary_encode(plain, null_encoding="encode")
        distinct = encoded.dictionary
        if is_uuid:
            distinct = pa.array([raw and str(uuid.UUID(bytes=raw)) for raw in distinct.to_pylist()])
        elif pa.types.is_floating(cells.type):  # pandas turns whole numbers into floats at any gap
            distinct = pc.if_else(pc.is_nan(distinct), None, distinct)
            with contextlib.suppress(pa.ArrowInvalid):
                distinct = distinct.cast(pa.int64())
        keys = distinct.cast(pa.string()).fill_null("")  # far quicker here than for each cell
        return keys.take(encoded.indices).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"{place(0)}: a {str(cells.type)[:60]} cannot be an identifier. Convert it to text."
        ) from error


def as_lists(cells: pa.Array, place: Place) -> list[list[str]]:
    """Returns each cell's identifiers: a list's elements, or else the cell alone."""
    if not is_list(cells):
        return [[key] for key in as_keys(cells, place).to_pylist()]
    keys = iter(as_keys(cells.flatten(), place).to_pylist())
    return [list(itertools.islice(keys, size)) for size in sizes_of(cells).tolist()]
