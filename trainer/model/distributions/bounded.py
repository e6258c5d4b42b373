"""The TFP distribution of a value on a bounded scale."""

import math
from typing import Any

import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import parameter_properties

from tfp_lambert.bijectors.skew import skew_chain
from trainer.model.distributions.by_quantile import SampledByQuantile
from trainer.model.range import Range

# Keeps the quantiles at 0 and 1 finite until they are clipped to the range.
_LARGEST_LOGIT = 100.0


class Bounded(SampledByQuantile):
    """A draw of `latent_distribution`, cut off at the ends of a range and rounded to its steps.

    Without steps, `log_prob` is a density with an atom at each end. It takes a value that is not
    on the scale for the nearest that is.

    Args:
        loc: The median of the latent draw.
        scale: Its scale.
        skewness: The paper's γ. All three broadcast together.
        range: The scale that the values lie on.
    """

    def __init__(self, loc: Any, scale: Any, skewness: Any, range: Range) -> None:
        parameters = dict(locals())
        self.loc = tf.convert_to_tensor(loc)
        dtype = self.loc.dtype
        self.scale = tf.convert_to_tensor(scale, dtype)
        self.skewness = tf.convert_to_tensor(skewness, dtype)
        self.range = range
        super().__init__(dtype, parameters, "Bounded")

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        names = "loc", "scale", "skewness"
        return {name: parameter_properties.ParameterProperties() for name in names}

    @property
    def latent_distribution(self) -> tfd.TransformedDistribution:
        """A standard logistic pushed through `Chain([Shift, Scale, LambertWSkew])`."""
        logistic = tfd.Logistic(tf.zeros([], self.dtype), tf.ones([], self.dtype))
        chain = skew_chain(self.loc, self.scale, self.skewness)
        return tfd.TransformedDistribution(logistic, chain)

    def nearest(self, x: tf.Tensor) -> tf.Tensor:
        """The nearest value of the scale."""
        low, high, step = self.range.low, self.range.high, self.range.step
        if step:
            x = low + step * tf.round((x - low) / step)
        return tf.clip_by_value(x, low, high)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        x = self.nearest(x)
        half_step = self.range.step / 2
        bijector = self.latent_distribution.bijector
        # The logistic draws between these two are rounded to `x`.
        lower = bijector.inverse(x - half_step)
        upper = bijector.inverse(x + half_step)
        log_above_lower = tf.math.log_sigmoid(-lower)
        log_below_upper = tf.math.log_sigmoid(upper)
        if self.range.step:
            # Far out, the two ends may round to one number.
            log_width = tf.math.log(-tf.math.expm1(tf.minimum(lower - upper, -1e-30)))
        else:
            log_width = -bijector.forward_log_det_jacobian(lower)
        log_prob = log_above_lower + log_below_upper + log_width
        log_prob = tf.where(x >= self.range.high - half_step, log_above_lower, log_prob)
        return tf.where(x <= self.range.low + half_step, log_below_upper, log_prob)

    def _log_cdf(self, x: tf.Tensor) -> tf.Tensor:
        log_cdf = self.latent_distribution.log_cdf(self.range.edge(x, tf.floor))
        log_cdf = tf.where(x >= self.range.high, tf.zeros_like(log_cdf), log_cdf)
        return tf.where(x < self.range.low, tf.constant(-math.inf, self.dtype), log_cdf)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        logit = tf.math.log(p) - tf.math.log1p(-p)
        logit = tf.clip_by_value(logit, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        return self.nearest(self.latent_distribution.bijector.forward(logit))

    def _mean(self) -> tf.Tensor:
        latent = self.latent_distribution
        exceedances = [latent.survival_function(cut) for cut in self.range.cuts]
        width = self.range.high - self.range.low
        return self.range.low + width * tf.add_n(exceedances) / len(exceedances)
