"""The pipeline as `lambert train` runs it: with checkpoints and a test."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator

import keras
import tensorflow as tf

from trainer import process, threads
from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.forgotten import Forgotten
from trainer.evaluation.holdout import LaterEvents, RandomCells, Test
from trainer.fit.carrying import with_earlier_keys
from trainer.fit.checkpoints.interruption import holding_signals
from trainer.fit.checkpoints.keeper import Checkpoints, has_finished
from trainer.fit.checkpoints.saving import Saver, kept_on_failure
from trainer.fit.checks import check_earlier
from trainer.fit.distribute.cluster import find_task
from trainer.fit.distribute.runners import explained_failures
from trainer.fit.distribute.strategies import make_strategy
from trainer.fit.fitter import Fitter
from trainer.fit.job import Job
from trainer.fit.memory import has_many_keys, make_room
from trainer.fit.model import MatrixFactorization, compiled_model
from trainer.fit.pipeline import Pipeline, finish
from trainer.fit.rotation import rotated_onto
from trainer.fit.step.rows import free_rows
from trainer.fit.warm_start import warm_start
from trainer.jobs.links import inherited_dim, link_options
from trainer.jobs.tensorboard import TensorBoard
from trainer.model.factorization import Factorization
from trainer.model.serving.writer import save
from trainer.store import PathLike
from trainer.store.failures import reason

logger = logging.getLogger(__name__)


def run_pipeline(
    counts: Counts, out: PathLike, config: Config, earlier: Factorization | None = None
) -> Factorization | None:
    """Trains a model of some counts, and returns it if this process saved it.

    Args:
        earlier: the model to start from.
    """
    if earlier:
        check_earlier(earlier, inherited_dim(earlier) | config)
    return run_job(TrainingRun(out, config, earlier), counts, config)


@explained_failures()
def run_job(pipeline: Pipeline, counts: Counts, config: Config) -> Factorization | None:
    """Runs a pipeline under the config's strategy and with its threads."""
    if config.resources.threads:
        with contextlib.suppress(RuntimeError):  # a program that has used TensorFlow has chosen
            tf.config.threading.set_intra_op_parallelism_threads(config.resources.threads)
    strategy = make_strategy(config.run.strategy)
    fitter = Fitter(strategy, config, compiled_model)
    if config.run.strategy == "auto" and fitter.device.has_kernels:
        process.skip_grappler()
    with threads.limited_to(config.resources.threads):
        saved = pipeline.run(Job(counts, fitter))
    if saved:
        logger.info("Saved %s", pipeline.out)
    return saved


