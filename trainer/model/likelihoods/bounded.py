"""Real values on a scale with two ends, such as ratings: `--model real --range LOW,HIGH`."""

import dataclasses
import math
from typing import Any, ClassVar

import msgspec
import numpy as np

from trainer.config import Config
from trainer.config.training import LikelihoodOptions, read_range
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model import distributions, ops
from trainer.model.likelihoods import statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.real import units_of
from trainer.model.likelihoods.settings import LearnedSkewness, Settings
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.range import Range
from trainer.model.scorer import Cells, Constants, NamedParameters

# The noise that training takes, in units. Learned, it would shrink as the factors bend towards
# their cells, until the prior could hold them only by crushing them all.
_SCALE = 0.45
# Only calibration moves these. The stretch undoes some of the prior's shrinking.
_HELD = {"log_scale": 0.0, "shift": 0.0, "stretch": 0.0}


def _training_defaults(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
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


class BoundedSettings(LearnedSkewness, frozen=True):
    """The settings of `Bounded`.

    Attributes:
        range: the ends of the scale, as `LOW,HIGH`.
        centre, unit: see `units_of`.
        step: the distance between the scale's values, or 0 if it is continuous.
    """

    measured = ("centre", "unit")

    range: str | None = None
    centre: float = 0.0
    unit: float = 1.0
    step: float = 0.0


class Bounded(Probabilistic):
    """A skewed draw, cut off at the range's ends and rounded to its steps, if it has any.

    ```none
    X ~ round(clip(SkewLambertW(Logistic, centre + unit μ, scale, γ), LOW, HIGH))
    ```
    """

    default_rules: ClassVar = {Kind.REAL: _training_defaults}
    settings_type = BoundedSettings
    settings: BoundedSettings
    offsets: ClassVar = {"bias": 5.0}
    calibrated = tuple(_HELD)
    curved = ("log_scale", "shift")
    has_empty_loss = False

    @classmethod
    def option_names(cls) -> set[str]:
        return super().option_names() | {"link"}

    @classmethod
    def check(cls, config: Config) -> None:
        if config.likelihood.link == "log":
            raise InputError("--link log does not go with --range. Leave one of them out.")

    @classmethod
    def settings_for(cls, counts: Counts, options: LikelihoodOptions) -> Settings:
        """A scale has no link to choose."""
        return super().settings_for(counts, msgspec.structs.replace(options, link=None))

    @classmethod
    def default_settings(cls, counts: Counts, options: LikelihoodOptions) -> BoundedSettings:
        ends = Range(*read_range(options.range))
        values = statistics.distinct_values(counts)
        ends.check(values, "Widen --range, or correct the table.")
        centre, unit = units_of(statistics.sample_values(counts))
        return BoundedSettings(centre=centre, unit=unit, step=ends.step_of(values))

    @property
    def range(self) -> Range:
        return Range(*read_range(self.settings.range), self.settings.step)

    @property
    def has_mean(self) -> bool:
        return True

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """The biases start at the mean, as the median of ratings can be half a step from it."""
        level = (statistics.mean_value(counts) - self.settings.centre) / self.settings.unit
        rows, columns = ({"bias": np.full(keys, level / 2)} for keys in counts.shape)
        return rows, columns

    def shared(self, counts: Counts) -> dict[str, float]:
        return {**_HELD, **self.settings.initial_skewness()}

    def parameters(self, shared: NamedParameters) -> dict[str, Any]:
        return {
            "scale": self.settings.unit * _SCALE * ops.exp(shared["log_scale"]),
            "skewness": self.settings.skewness_at(shared),
        }

    def distribution(self, cells: Cells) -> Any:
        score = cells.score * (1 + cells.shared["stretch"]) + cells.shared["shift"]
        loc = self.settings.centre + self.settings.unit * score
        family = distributions.like(cells.products).Bounded
        return family(loc, **self.parameters(cells.shared), range=self.range)

    def filled_distribution(self, cells: Cells) -> Any:
        """The distribution of the draw before it is clipped and rounded."""
        return self.distribution(cells).latent_distribution

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        """The loss at the fixed noise of training, whatever calibration has found."""
        held = dataclasses.replace(cells, shared={**cells.shared, **_HELD})
        return super().filled_loss(held, values)
