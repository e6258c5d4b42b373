"""Takes counts to a saved model: hold out, tune, fit with checkpoints, and save."""

import contextlib
import dataclasses
from typing import Any

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.jobs.calibration import apply_shifts
from trainer.jobs.fitter import Fitter
from trainer.jobs.holdout import HeldOut
from trainer.jobs.tensorboard import TensorBoard
from trainer.jobs.tuning import choose_settings
from trainer.jobs.warm_start import open_earlier, warm_start
from trainer.saved.writer import save
from trainer.shards.options import ShardOptions
from trainer.storage import PathLike
from trainer.training.checkpoints import Checkpoints, Saver
from trainer.training.cluster import find_task
from trainer.training.interruption import holding_signals
from trainer.training.options import ModelOptions, RunOptions
from trainer.training.runners import explained_failures
from trainer.training.strategies import make_strategy


@explained_failures()
def run_job(counts: Counts, out: PathLike, threads: int | None, options: dict[str, Any]) -> bool:
    """Returns whether this process saved the model."""
    if threads:
        with contextlib.suppress(RuntimeError):  # a program that has used TensorFlow has chosen
            tf.config.threading.set_intra_op_parallelism_threads(threads)
    if options.get("model") == "svd":
        from trainer.training.svd import factorize

        options.pop("resume", None)  # there is never a checkpoint, so it starts anew
        save(factorize(counts, threads, **options), out)
        return True

    run = RunOptions(**RunOptions.take(options))
    chief = find_task(run.strategy).chief
    checkpoints = Checkpoints(out, counts, run, chief)
    name, dim = options.get("model", ModelOptions.model), options.get("dim", ModelOptions.dim)
    earlier = None
    if run.warm_start and checkpoints.chosen is None:
        earlier = open_earlier(run.warm_start, counts.kind, name, dim)
    fitter = Fitter(make_strategy(run.strategy), ShardOptions.take(options), options, run.epochs)
    board = TensorBoard(run.tensorboard) if run.tensorboard and chief else None
    held_out = HeldOut(counts, run.holdout, fitter) if run.holdout else None
    training = held_out.training if held_out else counts

    if checkpoints.chosen is None:
        checkpoints.chosen = choose_settings(training, fitter, run.tune)
    fitter = fitter.with_settings(checkpoints.chosen)
    model = fitter.build(training)
    if not checkpoints.restore(model) and earlier:
        warm_start(model, earlier)
    callbacks = [*(held_out.callbacks(model) if held_out else []), *([board] if board else [])]
    with holding_signals() as stop:
        saver = Saver(checkpoints, run.checkpoint_every, stop)
        fitter.fit(model, [*callbacks, saver], verbose=chief)
        if held_out:  # its figures may take as long as the training did
            checkpoints.save_if_possible(model)
    apply_shifts(model, fitter.shifts)
    figures = held_out.figures(model, fitter) if held_out else {}

    with holding_signals():  # saving the model is the quickest way to save the run
        if chief:
            factors = model.factors()
            settings = {**dataclasses.asdict(run), **factors.description["options"]}
            factors.description.update(options=settings, holdout=figures)
            save(factors, out)
            checkpoints.discard()
        model.runner.anywhere(True)  # a worker that left early would bring the chief down
    if not chief:
        return False
    if board:
        board.add_projector(out)
    return True
