"""The filled cells' products as compiled loops, for a CPU. `sparse` has them for XLA.

XLA gathers a vector for every cell before it multiplies. These loops read each in place, with
vector instructions, and hold no GIL. One thread makes each sum, in the order of the cells, so the
result does not depend on the number of threads.

`tables` are the two blocks' weights, whose first columns are the factors. `signs` is `[1, dim]`.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.shards.devices import cores

Pair = Sequence[tf.Tensor]

# Waking a thread takes about as long as this many multiplications.
_WORK_A_THREAD = 2**20


def paired_products(tables: Pair, signs: tf.Tensor, places: Pair) -> tf.Tensor:
    """θ·β of each cell."""

    def run(signs: Array, rows: Array, columns: Array, i: Array, j: Array) -> Array:
        out, parts = np.empty(len(i), np.float32), _threads(len(i) * signs.size)
        runs = [slice(len(i) * at // parts, len(i) * (at + 1) // parts) for at in range(parts)]
        _run(_multiply, [(out[at], signs[0], rows, columns, i[at], j[at]) for at in runs], parts)
        return out

    products = tf.numpy_function(run, [signs, *tables, *places], tf.float32)
    return tf.ensure_shape(products, places[0].shape)


def add_slopes(
    gradients: Pair, slopes: tf.Tensor, tables: Pair, signs: tf.Tensor, places: Pair
) -> Pair:
    """The `gradients` in the tables, plus what follows from the `slopes` in the cells' products.

    Their memory is reused, so nothing else may read them.
    """

    def run(slopes: Array, signs: Array, *pairs: Array) -> Sequence[Array]:
        sums, tables, places = pairs[:2], pairs[2:4], pairs[4:]
        threads = _threads(2 * len(slopes) * signs.size)
        parts = -(-threads // 2)
        sides = [(sums[at], places[at], tables[1 - at], places[1 - at]) for at in (0, 1)]
        _run(
            _add, [(*s, slopes, signs[0], at, parts) for s in sides for at in range(parts)], threads
        )
        return sums

    results = tf.numpy_function(
        run, [slopes, signs, *gradients, *tables, *places], [tf.float32] * 2
    )
    return [tf.ensure_shape(new, old.shape) for new, old in zip(results, gradients, strict=True)]


def _threads(work: int) -> int:
    return max(1, min(cores(), work // _WORK_A_THREAD))


def _run(loop: Callable[..., None], calls: list[tuple[Any, ...]], threads: int) -> None:
    own = 1 if threads > 1 else len(calls)
    others = [_pool().submit(loop, *call) for call in calls[own:]]
    for call in calls[:own]:
        loop(*call)
    for other in others:
        other.result()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "lambert-kernel")


@compiled(fastmath=True)
def _multiply(out: Array, signs: Array, rows: Array, columns: Array, i: Array, j: Array) -> None:
    for cell in range(len(out)):
        row, column, total = np.uint64(i[cell]), np.uint64(j[cell]), np.float32(0)
        for at in range(len(signs)):
            total += rows[row, at] * columns[column, at] * signs[at]
        out[cell] = total


@compiled(fastmath=True)
def _add(
    sums: Array,
    places: Array,
    other: Array,
    origins: Array,
    slopes: Array,
    signs: Array,
    part: int,
    parts: int,
) -> None:
    """The rows are dealt to `parts` threads in eights, so that two rarely share a cache line."""
    for cell in range(len(slopes)):
        place, origin, slope = np.uint64(places[cell]), np.uint64(origins[cell]), slopes[cell]
        if slope != 0 and (parts == 1 or places[cell] // 8 % parts == part):
            for at in range(len(signs)):
                sums[place, at] += slope * signs[at] * other[origin, at]
