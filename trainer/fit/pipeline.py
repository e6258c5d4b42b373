"""The one way from counts to a saved model.

`lambert train` runs it as `trainer.jobs.run.TrainingRun`, which adds checkpoints and a test, and
`lambert update` as a subclass of that. The Keras model's `export` runs it as `Export`.
"""

from __future__ import annotations

import abc
import contextlib
from typing import TYPE_CHECKING

from trainer.component import components, feature_sections
from trainer.config import Config
from trainer.config.training import Provenance
from trainer.fit.job import Job
from trainer.fit.measurements import Measurements
from trainer.fit.trials import Trials
from trainer.model.factorization import Factorization
from trainer.model.serving.writer import save
from trainer.model.tuning import Tuning
from trainer.store import PathLike

if TYPE_CHECKING:
    from trainer.fit.model import MatrixFactorization


class Pipeline(abc.ABC):
    """The steps of a job. A subclass says how the model is trained.

    Args:
        out: the folder to save the model in.
    """

    def __init__(self, out: PathLike) -> None:
        self.out = out
        self._measurements = Measurements()

    def run(self, job: Job) -> Factorization | None:
        """Returns the model, if this process saved it."""
        for component in components():
            job = component.prepare(job)
        job = self.hold_out(job)
        with self._measurements:
            chosen = self.tune(job)
            tuned = job.with_config(chosen | job.config)
            for component in components():
                tuned = component.reserve(tuned)
            with self.trained(tuned) as model:
                measured = self._measurements.settings()
                record = self.record_of(job, chosen | measured)
                return self.publish(model, tuned.with_measured(measured, record))

    def hold_out(self, job: Job) -> Job:
        """The job without any cells that the model will be tested on."""
        return job

    def tune(self, job: Job) -> Config:
        """The settings that the user left open: the core's, and then each component's.

        They lack those that the components have only started to measure.
        """
        trials = Trials(job, self._measurements)
        chosen = trials.search()
        for component in components():
            chosen |= component.tune(job, trials)
        return trials.validated() | chosen

    def record_of(self, job: Job, chosen: Config) -> Tuning | None:
        """What the manifest says of the settings that `tune` has `chosen` for this job."""
        return Tuning.of(job.counts, job.config, chosen)

    @abc.abstractmethod
    def trained(self, job: Job) -> contextlib.AbstractContextManager[MatrixFactorization]:
        """Gives the trained Keras model, for as long as it is being published."""

    def publish(self, model: MatrixFactorization, job: Job) -> Factorization | None:
        """Finishes the trained model, and saves it."""
        finished = finish(model.factorization(), job)
        save(finished, self.out)
        return finished


class Export(Pipeline):
    """The pipeline of a model that the user has trained with `fit`."""

    def __init__(self, out: PathLike, model: MatrixFactorization) -> None:
        super().__init__(out)
        self._model = model

    def trained(self, job: Job) -> contextlib.AbstractContextManager[MatrixFactorization]:
        return contextlib.nullcontext(self._model)


def finish(model: Factorization, job: Job) -> Factorization:
    """A trained model with the job's settings on record, and with what each component adds."""
    sections = [job.config[section] for section in feature_sections()]
    settings = Config.of(job.config.run, *sections) | job.config.only(Provenance)
    model = model.specified(config=settings | model.config, tuning=job.tuning)
    for component in components():
        model = component.finish(model, job)
    return model
