"""Judges a model by the likelihood of cells that it has not seen."""

import dataclasses
import functools

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.fit.fitter import Fitter
from trainer.fit.model import MatrixFactorization
from trainer.fit.trials import Goal
from trainer.model.factorization import Factorization
from trainer.model.probabilities import is_probabilistic
from trainer.predict.calibration.shifts import find_shifts, with_shifts
from trainer.predict.metrics import log_probs
from trainer.predict.predictive import Predictive


class UnseenLikelihood(Goal):
    """The log-likelihood of all validation cells, divided by the filled ones."""

    name = "log-likelihood"
    least_gain = 0.005  # nats a cell

    def __init__(self, training: Counts, validation: Counts, fitter: Fitter) -> None:
        super().__init__(training, validation)
        self._fitter = fitter

    def score(self, model: MatrixFactorization) -> float:
        """The log-likelihood of the model with the shifts that suit these cells best."""
        trained = model.factorization()
        if not (is_probabilistic(trained.specification) and len(self.cells)):
            return self.log_likelihood(model)
        shifted = with_shifts(trained, find_shifts(trained, self.cells))
        return self.calibrated_log_likelihood(model, trained, shifted)

    def log_likelihood(self, model: MatrixFactorization) -> float:
        """The log-likelihood of the model as it was trained, at the mean of any posterior.

        For a model without probabilities, it is the negative loss.
        """
        if self.validation.kind.absent_is_zero:
            return -model.evaluate(self._shards, verbose=0)
        return self._mean_log_prob(model.factorization().at_posterior_mean())

    def calibrated_log_likelihood(
        self, model: MatrixFactorization, trained: Factorization, calibrated: Factorization
    ) -> float:
        """The same after calibration. Only for real values is it integrated over a posterior.

        Args:
            trained, calibrated: the arrays of `model`, before and after calibration.
        """
        if not self.validation.kind.absent_is_zero:  # filled cells are all there is
            return self._mean_log_prob(calibrated)
        # Calibration changes the filled cells alone.
        after = self._mean_log_prob(calibrated.at_posterior_mean())
        before = self._mean_log_prob(trained.at_posterior_mean())
        return self.log_likelihood(model) + (after - before)

    def _mean_log_prob(self, model: Factorization) -> float:
        return float(log_probs(Predictive(model), self.cells).mean())

    @functools.cached_property
    def _shards(self) -> tf.data.Dataset:
        # Scoring runs in XLA alone, and is exact wherever that is quick.
        layout = self._fitter.choose_layout(self.validation, kernels=False)
        return dataclasses.replace(self._fitter, layout=layout).dataset(self.validation)
