"""Keeps a share of the cells out of training, and tests the model on them."""

import keras

from trainer.counting.counts import Counts
from trainer.training.callbacks import Measure
from trainer.training.fitter import Fitter
from trainer.training.model import MatrixFactorization
from trainer.training.options import ModelOptions


class HeldOut:
    """The split that `--holdout` makes."""

    def __init__(self, counts: Counts, fraction: float, fitter: Fitter) -> None:
        self.training, self.test = counts.split(
            fraction, fitter.options.get("seed", ModelOptions.seed)
        )
        self._shards = fitter.dataset(self.test)

    def callbacks(self, model: MatrixFactorization) -> list[keras.callbacks.Callback]:
        return [Measure(lambda: {"test_log_likelihood": -model.evaluate(self._shards)})]

    def figures(self, model: MatrixFactorization, fitter: Fitter) -> dict[str, float]:
        """The final figures, for the manifest."""
        return {"log_likelihood": model.position.history["test_log_likelihood"][-1]}
