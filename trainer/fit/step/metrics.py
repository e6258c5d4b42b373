"""What `fit` and `evaluate` report: the loss, and the predictions that metrics are given."""

import keras
import tensorflow as tf

from trainer.fit.model_config import ModelConfig
from trainer.fit.step.rows import add_to_all
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.lmf import Lambert, LambertTable
from trainer.model.scorer import Cells


class LossPerCell(keras.metrics.Mean):
    """The sum of the shards' losses, divided by the number of their filled cells.

    A weighted mean would drop the loss of a shard whose cells are all empty.
    """

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        # An epoch may add up millions of shards, which is too many for float32. A TPU has no other.
        on_tpu = isinstance(strategy, tf.distribute.TPUStrategy)
        super().__init__(name="loss", dtype="float32" if on_tpu else "float64")

    def update_state(self, loss: tf.Tensor, cells: tf.Tensor | float = 1.0) -> None:
        """Adds one shard's summed `loss`, and the number of its filled `cells`."""
        add_to_all(self.total, loss)
        add_to_all(self.count, cells)


def predicted_values(model_config: ModelConfig, cells: Cells) -> tf.Tensor:
    """What the model predicts for some filled cells, in the units of the data.

    For real values and for `lmf` that is the median, and a count's is not rounded. Every other
    model's score is the logarithm of the count that it expects.
    """
    likelihood = model_config.likelihood
    if isinstance(likelihood, Lambert | LambertTable):
        return tf.exp(likelihood.filled_distribution(cells).quantile(0.5))
    if isinstance(likelihood, Probabilistic) and not model_config.kind.absent_is_zero:
        return likelihood.distribution(cells).quantile(0.5)
    return tf.exp(cells.score)
