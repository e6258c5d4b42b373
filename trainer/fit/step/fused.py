"""The products of `sparse` for an accelerator, which wants few and large operations.

XLA fuses each gather with the sum or the scatter that follows it. Where it does not, a run's
vectors are written out, so a shard with very many cells is still cut into a few runs.
"""

import math

import tensorflow as tf

from trainer.fit.step.sparse import Pair

# The most numbers that one run of cells gathers from each side: 512 MB of them.
_RUN_NUMBERS = 2**27


def paired_products(factors: Pair, places: Pair) -> tf.Tensor:
    """`[cells]` θ·β of each cell. It is no matrix product, so no hardware rounds it."""
    products = []
    for run in _runs(factors, places):
        rows, columns = (tf.gather(factors[side], places[side][run]) for side in (0, 1))
        products.append(tf.reduce_sum(rows * columns, axis=1))
    return tf.concat(products, 0)


def add_gradients(
    in_factors: Pair, in_products: tf.Tensor, factors: Pair, places: Pair
) -> list[tf.Tensor]:
    """The gradients `in_factors`, plus what follows from the `[cells]` gradient `in_products`."""
    sums = list(in_factors)
    for run in _runs(factors, places):
        for side, other in ((0, 1), (1, 0)):
            weighted = in_products[run, None] * tf.gather(factors[other], places[other][run])
            sums[side] = tf.tensor_scatter_nd_add(sums[side], places[side][run, None], weighted)
    return sums


def _runs(factors: Pair, places: Pair) -> list[slice]:
    cells, dim = places[0].shape[0], factors[0].shape[1]
    length = math.ceil(cells / math.ceil(cells * dim / _RUN_NUMBERS))
    return [slice(start, start + length) for start in range(0, cells, length)]
