"""Takes counts to a saved model: hold out, tune, fit with checkpoints, and save."""

import contextlib
import dataclasses
from typing import Any

import tensorflow as tf

from trainer.counting.counts import Counts, StrPath
from trainer.saved.writer import save
from trainer.shards.options import ShardOptions
from trainer.training.checkpoints import Checkpoints
from trainer.training.fitter import Fitter
from trainer.training.holdout import HeldOut
from trainer.training.options import RunOptions
from trainer.training.strategies import is_chief, make_strategy
from trainer.training.tensorboard import TensorBoard
from trainer.training.tuning import choose_settings
from trainer.training.warm_start import warm_start


def run_job(counts: Counts, out: StrPath, threads: int | None, options: dict[str, Any]) -> bool:
    """Returns whether this process saved the model."""
    if threads:
        with contextlib.suppress(RuntimeError):  # a program that has used TensorFlow has chosen
            tf.config.threading.set_intra_op_parallelism_threads(threads)
    if options.get("model") == "svd":
        from trainer.training.svd import factorize

        save(factorize(counts, threads, **options), out)
        return True

    run = RunOptions(**RunOptions.take(options))
    strategy = make_strategy(run.strategy)
    chief = is_chief(strategy)
    fitter = Fitter(strategy, ShardOptions.take(options), options, run.epochs)
    checkpoints = Checkpoints(out, run, chief)
    board = TensorBoard(run.tensorboard) if run.tensorboard and chief else None
    held_out = HeldOut(counts, run.holdout, fitter) if run.holdout else None
    training = held_out.training if held_out else counts

    chosen = checkpoints.chosen_settings()
    if chosen is None:
        chosen = choose_settings(training, fitter)
    fitter = fitter.with_settings(chosen)
    model = fitter.build(training)
    if not checkpoints.restore(model) and run.warm_start:
        warm_start(model, run.warm_start)
    callbacks = [*(held_out.callbacks(model) if held_out else []), *([board] if board else [])]
    with checkpoints.saving(chosen) as saver:
        fitter.fit(model, [*callbacks, saver], verbose=chief)

    figures = held_out.figures(model, fitter) if held_out else {}
    if not chief:
        return False
    factors = model.factors()
    del model
    settings = {**dataclasses.asdict(run), **factors.description["options"]}
    factors.description.update(options=settings, holdout=figures)
    save(factors, out)
    checkpoints.discard()
    if board:
        board.add_projector(out)
    return True
