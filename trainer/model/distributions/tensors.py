"""TFP's distributions, with the quantiles that they lack. Those need eager execution."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import bijectors as tfb
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.distributions.distribution import DiscreteDistributionMixin
from tensorflow_probability.python.internal import parameter_properties

from tfp_lambert import LambertCounts, SkewLambertW, SkewLambertWNormal
from trainer.model.distributions import arrays
from trainer.model.distributions.bounded import Bounded
from trainer.model.distributions.measured import MeasuredCounts
from trainer.model.distributions.non_negative import NonNegative
from trainer.model.distributions.rounded import rounded_log_prob
from trainer.model.distributions.tapered import Tapered
from trainer.model.distributions.tempered import tempered_log_density

__all__ = [
    "Bounded",
    "LambertCounts",
    "MeasuredCounts",
    "Mixture",
    "NegativeBinomial",
    "NonNegative",
    "OnArrays",
    "Poisson",
    "Skewed",
    "Tapered",
    "Tempered",
    "exponential_of",
    "quick_log_cdf",
    "rounded_log_prob",
]


class Poisson(tfd.Poisson):
    """TFP's Poisson, with quantiles."""

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        return _count_quantile(arrays.Poisson(np.float64(self.log_rate_parameter())), p)


class _NegativeBinomial(tfd.NegativeBinomial):
    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        twin = arrays.NegativeBinomial(
            np.float64(self.total_count), np.float64(self.logits_parameter())
        )
        return _count_quantile(twin, p)


def _count_quantile(twin: arrays.Twin, p: tf.Tensor) -> tf.Tensor:
    quantile = twin.inverse_survival(1 - np.float64(p))
    return tf.cast(np.where(p == 1, np.inf, quantile), p.dtype)


def _skewed(loc: Any, scale: Any, skewness: Any, df: Any = None) -> SkewLambertW:
    """`SkewLambertW` on a standard normal base or, with `df`, on Student's t."""
    if df is None:
        return SkewLambertWNormal(loc, scale, skewness)
    return SkewLambertW(tfd.StudentT(df, 0.0, 1.0), loc, scale, skewness)


class _TemperedBase(tfd.TransformedDistribution):
    """`asinh(scale T)`, where `T` is Student's t."""

    def __init__(self, scale: tf.Tensor, df: tf.Tensor) -> None:
        parameters = dict(locals())
        self.scale, self.df = scale, df
        super().__init__(tfd.StudentT(df, 0.0, scale), tfb.Invert(tfb.Sinh()), name="Tempered")
        self._parameters = parameters

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {name: parameter_properties.ParameterProperties() for name in ("scale", "df")}

    def _log_prob(self, z: tf.Tensor) -> tf.Tensor:
        return tempered_log_density(z, self.scale, self.df)


def _tempered(loc: tf.Tensor, scale: Any, skewness: Any, df: Any, width: float) -> SkewLambertW:
    """See `arrays.Tempered`."""
    scale, df = (tf.convert_to_tensor(value, loc.dtype) for value in (scale, df))
    return SkewLambertW(_TemperedBase(scale / width, df), loc, width, skewness)


def quick_log_cdf(skewed: SkewLambertW, x: float) -> tf.Tensor:
    """The log CDF of a `Skewed`, by Wallace's normal approximation if its base is Student's t.

    XLA takes some ten seconds to compile the exact one with its gradients.
    """
    z = skewed.bijector.inverse(tf.constant(x, skewed.dtype))
    if isinstance(skewed.distribution, tfd.StudentT):
        df = skewed.distribution.df
        ratio = z**2 / df + 1e-4  # the quotient below is 0/0 at the median
        z *= tf.sqrt(tf.math.log1p(ratio) / ratio) * (8 * df + 1) / (8 * df + 3)
    return tfd.Normal(tf.zeros([], z.dtype), 1.0).log_cdf(z)


def exponential_of(distribution: tfd.Distribution) -> tfd.TransformedDistribution:
    """The distribution of the exponential of a draw."""
    return tfd.TransformedDistribution(distribution, tfb.Exp())


# Likelihoods call these as they call the twins of the same names.
Skewed = _skewed
Tempered = _tempered
NegativeBinomial = functools.partial(_NegativeBinomial, require_integer_total_count=False)


class Mixture(tfd.MixtureSameFamily):
    """For a cell whose θ·β is uncertain. Quantiles have the precision of a float32."""

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return tfd.MixtureSameFamily._parameter_properties(dtype, num_classes)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        # Bisection on the bits of a float32 takes 32 steps at any scale.
        is_discrete = _is_discrete(self)
        largest = arrays.LARGEST_COUNT if is_discrete else np.finfo(np.float32).max
        largest_bits = int(np.float32(largest).view(np.int32))

        def from_bits(bits: tf.Tensor) -> tf.Tensor:
            size = tf.cast(tf.bitcast(tf.cast(tf.abs(bits), tf.int32), tf.float32), self.dtype)
            signed = tf.where(bits < 0, -size, size)
            return tf.floor(signed) if is_discrete else signed

        low = tf.constant(-1 if is_discrete else -largest_bits, tf.int64)
        high = tf.constant(largest_bits, tf.int64)
        for _ in range(32):
            middle = (low + high + 1) // 2
            is_reached = self.cdf(from_bits(middle)) >= p
            low = tf.where(is_reached, low, middle)
            high = tf.where(is_reached, middle, high)
        if isinstance(self.components_distribution, Bounded):
            return self.components_distribution.nearest(from_bits(high))
        return from_bits(high) + 0.0  # not -0


class OnArrays(arrays.Twin):
    """Stands in for the twin of a TFP distribution that has none."""

    def __init__(self, distribution: tfd.Distribution) -> None:
        self._distribution = distribution
        self.discrete = _is_discrete(distribution)

    def log_prob(self, x: Any) -> np.ndarray:
        return self._distribution.log_prob(x).numpy()

    def survival(self, x: Any) -> np.ndarray:
        return self._distribution.survival_function(x).numpy()

    def inverse_survival(self, tail: Any) -> np.ndarray:
        return self._distribution.quantile(1 - tail).numpy()


def _is_discrete(distribution: tfd.Distribution) -> bool:
    component = getattr(distribution, "components_distribution", distribution)
    return isinstance(component, DiscreteDistributionMixin) or getattr(component, "discrete", False)
