"""Takes counts to a saved model: hold out, tune, fit with checkpoints, and save."""

import contextlib
import dataclasses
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
from trainer.fit.checkpoints.keeper import Checkpoints, Saver
from trainer.fit.distribute.cluster import find_task
from trainer.fit.distribute.runners import explained_failures
from trainer.fit.distribute.strategies import make_strategy
from trainer.fit.fitter import Fitter
from trainer.fit.options import RunOptions
from trainer.fit.warm_start import warm_start
from trainer.model.factorization import Factorization
from trainer.options import options_of
from trainer.store import PathLike


@explained_failures()
def run_job(
    counts: Counts, out: PathLike, earlier: Factorization | None, options: dict[str, Any]
) -> bool:
    """Returns whether this process saved the model. `earlier` is the model of `--warm-start`."""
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
    model = fitter.build(
        training, earlier.specification.likelihood.units if earlier else checkpoints.units
    )
    if not checkpoints.restore(model) and earlier:
        warm_start(model, earlier)
    callbacks = [*([held_out.callback(model)] if held_out else []), *([board] if board else [])]
    with holding_signals() as stop:
        saver = Saver(checkpoints, run.checkpoint_every, stop)
        fitter.fit(model, [*callbacks, saver], verbose=chief)
        if held_out:  # its figures may take as long as the training did
            checkpoints.save_if_possible(model)
    apply_shifts(model, checkpoints.chosen.get("shifts", {}))
    metrics = held_out.metrics(model, fitter) if held_out else {}

    with holding_signals():  # saving the model is the quickest way to save the run
        if chief:
            trained = model.factorization()
            settings = dataclasses.asdict(run) | trained.specification.options
            own = dataclasses.replace(trained.specification, options=settings, holdout=metrics)
            save(dataclasses.replace(trained, specification=own), out)
            checkpoints.discard()
        model.runner.in_any_process(True)  # a worker that left early would bring the chief down
    if not chief:
        return False
    if board:
        board.add_projector(out)
    return True
