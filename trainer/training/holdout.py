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
from trainer.saved.factors import Factors
from trainer.training.callbacks import Measure
from trainer.training.fitter import Fitter
from trainer.training.model import MatrixFactorization
from trainer.training.options import ModelOptions

LEVEL, TOP = 0.9, 10

# Beyond these sizes a random sample stands in, with a standard error of 0.003 at most.
_MOST_CELLS = 200_000
_MOST_ROWS = 20_000

logger = logging.getLogger(__name__)


class Test:
    """Figures on the filled cells of `test`, for models of `training`."""

    def __init__(self, training: Counts, test: Counts) -> None:
        self._training, self._test = training, test
        self.size = int(test.marginals[0].cells.sum())

    def log_likelihood(self, factors: Factors) -> float:
        return float(log_probs(Predictive(factors), self.cells).mean())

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
    def _lists(self) -> list[Lists]:
        parts = (np.concatenate(list(counts.parts())) for counts in (self._training, self._test))
        return [as_lists(own["row"], own["column"], self._test.shape[0]) for own in parts]


class HeldOut:
    """The split that `--holdout` makes."""

    def __init__(self, counts: Counts, fraction: float, fitter: Fitter) -> None:
        seed = fitter.options.get("seed", ModelOptions.seed)
        self.training, self.test = counts.split(fraction, seed)
        self._fitter, self._test = fitter, Test(self.training, self.test)
        if not self._test.size:
            raise InputError(f"--holdout {fraction} holds out no filled cell. Raise it.")

    def callbacks(self, model: MatrixFactorization) -> list[keras.callbacks.Callback]:
        name = "test_log_likelihood" if _is_probabilistic(model) else "test_loss"
        return [Measure(lambda: {name: self._fit_of(model)})]

    def figures(self, model: MatrixFactorization, fitter: Fitter) -> dict[str, float]:
        """The final figures, for the manifest. For a table of counts, this fits a second model."""
        if _is_probabilistic(model):
            is_real = self.test.kind == "real"
            fit = self._test.log_likelihood(model.factors()) if is_real else self._fit_of(model)
            figures = {"log_likelihood": fit}
            figures["coverage"] = self._test.coverage(model.factors())
        else:
            figures = {"loss": self._fit_of(model)}
        if self.test.kind == "counts":
            logger.info("Fitting again with the held-out cells empty, to test the ranking.")
            blind = fitter.build(self.training.unmasked())
            fitter.fit(blind)
            figures |= self._test.ranking(blind.factors())
        return figures

    def _fit_of(self, model: MatrixFactorization) -> float:
        """At a posterior's mean: integrating over it would take longer than an epoch."""
        if self.test.kind == "real":  # filled cells are all there is
            at_mean = Predictive(model.factors(), posterior=False)
            return float(log_probs(at_mean, self._test.cells).mean())
        loss = model.evaluate(self._shards)
        return -loss if _is_probabilistic(model) else loss

    @functools.cached_property
    def _shards(self) -> tf.data.Dataset:
        return self._fitter.dataset(self.test)


def _is_probabilistic(model: MatrixFactorization) -> bool:
    return hasattr(model.likelihood, "distribution")
