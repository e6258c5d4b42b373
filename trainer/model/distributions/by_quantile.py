"""The base of the TFP distributions that wrap or bound another."""

from typing import Any

import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import samplers


class SampledByQuantile(tfd.Distribution):
    """A scalar distribution whose draws are its quantiles at uniform levels.

    Args:
        parameters: The arguments of the subclass, from which TFP copies and slices it.
    """

    def __init__(self, dtype: tf.DType, parameters: dict[str, Any], name: str) -> None:
        super().__init__(
            dtype=dtype,
            reparameterization_type=tfd.NOT_REPARAMETERIZED,
            validate_args=False,
            allow_nan_stats=True,
            parameters=parameters,
            name=name,
        )

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([])

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        shape = tf.concat([[n], self.batch_shape_tensor()], 0)
        return self._quantile(samplers.uniform(shape, dtype=self.dtype, seed=seed))
