"""Lambert Matrix Factorization of real values: the paper's section 2.2."""

import math
from typing import Any, ClassVar

import numpy as np

from trainer.config.training import LikelihoodOptions
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model import distributions, ops
from trainer.model.likelihoods import statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.settings import LearnedSkewness
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.scorer import Cells, Constants, NamedParameters

# Where values repeat exactly, the likelihood has no maximum without these floors.
_LEAST_SCALE = 1e-3
_LEAST_FREEDOM = 0.5


def _training_defaults(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
    return TrainingDefaults(
        learning_rate=0.15,
        prior=10.0,
        prior_step=3.0,
        epochs={"fast": 8, "balanced": 16, "best": 32}[preset],
        noise=0.1 / math.sqrt(dim),
        information=50.0,
    )


def units_of(counts: Counts) -> tuple[float, float]:
    """The centre and the unit that make the values standard.

    They are the median, and a standard deviation that the most extreme values do not decide.

    Raises:
        InputError: if the values have no spread, or one that a float32 cannot hold.
    """
    values = statistics.sample_values(counts)
    if values.min() == values.max():
        raise InputError(f"Every value is {values[0]:g}, so there is no spread to model.")
    low, high = np.quantile(values, [0.01, 0.99])
    unit = np.clip(values, low, high).std() or values.std()
    centre = float(np.median(values))
    if np.spacing(np.float32(abs(centre))) > _LEAST_SCALE * unit:
        raise InputError(
            f"The values lie near {centre:g} but spread by only {unit:g}, which training's "
            "seven digits cannot hold. Subtract that number from them first."
        )
    return centre, float(unit)


class RealSettings(LearnedSkewness, frozen=True):
    """The settings of `Real`.

    Attributes:
        base: `normal` or `student-t`.
        centre, unit: see `units_of`.
    """

    max_skewness: float = 1.0
    base: str = "student-t"
    centre: float = 0.0
    unit: float = 1.0


class Real(Probabilistic):
    """A skewed distribution whose median is bilinear. A cell without a value is missing.

    ```none
    X ~ SkewLambertW(base, centre + unit μ, scale, γ)
    ```

    `centre` and `unit` are fixed by the data, so that its units do not matter to training.
    """

    default_rules: ClassVar = {Kind.REAL: _training_defaults}
    settings_type = RealSettings
    settings: RealSettings
    offsets: ClassVar = {"bias": 1.0}
    calibrated = ("log_freedom", "log_scale")
    curved = (*calibrated, "raw_skewness")
    has_empty_loss = False

    @classmethod
    def default_settings(cls, counts: Counts, options: LikelihoodOptions) -> RealSettings:
        centre, unit = units_of(counts)
        return RealSettings(centre=centre, unit=unit)

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        return {"bias": np.zeros(counts.shape[0])}, {"bias": np.zeros(counts.shape[1])}

    def shared(self, counts: Counts) -> dict[str, float]:
        shared = {"log_scale": -0.5}
        if self.settings.base == "student-t":
            shared["log_freedom"] = math.log(4.0)
        return shared | self.settings.initial_skewness()

    def parameters(self, shared: NamedParameters) -> dict[str, Any]:
        parameters = {
            "scale": self.settings.unit * (_LEAST_SCALE + ops.exp(shared["log_scale"])),
            "skewness": self.settings.skewness_at(shared),
        }
        if "log_freedom" in shared:
            parameters["df"] = _LEAST_FREEDOM + ops.exp(shared["log_freedom"])
        return parameters

    def distribution(self, cells: Cells) -> Any:
        loc = self.settings.centre + self.settings.unit * cells.score
        return distributions.like(cells.products).Skewed(loc, **self.parameters(cells.shared))

    def relaxations(self, shared: NamedParameters) -> list[NamedParameters]:
        """A narrow, heavy-tailed likelihood has many optima, so a search starts with wide ones."""
        return [{**shared, "log_scale": shared["log_scale"] + wider} for wider in (4.0, 2.0, 0.0)]
