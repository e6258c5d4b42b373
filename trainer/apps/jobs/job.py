"""Takes counts to a saved model: hold out, tune, fit with checkpoints, and save."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from trainer.apps.jobs.calibration import apply_shifts
from trainer.apps.jobs.tensorboard import TensorBoard
from trainer.apps.jobs.tuning import choose_settings
from trainer.data.counts import Counts
from trainer.evaluate.holdout import HeldOut
from trainer.export.writer import save
from trainer.fit.applicability import check_earlier
from trainer.fit.checkpoints.interruption import holding_signals
from trainer.fit.checkpoints.keeper import Checkpoints, Saver, has_finished
from trainer.fit.distribute.cluster import find_task
from trainer.fit.distribute.runners import explained_failures
from trainer.fit.distribute.strategies import make_strategy
from trainer.fit.fitter import Fitter
from trainer.fit.model import Factorizer
from trainer.fit.options import RunOptions
from trainer.fit.uses.senses import with_senses
from trainer.fit.warm_start import warm_start
from trainer.model.factorization import Factorization
from trainer.model.specification import Specification
from trainer.options import options_of
from trainer.store import PathLike
from trainer.store.failures import reason

logger = logging.getLogger(__name__)


@explained_failures()
def run_job(
    counts: Counts, out: PathLike, earlier: Factorization | None, options: dict[str, Any]
) -> Specification | None:
    """Returns the model's, if this process saved it. `earlier` is the model of `--warm-start`."""
    if threads := options.get("threads"):
        with contextlib.suppress(RuntimeError):  # a program that has used TensorFlow has chosen
            tf.config.threading.set_intra_op_parallelism_threads(threads)
    chief = find_task(options.get("strategy", RunOptions.strategy)).chief
    checkpoints = Checkpoints(out, counts, options, chief)
    run = RunOptions(**options_of(options, RunOptions))
    if earlier:
        check_earlier(earlier, options)
    fitter = Fitter(make_strategy(run.strategy), options)
    board = TensorBoard(run.tensorboard) if run.tensorboard and chief else None
    held_out = HeldOut(counts, run.holdout, fitter) if run.holdout else None
    training = held_out.training if held_out else counts

    if checkpoints.chosen is None:
        checkpoints.chosen = choose_settings(training, fitter, run.tune)
    fitter = fitter.with_defaults(checkpoints.chosen)
    fitter = dataclasses.replace(fitter, layout=checkpoints.layout(training, fitter))
    model = fitter.build(
        training, earlier.specification.likelihood.units if earlier else checkpoints.units
    )
    resumed = checkpoints.restore(model)
    if earlier and not resumed:
        warm_start(model, earlier)
    only_saves = model.runner.in_any_process(resumed and has_finished(model))
    callbacks = [*([held_out.callback(model)] if held_out else []), *([board] if board else [])]
    with checkpoints.guarding(model):
        if not only_saves:
            with holding_signals() as stop:
                saver = Saver(checkpoints, run.checkpoint_every, stop)
                fitter.fit(model, [*callbacks, saver], verbose=chief)
                if held_out and counts.kind.ranked:  # its figures take a second training
                    checkpoints.save_if_possible(model)
        with _calibrated(model, checkpoints.chosen.get("shifts", {})):
            metrics = _measure(held_out, model, fitter, optional=only_saves) if held_out else {}
            trained = with_senses(model.factorization(), counts, threads) if chief else None
            with holding_signals():  # saving the model is the quickest way to save the run
                saved = _save(trained, run, metrics, out) if trained else None
                if chief:
                    checkpoints.discard()
    model.runner.in_any_process(True)  # a worker that left early would bring the chief down
    if board:
        board.add_projector(out)
    return saved


@contextlib.contextmanager
def _calibrated(model: Factorizer, shifts: dict[str, float]) -> Iterator[None]:
    """A checkpoint must hold the numbers as trained, as a resumed run shifts them again."""
    trained = model.tables.get_shared()
    apply_shifts(model, shifts)
    try:
        yield
    finally:
        model.tables.set_shared(trained)


def _measure(
    held_out: HeldOut, model: Factorizer, fitter: Fitter, optional: bool
) -> dict[str, float]:
    """Figures that fail every time must not stand between a finished run and its model."""
    try:
        return held_out.metrics(model, fitter)
    except Exception as error:
        if not optional:
            raise
        logger.warning("The model is saved without held-out figures: %s.", reason(error))
        return {}


def _save(
    trained: Factorization, run: RunOptions, metrics: dict[str, float], out: PathLike
) -> Specification:
    settings = dataclasses.asdict(run) | trained.specification.options
    own = dataclasses.replace(trained.specification, options=settings, holdout=metrics)
    save(dataclasses.replace(trained, specification=own), out)
    return own
