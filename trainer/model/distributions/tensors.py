"""TFP's distributions, with the quantiles that they lack. Those need eager execution."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.distributions.distribution import DiscreteDistributionMixin

from tfp_lambert import LambertCounts, SkewLambertW, SkewLambertWNormal
from trainer.model.distributions import arrays
from trainer.model.distributions.bounded import Bounded
from trainer.model.distributions.measured import MeasuredCounts

__all__ = [
    "Bounded",
    "LambertCounts",
    "MeasuredCounts",
    "Mixture",
    "NegativeBinomial",
    "OnArrays",
    "Poisson",
    "Skewed",
]


class Poisson(tfd.Poisson):
    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        return _count_quantile(arrays.Poisson(np.float64(self.log_rate_parameter())), p)


class _NegativeBinomial(tfd.NegativeBinomial):
    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        parameters = map(np.float64, (self.total_count, self.logits_parameter()))
        return _count_quantile(arrays.NegativeBinomial(*parameters), p)


def _count_quantile(twin: arrays.Twin, p: tf.Tensor) -> tf.Tensor:
    return tf.cast(np.where(p == 1, np.inf, twin.inverse_survival(1 - np.float64(p))), p.dtype)


def _skewed(loc: Any, scale: Any, skewness: Any, df: Any = None) -> SkewLambertW:
    if df is None:
        return SkewLambertWNormal(loc, scale, skewness)
    return SkewLambertW(tfd.StudentT(df, 0.0, 1.0), loc, scale, skewness)


Skewed = _skewed
NegativeBinomial = functools.partial(_NegativeBinomial, require_integer_total_count=False)


class Mixture(tfd.MixtureSameFamily):
    """For a cell whose θ·β is uncertain. Quantiles have the precision of a float32."""

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return tfd.MixtureSameFamily._parameter_properties(dtype, num_classes)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        # Bisection on the bits of a float32 takes 32 steps at any scale.
        whole = _is_discrete(self)
        top = int(np.float32(arrays.LARGEST_COUNT if whole else np.finfo("f4").max).view(np.int32))

        def number(bits: tf.Tensor) -> tf.Tensor:
            size = tf.cast(tf.bitcast(tf.cast(tf.abs(bits), tf.int32), tf.float32), self.dtype)
            signed = tf.where(bits < 0, -size, size)
            return tf.floor(signed) if whole else signed

        low, high = tf.constant(-1 if whole else -top, tf.int64), tf.constant(top, tf.int64)
        for _ in range(32):
            middle = (low + high + 1) // 2
            reached = self.cdf(number(middle)) >= p
            low, high = tf.where(reached, low, middle), tf.where(reached, middle, high)
        if isinstance(own := self.components_distribution, Bounded):
            return own.nearest(number(high))
        return number(high) + 0.0  # not -0


class OnArrays(arrays.Twin):
    """Stands in for the twin of a distribution that has none."""

    def __init__(self, distribution: tfd.Distribution) -> None:
        self._own, self.discrete = distribution, _is_discrete(distribution)

    def log_prob(self, x: Any) -> np.ndarray:
        return self._own.log_prob(x).numpy()

    def survival(self, x: Any) -> np.ndarray:
        return self._own.survival_function(x).numpy()

    def inverse_survival(self, share: Any) -> np.ndarray:
        return self._own.quantile(1 - share).numpy()


def _is_discrete(distribution: tfd.Distribution) -> bool:
    own = getattr(distribution, "components_distribution", distribution)
    return isinstance(own, DiscreteDistributionMixin) or getattr(own, "discrete", False)
