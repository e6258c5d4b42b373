"""Poisson factorization with a log link."""

from collections.abc import Mapping
from typing import Any, ClassVar

import scipy.stats
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Cells, Constants, Likelihood, Recipe
from trainer.likelihoods.recipes import UNCLIPPED, table_recipe, text_recipe
from trainer.likelihoods.table_statistics import mean_value, smoothed_biases

# The loss is exact up to a mean of 10¹³. Beyond, its square would overflow Adagrad's sums.
_LARGEST_LOG_MEAN = 30.0


class PoissonCounts(tfd.Poisson):
    """TFP's distribution, with the quantiles that it lacks. They need eager execution."""

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        return tf.cast(scipy.stats.poisson.ppf(p, self.mean()), self.dtype)


class Poisson(Likelihood):
    """A count with mean `exp(μ)`. The gamma function extends the loss to weighted counts."""

    defaults: ClassVar[Mapping[str, Any]] = {"shift": 1.0, "smoothing": 1.0}
    largest_slope = 5.0

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        tied = self.settings["smoothing"] == 1
        return text_recipe(preset, prior=10.0, inertia=0.003, tied=tied)

    def distribution(self, cells: Cells) -> PoissonCounts:
        return PoissonCounts(log_rate=cells.score)

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        return self.empty_loss(cells) - values * cells.score + tf.math.lgamma(values + 1)

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        excess = tf.nn.relu(cells.score - _LARGEST_LOG_MEAN)
        return tf.exp(tf.minimum(cells.score, _LARGEST_LOG_MEAN)) * (1 + excess)


class PoissonTable(Poisson):
    """A table's sums hang on a few large counts, so its biases are learned."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    terms: ClassVar[Mapping[str, float]] = {"bias": 1.0}
    largest_slope = UNCLIPPED

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return table_recipe(counts, dim, preset, slope=0.7 * mean_value(counts) ** 0.75)

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        return smoothed_biases(counts)
