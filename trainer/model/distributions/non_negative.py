"""The TFP distribution of a value that cannot be negative."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import parameter_properties

from trainer.model.distributions.by_quantile import SampledByQuantile
from trainer.model.distributions.quantiles import QUADRATURE_SCORES, QUADRATURE_WEIGHTS


class NonNegative(SampledByQuantile):
    """A draw of `latent_distribution` that is raised to 0 if it is below, or else its exponential.

    `log_prob` is a density above 0, and a probability at 0. Moments need a normal base.

    Args:
        latent_distribution: A `TransformedDistribution`, such as a `SkewLambertW`.
        link: `identity` for `max(draw, 0)`, or `log` for `exp(draw)`.
        zero_logit: Under the log link, the log-odds that the value is 0 instead. By default it
            never is.
    """

    def __init__(self, latent_distribution: Any, link: str, zero_logit: Any = -math.inf) -> None:
        parameters = dict(locals())
        self.latent_distribution = latent_distribution
        self.link = link
        self.zero_logit = tf.convert_to_tensor(zero_logit, latent_distribution.dtype)
        super().__init__(latent_distribution.dtype, parameters, "NonNegative")

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {
            "latent_distribution": parameter_properties.BatchedComponentProperties(),
            "zero_logit": parameter_properties.ParameterProperties(),
        }

    def _to_latent(self, x: tf.Tensor) -> tf.Tensor:
        """The draw that gives a positive `x`. Any other `x` gets a harmless one."""
        positive = tf.where(x > 0, x, tf.ones_like(x))
        return tf.math.log(positive) if self.link == "log" else positive

    def _from_latent(self, draw: tf.Tensor) -> tf.Tensor:
        return tf.exp(draw) if self.link == "log" else tf.nn.relu(draw)

    def _log_prob_of_zero(self) -> tf.Tensor:
        if self.link == "log":
            return tf.math.log_sigmoid(self.zero_logit)
        return self.latent_distribution.log_cdf(tf.zeros([], self.dtype))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        draw = self._to_latent(x)
        log_density = self.latent_distribution.log_prob(draw)
        if self.link == "log":
            log_density += tf.math.log_sigmoid(-self.zero_logit) - draw
        log_prob = tf.where(x > 0, log_density, self._log_prob_of_zero())
        return tf.where(x < 0, tf.constant(-math.inf, self.dtype), log_prob)

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        of_draw = self.latent_distribution.cdf(self._to_latent(x))
        cdf = tf.sigmoid(self.zero_logit) + tf.sigmoid(-self.zero_logit) * of_draw
        cdf = tf.where(x > 0, cdf, tf.exp(self._log_prob_of_zero()))
        return tf.where(x < 0, tf.zeros_like(cdf), cdf)

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        of_draw = self.latent_distribution.survival_function(self._to_latent(x))
        return tf.where(x > 0, tf.sigmoid(-self.zero_logit) * of_draw, 1 - self._cdf(x))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        of_draw = (p - tf.sigmoid(self.zero_logit)) / tf.sigmoid(-self.zero_logit)
        is_zero = of_draw <= 0
        inner = tf.where(is_zero, tf.constant(0.5, self.dtype), tf.minimum(of_draw, 1))
        quantile = self._from_latent(self.latent_distribution.quantile(inner))
        return tf.where(is_zero, tf.zeros_like(quantile), quantile)

    def _mean(self) -> tf.Tensor:
        return self._raw_moment(1)

    def _variance(self) -> tf.Tensor:
        mean = self._mean()
        return tf.where(tf.math.is_inf(mean), mean, self._raw_moment(2) - mean**2)

    def _raw_moment(self, order: int) -> tf.Tensor:
        latent = self.latent_distribution
        if not isinstance(latent.distribution, tfd.Normal):
            raise NotImplementedError("A skewed Student-t has no moments. Use --base normal.")
        shape = [-1] + [1] * len(self.batch_shape)
        scores = tf.constant(np.reshape(QUADRATURE_SCORES, shape), self.dtype)
        powers = self._from_latent(latent.bijector.forward(scores)) ** order
        moment = tf.tensordot(tf.constant(QUADRATURE_WEIGHTS, self.dtype), powers, 1)
        moment *= tf.sigmoid(-self.zero_logit)
        if self.link == "log":  # a long upper tail of the logarithm outweighs the normal's decay
            return tf.where(latent.skewness > 0, tf.constant(math.inf, self.dtype), moment)
        return moment
