"""The TFP distribution of a value on a bounded scale."""

import dataclasses
import math
from typing import Any

import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import parameter_properties, samplers

from tfp_lambert.bijectors.skew import skew, unskew
from trainer.model.range import Range


class Bounded(tfd.Distribution):
    """`SkewLambertW` on a logistic base, cut off at the ends of a range and rounded to its steps.

    Without steps, `log_prob` is a density with an atom at each end. It takes a value that is not
    on the scale for the nearest that is.
    """

    def __init__(self, loc: Any, scale: Any, skewness: Any, range: Range) -> None:
        parameters = dict(locals())
        self.loc = tf.convert_to_tensor(loc)
        dtype = self.loc.dtype
        self.scale, self.skewness = (tf.convert_to_tensor(x, dtype) for x in (scale, skewness))
        self.range = range
        super().__init__(dtype, tfd.NOT_REPARAMETERIZED, False, True, parameters, name="Bounded")

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        names = "loc", "scale", "skewness"
        return {name: parameter_properties.ParameterProperties() for name in names}

    def nearest(self, x: tf.Tensor) -> tf.Tensor:
        """The nearest value of the scale."""
        low, high, step = dataclasses.astuple(self.range)
        return tf.clip_by_value(low + step * tf.round((x - low) / step) if step else x, low, high)

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([])

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        (low, high, step), x = dataclasses.astuple(self.range), self.nearest(x)
        (below, log_slope), (above, _) = (self._to_base(x + h) for h in (-step / 2, step / 2))
        from_below, to_above = tf.math.log_sigmoid(-below), tf.math.log_sigmoid(above)
        if step:  # far out, the two ends may round to one number
            log_slope = tf.math.log(-tf.math.expm1(tf.minimum(below - above, -1e-30)))
        inner = tf.where(x >= high - step / 2, from_below, from_below + to_above + log_slope)
        return tf.where(x <= low + step / 2, to_above, inner)

    def _log_cdf(self, x: tf.Tensor) -> tf.Tensor:
        inner = tf.math.log_sigmoid(self._to_base(self.range.edge(x, tf.floor))[0])
        return tf.where(x < self.range.low, -math.inf, tf.where(x >= self.range.high, 0, inner))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        z = tf.math.log(p) - tf.math.log1p(-p)
        z = tf.clip_by_value(z, -100, 100)
        return self.nearest(self.loc + self.scale * skew(z, self.skewness))

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        shape = tf.concat([[n], self.batch_shape_tensor()], 0)
        return self._quantile(samplers.uniform(shape, dtype=self.dtype, seed=seed))

    def _mean(self) -> tf.Tensor:
        low, high, cuts = self.range.low, self.range.high, self.range.cuts
        chances = [tf.sigmoid(-self._to_base(cut)[0]) for cut in cuts]
        return low + (high - low) * tf.add_n(chances) / len(cuts)

    def _to_base(self, x: Any) -> tuple[tf.Tensor, tf.Tensor]:
        z, log_slope = unskew((x - self.loc) / self.scale, self.skewness)
        return z, log_slope - tf.math.log(self.scale)
