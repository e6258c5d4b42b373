"""What every Lambert W x F distribution shares: `Y = loc + scale g(Z)`, with `Z` from a base."""

import abc
import math
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import bijectors as tfb
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import (
    assert_util,
    dtype_util,
    parameter_properties,
    prefer_static,
    tensor_util,
)

from tfp_lambert.bijectors.base import LambertWBijector
from tfp_lambert.distributions import base_tails


def standard_normal(*parameters: Any) -> tfd.Normal:
    """The standard normal in the dtype of `parameters`."""
    dtype = dtype_util.common_dtype(list(parameters), dtype_hint=tf.float32)
    return tfd.Normal(tf.zeros([], dtype), tf.ones([], dtype))


def base_event_ndims(distribution: tfd.TransformedDistribution) -> int:
    """The `event_ndims` of a parameter that broadcasts with a base's events, of whatever rank."""
    return distribution.distribution.event_shape.rank


def elementwise(
    event_ndims: Any, constraint: Any = tfb.Identity
) -> parameter_properties.ParameterProperties:
    """Describes a parameter that acts on each element of an event.

    Args:
        event_ndims: `base_event_ndims`, or 0 if the base is always scalar. Some of TFP's tools,
            such as `build_asvi_surrogate_posterior`, need a number.
        constraint: Makes the bijector from the real line to the parameter's values.
    """
    return parameter_properties.ParameterProperties(
        event_ndims=event_ndims, default_constraining_bijector_fn=constraint
    )


def location_scale_properties(dtype: tf.DType, event_ndims: Any) -> dict[str, Any]:
    """The entries of `_parameter_properties` for `loc` and `scale`."""
    return {
        "loc": elementwise(event_ndims),
        "scale": elementwise(event_ndims, lambda: tfb.Softplus(low=dtype_util.eps(dtype))),
    }


