"""Negative binomial factorization with a log link."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.stats
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Cells, Constants, Likelihood, Recipe, log_expected
from trainer.likelihoods.recipes import UNCLIPPED, table_recipe, text_recipe
from trainer.likelihoods.table_statistics import mean_value, smoothed_biases

_TRIED_SHAPES = np.geomspace(1e-5, 10, 61)
_SAMPLED_KEYS = 256


class NegativeBinomialCounts(tfd.NegativeBinomial):
    """TFP's distribution, with the quantiles that it lacks. They need eager execution."""

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        stop = tf.sigmoid(-tf.cast(self.logits_parameter(), tf.float64))
        return tf.cast(scipy.stats.nbinom.ppf(p, self.total_count, stop), self.dtype)


class NegativeBinomial(Likelihood):
    """A count with mean `m = exp(μ)` and variance `m + m² / r`. All cells share the shape `r`."""

    defaults: ClassVar[Mapping[str, Any]] = {"shift": 1.0, "smoothing": 1.0}
    largest_slope = 5.0

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        tied = self.settings["smoothing"] == 1
        return text_recipe(preset, prior=10.0, inertia=0.003, tied=tied)

    def shared(self, counts: Counts) -> dict[str, float]:
        """The shape at which the marginals alone would fill as many cells as are filled."""
        sides = log_expected(counts.marginals[0].sums, counts.marginals[1].sums)
        levels = (np.arange(_SAMPLED_KEYS) + 0.5) / _SAMPLED_KEYS
        means = np.exp(np.add.outer(*(np.quantile(side, levels) for side in sides)))
        means /= counts.observed_share
        filled = counts.marginals[0].cells.sum() / np.prod(counts.shape) / counts.observed_share
        expected = np.array([1 - np.mean((1 + means / r) ** -r) for r in _TRIED_SHAPES])
        return {"log_shape": float(np.log(_TRIED_SHAPES[np.argmin(abs(expected - filled))]))}

    def distribution(self, cells: Cells) -> NegativeBinomialCounts:
        log_shape = cells.shared["log_shape"]
        return NegativeBinomialCounts(
            tf.exp(log_shape), logits=cells.score - log_shape, require_integer_total_count=False
        )

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        return -self.distribution(cells).log_prob(values)

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        log_shape = cells.shared["log_shape"]
        return tf.exp(log_shape) * tf.nn.softplus(cells.score - log_shape)


class NegativeBinomialTable(NegativeBinomial):
    """A table's sums hang on a few large counts, so its biases are learned."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    terms: ClassVar[Mapping[str, float]] = {"bias": 1.0}
    largest_slope = UNCLIPPED

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return table_recipe(
            counts, dim, preset, slope=0.5 / np.log(np.e * (1 + mean_value(counts)))
        )

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        return smoothed_biases(counts)
