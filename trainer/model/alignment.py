"""Arrays that TensorFlow can use in place, so that saving a model copies none of them."""

import math

import numpy as np

# TensorFlow needs a tensor's address to be a multiple of this many bytes.
_ALIGNMENT = 64


def empty(shape: tuple[int, ...]) -> np.ndarray:
    """An aligned float32 array that is not initialized."""
    byte_count = np.dtype(np.float32).itemsize * math.prod(shape)
    buffer = np.empty(byte_count + _ALIGNMENT, np.uint8)
    start = -buffer.ctypes.data % _ALIGNMENT
    return buffer[start : start + byte_count].view(np.float32).reshape(shape)


def copy(array: np.ndarray) -> np.ndarray:
    """An aligned float32 copy."""
    result = empty(array.shape)
    result[...] = array
    return result


def aligned(array: np.ndarray) -> np.ndarray:
    """The float32 array itself if it `is_aligned`, as one in a file is, and else a copy."""
    return array if is_aligned(array) else copy(array)


def is_aligned(array: np.ndarray) -> bool:
    """Whether TensorFlow can use the array's memory: it must also be contiguous and writable."""
    return array.flags.carray and array.size > 0 and array.ctypes.data % _ALIGNMENT == 0
