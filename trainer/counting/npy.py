"""Reads and writes NumPy's file format in parts, so that an array may be larger than memory."""

import contextlib
import mmap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

PART_ITEMS = 2**20
"""How many items of a long array are taken at a time."""


def in_parts(array: np.ndarray) -> Iterator[np.ndarray]:
    """Yields consecutive slices of an array. Those of a mapped file leave memory after their turn.

    A slice stays valid, and is read again if it is used later. Copy one before changing it.
    """
    for start in range(0, len(array), PART_ITEMS):
        yield array[start : start + PART_ITEMS]
        release(array)


def release(array: np.ndarray) -> None:
    """If the array is mapped from a file, lets go of the pages that have been read or changed."""
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)


def write_array(file: Any, array: np.ndarray) -> None:
    """As `np.save` of a C-ordered array, but it copies nothing and names a full disk as such."""
    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
    for part in in_parts(array.reshape(-1)):
        file.write(part.view(np.uint8).data)


@contextlib.contextmanager
def appending(path: Path, dtype: npt.DTypeLike) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that adds items to a new file of one dimension."""
    header = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)  # it leaves room for any length

        def append(items: np.ndarray) -> None:
            file.write(np.ascontiguousarray(items, dtype).view(np.uint8).data)
            header["shape"] = (header["shape"][0] + len(items),)

        yield append
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
