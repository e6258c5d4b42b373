"""The loss that trains a `LambertWOutput`."""

import inspect
import warnings
from typing import Any

import keras
import tensorflow as tf

from tfp_lambert.regression import target_scale
from tfp_lambert.regression.output import LambertWOutput
from tfp_lambert.regression.targets import aligned, broadcastable, element_weights


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWLoss(keras.losses.Loss):
    """The negative log-likelihood of targets under the distributions of a `LambertWOutput`.

    It refuses a model that applies one of Keras's own metrics to the same output, as that would
    compare the targets with the scale and the skewness too. Wrap such a metric in `LambertWMetric`.
    A `sample_weight` may be for a row or for each of its targets.

    Args:
        name: As for any `keras.losses.Loss`.
        reduction: As for any `keras.losses.Loss`.
        dtype: As for any `keras.losses.Loss`.
        censored: Whether each target is a pair, on a last axis of 2: a value, and then 1 if that
            is only a lower limit, or else 0. Make them with
            `np.stack([y, is_lower_limit], axis=-1)`, and adapt the layer to `y` alone.
    """

    def __init__(
        self,
        name: str | None = None,
        reduction: str | None = "sum_over_batch_size",
        dtype: Any = None,
        *,
        censored: bool = False,
    ) -> None:
        super().__init__(name=name, reduction=reduction, dtype=dtype)
        self.censored = bool(censored)

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> tf.Tensor:
        """The reduced loss. A row's weight holds for each of its steps and targets."""
        if target_scale.is_check_asked_for(y_pred):
            values, _ = self._split(tf.convert_to_tensor(y_true), y_pred)
            target_scale.check(values, y_pred, element_weights(y_pred, sample_weight) > 0.0)
        if sample_weight is not None:
            sample_weight = broadcastable(sample_weight, y_pred)
        return super().__call__(y_true, y_pred, sample_weight)

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        """The loss `[...]` of targets `[...]` or `[..., 1]`, given parameters `[..., 3 or 4]`."""
        distribution = LambertWOutput.distribution(y_pred)
        self._refuse_plain_metrics()
        values, is_limit = self._split(y_true, y_pred)
        log_density = distribution.log_prob(values)
        if is_limit is None:
            return -log_density
        # Where a value is exact, a harmless limit keeps the unused gradient finite.
        limits = tf.where(is_limit, values, tf.stop_gradient(distribution.loc + distribution.scale))
        return -tf.where(is_limit, distribution.log_survival_function(limits), log_density)

    def get_config(self) -> dict[str, Any]:
        """The arguments that rebuild this loss."""
        return super().get_config() | {"censored": self.censored}

    def _split(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        """The `[...]` values and, if they are censored, which of them are limits."""
        if not self.censored:
            return aligned(y_true, y_pred), None
        if y_true.shape[-1] != 2:
            raise ValueError(
                "With `censored=True` each target is a value and a mark, as in "
                f"`np.stack([y, is_censored], axis=-1)`, but the targets are {y_true.shape}."
            )
        return aligned(y_true[..., 0], y_pred), aligned(y_true[..., 1], y_pred) != 0.0

    @tf.autograph.experimental.do_not_convert
    def _refuse_plain_metrics(self) -> None:
        model = _calling_model()
        if model is None or not model.compiled:
            return
        try:
            # A config reads variables eagerly, and warns of lambdas, which nothing saves here.
            with tf.init_scope(), warnings.catch_warnings(action="ignore"):
                config = model.get_compile_config()
        except (NotImplementedError, TypeError):  # something of the user's has no config
            return
        for argument in ("metrics", "weighted_metrics"):
            for metric in self._metrics_of_same_output(model.loss, config.get(argument)):
                name = _builtin_name(metric)
                if name is not None:
                    raise ValueError(
                        f"The metric {name} would compare the targets with every parameter of a "
                        "LambertWOutput. Wrap it, so that it sees the predicted median, as in "
                        f'`{argument}=[tfp_lambert.LambertWMetric("mae")]`.'
                    )

    def _metrics_of_same_output(self, losses: Any, metrics: Any) -> list[Any]:
        """Those of `compile`'s `metrics` that go with this one of its `losses`."""
        if isinstance(losses, dict) and isinstance(metrics, dict):
            metrics = [metrics.get(output) for output in losses]
            losses = list(losses.values())
        if losses is not self:
            if not isinstance(losses, list | tuple) or not isinstance(metrics, list):
                return []
            if len(losses) > 1:
                metrics = [x for loss, x in zip(losses, metrics, strict=False) if loss is self]
            elif self not in losses:
                return []
        return _flatten(metrics)


def _calling_model() -> keras.Model | None:
    """The model that is computing its loss. Keras tells neither a loss nor a layer of it."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "compute_loss":
            caller = frame.f_locals.get("self")
            if isinstance(caller, keras.Model):
                return caller
        frame = frame.f_back
    return None


def _flatten(metrics: Any) -> list[Any]:
    """The names and the serialized metrics in nested lists and dicts."""
    if isinstance(metrics, dict) and "class_name" not in metrics:
        metrics = list(metrics.values())
    if isinstance(metrics, list):
        return [metric for nested in metrics for metric in _flatten(nested)]
    return [] if metrics is None else [metrics]


def _builtin_name(metric: str | dict[str, Any]) -> str | None:
    """The name of a serialized metric if it is one of Keras's own, and otherwise None."""
    if isinstance(metric, str):
        return metric
    if metric["class_name"] == "MeanMetricWrapper":
        return _builtin_name(metric["config"]["fn"])
    if not (metric.get("module") or "").startswith("keras."):
        return None
    return metric["config"] if metric["class_name"] == "function" else metric["class_name"]
