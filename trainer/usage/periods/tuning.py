"""Chooses the strength of the periods' prior on held-out cells."""

import dataclasses
import logging
import math
import operator

import numpy as np

from trainer.climbing import climb
from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.errors import TrainingError
from trainer.fit.fitter import Fitter, fit_unwatched
from trainer.fit.run import Position
from trainer.usage.options import PeriodOptions
from trainer.usage.periods.start import first_precision

_VALIDATION_SHARE = 0.05
# With fewer filled cells, a choice would follow the split's noise.
_MIN_CELLS = 2000
# With more, a trial takes a third of the epochs. A sample of the words would choose far too weakly.
_MANY_CELLS = 2**20
# A trial is judged on at most so many shards of the held-out cells.
_VALIDATION_SHARDS = 64
# Each step multiplies or divides the precision by this.
_STEP_FACTOR = 4.0
_MAX_STEPS = 4
# What a step must gain, in nats for each filled cell.
_MIN_GAIN = 0.005

logger = logging.getLogger(__name__)


def choose_period_prior(counts: Counts, fitter: Fitter) -> Config:
    """A config with the chosen `period_prior`. It is empty if that was given, or goes by rule."""
    if fitter.config[PeriodOptions].period_prior:
        return Config()
    if counts.filled < _MIN_CELLS or fitter.config.model.preset == "fast":
        logger.info("No validation trials at this size and preset: --period-prior goes by rule.")
        return Config()

    trials = _Trials(counts, fitter)
    best = climb(0, operator.add, trials.score, (-1, 1), _MAX_STEPS, _MIN_GAIN)
    losses = [trials.losses.get(step, math.inf) for step in (best - 1, best, best + 1)]
    precision = trials.precision(best + _parabola_minimum(*losses))
    chosen = float(f"{precision:.3g}")
    logger.info("Chose --period-prior %g.", chosen)
    return Config.of(PeriodOptions(period_prior=chosen))


class _Trials:
    """Trains one model again and again from the same start, each time with another precision.

    Attributes:
        losses: the held-out loss of each trial so far, by its steps from the first precision.
    """

    def __init__(self, counts: Counts, fitter: Fitter) -> None:
        training, validation = counts.split(_VALIDATION_SHARE, fitter.config.model.seed)
        fitter = dataclasses.replace(fitter, layout=fitter.choose_layout(counts))
        self._model = fitter.build(training)
        self._training = fitter.dataset(training)
        # Every trial meets the same shards, with the same draws of empty cells.
        self._validation = fitter.dataset(validation).take(_VALIDATION_SHARDS).cache()
        self._epochs = fitter.config.run.epochs or self._model.default_epochs(self._training)
        if counts.filled >= _MANY_CELLS:
            self._epochs = max(1, round(self._epochs / 3))
        variables = self._model.state()
        self._start = {name: np.array(variable.numpy()) for name, variable in variables.items()}
        self.losses: dict[int, float] = {}

    def precision(self, steps: float) -> float:
        """The precision that lies so many steps above the first."""
        return first_precision(self._model.model_config) * _STEP_FACTOR**steps

    def score(self, steps: int) -> float:
        """Runs a trial, and gives minus its held-out loss."""
        precision = self.precision(steps)
        self.losses[steps] = self._held_out_loss(precision)
        message = "Trial with --period-prior %g: held-out loss %.4f"
        logger.info(message, precision, self.losses[steps])
        return -self.losses[steps]

    def _held_out_loss(self, precision: float) -> float:
        model = self._model
        start = self._start | {"period_prior": np.full((1, 1), precision, np.float32)}
        for name, variable in model.state().items():
            variable.assign(start[name])
        model.position = Position()
        try:
            fit_unwatched(model, self._training, self._epochs)
            return model.evaluate(self._validation)
        except TrainingError:  # another precision may keep the loss finite
            return math.inf


def _parabola_minimum(left: float, middle: float, right: float) -> float:
    """Where the parabola through values at -1, 0 and 1 is lowest, within half a step."""
    curvature = left - 2 * middle + right
    if not 0 < curvature < math.inf:
        return 0.0
    return float(np.clip((left - right) / (2 * curvature), -0.5, 0.5))
