"""TFP's distributions, with the quantiles that they lack. Those need eager execution."""

from typing import Any

import numpy as np
import scipy.stats
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.distributions.distribution import DiscreteDistributionMixin

# TFP's count distributions return NaN far beyond this.
_LARGEST_COUNT = 2.0**48


class PoissonCounts(tfd.Poisson):
    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        return tf.cast(scipy.stats.poisson.ppf(p, self.mean()), self.dtype)


class NegativeBinomialCounts(tfd.NegativeBinomial):
    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        stop = tf.sigmoid(-tf.cast(self.logits_parameter(), tf.float64))
        return tf.cast(scipy.stats.nbinom.ppf(p, self.total_count, stop), self.dtype)


class Mixture(tfd.MixtureSameFamily):
    """For a cell whose θ·β is uncertain. Quantiles have the precision of a float32."""

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return tfd.MixtureSameFamily._parameter_properties(dtype, num_classes)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        # Bisection on the bits of a float32 takes 32 steps at any scale.
        whole = is_whole(self)
        top = int(np.float32(_LARGEST_COUNT if whole else np.finfo("f4").max).view(np.int32))

        def number(bits: tf.Tensor) -> tf.Tensor:
            size = tf.cast(tf.bitcast(tf.cast(tf.abs(bits), tf.int32), tf.float32), self.dtype)
            signed = tf.where(bits < 0, -size, size)
            return tf.floor(signed) if whole else signed

        low, high = tf.constant(-1 if whole else -top, tf.int64), tf.constant(top, tf.int64)
        for _ in range(32):
            middle = (low + high + 1) // 2
            reached = self.cdf(number(middle)) >= p
            low, high = tf.where(reached, low, middle), tf.where(reached, middle, high)
        return number(high) + 0.0  # not -0


def is_whole(distribution: tfd.Distribution) -> bool:
    """Whether all its mass is on whole numbers."""
    own = getattr(distribution, "components_distribution", distribution)
    return isinstance(own, DiscreteDistributionMixin) or getattr(own, "discrete", False)
