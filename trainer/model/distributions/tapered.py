"""The TFP distribution of a positive value whose far tail is held to a power law."""

import math
from typing import Any

import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import parameter_properties

from trainer.model.distributions.by_quantile import SampledByQuantile


class Tapered(SampledByQuantile):
    """`distribution` up to `start`, and beyond it no heavier than Pareto's.

    ```none
    P(X > x) = min(S(x), S(start) (x / start)^-index)   for x > start
    ```

    Args:
        distribution: A continuous one, at least above `start`. `S` is its survival function.
        start: A positive value.
        index: The tail falls at least with this power.
    """

    def __init__(self, distribution: tfd.Distribution, start: Any, index: float) -> None:
        parameters = dict(locals())
        self.distribution = distribution
        self.start = tf.convert_to_tensor(start, distribution.dtype)
        self.index = index
        super().__init__(distribution.dtype, parameters, "Tapered")

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {
            "distribution": parameter_properties.BatchedComponentProperties(),
            "start": parameter_properties.ParameterProperties(),
        }

    def _bound(self, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Pareto's survival function, and whether it is the one that holds at `x`."""
        ratio = tf.maximum(x / self.start, 1)
        bound = self.distribution.survival_function(self.start) * ratio**-self.index
        return bound, (ratio > 1) & (bound < self.distribution.survival_function(x))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        bound, holds = self._bound(x)
        density = tf.where(holds, bound, 1) * self.index / tf.maximum(x, self.start)
        return tf.where(holds, tf.math.log(density), self.distribution.log_prob(x))

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        bound, holds = self._bound(x)
        return tf.where(holds, 1 - bound, self.distribution.cdf(x))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        bound, holds = self._bound(x)
        return tf.where(holds, bound, self.distribution.survival_function(x))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        ratio = self.distribution.survival_function(self.start) / (1 - p)
        bound = tf.where(ratio > 1, self.start * ratio ** (1 / self.index), math.inf)
        return tf.minimum(self.distribution.quantile(p), bound)

    def _mean(self) -> tf.Tensor:
        raise NotImplementedError("A skewed Student-t has no usable moments. Use --base normal.")

    _variance = _mean
