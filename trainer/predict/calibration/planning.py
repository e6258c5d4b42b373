"""Decides how a model is calibrated, and does so once it is trained."""

import dataclasses
import logging

import msgspec

from trainer.fit.job import Job
from trainer.fit.trials import VALIDATION_SHARE, Trials
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Probabilistic
from trainer.predict.calibration import samples, steps
from trainer.predict.calibration.shifts import with_shifts
from trainer.predict.state import Calibration, CalibrationPlan

logger = logging.getLogger(__name__)


def plan_calibration(job: Job, trials: Trials) -> CalibrationPlan:
    """A table is calibrated on the best trial's validation cells, and a text on its own cells."""
    options = job.config.likelihood
    family = find_likelihood(job.config.model.model, job.counts.kind, options.range)
    if not issubclass(family, Probabilistic):
        return CalibrationPlan()
    if job.counts.symmetric:
        # The options decide this, so the settings that take a pass over the data are left out.
        likelihood = family(msgspec.structs.asdict(options))
        return CalibrationPlan(calibrates=likelihood.is_measured)
    if not family.calibrated:
        return CalibrationPlan()
    if job.unseen is not None:
        return CalibrationPlan(calibrates=True)
    if job.counts.filled * VALIDATION_SHARE < samples.FEWEST_UNSEEN:
        logger.warning("The table is too small to calibrate: intervals will be too narrow.")
        return CalibrationPlan()
    if trials.goal is None or not len(trials.goal.cells) or trials.has_diverged():
        return CalibrationPlan()
    trial = steps.calibrated(trials.best_model(), trials.goal.cells).specification
    return CalibrationPlan(trial.shifts, trial.state[Calibration].curves)


def reserve_cells(job: Job) -> Job:
    """Sets some cells of a text aside, if it is tested on others.

    A text has a count for every pair, so a model of it is asked only about cells that it has seen,
    and it is calibrated on some of those. If cells are held out, it is asked about unseen ones.
    """
    if not job.config[CalibrationPlan].calibrates or job.counts.selection is None:
        return job
    if job.is_trained or job.unseen is not None:
        return job
    training, unseen = samples.set_aside(job.counts, job.config.model.seed)
    return dataclasses.replace(job, counts=training, unseen=unseen)


def calibrate(model: Factorization, job: Job) -> Factorization:
    """Carries out the job's `CalibrationPlan` on its trained model."""
    plan = job.config[CalibrationPlan]
    if not plan.calibrates:
        shifted = with_shifts(model, plan.shifts) if plan.shifts else model
        return shifted.with_state(Calibration, curves=plan.curves)
    if job.unseen is not None:
        return steps.calibrated(model, samples.sample_unseen(job.unseen))
    if job.counts.selection is None:
        return steps.with_curves(model, samples.sample_seen(model, job.counts))
    logger.warning(
        "The model's intervals are not calibrated, and will be too narrow. "
        "Give calibrate_on some cells that training did not see."
    )
    return model
