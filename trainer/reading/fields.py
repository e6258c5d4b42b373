"""Columns of cells, as every format hands them over, and their conversion to identifiers."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.report import shown
from trainer.reading.splitting import Row

Batch = tuple[list[pa.Array], np.ndarray]
"""Columns of equal length, and the number of the line or record that each row came from."""

Place = Callable[[int], str]
"""Says where the cell at an index stands, as in `plays.csv, line 7`."""


def as_batch(rows: list[Row]) -> Batch:
    """Turns rows of equal width into columns of strings."""
    line_numbers, fields = zip(*rows, strict=True)
    columns = [pa.array(cells, pa.string()) for cells in zip(*fields, strict=True)]
    return columns, np.array(line_numbers)


def is_text(cells: pa.Array) -> bool:
    """Whether a column holds strings."""
    return cells.type in (pa.string(), pa.large_string())


def to_numpy(cells: pa.Array) -> np.ndarray:
    """Converts a column, with a copy if need be. A null among numbers becomes NaN."""
    return cells.to_numpy(zero_copy_only=False)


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
    try:
        if pa.types.is_floating(cells.type):  # pandas turns whole numbers into floats at any gap
            with contextlib.suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        return cells.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"{place(0)}: a {cells.type} cannot be an identifier. Convert the column to text."
        ) from error
