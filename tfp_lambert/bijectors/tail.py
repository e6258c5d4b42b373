"""The bijector that makes tails heavy: `z exp(δz²/2)`."""

from typing import Any

import tensorflow as tf
from tensorflow_probability.python.bijectors import softplus
from tensorflow_probability.python.internal import (
    assert_util,
    dtype_util,
    parameter_properties,
    tensor_util,
)

from tfp_lambert import formulas
from tfp_lambert.bijectors.base import LambertWBijector
from tfp_lambert.special import TENSOR_OPS, saturate


class LambertWHeavyTail(LambertWBijector):
    """`Y = X exp(tailweight X² / 2)`, with a weight of its own for `X > 0` if one is given.

    Unlike `tfb.LambertWTail`, it has finite gradients at `tailweight = 0` and at `Y = 0`, and
    inverts values whose square overflows. Results are never cached, as for `LambertWSkew`.

    Examples:
        >>> LambertWHeavyTail(0.0, right_tailweight=0.5).forward([-2.0, 2.0]).numpy().round(3)
        array([-2.   ,  5.437], dtype=float32)

    References:
        Goerg (2015). The Lambert way to Gaussianize heavy-tailed data with the inverse of
        Tukey's h transformation as a special case. The Scientific World Journal.
    """

    def __init__(
        self,
        tailweight: Any,
        right_tailweight: Any = None,
        validate_args: bool = False,
        name: str = "lambert_w_heavy_tail",
    ) -> None:
        """Make the bijector.

        Args:
            tailweight: Goerg's δ: a non-negative tensor that broadcasts with the input.
            right_tailweight: δ above zero. If given, `tailweight` applies only below zero.
            validate_args: Whether to check the weights' signs, at some cost in speed.
            name: Name of the ops' scope.
        """
        parameters = dict(locals())
        with tf.name_scope(name) as name:
            dtype = dtype_util.common_dtype([tailweight, right_tailweight], dtype_hint=tf.float32)
            self._tailweight = tensor_util.convert_nonref_to_tensor(
                tailweight, dtype=dtype, name="tailweight"
            )
            self._right_tailweight = tensor_util.convert_nonref_to_tensor(
                right_tailweight, dtype=dtype, name="right_tailweight"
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
        weight = parameter_properties.ParameterProperties(
            default_constraining_bijector_fn=softplus.Softplus
        )
        return {"tailweight": weight, "right_tailweight": weight}

    @property
    def tailweight(self) -> tf.Tensor:
        """The weight of both tails, or of the left one if `right_tailweight` is given."""
        return self._tailweight

    @property
    def right_tailweight(self) -> tf.Tensor | None:
        """The weight of the right tail, or None if it equals the left."""
        return self._right_tailweight

    def _weight_at(self, x: tf.Tensor) -> tf.Tensor:
        if self.right_tailweight is None:
            return tf.convert_to_tensor(self.tailweight)
        return tf.where(x > 0.0, self.right_tailweight, self.tailweight)

    def _exponent(self, x: tf.Tensor) -> tf.Tensor:
        finite = saturate(x)
        return self._weight_at(x) * finite * finite

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return x * tf.exp(0.5 * self._exponent(x))

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        w = self._exponent(x)
        return 0.5 * w + tf.math.log1p(w)

    def _inverse_and_log_det(self, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return formulas.untail(y, self._weight_at(y), TENSOR_OPS)

    def _parameter_control_dependencies(self, is_init: bool) -> list[Any]:
        if not self.validate_args:
            return []
        weights = {"tailweight": self.tailweight, "right_tailweight": self.right_tailweight}
        return [
            assert_util.assert_non_negative(
                weight, message=f"Argument `{name}` must be non-negative."
            )
            for name, weight in weights.items()
            if weight is not None and is_init != tensor_util.is_ref(weight)
        ]
