"""Chooses the strength of the periods' prior on held-out cells."""

import contextlib
import dataclasses
import logging
import math

import numpy as np

from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.errors import TrainingError
from trainer.fit.fitter import Fitter
from trainer.fit.run import Position
from trainer.usage.options import PeriodOptions
from trainer.usage.periods.start import first_precision

_VALIDATION_SHARE = 0.05
# With fewer filled cells, a choice would follow the split's noise.
_FEWEST_CELLS = 2000
# With more, a trial takes a third of the epochs. A sample of the words would choose far too weakly.
_MANY_CELLS = 2**20
_TESTED_SHARDS = 64
_FACTOR, _MOST_STEPS = 4.0, 4
_LEAST_GAIN = 0.005  # nats a filled cell

logger = logging.getLogger(__name__)


def choose_period_prior(counts: Counts, fitter: Fitter) -> Config:
    """The chosen `period_prior`, unless it was given. Each trial trains from the same start."""
    if fitter.config[PeriodOptions].period_prior:
        return Config()
    if counts.filled < _FEWEST_CELLS or fitter.config.model.preset == "fast":
        logger.info("No validation trials at this size and preset: --period-prior goes by rule.")
        return Config()
    training, validation = counts.split(_VALIDATION_SHARE, fitter.config.model.seed)
    fitter = dataclasses.replace(fitter, layout=fitter.choose_layout(counts))
    model, shards = fitter.build(training), fitter.dataset(training)
    # Every trial meets the same shards, with the same draws of empty cells.
    unseen = fitter.dataset(validation)
    test = unseen.take(_TESTED_SHARDS).cache()
    epochs = fitter.config.run.epochs or model.default_epochs(shards)
    epochs = epochs if counts.filled < _MANY_CELLS else max(1, round(epochs / 3))
    start = {name: np.array(variable.numpy()) for name, variable in model.state().items()}
    first, losses = first_precision(model.model_config), dict[int, float]()

    def loss(step: int) -> float:
        if step not in losses:
            precision, losses[step] = first * _FACTOR**step, math.inf
            for name, variable in model.state().items():
                variable.assign([[precision]] if name == "period_prior" else start[name])
            model.position = Position()
            with contextlib.suppress(TrainingError):
                model.fit(shards, epochs=epochs, verbose=0)
                losses[step] = model.evaluate(test)
            message = "Trial with --period-prior %g: held-out loss %.4f"
            logger.info(message, precision, losses[step])
        return losses[step]

    best = 0
    for direction in (-1, 1):
        while abs(best) < _MOST_STEPS and loss(best) - loss(best + direction) > _LEAST_GAIN:
            best += direction
    around = [losses.get(best + step, math.inf) for step in (-1, 0, 1)]
    chosen = float(f"{first * _FACTOR ** (best + _vertex(*around)):.3g}")
    logger.info("Chose --period-prior %g.", chosen)
    return Config.of(PeriodOptions(period_prior=chosen))


def _vertex(left: float, middle: float, right: float) -> float:
    """Where the parabola through values at -1, 0 and 1 is lowest, within half a step."""
    bend = left - 2 * middle + right
    return float(np.clip((left - right) / (2 * bend), -0.5, 0.5)) if 0 < bend < math.inf else 0.0
