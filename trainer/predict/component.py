"""Plugs predictions and their calibration into the core."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trainer.component import Component
from trainer.config import Config
from trainer.model.factorization import Factorization
from trainer.predict import predictions
from trainer.predict.state import Calibration, CalibrationPlan

if TYPE_CHECKING:
    from trainer.fit.job import Job
    from trainer.fit.trials import Goal, Trials


class Predict(Component):
    """Corrects the likelihood's parameters, so that intervals hold on unseen cells."""

    state = Calibration

    def prepare(self, job: Job) -> Job:
        if job.unseen is not None:
            from trainer.predict.calibration.samples import check_unseen

            check_unseen(job.unseen, job.counts)
        return job

    def goal(self, name: str, job: Job) -> Goal | None:
        if name != "likelihood":
            return None
        from trainer.fit.trials import VALIDATION_SHARE
        from trainer.predict.goal import UnseenLikelihood

        training, validation = job.counts.split(VALIDATION_SHARE, job.config.model.seed)
        return UnseenLikelihood(training, validation, job.fitter)

    def tune(self, job: Job, trials: Trials) -> Config:
        from trainer.predict.calibration.planning import plan_calibration

        return Config.of(plan_calibration(job, trials))

    def reserve(self, job: Job) -> Job:
        from trainer.predict.calibration.planning import reserve_cells

        return reserve_cells(job)

    def finish(self, model: Factorization, job: Job) -> Factorization:
        from trainer.predict.calibration.planning import calibrate

        return calibrate(model, job)

    def update(self, earlier: Factorization, given: Config) -> Config:
        """A table keeps its calibration. A text's takes no trial, and is measured again."""
        from trainer.model.probabilities import is_probabilistic, probabilistic_likelihood
        from trainer.predict.calibration.transfer import plan_of

        specification = earlier.specification
        if specification.kind.symmetric and is_probabilistic(specification):
            is_measured = probabilistic_likelihood(specification).is_measured
            return Config.of(CalibrationPlan(calibrates=is_measured))
        return Config.of(plan_of(specification))


class Queries(Factorization):
    """A loaded model's methods for the distributions of cells."""

    distribution = predictions.distribution
    predict = predictions.predict
