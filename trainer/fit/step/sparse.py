"""The products of the sampled mode in a CPU's XLA, which touch only a shard's filled cells.

Gathering a vector for every cell at once would write a hundred times the shard's size to memory.
On a CPU that is five times slower than going through the cells in runs that stay in the cache.

Here, in `kernels` and in `fused`, `factors` are θ and β, each `[block size, dim]`, and `places` are
the filled cells' `[cells]` rows in each of them.
"""

from collections.abc import Sequence

import tensorflow as tf

Pair = Sequence[tf.Tensor]

# The numbers that one run of cells gathers from each side.
_RUN_NUMBERS = 2**16


def paired_products(factors: Pair, places: Pair) -> tf.Tensor:
    """`[cells]` θ·β of each cell."""
    rows, columns = factors
    dim = rows.shape[1]
    ones = tf.ones(dim)

    def products_of_run(run: Pair) -> tf.Tensor:
        # XLA makes a slower loop of `reduce_sum`.
        return tf.linalg.matvec(tf.gather(rows, run[0]) * tf.gather(columns, run[1]), ones)

    runs = [_in_runs(side, dim) for side in places]
    products = tf.map_fn(products_of_run, runs, fn_output_signature=tf.float32)
    return tf.reshape(products, [-1])[: places[0].shape[0]]


def add_gradients(
    in_factors: Pair, in_products: tf.Tensor, factors: Pair, places: Pair
) -> list[tf.Tensor]:
    """The gradients `in_factors`, plus what follows from the `[cells]` gradient `in_products`."""
    return [
        _add_weighted(in_factors[0], places[0], in_products, factors[1], places[1]),
        _add_weighted(in_factors[1], places[1], in_products, factors[0], places[0]),
    ]


def _add_weighted(
    sums: tf.Tensor, places: tf.Tensor, weights: tf.Tensor, source: tf.Tensor, origins: tf.Tensor
) -> tf.Tensor:
    """`sums` with `weights[c] * source[origins[c]]` added to row `places[c]`, for every cell."""
    dim = sums.shape[1]
    places = _in_runs(places, dim)
    weights = _in_runs(weights, dim)
    origins = _in_runs(origins, dim)

    def add_run(run: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        weighted = weights[run][:, None] * tf.gather(source, origins[run])
        return run + 1, tf.tensor_scatter_nd_add(sums, places[run][:, None], weighted)

    _, sums = tf.while_loop(lambda run, _: run < places.shape[0], add_run, (0, sums))
    return sums


def _in_runs(cells: tf.Tensor, dim: int) -> tf.Tensor:
    """A `[cells]` tensor as `[runs, length]`, padded with zeros."""
    length = min(cells.shape[0], _RUN_NUMBERS // dim)
    padding = -cells.shape[0] % length
    return tf.reshape(tf.pad(cells, [[0, padding]]), [-1, length])
