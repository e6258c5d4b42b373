"""Takes counts to a saved model: hold out, tune, fit with checkpoints, and save."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.counting.shards.devices import has_kernels
from trainer.evaluation.holdout import HeldOut
from trainer.evaluation.tables import tested_on
from trainer.fit.checkpoints.interruption import holding_signals
from trainer.fit.checkpoints.keeper import Checkpoints, Saver, has_finished
from trainer.fit.checks import check_earlier
from trainer.fit.distribute.cluster import find_task
from trainer.fit.distribute.runners import explained_failures
from trainer.fit.distribute.strategies import make_strategy
from trainer.fit.fitter import Fitter
from trainer.fit.model import Factorizer
from trainer.fit.options import LogOptions, ModelOptions, RunOptions
from trainer.fit.trials import choose_settings
from trainer.fit.warm_start import warm_start
from trainer.jobs import forking
from trainer.jobs.tensorboard import TensorBoard
from trainer.model.factorization import Factorization
from trainer.model.serving.writer import save
from trainer.model.specification import Specification
from trainer.options import options_of
from trainer.predict.calibration import apply_shifts, set_aside, text_curves
from trainer.predict.curves import Curves
from trainer.reading.table import Table
from trainer.recommend.catalogue.catalogue import Catalogue
from trainer.recommend.signals.assembly import with_signals
from trainer.recommend.signals.blend import Blend
from trainer.recommend.splits import report_span, split_by_time
from trainer.store import PathLike
from trainer.store.failures import reason
from trainer.usage.senses.clustering import with_senses

logger = logging.getLogger(__name__)


@explained_failures()
def run_job(
    counts: Counts,
    out: PathLike,
    earlier: Factorization | None,
    options: dict[str, Any],
    catalogue: Catalogue,
    settled: dict[str, Any] | None = None,
) -> Specification | None:
    """Returns the model's, if this process saved it.

    Args:
        earlier: the model of `--warm-start`.
        settled: what the trials would choose, in their place.
    """
    if threads := options.get("threads"):
        with contextlib.suppress(RuntimeError):  # a program that has used TensorFlow has chosen
            tf.config.threading.set_intra_op_parallelism_threads(threads)
    chief = find_task(options.get("strategy", RunOptions.strategy)).chief
    run = RunOptions(**options_of(options, RunOptions))
    log = LogOptions(**options_of(options, LogOptions))
    report_span(counts)
    later = None
    if counts.events is not None and (log.test_after or run.holdout):
        counts, later = split_by_time(counts, log.test_after, run.holdout)
    checkpoints = Checkpoints(out, counts, options, chief)
    if earlier:
        check_earlier(earlier, options)
    fitter = Fitter(make_strategy(run.strategy), options)
    if forking.is_own_process and run.strategy == "auto" and has_kernels(fitter.strategy):
        # XLA optimizes the step itself. Grappler would spend a second on what is left around it.
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    board = TensorBoard(run.tensorboard) if run.tensorboard and chief else None
    held_out = HeldOut(counts, run.holdout, fitter) if run.holdout and not later else None
    training = held_out.training if held_out else counts

    if checkpoints.chosen is None:
        checkpoints.chosen = settled or choose_settings(training, fitter, run.tune, catalogue)
    aside = None
    if checkpoints.chosen.get("calibrates"):
        training, aside = set_aside(training, options.get("seed", ModelOptions.seed))
    curves_of = functools.partial(_curves, checkpoints.chosen, aside)
    finish = functools.partial(_finish, catalogue, checkpoints.chosen)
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
            metrics = {}
            if held_out:
                measure = functools.partial(held_out.metrics, model, fitter, finish, curves_of)
                metrics = _measure(measure, optional=only_saves)
            saved = sensed = None
            if chief and counts.options.get("senses"):  # too slow for an interruption to wait
                sensed = with_senses(model.factorization(), counts, threads)
            with holding_signals():  # saving the model is the quickest way to save the run
                if chief:
                    trained = sensed or model.factorization()
                    trained = finish(trained.specified(curves=curves_of(trained)))
                    trained = held_out.recorded(trained) if held_out else trained
                    saved = _save(trained, later, _settings(run, log, options), metrics, out)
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


def _curves(chosen: dict[str, Any], aside: Counts | None, trained: Factorization) -> Curves:
    """The trials'. A text has none, and is calibrated on the cells that were set `aside`."""
    return Curves(**chosen.get("curves", {})) if aside is None else text_curves(trained, aside)


def _finish(catalogue: Catalogue, chosen: dict[str, Any], trained: Factorization) -> Factorization:
    """With its names and features, and the signals that the trials gave weights."""
    model = catalogue.describe(trained.specified(shifts=chosen.get("shifts", {})))
    return with_signals(model, Blend(**chosen["blend"])) if "blend" in chosen else model


def _measure(measure: Callable[[], dict[str, float]], optional: bool) -> dict[str, float]:
    """Figures that fail every time must not stand between a finished run and its model."""
    try:
        return measure()
    except Exception as error:
        if not optional:
            raise
        logger.warning("The model is saved without held-out figures: %s.", reason(error))
        return {}


def _settings(run: RunOptions, log: LogOptions, options: dict[str, Any]) -> dict[str, Any]:
    """What the model records of the run, beside its own options."""
    own = vars(log) | {"source": options.get("source") or None}
    return vars(run) | {name: value for name, value in own.items() if value is not None}


def _save(
    model: Factorization,
    later: Table | None,
    settings: dict[str, Any],
    metrics: dict[str, float],
    out: PathLike,
) -> Specification:
    """`later` are the events to test it on."""
    if later:
        model, metrics = tested_on(model, later)
    model = model.specified(options=settings | model.specification.options, holdout=metrics)
    save(model, out)
    return model.specification