class LambertWFamily(tfd.TransformedDistribution):
    """A base distribution pushed through `Chain([Shift, Scale, transform])`.

    Densities and probabilities undo the shift and the scale here, and call only `transform`. The
    whole chain gives the same results, but takes twice as long in eager execution, and its cache
    goes stale when a variable changes.
    """

    experimental_is_sharded = False

    def __init__(
        self,
        base: tfd.Distribution,
        loc: Any,
        scale: Any,
        transform: LambertWBijector,
        validate_args: bool,
        name: str,
        allow_nan_stats: bool,
    ) -> None:
        dtype = transform.dtype
        self._loc = tensor_util.convert_nonref_to_tensor(loc, dtype=dtype, name="loc")
        self._scale = tensor_util.convert_nonref_to_tensor(scale, dtype=dtype, name="scale")
        self._transform = transform
        chain = tfb.Chain([tfb.Shift(self._loc), tfb.Scale(self._scale), transform])
        super().__init__(base, chain, validate_args=validate_args, name=name)
        self._allow_nan_stats = allow_nan_stats and base.allow_nan_stats

    @classmethod
    @abc.abstractmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _raw_moment(self, order: int) -> tf.Tensor:
        """`E[g(Z)^order]` for a standard normal `Z`, in float64. It may be infinite or NaN."""

    @abc.abstractmethod
    def _standard_mode(self) -> tf.Tensor:
        """The mode of `g(Z)` for a standard normal `Z`."""

    @property
    def base(self) -> tfd.Distribution:
        """The distribution of `Z`."""
        return self.distribution

    @property
    def loc(self) -> tf.Tensor:
        """The shift. It is the median if the base's median is zero."""
        return self._loc

    @property
    def scale(self) -> tf.Tensor:
        """The scale, applied after the Lambert W transformation."""
        return self._scale

    def _log_prob(self, y: tf.Tensor) -> tf.Tensor:
        scale = tf.convert_to_tensor(self.scale)
        z, log_det = self._transform._inverse_and_log_det((y - self.loc) / scale)
        log_det -= tf.math.log(scale)
        if self.event_shape.rank != 0:
            event_shape = self.event_shape_tensor()
            log_det += tf.zeros(event_shape, self.dtype)
            axes = prefer_static.range(-prefer_static.rank_from_shape(event_shape), 0)
            log_det = tf.reduce_sum(log_det, axes)
        return self.base.log_prob(z) + log_det

    def experimental_local_measure(
        self, value: Any, backward_compat: bool = False, **kwargs: Any
    ) -> tuple[tf.Tensor, Any]:
        """The log density and its tangent space, which an outer transformation asks for."""
        return tfd.Distribution.experimental_local_measure(self, value, True, **kwargs)

    def _to_base(self, y: tf.Tensor) -> tf.Tensor:
        return self._transform.inverse((y - self.loc) / self.scale)

    def _cdf(self, y: tf.Tensor) -> tf.Tensor:
        return base_tails.cdf(self.base, self._to_base(y))

    def _log_cdf(self, y: tf.Tensor) -> tf.Tensor:
        return base_tails.log_cdf(self.base, self._to_base(y))

    def _survival_function(self, y: tf.Tensor) -> tf.Tensor:
        return base_tails.survival_function(self.base, self._to_base(y))

    def _log_survival_function(self, y: tf.Tensor) -> tf.Tensor:
        return base_tails.log_survival_function(self.base, self._to_base(y))

    def _mean(self) -> tf.Tensor:
        self._require_standard_normal("mean")
        return self._statistic("mean", self.loc + self.scale * self._narrow(self._raw_moment(1)))

    def _variance(self) -> tf.Tensor:
        self._require_standard_normal("variance")
        variance = self._narrow(self._central_moment(2))
        return self._statistic("variance", tf.square(self.scale) * variance)

    def _stddev(self) -> tf.Tensor:
        self._require_standard_normal("stddev")
        stddev = self._narrow(tf.sqrt(self._central_moment(2)))
        return self._statistic("stddev", self.scale * stddev)

    def _mode(self) -> tf.Tensor:
        self._require_standard_normal("mode")
        return self._statistic("mode", self.loc + self.scale * self._standard_mode())

    def skewness_coefficient(self, name: str = "skewness_coefficient") -> tf.Tensor:
        """The third standardized moment, for a standard normal base. `skewness` is γ."""
        return self._standardized_moment(3, name)

    def kurtosis(self, name: str = "kurtosis") -> tf.Tensor:
        """The fourth standardized moment, for a standard normal base. A normal's is 3."""
        return self._standardized_moment(4, name)

    def _standardized_moment(self, order: int, name: str) -> tf.Tensor:
        with self._name_and_control_scope(name):
            self._require_standard_normal(name)
            ratio = self._central_moment(order) / self._central_moment(2) ** (order / 2)
            return self._statistic(name, self._narrow(ratio))

    def _central_moment(self, order: int) -> tf.Tensor:
        mean, highest = self._raw_moment(1), self._raw_moment(order)
        # The binomial expansion of `E[(X - mean)^order]`, by Horner's rule in the mean.
        central = (order - 1) * mean
        for power in range(2, order + 1):
            central = math.comb(order, power) * self._raw_moment(power) - mean * central
        return tf.where(tf.math.is_inf(highest) & tf.math.is_finite(mean), highest, central)

    def _narrow(self, value: tf.Tensor) -> tf.Tensor:
        return tf.cast(value, self.dtype)

    def _statistic(self, name: str, value: tf.Tensor) -> tf.Tensor:
        checks = []
        if not self.allow_nan_stats:
            message = f"The {name} is not defined for tails this heavy."
            checks.append(assert_util.assert_equal(tf.math.is_nan(value), False, message=message))
        with tf.control_dependencies(checks):
            return tf.broadcast_to(value, self.batch_shape_tensor())

    def _require_standard_normal(self, name: str) -> None:
        base = self.base
        if not (isinstance(base, tfd.Normal) and _equals(base.loc, 0) and _equals(base.scale, 1)):
            raise NotImplementedError(
                f"`{name}` is implemented only where the base is the constant `Normal(0, 1)`. "
                "Use `quantile`, or estimate it from `sample`."
            )

    def _default_event_space_bijector(self) -> tfb.Bijector | None:
        of_base = self.base.experimental_default_event_space_bijector()
        if isinstance(of_base, tfb.Identity):
            return of_base
        return super()._default_event_space_bijector()

    def _parameter_control_dependencies(self, is_init: bool) -> list[Any]:
        if not self.validate_args:
            return []
        checks = [] if is_init else self._transform._parameter_control_dependencies(is_init)
        if is_init != tensor_util.is_ref(self.scale):
            message = "Argument `scale` must be positive."
            checks.append(assert_util.assert_positive(self.scale, message=message))
        return checks


def _equals(parameter: Any, constant: float) -> bool:
    value = None if tensor_util.is_ref(parameter) else tf.get_static_value(parameter)
    return value is not None and bool(np.all(value == constant))
