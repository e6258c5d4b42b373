"""Real values on a scale with two ends, such as ratings: `--model real --range LOW,HIGH`."""

import dataclasses
import logging
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from trainer.config.training import read_range
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.model import distributions, ops
from trainer.model.likelihoods import skewness, statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.real import units_of
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.range import Range
from trainer.model.scorer import Cells, Constants, Numbers

# The noise that training takes, in units. Learned, it would shrink as the factors bend towards
# their cells, until the prior could hold them only by crushing them all.
_SCALE = 0.45
# Only calibration moves these. The stretch undoes some of the prior's shrinking.
_HELD = {"log_scale": 0.0, "shift": 0.0, "stretch": 0.0}
_MOST_SUGGESTED_STEPS = 20
_FEWEST_CELLS = 100
_PILE = 0.02  # the share of the values at each end that makes a scale look cut off there

logger = logging.getLogger(__name__)


def _recipe(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
    return TrainingDefaults(
        learning_rate=min(0.1, 0.6 / math.sqrt(dim)),
        prior=statistics.noise_precision(counts),
        prior_power=0.5,
        prior_step=1.2,
        epochs={"fast": 8, "balanced": 16, "best": 32}[preset],
        noise=0.3 / math.sqrt(dim),
        information=1.0,
        restarts=True,
    )


class Bounded(Probabilistic):
    """A skewed draw, cut off at the range's ends and rounded to its steps, if it has any.

    ```none
    X ~ round(clip(SkewLambertW(Logistic, centre + unit μ, scale, γ), LOW, HIGH))
    ```
    """

    recipes: ClassVar = {Kind.REAL: _recipe}
    defaults: ClassVar = {"range": None, "skewness": None, "max_skewness": 0.2}
    offsets: ClassVar = {"bias": 5.0}
    calibrated = tuple(_HELD)
    curved = ("log_scale", "shift")
    has_empty_loss = False

    @classmethod
    def settings_for(cls, counts: Counts, given: Mapping[str, Any]) -> dict[str, Any]:
        ends, values = Range(*read_range(given["range"])), statistics.distinct_values(counts)
        ends.check(values, "Widen --range, or correct the table.")
        return {**cls.defaults, **units_of(counts), "step": ends.step_of(values), **given}

    @property
    def range(self) -> Range:
        return Range(*read_range(self.settings["range"]), self.settings["step"])

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """The median of ratings can be half a step from their level."""
        level = (statistics.mean_value(counts) - self.settings["centre"]) / self.settings["unit"]
        rows, columns = ({"bias": np.full(keys, level / 2)} for keys in counts.shape)
        return rows, columns

    def shared(self, counts: Counts) -> dict[str, float]:
        return {**_HELD, **skewness.start(self.settings)}

    def parameters(self, shared: Numbers) -> dict[str, Any]:
        return {
            "scale": self.settings["unit"] * _SCALE * ops.exp(shared["log_scale"]),
            "skewness": skewness.bounded(self.settings, shared),
        }

    def distribution(self, cells: Cells) -> Any:
        score = cells.score * (1 + cells.shared["stretch"]) + cells.shared["shift"]
        loc = self.settings["centre"] + self.settings["unit"] * score
        family = distributions.like(cells.products).Bounded
        return family(loc, **self.parameters(cells.shared), range=self.range)

    def filled_distribution(self, cells: Cells) -> Any:
        return self.distribution(cells).latent_distribution

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        held = dataclasses.replace(cells, shared={**cells.shared, **_HELD})
        return super().filled_loss(held, values)


def suggest_range(counts: Counts) -> None:
    """Say so if a table's values look like ratings, or pile up at both ends."""
    if counts.symmetric or counts.filled < _FEWEST_CELLS:
        return
    values, times = np.unique(statistics.sample_values(counts), return_counts=True)
    if len(values) < 3:
        return
    ends = Range(values[0], values[-1])
    is_coarse = ends.step_of(values) * (_MOST_SUGGESTED_STEPS + 0.5) > ends.high - ends.low
    is_piled = times[[0, -1]] >= _PILE * times.sum()
    if counts.kind.absent_is_zero:  # true counts thin out as they grow
        looks_so = is_coarse and is_piled[1] and times[0] < times[len(times) // 2 :].max()
    else:
        looks_so = is_piled.any() if is_coarse else is_piled.all()
    if looks_so:
        logger.warning(
            "The values look like a scale from %g to %g. If they are, keep predictions on it "
            "with: --model real --range %s",
            *(ends.low, ends.high, ends),
        )
