"""The products of the sampled mode, which touch only a shard's filled cells.

Gathering a vector for every cell at once would write a hundred times the shard's size to memory.
On a CPU that is five times slower than going through the cells in runs that stay in the cache.
"""

import tensorflow as tf

_RUN_NUMBERS = 2**16
# An accelerator wants long runs: these only bound its memory.
_ACCELERATOR_RUN_NUMBERS = 2**26


def paired_products(
    rows: tf.Tensor, columns: tf.Tensor, row_places: tf.Tensor, column_places: tf.Tensor
) -> tf.Tensor:
    """`[cells]` dot products of `rows[row_places]` and `columns[column_places]`."""
    ones = tf.ones(rows.shape[1])

    def products(places: list[tf.Tensor]) -> tf.Tensor:
        # XLA makes a slower loop of `reduce_sum`.
        return tf.linalg.matvec(tf.gather(rows, places[0]) * tf.gather(columns, places[1]), ones)

    runs = [_in_runs(places, rows.shape[1]) for places in (row_places, column_places)]
    results = tf.map_fn(products, runs, fn_output_signature=tf.float32)
    return tf.reshape(results, [-1])[: row_places.shape[0]]


def add_weighted(
    sums: tf.Tensor, places: tf.Tensor, weights: tf.Tensor, source: tf.Tensor, origins: tf.Tensor
) -> tf.Tensor:
    """`sums` with `weights[c] * source[origins[c]]` added to row `places[c]`, for every cell."""
    places, weights, origins = (_in_runs(x, sums.shape[1]) for x in (places, weights, origins))

    def add(run: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        weighted = weights[run][:, None] * tf.gather(source, origins[run])
        return run + 1, tf.tensor_scatter_nd_add(sums, places[run][:, None], weighted)

    return tf.while_loop(lambda run, _: run < places.shape[0], add, (0, sums))[1]


def _in_runs(cells: tf.Tensor, dim: int) -> tf.Tensor:
    """`[runs, length]`, padded with zeros."""
    on_cpu = all(device.device_type == "CPU" for device in tf.config.list_logical_devices())
    numbers = _RUN_NUMBERS if on_cpu else _ACCELERATOR_RUN_NUMBERS
    length = min(cells.shape[0], numbers // dim)
    return tf.reshape(tf.pad(cells, [[0, -cells.shape[0] % length]]), [-1, length])
