"""The filled cells' products as compiled loops, for a CPU. `sparse` has the same two for XLA.

XLA gathers a vector for every cell before it multiplies. These loops read each in place, with
vector instructions, and hold no GIL. One thread makes each sum, in the order of the cells, so the
result does not depend on the number of threads.
"""

import numpy as np
import tensorflow as tf

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.fit.step.sparse import Pair
from trainer.threads import cores, run_all

# Waking a thread takes about as long as this many multiplications.
_WORK_A_THREAD = 2**20


def paired_products(factors: Pair, places: Pair) -> tf.Tensor:
    """`[cells]` θ·β of each cell."""
    products = tf.numpy_function(products_of_arrays, [*factors, *places], tf.float32)
    return tf.ensure_shape(products, places[0].shape)


def add_gradients(
    in_factors: Pair, in_products: tf.Tensor, factors: Pair, places: Pair
) -> list[tf.Tensor]:
    """The gradients `in_factors`, plus what follows from the `[cells]` gradient `in_products`.

    The memory of `in_factors` is reused, so nothing else may read them.
    """
    inputs = [*in_factors, in_products, *factors, *places]
    sums = tf.numpy_function(add_to_arrays, inputs, [tf.float32, tf.float32])
    return [tf.ensure_shape(sums[side], factors[side].shape) for side in (0, 1)]


def products_of_arrays(
    rows: Array, columns: Array, row_places: Array, column_places: Array
) -> Array:
    """`paired_products`, for arrays."""
    cells = len(row_places)
    products = np.empty(cells, np.float32)
    threads = _threads_for(cells * rows.shape[1])
    calls = []
    for thread in range(threads):
        run = slice(cells * thread // threads, cells * (thread + 1) // threads)
        calls.append((products[run], rows, columns, row_places[run], column_places[run]))
    run_all(_multiply, calls, threads)
    return products


def add_to_arrays(
    in_rows: Array,
    in_columns: Array,
    in_products: Array,
    rows: Array,
    columns: Array,
    row_places: Array,
    column_places: Array,
) -> tuple[Array, Array]:
    """`add_gradients`, for arrays."""
    threads = _threads_for(2 * len(in_products) * rows.shape[1])
    parts = (threads + 1) // 2  # of each side
    sides = [
        (in_rows, row_places, in_products, columns, column_places),
        (in_columns, column_places, in_products, rows, row_places),
    ]
    run_all(
        _add_weighted, [(*side, part, parts) for side in sides for part in range(parts)], threads
    )
    return in_rows, in_columns


def _threads_for(multiplications: int) -> int:
    return max(1, min(cores(), multiplications // _WORK_A_THREAD))


@compiled(fastmath=True)
def _multiply(
    products: Array, rows: Array, columns: Array, row_places: Array, column_places: Array
) -> None:
    for cell in range(len(products)):
        row = np.uint64(row_places[cell])
        column = np.uint64(column_places[cell])
        total = np.float32(0)
        for index in range(rows.shape[1]):
            total += rows[row, index] * columns[column, index]
        products[cell] = total


@compiled(fastmath=True)
def _add_weighted(
    sums: Array, places: Array, weights: Array, source: Array, origins: Array, part: int, parts: int
) -> None:
    """Adds `weights[c] * source[origins[c]]` to row `places[c]`, if that row is in this `part`.

    Rows are assigned to the parts in eights, so that two threads rarely share a cache line.
    """
    for cell in range(len(weights)):
        place = np.uint64(places[cell])
        origin = np.uint64(origins[cell])
        weight = weights[cell]
        if weight != 0 and (parts == 1 or places[cell] // 8 % parts == part):
            for index in range(sums.shape[1]):
                sums[place, index] += weight * source[origin, index]
