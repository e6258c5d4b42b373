"""The layer that predicts a distribution's parameters."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.backend import require_tensorflow
from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.estimation.arguments import one_number

_PARAMETERS = {
    "normal": ("loc", "scale", "skewness"),
    "student-t": ("loc", "scale", "skewness", "df"),
}
_LEAST_SCALE = 1e-6
_AT_ZERO = math.log(2.0)  # softplus(0)
_START_DF = 8.0


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWOutput(keras.layers.Layer):
    """Takes the place of a regression model's last `Dense(1)`, and predicts a `SkewLambertW`.

    It maps features `[..., n]` to `(loc, scale, skewness)`, `[..., 3]`, with `df` as a fourth for a
    Student-t base. Skewness is `max_skewness * tanh(raw)`. Train it with `LambertWLoss`, and read
    predictions with `LambertWQuantiles` or `LambertWOutput.distribution`. It starts as the base
    itself, so targets train best on a scale near 1.

    Args:
        base: "normal", or "student-t", which is safer if the short side has outliers.
        max_skewness: The paper's `γ_max`.
        vary: The parameters that depend on the features. Each other one is a single weight.
    """

    def __init__(
        self,
        base: str = "normal",
        max_skewness: float = 0.2,
        vary: Sequence[str] = ("loc", "scale"),
        **kwargs: Any,
    ) -> None:
        require_tensorflow()
        if not isinstance(base, str) or base not in _PARAMETERS:
            raise ValueError(f"`base` must be one of {', '.join(_PARAMETERS)}, not {base!r}.")
        if not 0.0 <= one_number("max_skewness", max_skewness) < math.inf:
            raise ValueError(f"`max_skewness` must be finite and at least 0, not {max_skewness}.")
        vary = [vary] if isinstance(vary, str) else list(vary)
        if not set(vary) <= set(_PARAMETERS[base]):
            raise ValueError(f"`vary` may hold only {', '.join(_PARAMETERS[base])}, not {vary}.")
        # Under mixed precision the parameters still need full width.
        kwargs.setdefault("dtype", keras.config.dtype_policy().variable_dtype)
        super().__init__(**kwargs)
        self.base = base
        self.max_skewness = float(max_skewness)
        self.vary = tuple(name for name in _PARAMETERS[base] if name in vary)
        self.supports_masking = True

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """Make the weights."""
        is_loc = np.array([name == "loc" for name in self.vary])
        random = keras.initializers.GlorotUniform()
        self.kernel = self.add_weight(
            name="kernel",
            shape=(input_shape[-1], len(self.vary)),
            initializer=lambda shape, dtype: random(shape, dtype) * is_loc,
        )
        self.bias = self.add_weight(
            name="bias", shape=(len(_PARAMETERS[self.base]),), initializer="zeros"
        )

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """The parameters for each row of features."""
        placement = np.eye(self.bias.shape[0])[[_PARAMETERS[self.base].index(n) for n in self.vary]]
        kernel = keras.ops.matmul(self.kernel, tf.constant(placement, self.compute_dtype))
        loc, scale, skewness, *df = tf.unstack(
            keras.ops.matmul(inputs, kernel) + self.bias, axis=-1
        )
        return tf.stack(
            [
                loc,
                _LEAST_SCALE + tf.nn.softplus(scale) / _AT_ZERO,
                self.max_skewness * tf.tanh(skewness),
                *(1.0 + (_START_DF - 1.0) * tf.nn.softplus(raw) / _AT_ZERO for raw in df),
            ],
            axis=-1,
        )

    @staticmethod
    def distribution(parameters: Any) -> SkewLambertW:
        """The TFP distribution, of batch shape `[...]`, for the layer's output `[..., 3 or 4]`."""
        parameters = tf.convert_to_tensor(parameters)
        if parameters.shape[-1] not in (3, 4):
            raise ValueError(
                "Expected the output of a LambertWOutput layer, whose last axis has 3 or 4 "
                f"parameters, but got shape {parameters.shape}."
            )
        loc, scale, skewness, *df = tf.unstack(parameters, axis=-1)
        if df:
            return SkewLambertW(tfd.StudentT(df[0], 0.0, 1.0), loc, scale, skewness)
        return SkewLambertWNormal(loc, scale, skewness)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        """The input's shape, with one entry for each parameter on the last axis."""
        return (*input_shape[:-1], len(_PARAMETERS[self.base]))

    def get_config(self) -> dict[str, Any]:
        """The arguments that rebuild this layer."""
        arguments = {"base": self.base, "max_skewness": self.max_skewness, "vary": list(self.vary)}
        return super().get_config() | arguments
