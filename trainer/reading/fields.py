"""Columns of cells, as every format hands them over, and their conversion to identifiers."""

import contextlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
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
