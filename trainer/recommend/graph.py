"""The steps that the SavedModel's rankings share."""

import numpy as np
import tensorflow as tf

from trainer.model import ops
from trainer.model.serving.lookup import Lookup


def number_baskets(basket_ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The distinct baskets of `[n]` keys, and each key's index among them, as int64.

    A request without keys asks about the one empty basket 0.
    """
    queries, owners = tf.unique(tf.cast(basket_ids, tf.int64), tf.int64)
    return tf.pad(queries, [[0, tf.maximum(1 - tf.size(queries), 0)]]), owners


def listed_columns(
    lookup: Lookup, name: str, rows: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The entries of some rows in the stored lists `NAME.starts` and `NAME.columns`.

    Returns:
        For each entry, its row's index in `rows`, its column, and its offset in the lists.
    """
    owners, places = ops.spans(lookup.table(f"{name}.starts"), rows)
    return owners, tf.cast(lookup.take(f"{name}.columns", places), tf.int64), places


def barriers(lookup: Lookup, exclude: tf.Tensor, width: int) -> tf.Tensor:
    """`[width]`, to add to scores: -inf for the columns whose keys are in `exclude`, and else 0."""
    _, excluded = lookup.find_known("columns", exclude)
    return tf.scatter_nd(excluded[:, None], tf.fill(tf.shape(excluded), -np.inf), [width])
