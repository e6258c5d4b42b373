"""Ordinary regression metrics for a model that ends in a `LambertWOutput`."""

from typing import Any

import keras
import tensorflow as tf

from tfp_lambert.regression.output import LambertWOutput


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWMetric(keras.metrics.Metric):
    """Applies a Keras metric to the median that a `LambertWOutput` predicts.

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
        self.metric.update_state(tf.reshape(y_true, tf.shape(medians)), medians, sample_weight)

    def result(self) -> Any:
        """The metric over all updates since the last reset."""
        return self.metric.result()

    def reset_state(self) -> None:
        """Forget all updates."""
        self.metric.reset_state()

    def get_config(self) -> dict[str, Any]:
        """The arguments that rebuild this metric."""
        return super().get_config() | {"metric": keras.metrics.serialize(self.metric)}
