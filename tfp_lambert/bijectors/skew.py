"""The bijector that skews: `z exp(γz)`, continued by a straight line."""

from typing import Any

import tensorflow as tf
from tensorflow_probability.python import bijectors as tfb
from tensorflow_probability.python.internal import (
    assert_util,
    dtype_util,
    parameter_properties,
    tensor_util,
)

from tfp_lambert import formulas
from tfp_lambert.bijectors.base import LambertWBijector
from tfp_lambert.special import TENSOR_OPS, saturate


class LambertWSkew(LambertWBijector):
    """`Y = X exp(skewness X)`, made one-to-one on the whole real line.

    The curve turns back at `skewness X = -1`. Shortly before, at `skewness X = W(-0.9/e)`, it is
    replaced by its tangent, so that the inverse is `lambertw_extended(skewness Y) / skewness`.
    Positive skewness stretches the right tail and shortens the left; zero is the identity.

    Examples:
        >>> LambertWSkew(0.2).forward([-1.0, 0.0, 1.0]).numpy().round(3)
        array([-0.819,  0.   ,  1.221], dtype=float32)

    Results are never cached, so they follow a `tf.Variable` that changes. A `tfb.Chain` around
    this bijector has a cache of its own.

    References:
        Goerg (2011). Lambert W random variables. The Annals of Applied Statistics 5(3).
        Klami, Lagus and Sakaya (2018). Lambert Matrix Factorization. ECML PKDD.
    """

    def __init__(
        self, skewness: Any, validate_args: bool = False, name: str = "lambert_w_skew"
    ) -> None:
        """Make the bijector.

        Args:
            skewness: The paper's γ: a floating-point tensor that broadcasts with the input.
            validate_args: Whether to check that `skewness` is finite, at some cost in speed.
            name: Name of the ops' scope.
        """
        parameters = dict(locals())
        with tf.name_scope(name) as name:
            dtype = dtype_util.common_dtype([skewness], dtype_hint=tf.float32)
            self._skewness = tensor_util.convert_nonref_to_tensor(
                skewness, dtype=dtype, name="skewness"
            )
            super().__init__(
                forward_min_event_ndims=0,
                validate_args=validate_args,
                parameters=parameters,
                dtype=dtype,
                name=name,
            )

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType) -> dict[str, Any]:
        return {"skewness": parameter_properties.ParameterProperties()}

    @property
    def skewness(self) -> tf.Tensor:
        """The `skewness` in `Y = X exp(skewness X)`."""
        return self._skewness

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return formulas.skew(x, tf.convert_to_tensor(self.skewness), TENSOR_OPS)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        w = tf.maximum(self.skewness * saturate(x), formulas.KNOT_VALUE)
        return w + tf.math.log1p(w)

    def _inverse_and_log_det(self, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return formulas.unskew(y, tf.convert_to_tensor(self.skewness), TENSOR_OPS)

    def _parameter_control_dependencies(self, is_init: bool) -> list[Any]:
        if not self.validate_args or is_init == tensor_util.is_ref(self.skewness):
            return []
        message = "Argument `skewness` must be finite."
        return [assert_util.assert_finite(tf.convert_to_tensor(self.skewness), message=message)]


def skew_chain(loc: Any, scale: Any, skewness: Any) -> tfb.Chain:
    """`Chain([Shift(loc), Scale(scale), LambertWSkew(skewness)])`, at the parameters' values now.

    TFP caches a shift's results by the identity of its tensors. A copy of `loc` keeps this chain
    from returning what an earlier one computed, which a new gradient tape would not have seen.
    """
    shift = tfb.Shift(tf.identity(loc))
    return tfb.Chain([shift, tfb.Scale(tf.identity(scale)), LambertWSkew(tf.identity(skewness))])
