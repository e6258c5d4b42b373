"""The tests that `--holdout` and `--test-after` keep out of training."""

import abc
import dataclasses
import logging
from typing import Self

import keras
import numpy as np

from trainer.config import Config
from trainer.counting import paging
from trainer.counting.cells import make_cells
from trainer.counting.counts import Counts
from trainer.counting.sample import of_parts
from trainer.errors import InputError
from trainer.fit.fitter import Fitter
from trainer.fit.job import Job
from trainer.fit.model import MatrixFactorization
from trainer.fit.pipeline import finish
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.record import Withheld
from trainer.optional import require_feature
from trainer.predict.coverage import coverage_table
from trainer.predict.goal import UnseenLikelihood
from trainer.predict.metrics import LEVEL, errors, has_sizes
from trainer.predict.predictive import Predictive
from trainer.predict.state import Calibration

logger = logging.getLogger(__name__)


class Test(abc.ABC):
    """A split of some counts.

    Attributes:
        training: the part to train on.
        trains_again: whether `record` takes a second training.
        needs_weights: whether `record` reads the Keras model's variables.
    """

    training: Counts
    trains_again = False
    needs_weights = False

    def callbacks(self, model: MatrixFactorization) -> list[keras.callbacks.Callback]:
        """Those that add its figures to each epoch's logs."""
        return []

    @abc.abstractmethod
    def record(
        self, model: MatrixFactorization, finished: Factorization, job: Job
    ) -> Factorization:
        """The `finished` form of the trained `model`, with its figures on the test."""


class LaterEvents(Test):
    """A log's last events."""

    def __init__(self, training: Counts, later: Withheld) -> None:
        self.training = training
        self._later = later

    @classmethod
    def of(cls, counts: Counts, config: Config) -> Self:
        """Those from `--test-after` on, or else the last `--holdout` of them."""
        from trainer.counting.events import split_by_time

        require_feature("recommend", "Holding out the last events of a log")
        date, fraction = config.run.test_after, config.run.holdout
        training, later, guests = split_by_time(counts, date, fraction, config.resources)
        return cls(training, Withheld.of(later, counts.rows, counts.columns, guests))

    def record(
        self, model: MatrixFactorization, finished: Factorization, job: Job
    ) -> Factorization:
        from trainer.evaluation.tables import tested_on

        tested, metrics = tested_on(finished, self._later)
        return tested.specified(holdout=metrics).with_parts(self._later)


class RandomCells(Test):
    """A random `fraction` of all cells, empty or not."""

    needs_weights = True

    def __init__(self, counts: Counts, fraction: float, fitter: Fitter) -> None:
        self.training, self._held = counts.split(fraction, fitter.config.model.seed)
        if not self._held.filled:
            raise InputError(f"--holdout {fraction} holds out no filled cell. Raise it.")
        self._likelihood = UnseenLikelihood(self.training, self._held, fitter)
        self.trains_again = counts.kind.ranked
        if self.trains_again:
            require_feature("recommend", "--holdout on a table of counts")

    def callbacks(self, model: MatrixFactorization) -> list[keras.callbacks.Callback]:
        def measure(epoch: int, logs: dict[str, float]) -> None:
            log_likelihood = self._likelihood.log_likelihood(model)
            if isinstance(model.model_config.likelihood, Probabilistic):
                logs["test_log_likelihood"] = log_likelihood
            else:
                logs["test_loss"] = -log_likelihood

        return [keras.callbacks.LambdaCallback(on_epoch_end=measure)]

    def record(
        self, model: MatrixFactorization, finished: Factorization, job: Job
    ) -> Factorization:
        if isinstance(model.model_config.likelihood, Probabilistic):
            finished = self._with_likelihood(model, finished)
        else:
            finished = finished.specified(holdout={"loss": -self._likelihood.log_likelihood(model)})
        return self._with_ranking(finished, job) if self.trains_again else finished

    def _with_likelihood(
        self, model: MatrixFactorization, finished: Factorization
    ) -> Factorization:
        """The figures are those of μ and its calibration: other signals know the held-out cells."""
        trained, specification = model.factorization(), finished.specification
        calibrated = trained.specified(
            likelihood=specification.likelihood, state=specification.state.only(Calibration)
        )
        predictive, cells = Predictive(calibrated), self._likelihood.cells
        log_likelihood = self._likelihood.calibrated_log_likelihood(model, trained, calibrated)
        metrics, coverage = {"log_likelihood": log_likelihood}, []
        if has_sizes(specification.kind, cells):
            coverage = coverage_table(predictive, cells)
            metrics["coverage"] = coverage[0]["covered"][f"{LEVEL:g}"]
            metrics |= errors(predictive, cells)
        return finished.specified(holdout=metrics).with_state(Calibration, coverage=coverage)

    def _with_ranking(self, finished: Factorization, job: Job) -> Factorization:
        """Keeps the judged lists too, for `evaluate --baselines`."""
        from trainer.recommend.metrics import TOP, Wanted
        from trainer.recommend.ranking import rank

        logger.info("Fitting again with the held-out cells empty, to test the ranking.")
        second = job.fitter.build(of_parts(self.training, self.training.parts()))
        job.fitter.fit(second)
        blind = finish(second.factorization(), job)

        wanted = dataclasses.replace(Wanted.between(self.training, self._held), shape=blind.shape)
        lists = list(rank(blind, wanted.rows, TOP, blind.seen))
        metrics = finished.specification.holdout | wanted.hits(lists).means(TOP)
        judged = np.concatenate([make_cells(x.rows, x.columns, x.ranks) for x in lists])
        assert finished.record is not None
        held = paging.joined(self._held.parts())
        record = dataclasses.replace(finished.record, test=held, tested=judged)
        return finished.specified(holdout=metrics).with_parts(record)
