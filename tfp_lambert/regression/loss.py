"""The loss that trains a `LambertWOutput`."""

import keras
import tensorflow as tf

from tfp_lambert.regression.output import LambertWOutput


@keras.saving.register_keras_serializable(package="tfp_lambert")
class LambertWLoss(keras.losses.Loss):
    """The negative log-likelihood of targets under the distributions of a `LambertWOutput`.

    It takes the arguments of `keras.losses.Loss`: `name`, `reduction` and `dtype`.
    """

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        """The loss `[...]` of targets `[...]` or `[..., 1]`, given parameters `[..., 3 or 4]`."""
        distribution = LambertWOutput.distribution(y_pred)
        # A reshape refuses what broadcasting would turn into a loss over all pairs of rows.
        return -distribution.log_prob(tf.reshape(y_true, tf.shape(y_pred)[:-1]))
