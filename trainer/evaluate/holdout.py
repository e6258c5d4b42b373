"""Keeps a share of the cells out of training, and tests the model on them."""

import dataclasses
import functools
import logging

import keras
import numpy as np
import tensorflow as tf

from trainer.data.counts import Counts
from trainer.errors import InputError
from trainer.evaluate.metrics import coverage, log_probs, ranking_metrics
from trainer.fit.fitter import Fitter
from trainer.fit.model import Factorizer
from trainer.fit.options import ModelOptions
from trainer.model.factorization import Factorization, Lists, as_lists
from trainer.model.likelihoods.base import Probabilistic
from trainer.query.predictive import Predictive

LEVEL, TOP = 0.9, 10

# Beyond these sizes a random sample stands in, with a standard error of 0.003 at most.
_MOST_CELLS = 200_000
_MOST_ROWS = 20_000

logger = logging.getLogger(__name__)


class UnseenCells:
    """Figures on the cells of `test`, for models of `training`."""

    def __init__(self, training: Counts, test: Counts, fitter: Fitter) -> None:
        self._training, self._test, self._fitter = training, test, fitter
        self.size = test.filled

    def log_likelihood(self, model: Factorizer, posterior: bool = True) -> float:
        """That of all cells, divided by the filled ones; without probabilities, minus the loss.

        Only for real values is it integrated over any `posterior`, and not taken at its mean.
        """
        if not self._test.kind.absent_is_zero:  # filled cells are all there is
            return float(log_probs(Predictive(model.factorization(), posterior), self.cells).mean())
        return -model.evaluate(self._shards)

    def coverage(self, model: Factorization) -> float:
        return coverage(Predictive(model), self.cells, LEVEL)

    def ranking(self, model: Factorization, rows: int = _MOST_ROWS) -> dict[str, float]:
        """Honest only if the model took the test's cells as empty: see `Counts.unmasked`."""
        seen, wanted = self._lists
        queries = np.flatnonzero(np.diff(wanted[0]))
        if len(queries) > rows:
            queries = np.random.default_rng(0).choice(queries, rows, replace=False)
        return ranking_metrics(model, seen, wanted, queries, TOP)

    @functools.cached_property
    def cells(self) -> np.ndarray:
        """The filled cells, or a random sample of them."""
        random, share = np.random.default_rng(0), _MOST_CELLS / self.size
        return np.concatenate([own[random.random(len(own)) < share] for own in self._test.parts()])

    @functools.cached_property
    def _shards(self) -> tf.data.Dataset:
        # Scoring runs in XLA alone, and is exact wherever that is quick.
        layout = self._fitter.choose_layout(self._test, kernels=False)
        return dataclasses.replace(self._fitter, layout=layout).dataset(self._test)

    @functools.cached_property
    def _lists(self) -> list[Lists]:
        parts = (np.concatenate(list(counts.parts())) for counts in (self._training, self._test))
        return [as_lists(own["row"], own["column"], self._test.shape[0]) for own in parts]


class HeldOut:
    """The split that `--holdout` makes."""

    def __init__(self, counts: Counts, fraction: float, fitter: Fitter) -> None:
        seed = fitter.options.get("seed", ModelOptions.seed)
        self.training, test = counts.split(fraction, seed)
        self._test = UnseenCells(self.training, test, fitter)
        if not self._test.size:
            raise InputError(f"--holdout {fraction} holds out no filled cell. Raise it.")

    def callback(self, model: Factorizer) -> keras.callbacks.Callback:
        name, sign = (
            ("test_log_likelihood", 1)
            if isinstance(model.blueprint.likelihood, Probabilistic)
            else ("test_loss", -1)
        )

        def measure(epoch: int, logs: dict[str, float]) -> None:
            # Integrating over a posterior would take longer than the epoch.
            logs[name] = sign * self._test.log_likelihood(model, posterior=False)

        return keras.callbacks.LambdaCallback(on_epoch_end=measure)

    def metrics(self, model: Factorizer, fitter: Fitter) -> dict[str, float]:
        """The final metrics, for the manifest. For a table of counts, this fits a second model."""
        fit = self._test.log_likelihood(model)
        if isinstance(model.blueprint.likelihood, Probabilistic):
            metrics = {
                "log_likelihood": fit,
                "coverage": self._test.coverage(model.factorization()),
            }
        else:
            metrics = {"loss": -fit}
        if self.training.kind.ranked:
            logger.info("Fitting again with the held-out cells empty, to test the ranking.")
            blind = fitter.build(self.training.unmasked())
            fitter.fit(blind)
            metrics |= self._test.ranking(blind.factorization())
        return metrics
