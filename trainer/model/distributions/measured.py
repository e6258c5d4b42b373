"""The TFP distribution of a count whose quantiles were measured."""

from typing import Any

import tensorflow as tf
from tensorflow_probability.python.internal import parameter_properties

from tfp_lambert import LambertCounts
from trainer.model.distributions.quantiles import SCORES, along


class MeasuredCounts(LambertCounts):
    """`LambertCounts`, but `log C | C > 0` has these `[..., levels]` quantiles."""

    def __init__(self, log_rate: Any, quantiles: Any, discrete: bool = False) -> None:
        parameters = dict(locals())
        super().__init__(log_rate, discrete=discrete, name="MeasuredCounts")
        self.quantiles = tf.convert_to_tensor(quantiles, self.dtype)
        self._parameters = parameters

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        describe = parameter_properties.ParameterProperties
        return {"log_rate": describe(), "quantiles": describe(event_ndims=1)}

    def _knots(self) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        return tf.unstack(self.quantiles, axis=-1), tf.unstack(tf.constant(SCORES, self.dtype))

    def _to_normal(self, log_count: tf.Tensor, log_rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        z, slope = along(log_count, *self._knots(), tf.where)
        return z, tf.math.log(slope)

    def _from_normal(self, z: tf.Tensor, log_rate: tf.Tensor) -> tf.Tensor:
        quantiles, scores = self._knots()
        count = tf.exp(along(z, scores, quantiles, tf.where)[0])
        return tf.maximum(tf.math.ceil(count - 0.5), 1.0) if self.discrete else count
