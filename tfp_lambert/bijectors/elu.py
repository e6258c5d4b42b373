"""The ELU as a bijector, which the paper's equation 6 applies to a log count."""

from typing import Any

import tensorflow as tf
from tensorflow_probability.python.bijectors import bijector


class Elu(bijector.CoordinatewiseBijectorMixin, bijector.AutoCompositeTensorBijector):
    """`Y = X` above zero and `Y = exp(X) - 1` below, so that `Y > -1`."""

    def __init__(self, validate_args: bool = False, name: str = "elu") -> None:
        parameters = dict(locals())
        super().__init__(
            forward_min_event_ndims=0, validate_args=validate_args, parameters=parameters, name=name
        )

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType) -> dict[str, Any]:
        return {}

    @classmethod
    def _is_increasing(cls) -> bool:
        return True

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.elu(x)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        is_negative = y < 0.0
        return tf.where(is_negative, tf.math.log1p(tf.where(is_negative, y, 0.0)), y)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return tf.where(x < 0.0, x, 0.0)