class TrainingRun(Pipeline):
    """Trains under any strategy, and can be interrupted and resumed. See `run_pipeline`."""

    def __init__(self, out: PathLike, config: Config, earlier: Factorization | None) -> None:
        super().__init__(out)
        self._earlier = earlier
        self._is_chief = find_task(config.run.strategy).chief
        logs = config.run.tensorboard
        self._board = TensorBoard(logs) if logs and self._is_chief else None
        self._test: Test | None = None
        self._only_saves = False  # whether it has resumed a run that had finished

    def hold_out(self, job: Job) -> Job:
        """A log is tested on its last events, and other counts on random cells."""
        counts, options = job.counts, job.config.run
        if counts.is_dated and (options.test_after or options.holdout):
            self._test = LaterEvents.of(counts, job.config)
            counts = self._test.training
        self._checkpoints = Checkpoints(
            self.out, counts, job.config, self._is_chief, self._measurements
        )
        if options.holdout and not self._test:
            self._test = RandomCells(counts, options.holdout, job.fitter)
            counts = self._test.training
        return dataclasses.replace(job, counts=counts)

    def tune(self, job: Job) -> Config:
        """A resumed run keeps what it chose when it began."""
        if self._checkpoints.chosen is None:
            self._checkpoints.chosen = self._choose(job)
        return self._checkpoints.chosen

    @contextlib.contextmanager
    def trained(self, job: Job) -> Iterator[MatrixFactorization]:
        """If anything fails once training has finished, the run is kept in a checkpoint."""
        make_room(job.counts)
        layout = self._checkpoints.layout(job.counts, job.fitter)
        fitter = dataclasses.replace(job.fitter, layout=layout)
        model = self._starting_model(job.counts, fitter)
        make_room(job.counts)
        with kept_on_failure(self._checkpoints, model):
            if not self._only_saves:
                self._fit(model, fitter)
            yield model
        model.runner.in_any_process(True)  # a worker that left early would bring the chief down
        if self._board:
            self._board.add_projector(self.out)

    def publish(self, model: MatrixFactorization, job: Job) -> Factorization | None:
        """Every process takes part in the test, which may train again. Only the chief saves."""
        if not (self._is_chief or self._test):
            return None
        make_room(job.counts)
        trained = model.factorization()
        if has_many_keys(job.counts) and not (self._test and self._test.needs_weights):
            self._free_weights(model)
        trained = self._beside_earlier(trained, job.forgotten)
        finished = self._tested(model, finish(trained, job), job)
        if not self._is_chief:
            return None
        if has_many_keys(job.counts):
            logger.info("Saving the model and its data.")
        with holding_signals():  # saving the model is the quickest way to save the run
            save(finished, self.out, like=job.updated.place if job.updated else None)
            self._checkpoints.discard()
        return finished

    def _choose(self, job: Job) -> Config:
        inherited = inherited_dim(self._earlier) | link_options(self._earlier)
        return inherited | super().tune(job.with_config(inherited | job.config))

    def _free_weights(self, model: MatrixFactorization) -> None:
        """Leaves the weights to a checkpoint, from which a run that fails later can resume."""
        if not self._checkpoints.holds(model):
            self._checkpoints.save_if_possible(model)
        if self._checkpoints.holds(model):
            for variable in model.state().values():
                if len(variable.shape) == 2:
                    free_rows(variable)
            make_room(model.counts)

    def _beside_earlier(self, trained: Factorization, forgotten: Forgotten) -> Factorization:
        """With the keys that only an earlier model has, and on its axes."""
        if self._earlier is None:
            return trained
        whole = with_earlier_keys(trained, self._earlier, forgotten)
        # The vectors of an updated posterior lie on other axes than the factors that it starts at.
        return rotated_onto(whole, self._earlier) if whole.has_posterior else whole

    def _starting_model(self, counts: Counts, fitter: Fitter) -> MatrixFactorization:
        earlier = self._earlier
        units = earlier.specification.likelihood.units if earlier else {}
        model = fitter.build(counts, units | self._checkpoints.units)
        is_resumed = self._checkpoints.restore(model)
        if earlier and not is_resumed:
            warm_start(model, earlier)
        self._only_saves = model.runner.in_any_process(is_resumed and has_finished(model))
        return model

    def _fit(self, model: MatrixFactorization, fitter: Fitter) -> None:
        callbacks: list[keras.callbacks.Callback] = []
        if self._test:
            callbacks += self._test.callbacks(model)
        if self._board:
            callbacks.append(self._board)
        with holding_signals() as stop:
            saver = Saver(self._checkpoints, fitter.config.run.checkpoint_every, stop)
            fitter.fit(model, [*callbacks, saver], verbose=self._is_chief)
            if self._test and self._test.trains_again:
                self._checkpoints.save_if_possible(model)

    def _tested(
        self, model: MatrixFactorization, finished: Factorization, job: Job
    ) -> Factorization:
        if self._test is None:
            return finished
        try:
            return self._test.record(model, finished, job)
        except Exception as error:
            # Figures that fail every time must not stand between a finished run and its model.
            if not self._only_saves:
                raise
            logger.warning("The model is saved without held-out figures: %s.", reason(error))
            return finished
