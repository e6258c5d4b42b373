"""Chooses a table's settings on a validation split."""

import contextlib
import dataclasses
import logging
import math
from typing import Any

import numpy as np

from trainer.counting.counts import Counts
from trainer.counting.sample import sample_table
from trainer.errors import TrainingError
from trainer.evaluation.holdout import UnseenCells
from trainer.fit.checks import BLENDED
from trainer.fit.fitter import Fitter
from trainer.fit.options import ModelOptions
from trainer.fit.run import Position
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.prior import PRECISION
from trainer.options import options_of
from trainer.predict.calibration import (
    FEWEST_UNSEEN,
    apply_shifts,
    curves_for,
    find_shifts,
    with_shifts,
)
from trainer.predict.curves import Curves
from trainer.recommend.catalogue.catalogue import Catalogue
from trainer.recommend.metrics import TOP
from trainer.recommend.ranking import rank
from trainer.recommend.signals.blend import Blend
from trainer.recommend.signals.blending import find_blend, for_whole, with_unsold
from trainer.recommend.splits import VALIDATION_SHARE, split_for_ranking
from trainer.usage.periods.tuning import choose_period_prior

# With fewer filled cells, a choice would follow the split's noise.
_FEWEST_CELLS = 2000
# A larger table is tried on a sample of this many cells, but for `best`.
_MOST_CELLS = 1_000_000
# Ranking every column for more rows would take longer than a trial.
_RANKED_CELLS = 2**28
_PRIOR_STEPS, _EPOCH_STEPS = 6, 4
# A trial after the first adds this share of its epochs.
_ROUND = 1 / 4
# What a step must gain to be taken: NDCG, or nats a cell.
_LEAST_GAIN = {"ranking": 0.0005, "likelihood": 0.005}

logger = logging.getLogger(__name__)


def choose_settings(
    counts: Counts, fitter: Fitter, goal: str | None, catalogue: Catalogue
) -> dict[str, Any]:
    """What the user left open, as `Fitter.with_defaults` takes it. Plain text needs no trials.

    The first trial is a whole run. Each later one is a short round that starts from the best so
    far, and a direction is dropped at its first round that gains nothing. Time and features get
    their weights from a trial, and intervals their calibration, so those always get one.
    """
    options = ModelOptions(**options_of(fitter.options, ModelOptions))
    family = find_likelihood(options.model, counts.kind, fitter.options)
    calibrated = issubclass(family, Probabilistic) and bool(family.calibrated)
    is_settled = options.prior is not None and fitter.options.get("epochs") and not calibrated
    if counts.symmetric:  # a run from before text was calibrated resumes without this
        is_measured = issubclass(family, Probabilistic) and family(fitter.options).is_measured
        of_periods = choose_period_prior(counts, fitter) if counts.periods else {}
        return of_periods | ({"calibrates": True} if is_measured else {})
    if is_settled or not family.takes_steps:
        return {}
    needs_blend = counts.events is not None or catalogue.has_features
    walks = counts.filled >= _FEWEST_CELLS and options.preset != "fast"
    if calibrated and counts.filled * VALIDATION_SHARE < FEWEST_UNSEEN:
        logger.warning("The table is too small to calibrate: intervals will be too narrow.")
        calibrated = False
    if not (walks or needs_blend):
        logger.info("No search at this size and preset: settings left open go by rule.")
        if not calibrated:
            return {}

    recipe = family.recipes[counts.kind](counts, options.dim, options.preset)
    goal = goal or (recipe.goal if counts.kind.ranked else "likelihood")
    unsold_share = len(catalogue.columns.keys() - counts.columns.keys) / counts.shape[1]
    is_sampled = counts.filled > _MOST_CELLS and options.preset != "best"
    if is_sampled:
        counts = sample_table(counts, _MOST_CELLS)
        logger.info("The trials run on a sample of %s cells.", f"{counts.filled:,}")
    trials = _Trials(
        counts, fitter, goal, calibrated, bool(catalogue.columns), walks or needs_blend
    )
    chosen: dict[str, Any] = {}
    # A sample needs other epochs.
    tries_epochs = walks and not (fitter.options.get("epochs") or is_sampled)
    if tries_epochs:
        trials.walk(1.0, _EPOCH_STEPS)
    if walks and options.prior is None and recipe.prior:
        if not trials.walk(1 / recipe.prior_step, _PRIOR_STEPS):
            trials.walk(recipe.prior_step, _PRIOR_STEPS)
        # The recipe's prior moves with the amount of data, so it is the ratio that carries over.
        chosen["prior"] = float(f"{trials.best.ratio * recipe.prior:.4g}")
    if tries_epochs:
        chosen["epochs"] = trials.best.epochs
    if chosen:
        logger.info("Chose %s.", " ".join(f"--{name} {value:g}" for name, value in chosen.items()))
    if goal == "ranking" and options.model == BLENDED and (walks or needs_blend):
        blend = trials.blend(catalogue.within(counts), fitter.options.get("half_life"), needs_blend)
        blend = with_unsold(blend, trials.split, unsold_share * counts.shape[1])
        chosen["blend"] = dataclasses.asdict(blend)
    return chosen | {"shifts": trials.best.shifts, "curves": dataclasses.asdict(trials.curves())}


