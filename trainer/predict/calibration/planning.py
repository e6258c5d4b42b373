"""Decides how a model is calibrated, and does so once it is trained."""

import dataclasses
import functools
import logging

import msgspec

from trainer.config import Config
from trainer.config.training import LikelihoodOptions
from trainer.fit.job import Job
from trainer.fit.trials import Trials
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Probabilistic
from trainer.predict.calibration import samples, steps
from trainer.predict.calibration.folds import folds_of
from trainer.predict.calibration.transfer import level_of, plan_of, with_plan
from trainer.predict.calibration.validation import Fold, Validation
from trainer.predict.state import CalibrationPlan

logger = logging.getLogger(__name__)


def plan_calibration(job: Job, trials: Trials) -> CalibrationPlan:
    """A table is calibrated on cells that its trials did not see, and a text on its own cells.

    The plan of a table is measured during training, and then replaces the one that this returns.
    """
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
    folds = folds_of(trials)
    if folds:  # or the table has one pair, or training diverges and will say so
        trials.measure(functools.partial(_measure_plan, folds, options))
    return CalibrationPlan()


def _measure_plan(folds: list[Fold], options: LikelihoodOptions) -> Config:
    plan = plan_of(steps.calibrate_table(folds).specification)
    if options.range is not None:
        levels = [level_of(fold.validation.model, fold.training) for fold in folds]
        plan = dataclasses.replace(plan, level=sum(levels) / len(levels))
    return Config.of(plan)


def reserve_cells(job: Job) -> Job:
    """Sets some cells of a text aside, if it is tested on others.

    A text has a count for every pair, so a model of it is asked only about cells that it has seen,
    and it is calibrated on some of those. If cells are held out, it is asked about unseen ones.
    """
    if not job.config[CalibrationPlan].calibrates or job.counts.selection is None:
        return job
    if job.unseen is not None:
        return job
    if job.is_trained:
        logger.info("Calibrating on the cells that the split left out. calibrate_on names others.")
        return dataclasses.replace(job, unseen=samples.left_out(job.counts))
    training, unseen = samples.set_aside(job.counts, job.config.model.seed)
    return dataclasses.replace(job, counts=training, unseen=unseen)


def calibrate(model: Factorization, job: Job) -> Factorization:
    """Carries out the job's `CalibrationPlan` on its trained model."""
    plan = job.config[CalibrationPlan]
    if not plan.calibrates:
        return with_plan(model, plan)
    if job.unseen is None:
        return steps.with_curves(model, samples.sample_seen(model, job.counts))
    unseen = samples.sample_unseen(job.unseen)
    if job.counts.symmetric:
        return steps.with_curves(model, unseen)
    fold = Fold(Validation(model, unseen), job.counts.all_cells())
    return with_plan(model, plan_of(steps.calibrate_table([fold]).specification))
