"""The layer that turns predicted parameters into quantiles."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfp_lambert.regression.output import LambertWOutput


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWQuantiles(keras.layers.Layer):
    """Maps the output of a `LambertWOutput` to quantiles, `[..., len(levels)]`.

    Append it to a trained model to export one that serves medians and intervals.

    Args:
        levels: Probabilities strictly between 0 and 1.
    """

    def __init__(self, levels: Sequence[float] = (0.05, 0.5, 0.95), **kwargs: Any) -> None:
        checked = tuple(np.ravel(levels).astype(float).tolist())
        if not checked or not all(0.0 < level < 1.0 for level in checked):
            raise ValueError(f"`levels` must be between 0 and 1, such as 0.95, not {levels}.")
        kwargs.setdefault("dtype", keras.config.dtype_policy().variable_dtype)
        super().__init__(**kwargs)
        self.levels = checked
        self.supports_masking = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """The quantiles for each row of parameters."""
        return LambertWOutput.distribution(inputs[..., tf.newaxis, :]).quantile(list(self.levels))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        """The input's shape, with one entry for each level on the last axis."""
        return (*input_shape[:-1], len(self.levels))

    def get_config(self) -> dict[str, Any]:
        """The arguments that rebuild this layer."""
        return super().get_config() | {"levels": list(self.levels)}