@dataclasses.dataclass(frozen=True)
class _Trial:
    """Where some training ended."""

    ratio: float  # of its prior to the recipe's
    epochs: int  # those of the trials that it started from too
    state: dict[str, np.ndarray]
    score: float = -math.inf  # on the validation cells; higher is better
    shifts: dict[str, float] = dataclasses.field(default_factory=dict)


class _Trials:
    """One model with the shapes of the last run's, so that XLA compiles once for both."""

    def __init__(
        self,
        counts: Counts,
        fitter: Fitter,
        goal: str,
        calibrated: bool,
        hides_columns: bool,
        is_scored: bool,
    ) -> None:
        seed = fitter.options.get("seed", ModelOptions.seed)
        if goal == "ranking":
            self.split = split_for_ranking(counts, seed, hides_columns)
            training, validation = self.split.training, self.split.test
        else:
            training, validation = counts.split(VALIDATION_SHARE, seed)
        self._test = UnseenCells(training, validation, fitter)
        self._growth = counts.filled / training.filled
        self._goal, self._calibrated, self._is_scored = goal, calibrated, is_scored
        self._model = fitter.build(training)
        self._dataset = fitter.dataset(training, like=fitter.dataset(counts).shards)
        epochs = fitter.options.get("epochs") or self._model.default_epochs(self._dataset)
        self._round = math.ceil(epochs * _ROUND)
        self._start = _Trial(1.0, 0, self._state())
        self.best = self._run(self._start, 1.0, epochs)

    def walk(self, factor: float, reach: int) -> bool:
        """Multiply the prior by `factor` and add a round, while that gains. Says if it ever did."""
        start = self.best
        for _ in range(reach):
            trial = self._run(self.best, factor, self._round)
            if not trial.score > self.best.score + _LEAST_GAIN[self._goal]:
                break
            self.best = trial
        return self.best is not start

    def blend(self, catalogue: Catalogue, half_life: float | None, is_needed: bool) -> Blend:
        """Of the best trial. Unless it `is_needed`, rows get one only if it ranks better than μ."""
        self._restore(self.best)
        trained = catalogue.describe(self._model.factorization())
        blended = find_blend(trained, self.split, half_life)
        blend = blended.specification.blend
        plain, score = (self._ndcg(own, _RANKED_CELLS // 4) for own in (trained, blended))
        logger.info("With %s, ndcg@%d goes from %.4f to %.4f.", blend.summary, TOP, plain, score)
        if not (is_needed or score > plain):
            return dataclasses.replace(blend, rows={})
        return for_whole(blend, self._growth)

    def curves(self) -> Curves:
        """Of the best trial."""
        if not self.best.shifts:
            return Curves()
        self._restore(self.best)
        return curves_for(with_shifts(self._model.factorization(), self.best.shifts), self._cells())

    def _cells(self) -> np.ndarray:
        """The validation cells, less those of the columns that stand for new ones."""
        cells = self._test.cells
        return cells[~self.split.hidden[cells["column"]]] if self._goal == "ranking" else cells

    def _restore(self, trial: _Trial) -> None:
        for name, variable in self._model.state().items():
            variable.assign(trial.state[name])

    def _run(self, start: _Trial, factor: float, epochs: int) -> _Trial:
        model = self._model
        if model.model_config.recipe.restarts and start.epochs:
            epochs = start.epochs + (epochs if factor == 1 else 0)
            start, factor = self._start, start.ratio * factor
        self._restore(start)
        for (_, variable), names in zip(
            model.tables.sides, model.model_config.constants, strict=True
        ):
            variable.assign(variable.numpy() * np.where(np.array(names) == PRECISION, factor, 1))
        model.position = Position()
        trial = _Trial(start.ratio * factor, start.epochs, self._state())
        with contextlib.suppress(TrainingError):  # another prior may keep the loss finite
            model.fit(self._dataset, epochs=epochs, verbose=0)
            trial = _Trial(trial.ratio, start.epochs + epochs, self._state(), *self._judge())
        name = f"ndcg@{TOP}" if self._goal == "ranking" else "log-likelihood"
        message, prior = (
            "Trial with prior %.3g and %d epochs: validation %s %.4f",
            model.model_config.recipe.prior,
        )
        if self._is_scored:
            logger.info(message, trial.ratio * prior, start.epochs + epochs, name, trial.score)
        return trial

    def _judge(self) -> tuple[float, dict[str, float]]:
        trained, cells = self._model.factorization(), self._cells()
        shifts = find_shifts(trained, cells) if self._calibrated and len(cells) else {}
        if not self._is_scored:
            return 0.0, shifts
        if self._goal == "ranking":
            return self._ndcg(trained), shifts
        apply_shifts(self._model, shifts)
        return self._test.log_likelihood(self._model), shifts

    def _ndcg(self, model: Factorization, cells: int = _RANKED_CELLS) -> float:
        wanted = self._test.wanted.sample(max(1000, cells // len(model.columns)))
        if not len(wanted.rows):  # a small log may end in nothing but repeats
            return 0.0
        return float(wanted.hits(rank(model, wanted.rows, TOP, model.seen)).ndcg.mean())

    def _state(self) -> dict[str, np.ndarray]:
        return {name: np.array(variable.numpy()) for name, variable in self._model.state().items()}
