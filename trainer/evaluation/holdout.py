"""Keeps a share of the cells out of training, and tests the model on them."""

import dataclasses
import functools
import logging
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from trainer.counting.cells import make_cells
from trainer.counting.counts import Counts
from trainer.counting.sample import part_of
from trainer.errors import InputError
from trainer.fit.fitter import Fitter
from trainer.fit.model import Factorizer
from trainer.fit.options import ModelOptions
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.base import Probabilistic
from trainer.predict.coverage import Coverage, coverage_table
from trainer.predict.curves import Curves
from trainer.predict.predictive import Predictive
from trainer.recommend.metrics import LEVEL, TOP, Wanted, errors, log_probs
from trainer.recommend.ranking import rank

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

    def calibrated_log_likelihood(
        self, model: Factorizer, trained: Factorization, curves: Curves
    ) -> float:
        """The same with calibration's curves, which change the filled cells alone."""
        is_real = not self._test.kind.absent_is_zero
        fit = log_probs(Predictive(trained.specified(curves=curves), is_real), self.cells).mean()
        if not is_real:
            fit -= log_probs(Predictive(trained, False), self.cells).mean()
            fit += self.log_likelihood(model)
        return float(fit)

    @functools.cached_property
    def wanted(self) -> Wanted:
        """An honest test only of a model that took these cells as empty: see `Counts.unmasked`."""
        seen, test = self._training.all_cells(), self._test.all_cells()
        return Wanted.of(test, seen, self._test.shape, TOP).sample(_MOST_ROWS)

    @functools.cached_property
    def cells(self) -> np.ndarray:
        """The filled cells, or a random sample of them."""
        random, share = np.random.default_rng(0), _MOST_CELLS / max(1, self.size)
        return np.concatenate([own[random.random(len(own)) < share] for own in self._test.parts()])

    @functools.cached_property
    def _shards(self) -> tf.data.Dataset:
        # Scoring runs in XLA alone, and is exact wherever that is quick.
        layout = self._fitter.choose_layout(self._test, kernels=False)
        return dataclasses.replace(self._fitter, layout=layout).dataset(self._test)


class HeldOut:
    """The split that `--holdout` makes."""

    def __init__(self, counts: Counts, fraction: float, fitter: Fitter) -> None:
        seed = fitter.options.get("seed", ModelOptions.seed)
        self.training, self._held = counts.split(fraction, seed)
        self._test = UnseenCells(self.training, self._held, fitter)
        self._tested: np.ndarray | None = None
        self._coverage: Coverage = []
        if not self._test.size:
            raise InputError(f"--holdout {fraction} holds out no filled cell. Raise it.")

    def callback(self, model: Factorizer) -> keras.callbacks.Callback:
        name, sign = (
            ("test_log_likelihood", 1)
            if isinstance(model.model_config.likelihood, Probabilistic)
            else ("test_loss", -1)
        )

        def measure(epoch: int, logs: dict[str, float]) -> None:
            # Integrating over a posterior would take longer than the epoch.
            logs[name] = sign * self._test.log_likelihood(model, posterior=False)

        return keras.callbacks.LambdaCallback(on_epoch_end=measure)

    def metrics(
        self,
        model: Factorizer,
        fitter: Fitter,
        finish: Callable[[Factorization], Factorization],
        curves_of: Callable[[Factorization], Curves],
    ) -> dict[str, float]:
        """The final metrics, for the manifest. For a table of counts, this fits a second model.

        `finish` gives a model the rest of its score, and `curves_of` its calibration by size.
        """
        if isinstance(model.model_config.likelihood, Probabilistic):
            metrics = self._of_distributions(model, curves_of)
        else:
            metrics = {"loss": -self._test.log_likelihood(model)}
        if self.training.kind.ranked:
            logger.info("Fitting again with the held-out cells empty, to test the ranking.")
            blind = fitter.build(part_of(self.training, self.training.all_cells()))
            fitter.fit(blind)
            finished, wanted = finish(blind.factorization()), self._test.wanted
            lists = list(rank(finished, wanted.rows, TOP, finished.seen))
            self._tested = np.concatenate([make_cells(*own[:3]) for own in lists])
            metrics |= dataclasses.replace(wanted, shape=finished.shape).hits(lists).means(TOP)
        return metrics

    def recorded(self, model: Factorization) -> Factorization:
        """With its coverage, and what `evaluate --baselines` needs to test others on the split."""
        model = model.specified(coverage=self._coverage)
        if self._tested is None or model.record is None:
            return model
        own = dataclasses.replace(model.record, test=self._held.all_cells(), tested=self._tested)
        return dataclasses.replace(model, record=own)

    def _of_distributions(
        self, model: Factorizer, curves_of: Callable[[Factorization], Curves]
    ) -> dict[str, float]:
        trained = model.factorization()
        curves = curves_of(trained)
        predictive, cells = Predictive(trained.specified(curves=curves)), self._test.cells
        self._coverage = coverage_table(predictive, cells)
        return {
            "log_likelihood": self._test.calibrated_log_likelihood(model, trained, curves),
            "coverage": self._coverage[0]["covered"][f"{LEVEL:g}"],
            **errors(predictive, cells),
        }
