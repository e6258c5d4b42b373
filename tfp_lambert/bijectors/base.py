"""What the Lambert W bijectors share."""

import abc
from typing import Any

import tensorflow as tf
from tensorflow_probability.python.bijectors import bijector
from tensorflow_probability.python.internal import cache_util


class _NoCache(cache_util.BijectorCache):
    """Stands in for TFP's cache, and remembers nothing.

    That cache is keyed on the identity of the input. It returns old results after a variable is
    assigned, and results that a new gradient tape has not seen, whose gradient is None.
    """

    def forward(self, x: tf.Tensor) -> tf.Tensor:
        return self.bijector._forward(x)

    def inverse(self, y: tf.Tensor) -> tf.Tensor:
        return self.bijector._inverse(y)

    def forward_attributes(self, x: tf.Tensor) -> dict[str, Any]:
        return {}

    def inverse_attributes(self, y: tf.Tensor) -> dict[str, Any]:
        return {}


class LambertWBijector(bijector.CoordinatewiseBijectorMixin, bijector.AutoCompositeTensorBijector):
    """An increasing elementwise bijector whose inverse and its Jacobian come from one W."""

    _cache = _NoCache()

    @abc.abstractmethod
    def _inverse_and_log_det(self, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The inverse at `y`, and the logarithm of its derivative."""

    @classmethod
    def _is_increasing(cls) -> bool:
        return True

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return self._inverse_and_log_det(y)[0]

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return self._inverse_and_log_det(y)[1]
