"""Lambert Matrix Factorization of real values: the paper's section 2.2."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import msgspec
import numpy as np

from trainer.config.training import LikelihoodOptions, ModelOptions
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model import distributions, ops
from trainer.model.likelihoods import links, statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.settings import LearnedSkewness, Settings
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.scorer import Cells, Constants, NamedParameters

# Where values repeat exactly, the likelihood has no maximum without these floors.
_LEAST_SCALE = 1e-3
_LEAST_FREEDOM = 0.5

KEY_SCALE = "key_scale"
"""The parameter of a row or a column that is added to the logarithm of its cells' scale."""
# A key's scale is expected to differ from the typical one by a third. Its cells soon outweigh that.
_KEY_SCALE_PRECISION = 10.0
# Values that were cut off, as by a timeout, seem to have no tail at all. With this index, one that
# is ten times the largest is still possible.
_LARGEST_TAIL_INDEX = 4.0


def _training_defaults(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
    return TrainingDefaults(
        learning_rate=min(0.3, 1.5 / math.sqrt(dim)),
        prior=10.0,
        prior_step=3.0,
        epochs={"fast": 8, "balanced": 16, "best": 32}[preset],
        noise=0.1 / math.sqrt(dim),
        information=50.0,
        restarts=True,
        doubles=True,
    )


def starting_dim(counts: Counts) -> int:
    """The dimension where none is given or searched for: the root of the cells for each key.

    The scale is learned, so factors that can pass through their cells shrink it until no prior
    holds them without crushing them all.
    """
    cells_per_key = counts.filled / sum(counts.shape)
    return min(math.ceil(math.sqrt(cells_per_key)), ModelOptions().dim)


def units_of(values: np.ndarray) -> tuple[float, float]:
    """The centre and the unit that make some values standard.

    They are the median, and a standard deviation that the most extreme values do not decide.

    Raises:
        InputError: if the values have no spread, or one that a float32 cannot hold.
    """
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


def tail_index_of(values: np.ndarray) -> float:
    """Hill's estimate of `α` in `P(X > x) ~ x^-α`, from the `√n` largest of `n` positive values."""
    logs = np.log(np.sort(values[values > 0]))
    threshold, *above = logs[-1 - math.isqrt(len(logs)) :]
    mean_excess = float(np.mean(above) - threshold) if above else 0.0
    return 1 / max(mean_excess, 1 / _LARGEST_TAIL_INDEX)


class RealSettings(LearnedSkewness, frozen=True):
    """The settings of `Real`. The defaults are those of a stored model that lacks them.

    Attributes:
        base: `normal` or `student-t`.
        link: `identity` or `log`.
        key_scales: whether each row and each column has a factor on the scale.
        centre, unit: see `units_of`. Under the log link, they are those of the logarithms.
        has_negatives: whether a value may be below 0.
        has_zeros: whether none is, and some are 0.
        largest, tail_index: the largest value, and see `tail_index_of`. A table with a negative
            value has neither.
    """

    measured = ("centre", "unit", "largest", "tail_index")

    max_skewness: float = 1.0
    base: str = "student-t"
    link: str = "identity"
    key_scales: bool = False
    centre: float = 0.0
    unit: float = 1.0
    has_negatives: bool = True
    has_zeros: bool = False
    largest: float | None = None
    tail_index: float | None = None

    def in_units(self, units: Mapping[str, Any]) -> dict[str, Any]:
        """The other model's keys may have had larger values than these counts."""
        settings = super().in_units(units)
        if self.largest and settings["largest"]:
            settings["largest"] = max(self.largest, settings["largest"])
        return settings


class Real(Probabilistic):
    """A skewed distribution whose median is bilinear. A cell without a value is missing.

    ```none
    Y ~ SkewLambertW(base, centre + unit μ, scale exp(row's scale + column's scale), γ)

    X = Y           identity link
    X = max(Y, 0)   identity link, if the table has no negative value
    X = exp(Y)      log link; if the table has zeros, 0 with the log-odds a - b μ
    ```

    `centre` and `unit` are fixed by the data, so that its units do not matter to training.

    The exponential of a skewed Student's t has a 99% quantile of astronomical size. So under the
    log link the base is `asinh(T scale / unit)`, at the scale `unit`. That is the same near the
    median, and gives `X` tails like those of `T`.

    The table is a mixture of its cells, so none of them can have a heavier tail than it has. Beyond
    its largest value, where training says nothing, a Student's tail is tapered to the table's.
    """

    default_rules: ClassVar = {Kind.REAL: _training_defaults}
    settings_type = RealSettings
    settings: RealSettings
    calibrated = ("log_freedom", "log_scale", "key_scale_gain", "zero_logit", "zero_slope")
    curved = ("log_freedom", "log_scale", "raw_skewness", "key_scale_gain", "zero_logit")
    has_empty_loss = False

    @classmethod
    def settings_for(cls, counts: Counts, options: LikelihoodOptions) -> Settings:
        """A link that no trial has chosen is the more promising one."""
        if options.link in (None, "auto"):
            options = msgspec.structs.replace(options, link=links.candidate_links(counts)[0])
        return super().settings_for(counts, options)

    @classmethod
    def default_settings(cls, counts: Counts, options: LikelihoodOptions) -> RealSettings:
        values = latent_values = statistics.sample_values(counts)
        if options.link == "log":
            links.check_log_link(counts)
            latent_values = np.log(values[values > 0])
        centre, unit = units_of(latent_values)
        settings = RealSettings(key_scales=True, centre=centre, unit=unit)
        least = counts.least_value
        if least < 0:
            return settings
        return msgspec.structs.replace(
            settings,
            has_negatives=False,
            has_zeros=least == 0,
            largest=statistics.largest_value(counts),
            tail_index=tail_index_of(values),
        )

    @property
    def offsets(self) -> dict[str, float]:  # type: ignore[override]
        scales = {KEY_SCALE: _KEY_SCALE_PRECISION} if self.settings.key_scales else {}
        return {"bias": 1.0} | scales

    @property
    def has_mean(self) -> bool:
        settings = self.settings
        is_tail_short = settings.skewness is not None and settings.skewness <= 0
        return self._is_log and settings.base == "normal" and is_tail_short

    def rules_out(self, values: np.ndarray) -> np.ndarray:
        if self.settings.has_negatives:
            return super().rules_out(values)
        allows_zero = self.settings.has_zeros or not self._is_log
        return values < 0 if allows_zero else values <= 0

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        return {"bias": np.zeros(counts.shape[0])}, {"bias": np.zeros(counts.shape[1])}

    def shared(self, counts: Counts) -> dict[str, float]:
        shared = {"log_scale": -0.5}
        if self.settings.base == "student-t":
            shared["log_freedom"] = math.log(4.0)
        if self.settings.key_scales:
            shared["key_scale_gain"] = 0.0
        if self._is_log and self.settings.has_zeros:
            is_zero = statistics.sample_values(counts) == 0
            odds = (is_zero.sum() + 0.5) / ((~is_zero).sum() + 0.5)
            shared |= {"zero_logit": math.log(odds), "zero_slope": 1.0}
        return shared | self.settings.initial_skewness()

    def parameters(self, shared: NamedParameters) -> dict[str, Any]:
        """The scale is that of a typical cell, and under the log link that of its logarithm."""
        parameters = {
            "scale": self.settings.unit * (_LEAST_SCALE + ops.exp(shared["log_scale"])),
            "skewness": self.settings.skewness_at(shared),
        }
        if "log_freedom" in shared:
            parameters["df"] = _LEAST_FREEDOM + ops.exp(shared["log_freedom"])
        return parameters

    def distribution(self, cells: Cells) -> Any:
        settings = self.settings
        if settings.has_negatives:
            return self._latent_distribution(cells)
        distribution = self._non_negative(cells)
        if settings.base == "normal" or settings.largest is None:
            return distribution
        median = ops.exp(self._loc(cells)) if self._is_log else self._loc(cells)
        start = ops.maximum(median, settings.largest)
        return distributions.like(cells.products).Tapered(distribution, start, settings.tail_index)

    def filled_distribution(self, cells: Cells) -> Any:
        """The distribution of the value, before any draw becomes 0."""
        latent = self._latent_distribution(cells)
        return distributions.with_tensorflow().exponential_of(latent) if self._is_log else latent

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        """The negative log-probability, untapered. Under the identity, a 0's is approximate."""
        if self._is_log:
            return -self._non_negative(cells).log_prob(values)
        latent = self._latent_distribution(cells)
        log_probs = latent.log_prob(values)
        if self.settings.has_zeros:
            log_prob_of_zero = distributions.like(cells.products).quick_log_cdf(latent, 0.0)
            log_probs = ops.where(values == 0, log_prob_of_zero, log_probs)
        return -log_probs

    def relaxations(self, shared: NamedParameters) -> list[NamedParameters]:
        """A narrow, heavy-tailed likelihood has many optima, so a search starts with wide ones."""
        alike = {**shared, "key_scale_gain": -1.0}  # or the row's own scale would undo the widening
        wide = [alike | {"log_scale": shared["log_scale"] + wider} for wider in (4.0, 2.0)]
        return [*wide, shared]

    @property
    def _is_log(self) -> bool:
        return self.settings.link == "log"

    def _loc(self, cells: Cells) -> Any:
        return self.settings.centre + self.settings.unit * cells.score

    def _non_negative(self, cells: Cells) -> Any:
        """The distribution of `X`, before its tail is tapered."""
        family = distributions.like(cells.products).NonNegative
        return family(self._latent_distribution(cells), self.settings.link, self._zero_logit(cells))

    def _latent_distribution(self, cells: Cells) -> Any:
        """That of `Y`."""
        shared = cells.shared
        if self.settings.key_scales:
            # The keys' scales are fitted to seen cells, so calibration says how far to trust them.
            # Below 0, the steadiest key would get the widest intervals.
            weight = ops.maximum(1 + ops.stop_gradient(shared["key_scale_gain"]), 0.0)
            of_keys = weight * (cells.row[KEY_SCALE] + cells.column[KEY_SCALE])
            shared = {**shared, "log_scale": shared["log_scale"] + of_keys}
        loc = self._loc(cells)
        families = distributions.like(cells.products)
        parameters = self.parameters(shared)
        if self._is_log and "df" in parameters:
            return families.Tempered(loc, **parameters, width=self.settings.unit)
        return families.Skewed(loc, **parameters)

    def _zero_logit(self, cells: Cells) -> Any:
        if "zero_slope" not in cells.shared:
            return -math.inf
        return cells.shared["zero_logit"] - cells.shared["zero_slope"] * cells.score
