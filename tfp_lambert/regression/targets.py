"""Lines targets and their weights up with predicted parameters."""

from typing import Any

import tensorflow as tf


def aligned(targets: Any, parameters: Any) -> tf.Tensor:
    """`[...]` or `[..., 1]` targets as `[...]`, for parameters `[..., 3 or 4]`."""
    targets, parameters = tf.convert_to_tensor(targets), tf.convert_to_tensor(parameters)
    in_a_row = {targets.shape[1:].num_elements(), parameters.shape[1:-1].num_elements()}
    if parameters.shape.rank > 1 and len(in_a_row - {None}) > 1:
        raise ValueError(
            f"Targets of shape {targets.shape} do not match parameters of shape "
            f"{parameters.shape}. Give LambertWOutput the number of `targets`. For censored "
            "targets, adapt it to the values alone, use `LambertWLoss(censored=True)`, and leave "
            "out metrics, which a mere limit would bias."
        )
    # A reshape refuses what broadcasting would turn into all pairs of rows.
    return tf.reshape(tf.cast(targets, parameters.dtype), tf.shape(parameters)[:-1])


def broadcastable(sample_weight: Any, parameters: Any) -> tf.Tensor:
    """A weight for each row, step or target, with the rank of targets `[...]`."""
    weights, rank = tf.convert_to_tensor(sample_weight), tf.convert_to_tensor(parameters).shape.rank
    if weights.shape.rank == rank:
        return tf.squeeze(weights, axis=-1)
    return weights[(..., *[tf.newaxis] * (rank - 1 - weights.shape.rank))]


def element_weights(parameters: Any, sample_weight: Any) -> tf.Tensor:
    """The `[...]` weight of each target, which is 0 at a masked step."""
    weights = tf.ones(tf.shape(parameters)[:-1])
    if sample_weight is not None:
        weights *= tf.cast(broadcastable(sample_weight, parameters), weights.dtype)
    if (mask := getattr(parameters, "_keras_mask", None)) is not None:
        weights *= tf.cast(mask, weights.dtype)
    return weights
