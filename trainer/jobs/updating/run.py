"""The pipeline as `lambert update` runs it."""

import dataclasses

from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.forgotten import Forgotten
from trainer.evaluation.holdout import LaterEvents
from trainer.fit.carrying import with_earlier_keys
from trainer.fit.job import Job
from trainer.fit.rotation import rotated_onto
from trainer.jobs.links import inherited_dim
from trainer.jobs.run import TrainingRun, run_job
from trainer.jobs.updating.plans.plan import UpdatePlan
from trainer.model.factorization import Factorization
from trainer.model.tuning import Tuning
from trainer.store import PathLike


def run_update(counts: Counts, out: PathLike, plan: UpdatePlan) -> Factorization | None:
    """Trains the updated model of some counts, and returns it if this process saved it."""
    return run_job(UpdateRun(out, plan), counts, plan.config)


class UpdateRun(TrainingRun):
    """Carries out an `UpdatePlan`."""

    def __init__(self, out: PathLike, plan: UpdatePlan) -> None:
        super().__init__(out, plan.config, plan.earlier if plan.goes_on else None)
        self._plan = plan

    def run(self, job: Job) -> Factorization | None:
        plan = self._plan
        if plan.withheld:
            self._test = LaterEvents(job.counts, plan.withheld)
        return super().run(dataclasses.replace(job, updated=plan.earlier, forgotten=plan.forgotten))

    def record_of(self, job: Job, chosen: Config) -> Tuning | None:
        """Settings that are kept keep their record, so that small updates add up to a large one."""
        plan = self._plan
        if plan.trial_config is None:
            return plan.tuning or plan.earlier.specification.tuning
        return Tuning.of(job.counts, plan.trial_config, chosen)

    def _choose(self, job: Job) -> Config:
        plan = self._plan
        dim = inherited_dim(plan.earlier)
        if plan.trial_config is None:
            return dim | plan.kept
        return dim | super()._choose(job.with_config(dim | plan.trial_config))

    def _beside_earlier(self, trained: Factorization, forgotten: Forgotten) -> Factorization:
        if self._plan.goes_on:
            return super()._beside_earlier(trained, forgotten)
        earlier = self._plan.earlier
        return rotated_onto(with_earlier_keys(trained, earlier, forgotten), earlier)
