"""Metrics for a model that ends in a `LambertWOutput`."""

from typing import Any

import keras
import tensorflow as tf

from tfp_lambert.estimation.arguments import checked_level
from tfp_lambert.regression.output import LambertWOutput
from tfp_lambert.regression.targets import aligned, element_weights


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWMetric(keras.metrics.Metric):
    """Applies a Keras metric to the median that a `LambertWOutput` predicts.

    It does not take censored targets.

    Examples:
        >>> metric = LambertWMetric("mae")
        >>> float(metric([1.0, 4.0], [[1.0, 0.5, 0.1], [3.0, 0.5, 0.1]]))
        0.5

    Args:
        metric: A metric as `compile` takes one: a name such as "mae", a function or an instance.
        name: The name in logs. By default it is that of `metric`.
        dtype: The dtype of the result.
    """

    def __init__(self, metric: Any, name: str | None = None, dtype: Any = None) -> None:
        found = keras.metrics.get(metric)
        if not isinstance(found, keras.metrics.Metric):
            found = keras.metrics.MeanMetricWrapper(found, name=found.__name__, dtype=dtype)
        default_name = metric if isinstance(metric, str) else found.name
        super().__init__(name=name or default_name, dtype=dtype)
        self.metric = found

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Add targets `[...]` or `[..., 1]`, given parameters `[..., 3 or 4]`."""
        medians = LambertWOutput.distribution(y_pred).loc[..., tf.newaxis]
        # Keras hands a layer's mask on as this attribute, which slicing has dropped.
        medians._keras_mask = getattr(y_pred, "_keras_mask", None)
        self.metric.update_state(aligned(y_true, y_pred)[..., tf.newaxis], medians, sample_weight)

    def result(self) -> Any:
        """The metric over all updates since the last reset."""
        return self.metric.result()

    def reset_state(self) -> None:
        """Forget all updates."""
        self.metric.reset_state()

    def get_config(self) -> dict[str, Any]:
        """The arguments that rebuild this metric."""
        return super().get_config() | {"metric": keras.metrics.serialize(self.metric)}


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWCoverage(keras.metrics.Mean):
    """The share of targets within the central intervals that a `LambertWOutput` predicts.

    It does not take censored targets.

    Examples:
        >>> coverage = LambertWCoverage(0.9)
        >>> float(coverage([1.0, 2.0], [[0.0, 1.0, 0.0], [0.0, 1.0, 0.0]]))
        0.5

    Args:
        level: The probability that an interval should hold, and so the best value of this metric.
        name: The name in logs.
        dtype: The dtype of the result.
    """

    def __init__(self, level: float = 0.9, name: str = "coverage", dtype: Any = None) -> None:
        super().__init__(name=name, dtype=dtype)
        self.level = checked_level(level)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Add targets `[...]` or `[..., 1]`, given parameters `[..., 3 or 4]`."""
        below = LambertWOutput.distribution(y_pred).cdf(aligned(y_true, y_pred))
        is_covered = tf.abs(below - 0.5) <= 0.5 * self.level
        weights = element_weights(y_pred, sample_weight)
        super().update_state(tf.cast(is_covered, self.dtype), weights)

    def get_config(self) -> dict[str, Any]:
        """The arguments that rebuild this metric."""
        return super().get_config() | {"level": self.level}
