"""Makes and reads arrays that may be larger than memory.

A large result is written to a temporary file, and mapped. It is an ordinary array, but each page
that is touched counts as the process's memory until `npy.release` lets go of it. So whatever reads
all of one does so with `npy.in_parts` or `in_slices`, and picks from it with `take`. A small result
simply stays in memory, so there is one code path.
"""

import contextlib
import itertools
import math
import mmap
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np

from trainer.counting import npy
from trainer.store import scratch

MOST_BYTES_IN_MEMORY = 2**26
"""A larger array is kept in a file."""

_RELEASE_SECONDS = 0.01


class ArrayBuilder:
    """Joins arrays along their first axis, as `np.concatenate` does."""

    def __init__(self) -> None:
        self._unwritten: list[np.ndarray] = []
        self._length = 0
        self._file: IO[bytes] | None = None

    def append(self, part: np.ndarray) -> None:
        """Adds a part, which has the type and the further axes of all others."""
        self._unwritten.append(part)
        self._length += len(part)
        self._dtype, self._item_shape = part.dtype, part.shape[1:]
        if self._bytes > MOST_BYTES_IN_MEMORY:
            self._write()

    def build(self) -> np.ndarray:
        """The writable array of all the parts, of which there must be one at least."""
        if self._file is None:
            return np.concatenate(self._unwritten)
        with self._file:  # the mapping outlasts it, and is shared, so a release loses no change
            mapping = mmap.mmap(self._file.fileno(), self._bytes)
        return np.frombuffer(mapping, self._dtype).reshape(self._length, *self._item_shape)

    @property
    def _bytes(self) -> int:
        return self._length * math.prod(self._item_shape) * self._dtype.itemsize

    @scratch.explaining_full_disk()
    def _write(self) -> None:
        if self._file is None:
            # The file has no name, so the system frees it however the process ends.
            self._file = tempfile.TemporaryFile(dir=scratch.location())  # noqa: SIM115
        for part in self._unwritten:
            self._file.write(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        self._file.flush()
        self._unwritten.clear()


def joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    """`np.concatenate` of some parts, at least one, which are never all in memory if large."""
    builder = ArrayBuilder()
    for part in parts:
        builder.append(part)
    return builder.build()


def slices(shape: tuple[int, ...]) -> list[slice]:
    """Divides an array's first axis into runs of about `npy.PART_ITEMS` numbers; at least one."""
    length = max(1, npy.PART_ITEMS // max(1, math.prod(shape[1:])))
    starts = range(0, max(1, shape[0]), length)
    return [slice(start, min(start + length, shape[0])) for start in starts]


def row_ranges(starts: np.ndarray, entries: int | None = None) -> list[slice]:
    """Divides the rows of a ragged array into runs.

    Args:
        starts: `[rows + 1]` offsets at which the rows begin.
        entries: about how many a run holds; by default `npy.PART_ITEMS`. No row is divided.
    """
    entries = entries or npy.PART_ITEMS
    cuts = np.searchsorted(starts, np.arange(entries, starts[-1], entries))
    edges = np.unique([0, *cuts, len(starts) - 1]).tolist()
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def in_slices(array: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yields each of the array's `slices` with its items, which leave memory after their turn."""
    for run in slices(array.shape):
        yield run, array[run]
        release_if_large(array)


def transformed(function: Callable[[np.ndarray], np.ndarray], array: np.ndarray) -> np.ndarray:
    """`function(array)`, computed in parts. It must treat each item of the first axis by itself."""
    return joined(function(part) for _, part in in_slices(array))


def take(array: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`array[positions]` for `[n]` positions, which may be scattered over a large mapped array.

    The system maps whole megabytes around each item that is read, so this goes through the array
    in stretches, and releases each.
    """
    if array.nbytes <= MOST_BYTES_IN_MEMORY:
        return array[positions]
    stretch_count = math.ceil(array.nbytes / MOST_BYTES_IN_MEMORY)
    stretches = positions.astype(np.int64) * stretch_count // len(array)
    taken = np.empty((len(positions), *array.shape[1:]), array.dtype)
    for stretch in np.unique(stretches):
        is_within = stretches == stretch
        taken[is_within] = array[positions[is_within]]
        npy.release(array)
    return taken


def sample(array: np.ndarray, most: int) -> np.ndarray:
    """The whole array or, if it has more than `most` items, at most so many at even steps."""
    if len(array) <= most:
        return array
    return take(array, np.arange(0, len(array), math.ceil(len(array) / most)))


def bincount(ids: np.ndarray, length: int) -> np.ndarray:
    """`[length]`: how often each number below that stands among the `ids`."""
    counts = np.zeros(length, np.int64)
    for _, part in in_slices(ids):
        counts += np.bincount(part, minlength=length)
    return counts


def release_if_large(array: np.ndarray) -> None:
    """`npy.release`, but a small array is left in place, where it is quicker to read again."""
    if array.nbytes > MOST_BYTES_IN_MEMORY:
        npy.release(array)


@contextlib.contextmanager
def releasing(arrays: Iterable[np.ndarray]) -> Iterator[None]:
    """Keeps releasing some arrays, while code that is not ours reads them from start to end."""
    large = [array for array in arrays if array.nbytes > MOST_BYTES_IN_MEMORY]
    if not large:
        yield
        return
    is_over = threading.Event()

    def keep_releasing() -> None:
        while not is_over.wait(_RELEASE_SECONDS):
            for array in large:
                npy.release(array)

    thread = threading.Thread(target=keep_releasing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
