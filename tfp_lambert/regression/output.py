"""The layer that predicts a distribution's parameters."""

import math
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.backend import require_tensorflow
from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.estimation.arguments import one_number
from tfp_lambert.regression import target_scale

_PARAMETERS = {
    "normal": ("loc", "scale", "skewness"),
    "student-t": ("loc", "scale", "skewness", "df"),
}
_LEAST_SCALE = 1e-6
_AT_ZERO = math.log(2.0)  # softplus(0)
_START_DF = 8.0


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWOutput(keras.layers.Layer):
    """Takes the place of a regression model's last `Dense`, and predicts a `SkewLambertW`.

    It maps features `[..., n]` to `(loc, scale, skewness, df)`, `[..., 4]`, or for a normal base to
    the first three. Skewness is `max_skewness * tanh(raw)`. Call `adapt` with the targets, train
    with `LambertWLoss`, and read predictions with `LambertWQuantiles` or `distribution`.

    Until it is adapted, it suits targets on a scale near 1, and training stops with an error at
    others. XLA would drop that check, so Keras compiles no model that has such a layer.

    Args:
        base: "student-t", or "normal", whose tails are too light for most data.
        max_skewness: The bound on the skewness's absolute value: the paper's `γ_max`.
        vary: The parameters that depend on the features. Each other one is a single weight.
        targets: With this many targets in a row, the output is `[..., targets, 3 or 4]`. They are
            independent, given the features. `adapt` finds it from the targets' shape.
        center: The targets' typical value, which `adapt` finds: a number, or one for each target.
        spread: The targets' typical deviation, in the same form.
    """

    def __init__(
        self,
        base: str = "student-t",
        max_skewness: float = 1.0,
        vary: Sequence[str] = ("loc", "scale"),
        *,
        targets: int = 1,
        center: Any = 0.0,
        spread: Any = 1.0,
        **kwargs: Any,
    ) -> None:
        require_tensorflow()
        if not isinstance(base, str) or base not in _PARAMETERS:
            raise ValueError(f"`base` must be one of {', '.join(_PARAMETERS)}, not {base!r}.")
        if not 0.0 <= one_number("max_skewness", max_skewness) < math.inf:
            raise ValueError(f"`max_skewness` must be finite and at least 0, not {max_skewness}.")
        vary = [vary] if isinstance(vary, str) else list(vary)
        if not set(vary) <= set(_PARAMETERS[base]):
            raise ValueError(f"`vary` may hold only {', '.join(_PARAMETERS[base])}, not {vary}.")
        if not isinstance(targets, int | np.integer) or targets < 1:
            raise ValueError(f"`targets` must be a whole number from 1, not {targets!r}.")
        if not np.all(np.greater(spread, 0.0)):
            raise ValueError(f"`spread` must be positive, not {spread}.")
        # Under mixed precision the parameters still need full width.
        kwargs.setdefault("dtype", keras.config.dtype_policy().variable_dtype)
        super().__init__(**kwargs)
        self.base = base
        self.max_skewness = float(max_skewness)
        self.vary = tuple(name for name in _PARAMETERS[base] if name in vary)
        self.targets = int(targets)
        self.supports_masking = True
        self._set_units(center, spread)

    def adapt(self, y: Any) -> Self:
        """Makes the layer work in the units of `y`, by its median and interquartile range.

        Args:
            y: `[rows]` targets, or `[..., targets]`, or a `tf.data.Dataset` of batches of them or
                of `(x, y)`. The targets of sequences are `[rows, steps, 1]`.

        Returns:
            This layer.
        """
        center, spread = target_scale.measure(y, self.variable_dtype)
        if len(center) != self.targets and (self.built or self.targets > 1):
            raise ValueError(
                f"This layer has {self.targets} target(s), and the last axis of `y` has "
                f"{len(center)}. Give it `targets={len(center)}`, or add an axis of 1 to `y`."
            )
        self.targets = len(center)
        self._set_units(center, spread)
        return self

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """Make the weights. Those of several targets lie side by side, target after target."""
        is_loc = np.tile([name == "loc" for name in self.vary], self.targets)
        random = keras.initializers.GlorotUniform()
        self.kernel = self.add_weight(
            name="kernel",
            shape=(input_shape[-1], len(is_loc)),
            initializer=lambda shape, dtype: random(shape, dtype) * is_loc,
        )
        self.bias = self.add_weight(
            name="bias", shape=(self.targets * len(_PARAMETERS[self.base]),), initializer="zeros"
        )
        self.units = self.add_weight(
            name="units",
            shape=self._units.shape,
            initializer=lambda shape, dtype: tf.constant(self._units, dtype),
            trainable=False,
        )

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        """The parameters for each row of features."""
        names = _PARAMETERS[self.base]
        placement = np.eye(len(names))[[names.index(name) for name in self.vary]]
        placement = tf.constant(np.kron(np.eye(self.targets), placement), self.compute_dtype)
        raw = keras.ops.matmul(inputs, keras.ops.matmul(self.kernel, placement)) + self.bias
        by_target = tf.stack(tf.split(raw, self.targets, axis=-1), axis=-2)
        loc, scale, skewness, *df = tf.unstack(by_target, axis=-1)
        center, spread = self.units[0], self.units[1]
        parameters = tf.stack(
            [
                center + spread * loc,
                spread * (_LEAST_SCALE + tf.nn.softplus(scale) / _AT_ZERO),
                self.max_skewness * tf.tanh(skewness),
                *(1.0 + (_START_DF - 1.0) * tf.nn.softplus(raw) / _AT_ZERO for raw in df),
            ],
            axis=-1,
        )
        if self.targets == 1:
            parameters = parameters[..., 0, :]
        if training and not self._is_adapted:
            target_scale.ask_for_check(parameters)
        return parameters

    @staticmethod
    def distribution(parameters: Any) -> SkewLambertW:
        """The TFP distribution, of batch shape `[...]`, for the layer's output `[..., 3 or 4]`."""
        parameters = tf.convert_to_tensor(parameters)
        if parameters.shape[-1] not in (3, 4):
            raise ValueError(
                "Expected the output of a LambertWOutput layer, whose last axis has 3 or 4 "
                f"parameters, but got shape {parameters.shape}."
            )
        loc, scale, skewness, *df = tf.unstack(parameters, axis=-1)
        if df:
            return SkewLambertW(tfd.StudentT(df[0], 0.0, 1.0), loc, scale, skewness)
        return SkewLambertWNormal(loc, scale, skewness)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        """The input's shape, with the targets, if several, and the parameters for its last axis."""
        targets = () if self.targets == 1 else (self.targets,)
        return (*input_shape[:-1], *targets, len(_PARAMETERS[self.base]))

    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        """A masked step masks each of its targets."""
        if previous_mask is None or self.targets == 1:
            return previous_mask
        return keras.ops.stack([previous_mask] * self.targets, axis=-1)

    def load_own_variables(self, store: Any) -> None:
        """Loads the weights. A file from before `adapt` has no units, and means those of 1."""
        arrays = {name: np.asarray(store[name]) for name in store.keys()}  # noqa: SIM118
        arrays.setdefault("2", np.array([[0.0], [1.0]]))
        super().load_own_variables(arrays)
        self._set_units(*arrays["2"])

    def get_config(self) -> dict[str, Any]:
        """The arguments that rebuild this layer."""
        center, spread = self._units.tolist()
        return super().get_config() | {
            "base": self.base,
            "max_skewness": self.max_skewness,
            "vary": list(self.vary),
            "targets": self.targets,
            "center": center,
            "spread": spread,
        }

    def _set_units(self, center: Any, spread: Any) -> None:
        """They are in the config, for a clone, and among the weights, for a checkpoint."""
        self._units = np.array([np.broadcast_to(x, self.targets) for x in (center, spread)], float)
        self._is_adapted = bool(np.any(self._units.T != (0.0, 1.0)))
        self.supports_jit = self._is_adapted
        if self.built:
            self.units.assign(self._units)
