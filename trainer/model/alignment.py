"""Arrays that TensorFlow can use where they lie, so that saving a model copies none of them."""

import math

import numpy as np

_BYTES = 64


def empty(shape: tuple[int, ...]) -> np.ndarray:
    """An unfilled float32 array."""
    size = 4 * math.prod(shape)
    room = np.empty(size + _BYTES, np.uint8)
    return room[-room.ctypes.data % _BYTES :][:size].view(np.float32).reshape(shape)


def copy(array: np.ndarray) -> np.ndarray:
    out = empty(array.shape)
    out[...] = array
    return out


def is_aligned(array: np.ndarray) -> bool:
    return array.flags.carray and array.size > 0 and array.ctypes.data % _BYTES == 0
