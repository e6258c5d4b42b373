"""Lambert Matrix Factorization of counts: the paper's equation 6, and its form for tables."""

import math
from typing import Any, ClassVar

import numpy as np

from trainer.config import Config
from trainer.config.training import LikelihoodOptions
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model import distributions, ops
from trainer.model.likelihoods import statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.settings import LearnedSkewness, PmiSettings
from trainer.model.likelihoods.training_defaults import TrainingDefaults, text_rule
from trainer.model.scorer import Cells, Constants, NamedParameters

# A rate this large on an empty cell is far from any optimum, and its exponential would overflow.
_LARGEST_LOG_RATE = 20.0
# Without a floor, a table whose counts are all alike has an infinite likelihood.
_LEAST_SCALE = 0.05


class _LambertCounts(Probabilistic):
    """A likelihood whose `distribution` is a `tfp_lambert.LambertCounts`, with μ as `log_rate`."""

    def filled_distribution(self, cells: Cells) -> Any:
        """The distribution of `log C | C > 0`."""
        return self.distribution(cells).log_count_distribution

    def empty_loss(self, cells: Cells) -> Any:
        """`-log P(C = 0)`, which is `exp(μ)`."""
        return ops.exp(ops.cap(cells.score, _LARGEST_LOG_RATE))


class TextSettings(PmiSettings, frozen=True):
    """The settings of `Lambert`.

    Attributes:
        skewness: the paper's γ, which is not learned.
        scale_floor: the least scale τ of a log count, or `None` for that of `LambertCounts`.
        literal: whether to use equation 6 as printed.
        whole: whether all counts are whole numbers.
    """

    skewness: float = -0.1
    scale_floor: float | None = None
    literal: bool = False
    whole: bool = False


def _text_defaults(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
    """`fast` leaves a large text far from its optimum, so there it holds the vectors back less.

    The two ends were tuned on 17 and on 64 million words of Wikipedia.
    """
    looseness = np.interp(counts.filled, (40e6, 110e6), (0, 1)) if preset == "fast" else 0
    prior, clip = round(20 - 10 * looseness), round(8 + 17 * looseness)
    rule = text_rule(float(prior), inertia=0.025, clip=float(clip), learning_rate=0.12)
    return rule(counts, dim, preset)


class Lambert(_LambertCounts):
    """One score sets the probability that two words meet, and their count's size and spread."""

    default_rules: ClassVar = {Kind.TEXT: _text_defaults}
    settings_type = TextSettings
    settings: TextSettings

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        if config.likelihood.literal and config.text.weighting != "flat":
            raise InputError("--literal allows no count below 1/e. Count with --weighting flat.")

    @classmethod
    def default_settings(cls, counts: Counts, options: LikelihoodOptions) -> TextSettings:
        return TextSettings(whole=statistics.is_whole(counts))

    @property
    def is_measured(self) -> bool:
        return not self.settings.literal

    @property
    def is_whole(self) -> bool:
        return self.settings.whole

    def trend(self, sizes: np.ndarray) -> np.ndarray:
        """A rare pair that meets at all meets once, however rare it is."""
        return np.maximum(sizes, 0.0)

    def distribution(self, cells: Cells) -> Any:
        family = distributions.like(cells.products).LambertCounts
        settings = self.settings
        floor = {} if settings.scale_floor is None else {"scale_floor": settings.scale_floor}
        return family(cells.score, settings.skewness, literal=settings.literal, **floor)


class TableSettings(LearnedSkewness, frozen=True):
    """The settings of `LambertTable`.

    Attributes:
        discrete: whether a count has a probability mass, and not a density.
    """

    discrete: bool = False


def _table_defaults(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
    return TrainingDefaults(
        learning_rate=min(0.3, 1.8 / math.sqrt(dim)),
        prior=0.72 * statistics.noise_precision(counts),
        prior_power=0.5,
        prior_step=1.15,
        epochs=statistics.epochs_for(counts, 4 if preset == "fast" else 8),
        noise=0.8 / math.sqrt(dim),
    )


class LambertTable(_LambertCounts):
    """The score μ sets the probability of a filled cell, and the count's size has a separate link.

    ```none
    P(C = 0)      = exp(-exp(μ))
    log C | C > 0 ~ SkewLambertWNormal(slope μ + row size + column size + intercept, scale, γ)
    ```
    """

    default_rules: ClassVar = {Kind.COUNTS: _table_defaults}
    settings_type = TableSettings
    settings: TableSettings
    offsets: ClassVar = {"bias": 1.0, "size": 1.0}
    calibrated = ("intercept", "log_scale", "slope")  # the skewness is an estimate of the data's
    curved = ("intercept", "log_scale")
    locating = ("intercept", "slope")

    @classmethod
    def default_settings(cls, counts: Counts, options: LikelihoodOptions) -> TableSettings:
        return TableSettings(discrete=statistics.is_whole(counts))

    @property
    def is_discrete(self) -> bool:
        return self.settings.discrete

    @property
    def is_measured(self) -> bool:
        return True

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """The biases start at a row's number of filled cells, and a column's share of them."""
        row_cells, column_cells = (side.cells for side in counts.marginals)
        row_bias = np.log(np.maximum(row_cells, 0.5) / counts.observed_share)
        padded = column_cells + statistics.PSEUDOCELLS
        return {"bias": row_bias}, {"bias": np.log(padded / padded.sum())}

    def shared(self, counts: Counts) -> dict[str, float]:
        log_counts = np.log(statistics.sample_values(counts))
        return {
            "slope": 0.0,
            "intercept": float(log_counts.mean()),
            "log_scale": math.log(max(0.5, log_counts.std())),
            **self.settings.initial_skewness(),
        }

    def parameters(self, shared: NamedParameters) -> dict[str, Any]:
        return {
            "slope": shared["slope"],
            "intercept": shared["intercept"],
            "scale": _LEAST_SCALE + ops.exp(shared["log_scale"]),
            "skewness": self.settings.skewness_at(shared),
        }

    def size(self, cells: Cells) -> Any:
        """The median of `log C`."""
        offsets = cells.row["size"] + cells.column["size"]
        return cells.shared["slope"] * cells.mu + offsets + cells.shared["intercept"]

    def distribution(self, cells: Cells) -> Any:
        parameters = self.parameters(cells.shared)
        return distributions.like(cells.products).LambertCounts(
            cells.log_rate,
            parameters["skewness"],
            loc=self.size(cells),
            scale=parameters["scale"],
            discrete=self.settings.discrete,
        )

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        if isinstance(cells.products, np.ndarray | np.generic) or not self.settings.discrete:
            return super().filled_loss(cells, values)
        return -distributions.with_tensorflow().rounded_log_prob(self.distribution(cells), values)
