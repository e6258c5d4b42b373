"""Skip-gram with the full softmax (Mikolov et al., 2013)."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Cells, Recipe
from trainer.likelihoods.poisson import Poisson, PoissonCounts
from trainer.likelihoods.recipes import UNCLIPPED, table_recipe, text_recipe
from trainer.likelihoods.table_statistics import mean_value


class SkipGram(Poisson):
    """A Poisson with a free bias for each row, and none to learn for a column.

    The best bias is `log x_i - log Σ_j exp(θ_i·β_j)`, at which the loss is the softmax's, up to a
    constant. So the two have the same optimum, and no shard needs a whole row.

    A smoothing of α weighs each context of the softmax by `x_j^α`. A shift would change nothing.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"smoothing": 0.0}
    terms: ClassVar[Mapping[str, float]] = {"bias": 0.0}

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return text_recipe(preset, prior=10.0, inertia=0.003, tied=False)

    def distribution(self, cells: Cells) -> PoissonCounts:
        return super().distribution(_fixed_column_bias(cells))

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        return super().filled_loss(_fixed_column_bias(cells), values)

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        return super().empty_loss(_fixed_column_bias(cells))


class SkipGramTable(SkipGram):
    largest_slope = UNCLIPPED

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return table_recipe(counts, dim, preset, slope=mean_value(counts) ** 0.75)


def _fixed_column_bias(cells: Cells) -> Cells:
    """Both sides have every term. The columns' then gets no gradient, and stays at 0."""
    return dataclasses.replace(cells, column={"bias": tf.stop_gradient(cells.column["bias"])})
