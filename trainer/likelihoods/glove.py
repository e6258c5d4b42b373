"""GloVe: Pennington, Socher and Manning (2014)."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Cells, Likelihood, Recipe
from trainer.likelihoods.recipes import table_recipe, text_recipe


class GloVe(Likelihood):
    """Weighted least squares on the log counts of filled cells.

    Its biases are free, and would undo a shift or a smoothing. They start at the log marginals.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"x_max": 10.0}
    terms: ClassVar[Mapping[str, float]] = {"bias": 0.0}
    has_empty_loss = False

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        if not counts.symmetric:
            return table_recipe(counts, dim, preset, slope=0.3)
        return text_recipe(preset, prior=6.0, inertia=0.0, tied=True)

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        weight = tf.minimum(1.0, values / self.settings["x_max"]) ** 0.75
        return weight * tf.square(cells.score - tf.math.log(values))
