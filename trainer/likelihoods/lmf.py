"""Lambert Matrix Factorization of text: the paper's equation 6."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf

from tfp_lambert import LambertCounts
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.likelihoods.base import Cells, Likelihood, Recipe, cap_log_rate
from trainer.likelihoods.recipes import text_recipe


class Lambert(Likelihood):
    """One score sets the chance that two words meet, and the size and spread of their count."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "skewness": -0.1,
        "scale_floor": None,
        "literal": False,
        "shift": 1.0,
        "smoothing": 1.0,
    }
    largest_slope = 8.0

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        if self.settings["literal"] and counts.options.get("weighting") != "flat":
            raise InputError("--literal allows no count below 1/e. Count with --weighting flat.")
        return text_recipe(preset, prior=20.0, inertia=0.01, tied=self.settings["smoothing"] == 1)

    def distribution(self, cells: Cells) -> LambertCounts:
        return self._counts(cells.score)

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        return -self._counts(cells.score).log_prob(values)

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        return -self._counts(cap_log_rate(cells.score)).log_prob(0.0)

    def _counts(self, score: tf.Tensor) -> LambertCounts:
        names = ("skewness", "scale_floor", "literal")
        return LambertCounts(
            score, **{n: self.settings[n] for n in names if self.settings[n] is not None}
        )
