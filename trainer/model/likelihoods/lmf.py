"""Lambert Matrix Factorization of counts: the paper's equation 6, and its form for tables."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model import distributions, ops
from trainer.model.likelihoods import skewness, statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.training_defaults import TrainingDefaults, text_rule
from trainer.model.scorer import Cells, Constants, Numbers

# A rate this large on an empty cell is far from any optimum, and its exponential would overflow.
_LARGEST_LOG_RATE = 20.0
# Without a floor, a table whose counts are all alike has an infinite likelihood.
_LEAST_SCALE = 0.05


class Lambert(Probabilistic):
    """One score sets the chance that two words meet, and the size and spread of their count."""

    recipes: ClassVar = {Kind.TEXT: text_rule(prior=20.0, inertia=0.01, clip=8.0)}
    defaults: ClassVar = {
        "skewness": -0.1,
        "scale_floor": None,
        "literal": False,
        "shift": 1.0,
        "smoothing": 1.0,
    }

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        if config.likelihood.literal and config.text.weighting != "flat":
            raise InputError("--literal allows no count below 1/e. Count with --weighting flat.")

    @classmethod
    def settings_for(cls, counts: Counts, given: Mapping[str, Any]) -> dict[str, Any]:
        return {**cls.defaults, "whole": statistics.is_whole(counts), **given}

    @property
    def is_measured(self) -> bool:
        return not self.settings.get("literal")

    def trend(self, sizes: np.ndarray) -> np.ndarray:
        """A rare pair that meets at all meets once, however rare it is."""
        return np.maximum(sizes, 0.0)

    def distribution(self, cells: Cells) -> Any:
        own = {name: self.settings[name] for name in ("skewness", "scale_floor", "literal")}
        given = {name: x for name, x in own.items() if x is not None}
        return distributions.like(cells.products).LambertCounts(cells.score, **given)

    def filled_distribution(self, cells: Cells) -> Any:
        return self.distribution(cells).log_count_distribution

    def empty_loss(self, cells: Cells) -> Any:
        return ops.exp(ops.cap(cells.score, _LARGEST_LOG_RATE))


def _table_recipe(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
    return TrainingDefaults(
        learning_rate=min(0.3, 1.8 / math.sqrt(dim)),
        prior=0.72 * statistics.noise_precision(counts),
        prior_power=0.5,
        prior_step=1.15,
        epochs=statistics.epochs_for(counts, 4 if preset == "fast" else 8),
        noise=0.8 / math.sqrt(dim),
    )


class LambertTable(Lambert):
    """The score μ sets the chance of a filled cell, and the count's size has a link of its own.

    ```none
    P(C = 0)      = exp(-exp(μ))
    log C | C > 0 ~ SkewLambertWNormal(slope μ + row size + column size + intercept, scale, γ)
    ```
    """

    recipes: ClassVar = {Kind.COUNTS: _table_recipe}
    defaults: ClassVar = {"skewness": None, "max_skewness": 0.2, "discrete": None}
    offsets: ClassVar = {"bias": 1.0, "size": 1.0}
    calibrated = ("intercept", "log_scale", "slope")  # the skewness is an estimate of the data's

    @classmethod
    def settings_for(cls, counts: Counts, given: Mapping[str, Any]) -> dict[str, Any]:
        return {**cls.defaults, "discrete": statistics.is_whole(counts), **given}

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        rows, columns = (side.cells for side in counts.marginals)
        shares = columns + statistics.PSEUDOCELLS
        bias = np.log(np.maximum(rows, 0.5) / counts.observed_share)
        return {"bias": bias}, {"bias": np.log(shares / shares.sum())}

    def shared(self, counts: Counts) -> dict[str, float]:
        sizes = np.log(statistics.sample_values(counts))
        return {
            "slope": 0.0,
            "intercept": float(sizes.mean()),
            "log_scale": math.log(max(0.5, sizes.std())),
            **skewness.start(self.settings),
        }

    def parameters(self, shared: Numbers) -> dict[str, Any]:
        return {
            "slope": shared["slope"],
            "intercept": shared["intercept"],
            "scale": _LEAST_SCALE + ops.exp(shared["log_scale"]),
            "skewness": skewness.bounded(self.settings, shared),
        }

    def size(self, cells: Cells) -> Any:
        """The median of `log C`."""
        sizes = cells.row["size"] + cells.column["size"]
        return cells.shared["slope"] * cells.mu + sizes + cells.shared["intercept"]

    def trend(self, sizes: np.ndarray) -> np.ndarray:
        return sizes

    def distribution(self, cells: Cells) -> Any:
        link = self.parameters(cells.shared)
        return distributions.like(cells.products).LambertCounts(
            cells.score,
            link["skewness"],
            loc=self.size(cells),
            scale=link["scale"],
            discrete=self.settings["discrete"],
        )
