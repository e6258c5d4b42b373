"""Keeps a share of the cells out of training, and tests the model on them."""

import functools
import logging

import keras
import numpy as np
import tensorflow as tf

from trainer.answers.figures import coverage, log_probs
from trainer.answers.predictive import Predictive
from trainer.answers.ranking import Lists, as_lists, ranking_figures
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.jobs.fitter import Fitter
from trainer.saved.factors import Factors
from trainer.training.callbacks import Measure
from trainer.training.model import MatrixFactorization
from trainer.training.options import ModelOptions

LEVEL, TOP = 0.9, 10

# Beyond these sizes a random sample stands in, with a standard error of 0.003 at most.
_MOST_CELLS = 200_000
_MOST_ROWS = 20_000

logger = logging.getLogger(__name__)


class Test:
    """Figures on the cells of `test`, for models of `training`."""

    def __init__(self, training: Counts, test: Counts, fitter: Fitter) -> None:
        self._training, self._test, self._fitter = training, test, fitter
        self.size = int(test.marginals[0].cells.sum())

    def log_likelihood(self, model: MatrixFactorization, posterior: bool = True) -> float:
        """That of all cells, divided by the filled ones; without probabilities, minus the loss.

        Only for real values is it integrated over any `posterior`, and not taken at its mean.
        """
        if self._test.kind == "real":  # filled cells are all there is
            return float(log_probs(Predictive(model.factors(), posterior), self.cells).mean())
        return -model.evaluate(self._shards)

    def coverage(self, factors: Factors) -> float:
        return coverage(Predictive(factors), self.cells, LEVEL)

    def ranking(self, factors: Factors) -> dict[str, float]:
        """Honest only if the model took the test's cells as empty: see `Counts.unmasked`."""
        seen, wanted = self._lists
        queries = np.flatnonzero(np.diff(wanted[0]))
        if len(queries) > _MOST_ROWS:
            queries = np.random.default_rng(0).choice(queries, _MOST_ROWS, replace=False)
        return ranking_figures(factors.rows, factors.columns, seen, wanted, queries, TOP)

    @functools.cached_property
    def cells(self) -> np.ndarray:
        """The filled cells, or a random sample of them."""
        random, share = np.random.default_rng(0), _MOST_CELLS / self.size
        return np.concatenate([own[random.random(len(own)) < share] for own in self._test.parts()])

    @functools.cached_property
    def _shards(self) -> tf.data.Dataset:
        return self._fitter.dataset(self._test)

    @functools.cached_property
    def _lists(self) -> list[Lists]:
        parts = (np.concatenate(list(counts.parts())) for counts in (self._training, self._test))
        return [as_lists(own["row"], own["column"], self._test.shape[0]) for own in parts]


class HeldOut:
    """The split that `--holdout` makes."""

    def __init__(self, counts: Counts, fraction: float, fitter: Fitter) -> None:
        seed = fitter.options.get("seed", ModelOptions.seed)
        self.training, test = counts.split(fraction, seed)
        self._test = Test(self.training, test, fitter)
        if not self._test.size:
            raise InputError(f"--holdout {fraction} holds out no filled cell. Raise it.")

    def callbacks(self, model: MatrixFactorization) -> list[keras.callbacks.Callback]:
        name, sign = ("test_log_likelihood", 1) if _is_probabilistic(model) else ("test_loss", -1)
        # Integrating over a posterior would take longer than the epoch.
        return [Measure(lambda: {name: sign * self._test.log_likelihood(model, posterior=False)})]

    def figures(self, model: MatrixFactorization, fitter: Fitter) -> dict[str, float]:
        """The final figures, for the manifest. For a table of counts, this fits a second model."""
        fit = self._test.log_likelihood(model)
        if _is_probabilistic(model):
            figures = {"log_likelihood": fit, "coverage": self._test.coverage(model.factors())}
        else:
            figures = {"loss": -fit}
        if self.training.kind == "counts":
            logger.info("Fitting again with the held-out cells empty, to test the ranking.")
            blind = fitter.build(self.training.unmasked())
            fitter.fit(blind)
            figures |= self._test.ranking(blind.factors())
        return figures


def _is_probabilistic(model: MatrixFactorization) -> bool:
    return hasattr(model.likelihood, "distribution")
