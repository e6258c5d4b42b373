"""Swivel: Shazeer, Doherty, Evans and Waterson (2016)."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Cells, Likelihood, Recipe
from trainer.likelihoods.recipes import UNCLIPPED, table_recipe, text_recipe
from trainer.likelihoods.table_statistics import mean_value


class Swivel(Likelihood):
    """Weighted least squares on log counts, and a soft hinge at a count of 1 on empty cells."""

    defaults: ClassVar[Mapping[str, Any]] = {"shift": 1.0, "smoothing": 1.0}
    largest_slope = 5.0

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        tied = self.settings["smoothing"] == 1
        return text_recipe(preset, prior=7.0, inertia=0.001, tied=tied)

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        confidence = 0.1 + 0.25 * tf.sqrt(values)
        return confidence * tf.square(cells.score - tf.math.log(values)) / 2

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        return tf.nn.softplus(cells.score)


class SwivelTable(Swivel):
    largest_slope = UNCLIPPED

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return table_recipe(counts, dim, preset, slope=0.1 + 0.15 * mean_value(counts) ** 0.5)
