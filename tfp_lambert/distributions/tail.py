"""Heavy-tailed Lambert W distributions (Goerg's types h and hh)."""

import math
from typing import Any

import tensorflow as tf
from tensorflow_probability.python import bijectors as tfb
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import dtype_util, parameter_properties, tensor_util

from tfp_lambert.bijectors.tail import LambertWHeavyTail
from tfp_lambert.distributions.family import (
    LambertWFamily,
    base_event_ndims,
    elementwise,
    location_scale_properties,
    standard_normal,
)


def _shape_properties(event_ndims: Any) -> dict[str, Any]:
    weight = elementwise(event_ndims, tfb.Softplus)
    return {"tailweight": weight, "right_tailweight": weight}


class TailLambertW(LambertWFamily):
    """The distribution of `loc + scale Z exp(tailweight Z² / 2)`, where `Z` follows `base`.

    With `right_tailweight`, each side has its own weight. Moments and the mode need a standard
    normal base; the nth moment then exists for weights below `1/n`. A moment that diverges is
    infinite, and one that is undefined is NaN.

    It is a `tfd.TransformedDistribution`. Densities, probabilities, quantiles and samples need the
    same method of the base, and samples are reparameterized if the base's are. Far tails are as
    precise as the base's, and for a Student-t or a Cauchy more so. With any base but the constant
    `Normal(0, 1)`, the moments and the mode raise `NotImplementedError`.

    Examples:
        >>> base = tfd.Normal(0.0, 1.0)
        >>> heavy = TailLambertW(base, 0.0, 1.0, tailweight=0.0, right_tailweight=0.3)
        >>> heavy.quantile([0.01, 0.99]).numpy().round(2)
        array([-2.33,  5.24], dtype=float32)
    """

    def __init__(
        self,
        base: tfd.Distribution,
        loc: Any,
        scale: Any,
        tailweight: Any,
        right_tailweight: Any = None,
        validate_args: bool = False,
        name: str = "TailLambertW",
        allow_nan_stats: bool = True,
    ) -> None:
        """Make the distribution. The base's batch and the parameters broadcast together.

        Args:
            base: Any continuous distribution, usually one with location 0 and scale 1.
            loc: Floating-point tensor.
            scale: Positive floating-point tensor.
            tailweight: Goerg's δ, which is non-negative. Zero leaves the base's tails as they are.
            right_tailweight: δ above `loc`. If given, `tailweight` applies only below `loc`.
            validate_args: Whether to check the parameters, at some cost in speed.
            name: Name of the ops' scope.
            allow_nan_stats: If false, here or in the base, an undefined moment is an error.
        """
        parameters = dict(locals())
        with tf.name_scope(name) as name:
            dtype = dtype_util.common_dtype(
                [base, loc, scale, tailweight, right_tailweight], dtype_hint=tf.float32
            )
            tailweight = tensor_util.convert_nonref_to_tensor(
                tailweight, dtype=dtype, name="tailweight"
            )
            transform = LambertWHeavyTail(tailweight, right_tailweight, validate_args)
            super().__init__(base, loc, scale, transform, validate_args, name, allow_nan_stats)
            self._parameters = parameters

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {
            "base": parameter_properties.BatchedComponentProperties(),
            **location_scale_properties(dtype, base_event_ndims),
            **_shape_properties(base_event_ndims),
        }

    @property
    def tailweight(self) -> tf.Tensor:
        """The weight of both tails, or of the left one if `right_tailweight` is given."""
        return self._transform.tailweight

    @property
    def right_tailweight(self) -> tf.Tensor | None:
        """The weight of the right tail, or None if it equals the left."""
        return self._transform.right_tailweight

    def _raw_moment(self, order: int) -> tf.Tensor:
        def one_side(weight: tf.Tensor) -> tf.Tensor:
            precision = 1.0 - order * tf.cast(tf.convert_to_tensor(weight), tf.float64)
            exists = precision > 0.0
            of_normal = 2.0 ** (order / 2 - 1) * math.gamma((order + 1) / 2) / math.sqrt(math.pi)
            moment = of_normal * tf.where(exists, precision, 1.0) ** (-(order + 1) / 2)
            return tf.where(exists, moment, math.inf)

        right = self.tailweight if self.right_tailweight is None else self.right_tailweight
        return one_side(right) + (-1) ** order * one_side(self.tailweight)

    def _standard_mode(self) -> tf.Tensor:
        return tf.zeros([], self.dtype)


class TailLambertWNormal(TailLambertW):
    """`TailLambertW` on a standard normal base: Tukey's h and hh distributions.

    Examples:
        >>> round(float(TailLambertWNormal(loc=0.0, scale=1.0, tailweight=0.1).kurtosis()), 3)
        5.508
    """

    def __init__(
        self,
        loc: Any,
        scale: Any,
        tailweight: Any,
        right_tailweight: Any = None,
        validate_args: bool = False,
        name: str = "TailLambertWNormal",
        allow_nan_stats: bool = True,
    ) -> None:
        """Make the distribution. The arguments are those of `TailLambertW`."""
        parameters = dict(locals())
        base = standard_normal(loc, scale, tailweight, right_tailweight)
        super().__init__(
            base, loc, scale, tailweight, right_tailweight, validate_args, name, allow_nan_stats
        )
        self._parameters = parameters

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {**location_scale_properties(dtype, event_ndims=0), **_shape_properties(0)}
