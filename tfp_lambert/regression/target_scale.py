"""Measures the targets' scale for `adapt`, and stops a training whose targets are far off it."""

from typing import Any

import numpy as np
import tensorflow as tf

_NORMAL_IQR = 1.349
# A float type must resolve the targets' spread into at least this many steps.
_LEAST_STEPS = 64
# Unadapted, a network missed by 0.4 nats on delays of about 15, and by 10 on wages of about 500.
_FAR = 10.0
_NARROW = 100.0
# Fewer targets may be far out together by chance, so they must be this much farther.
_FEW = 8
_FARTHER = 100.0
_MARK = "_lambert_checks_scale"
_MESSAGE = (
    "The targets are far off the scale of this LambertWOutput, which would not learn them. "
    "Call its `adapt(y)` before training."
)


def measure(y: Any, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """The `[targets]` centers and spreads of what `LambertWOutput.adapt` takes."""
    if isinstance(y, tf.data.Dataset):
        if y.cardinality() == tf.data.INFINITE_CARDINALITY:
            raise ValueError("`y` is an endless dataset. Give a part, such as `y.take(1000)`.")
        batches = (batch[1] if isinstance(batch, tuple) else batch for batch in y)
        table = np.concatenate([_as_table(batch) for batch in batches])
    else:
        table = _as_table(y)
    if not table.size or not np.isfinite(table).all():
        raise ValueError("`y` is empty, or holds missing or infinite values. Drop those rows.")
    lower, center, upper = np.quantile(table, [0.25, 0.5, 0.75], axis=0)
    # Where half of the targets are equal, the quartiles are too.
    spread = np.where(upper > lower, (upper - lower) / _NORMAL_IQR, table.std(axis=0))
    if not np.ptp(table, axis=0).all():
        raise ValueError("`y` is constant, so it has no distribution to learn.")
    if np.any(spread < _LEAST_STEPS * np.finfo(dtype).eps * np.abs(center)):
        raise ValueError(
            f"`y` varies too little, beside its size, for {dtype}. Subtract its median from it."
        )
    return center, spread


def ask_for_check(parameters: tf.Tensor) -> None:
    """Marks a layer's output for the loss, which alone sees the targets. Masks travel alike."""
    setattr(parameters, _MARK, True)


def is_check_asked_for(parameters: Any) -> bool:
    """Whether these come from a layer that is training without having been adapted."""
    return getattr(parameters, _MARK, False)


def check(targets: tf.Tensor, parameters: tf.Tensor, is_used: tf.Tensor) -> None:
    """Fails if most of a batch is far from 0 and from its predictions, or spans far too little.

    Args:
        targets: `[rows, ...]`. Each place in a row is judged by itself.
        parameters: `[rows, ..., 3 or 4]`.
        is_used: `[rows, ...]`: whether a target has any weight.
    """

    def count(condition: tf.Tensor) -> tf.Tensor:
        return tf.math.count_nonzero(condition & is_used, axis=0)

    loc, scale = parameters[..., 0], parameters[..., 1]
    is_many = count(is_used) >= _FEW
    distance = tf.minimum(tf.abs(targets), tf.abs(targets - loc) / scale)
    limit = tf.cast(tf.where(is_many, _FAR, _FAR * _FARTHER), distance.dtype)
    is_far = 2 * count(distance > limit) > count(is_used)

    span = tf.reduce_max(targets, axis=0) - tf.reduce_min(targets, axis=0)
    distinct = count(tf.not_equal(targets, tf.roll(targets, 1, axis=0)))
    is_narrow = (distinct >= _FEW) & (_NARROW * span < tf.minimum(tf.reduce_min(scale, axis=0), 1))
    tf.debugging.Assert(~tf.reduce_any(is_far | is_narrow), [_MESSAGE])


def _as_table(y: Any) -> np.ndarray:
    """`[values, targets]` float64."""
    array = np.asarray(y, np.float64)
    return array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
