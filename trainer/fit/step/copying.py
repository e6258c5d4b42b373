"""Copies a whole table to or from its variable. A large one goes in parts.

TensorFlow would hold two further copies of it meanwhile, and a table may take most of the memory.
"""

import math
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from trainer.counting import paging
from trainer.fit.step.rows import assign_rows, read_rows

_BYTES_A_WEIGHT = 4


def read_parts(variable: keras.Variable) -> Iterator[tuple[slice, np.ndarray]]:
    """Yields runs of a `[rows, width]` table's rows, each with a copy of its values."""
    if not _is_large(variable):
        yield slice(0, variable.shape[0]), variable.numpy()
        return
    for rows in paging.slices(variable.shape):
        yield rows, read_rows(variable, tf.range(rows.start, rows.stop)).numpy()


def read(variable: keras.Variable) -> np.ndarray:
    """A writable copy of any variable. That of a large table is in a file."""
    if not _is_large(variable):
        return np.array(variable.numpy())
    return paging.joined(values for _, values in read_parts(variable))


def assign(variable: keras.Variable, values: np.ndarray) -> None:
    """Overwrites any variable."""
    if not _is_large(variable):
        variable.assign(values)
        return
    for rows, part in paging.in_slices(values):
        assign_rows(variable, tf.range(rows.start, rows.stop), tf.constant(part))


def _is_large(variable: keras.Variable) -> bool:
    size = _BYTES_A_WEIGHT * math.prod(variable.shape)
    return len(variable.shape) == 2 and size > paging.MOST_BYTES_IN_MEMORY
