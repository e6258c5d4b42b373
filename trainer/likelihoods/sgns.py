"""Skip-gram with negative sampling (Mikolov et al., 2013), summed over the counts."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Cells, Likelihood, Recipe
from trainer.likelihoods.recipes import UNCLIPPED, table_recipe, text_recipe
from trainer.likelihoods.table_statistics import mean_value


class NegativeSampling(Likelihood):
    """Tells a pair's `x` occurrences from its expected `k x_i x_j / N` negative samples.

    That expectation is the exponential of the two fixed biases. The optimum is `θ·β = PMI - log k`.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"shift": 5.0, "smoothing": 1.0}
    largest_slope = 5.0

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        tied = self.settings["smoothing"] == 1
        return text_recipe(preset, prior=7.0, inertia=0.003, tied=tied)

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        return values * tf.nn.softplus(-cells.products) + self.empty_loss(cells)

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        negatives = tf.exp(cells.row["bias"]) * tf.exp(cells.column["bias"])
        return negatives * tf.nn.softplus(cells.products)


class NegativeSamplingTable(NegativeSampling):
    largest_slope = UNCLIPPED

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return table_recipe(counts, dim, preset, slope=0.4 * mean_value(counts) ** 0.75)
