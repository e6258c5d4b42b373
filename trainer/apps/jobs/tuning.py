"""Chooses a table's settings on a validation split."""

import functools
import logging
import math
from collections.abc import Callable
from typing import Any

from trainer.apps.jobs.calibration import apply_shifts, find_shifts
from trainer.data.counts import Counts
from trainer.errors import TrainingError
from trainer.evaluate.holdout import TOP, UnseenCells
from trainer.fit.fitter import Fitter
from trainer.fit.options import ModelOptions
from trainer.fit.run import Position
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.prior import PRECISION
from trainer.options import options_of

_VALIDATION_SHARE = 0.1
# With fewer filled cells, a choice would follow the split's noise.
_FEWEST_CELLS = 2000
# Trials take about five times as long as training. Past this many cells, the recipe's rule stands.
_MOST_CELLS = {"fast": 0, "balanced": 1_000_000, "best": math.inf}
_PRIOR_STEPS, _EPOCH_STEPS = 6, 2
# What a step must gain to be taken: NDCG, or nats a cell.
_LEAST_GAIN = {"ranking": 0.0005, "likelihood": 0.005}

logger = logging.getLogger(__name__)


def choose_settings(counts: Counts, fitter: Fitter, goal: str | None) -> dict[str, Any]:
    """What the user left open, as `Fitter.with_defaults` takes it. Text needs no trials.

    The rate falls to 0 as a run ends, so a model in mid-run says little about stopping there.
    Each number of epochs is therefore a run of its own.
    """
    options = ModelOptions(**options_of(fitter.options, ModelOptions))
    family = find_likelihood(options.model, counts.kind)
    calibrated = issubclass(family, Probabilistic) and bool(family.calibrated)
    is_settled = options.prior is not None and fitter.options.get("epochs") and not calibrated
    if counts.symmetric or is_settled or not family.takes_steps:
        return {}
    if not _FEWEST_CELLS <= counts.filled <= _MOST_CELLS[options.preset]:
        logger.info("No validation trials at this size and preset: settings left open go by rule.")
        return {}

    recipe = family.recipes[counts.kind](counts, options.dim, options.preset)
    goal = goal or (recipe.goal if counts.kind.ranked else "likelihood")
    trials, gain = _Trials(counts, fitter, goal, calibrated), _LEAST_GAIN[goal]
    chosen: dict[str, Any] = {}
    ratio, epochs = 1.0, fitter.options.get("epochs") or trials.model.default_epochs(trials.dataset)
    if options.prior is None and recipe.prior:
        ratios = {k: recipe.prior_step**k for k in range(-_PRIOR_STEPS, _PRIOR_STEPS + 1)}
        ratio = ratios[climb(lambda k: trials.run(epochs, ratios[k])[0], _PRIOR_STEPS, gain)]
        # The recipe's prior moves with the amount of data, so it is the ratio that carries over.
        chosen["prior"] = float(f"{ratio * recipe.prior:.4g}")
    if not fitter.options.get("epochs"):
        lengths = {k: math.ceil(epochs * 2.0**k) for k in range(-_EPOCH_STEPS, _EPOCH_STEPS + 1)}
        best = climb(lambda k: trials.run(lengths[k], ratio)[0], _EPOCH_STEPS, gain)
        chosen["epochs"] = epochs = lengths[best]
    if chosen:
        logger.info("Chose %s.", " ".join(f"--{name} {value:g}" for name, value in chosen.items()))
    return chosen | {"shifts": trials.run(epochs, ratio)[1]}


def climb(score: Callable[[int], float], reach: int, gain: float) -> int:
    """Walk down from 0 while the score gains, or failing that up, and at most `reach` steps."""
    place, best = 0, score(0)
    for direction in (-1, 1):
        while abs(place) < reach and (trial := score(place + direction)) > best + gain:
            place, best = place + direction, trial
        if place:
            break
    return place


class _Trials:
    """One model that is fitted again and again from its start, so that XLA compiles once."""

    def __init__(self, counts: Counts, fitter: Fitter, goal: str, calibrated: bool) -> None:
        seed = fitter.options.get("seed", ModelOptions.seed)
        training, validation = counts.split(_VALIDATION_SHARE, seed)
        if goal == "ranking":
            training = training.unmasked()
        self._test = UnseenCells(training, validation, fitter)
        self._goal, self._calibrated = goal, calibrated
        self.model, self.dataset = fitter.build(training), fitter.dataset(training)
        self._start = [(variable, variable.numpy()) for variable in self.model.state().values()]
        self.run = functools.cache(self._run)

    def _run(self, epochs: int, ratio: float) -> tuple[float, dict[str, float]]:
        """Fit with `ratio` times the recipe's prior. Gives its score, and calibration's shifts."""
        model = self.model
        for variable, value in self._start:
            variable.assign(value)
        for (_, variable), names in zip(model.tables.sides, model.blueprint.constants, strict=True):
            constants = variable.numpy().copy()
            constants[:, names.index(PRECISION)] *= ratio
            variable.assign(constants)
        model.position = Position()
        name = f"ndcg@{TOP}" if self._goal == "ranking" else "log-likelihood"
        try:
            model.fit(self.dataset, epochs=epochs, verbose=0)
        except TrainingError:  # another prior may keep the loss finite
            score, shifts = -math.inf, {}
        else:
            shifts = (
                find_shifts(model.factorization(), self._test.cells) if self._calibrated else {}
            )
            apply_shifts(model, shifts)
            if self._goal == "ranking":
                score = self._test.ranking(model.factorization())[name]
            else:
                score = self._test.log_likelihood(model)
        message = "Trial with prior %.3g and %d epochs: validation %s %.4f"
        logger.info(message, ratio * model.blueprint.recipe.prior, epochs, name, score)
        return score, shifts
