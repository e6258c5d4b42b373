"""The TFP distribution of a count whose quantiles were measured."""

from typing import Any

import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.bijectors import bijector
from tensorflow_probability.python.internal import parameter_properties

from tfp_lambert import LambertCounts
from tfp_lambert.distributions.family import standard_normal
from trainer.model.distributions.quantiles import SCORES, piecewise_linear


class ScoresToQuantiles(bijector.CoordinatewiseBijectorMixin, bijector.AutoCompositeTensorBijector):
    """The piecewise linear map that takes the normal `SCORES` to `[..., levels]` quantiles."""

    def __init__(self, quantiles: tf.Tensor, name: str = "scores_to_quantiles") -> None:
        parameters = dict(locals())
        self.quantiles = quantiles
        super().__init__(
            forward_min_event_ndims=0, dtype=quantiles.dtype, parameters=parameters, name=name
        )

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType) -> dict[str, Any]:
        return {"quantiles": parameter_properties.ParameterProperties(event_ndims=1)}

    @classmethod
    def _is_increasing(cls) -> bool:
        return True

    def _knots(self) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """The scores, and the quantiles that they are taken to."""
        return tf.unstack(tf.constant(SCORES, self.dtype)), tf.unstack(self.quantiles, axis=-1)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        scores, quantiles = self._knots()
        return piecewise_linear(x, scores, quantiles)[0]

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        scores, quantiles = self._knots()
        return piecewise_linear(y, quantiles, scores)[0]

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        scores, quantiles = self._knots()
        return tf.math.log(piecewise_linear(x, scores, quantiles)[1])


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

    @property
    def log_count_distribution(self) -> tfd.TransformedDistribution:
        """A piece of a normal between each two quantiles."""
        to_quantiles = ScoresToQuantiles(tf.identity(self.quantiles))  # a new key for TFP's cache
        return tfd.TransformedDistribution(standard_normal(self.quantiles), to_quantiles)
