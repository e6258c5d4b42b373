"""Lambert Matrix Factorization of a table of counts."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from tfp_lambert import LambertCounts
from trainer.counting.counts import Counts
from trainer.likelihoods import skewness
from trainer.likelihoods.base import Cells, Constants, Likelihood, Recipe, cap_log_rate
from trainer.likelihoods.table_statistics import (
    PSEUDOCELLS,
    epochs_for,
    is_whole,
    noise_precision,
    sample_values,
)

# Without a floor, a table whose counts are all alike has an infinite likelihood.
_LEAST_SCALE = 0.05


class LambertTable(Likelihood):
    """The score μ sets the chance of a filled cell, and the count's size has a link of its own.

    ```none
    P(C = 0)      = exp(-exp(μ))
    log C | C > 0 ~ SkewLambertWNormal(slope μ + row size + column size + intercept, scale, γ)
    ```
    """

    defaults: ClassVar[Mapping[str, Any]] = {"skewness": None, "max_skewness": 0.2}
    terms: ClassVar[Mapping[str, float]] = {"bias": 1.0, "size": 1.0}

    @classmethod
    def defaults_for(cls, counts: Counts) -> Mapping[str, Any]:
        return {**cls.defaults, "discrete": is_whole(counts)}

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return Recipe(
            learning_rate=min(0.3, 1.8 / math.sqrt(dim)),
            prior=0.72 * noise_precision(counts),
            prior_power=0.5,
            prior_step=1.15,
            epochs=epochs_for(counts, 4 if preset == "fast" else 8),
            noise=0.8 / math.sqrt(dim),
        )

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        rows, columns = (side.cells for side in counts.marginals)
        shares = (columns + PSEUDOCELLS) / (columns + PSEUDOCELLS).sum()
        bias = np.log(np.maximum(rows, 0.5) / counts.observed_share)
        return {"bias": bias}, {"bias": np.log(shares)}

    def shared(self, counts: Counts) -> dict[str, float]:
        sizes = np.log(sample_values(counts))
        return {
            "slope": 0.0,
            "intercept": float(sizes.mean()),
            "log_scale": math.log(max(0.5, sizes.std())),
            **skewness.start(self.settings),
        }

    def parameters(self, shared: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "slope": shared["slope"],
            "intercept": shared["intercept"],
            "scale": _LEAST_SCALE + tf.exp(shared["log_scale"]),
            "skewness": skewness.bounded(self.settings, shared),
        }

    def distribution(self, cells: Cells) -> LambertCounts:
        score, link = cells.score, self.parameters(cells.shared)
        sizes = cells.row["size"] + cells.column["size"]
        return LambertCounts(
            score,
            link["skewness"],
            loc=link["slope"] * score + sizes + link["intercept"],
            scale=link["scale"],
            discrete=self.settings["discrete"],
        )

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        return -self.distribution(cells).log_prob(values)

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        return tf.exp(cap_log_rate(cells.score))
