"""Negative binomial factorization with a log link."""

import math
from typing import Any, ClassVar

import numpy as np

from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.model import distributions, ops
from trainer.model.likelihoods import statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.poisson import LearnedBiases
from trainer.model.likelihoods.settings import PmiSettings, Settings
from trainer.model.likelihoods.training_defaults import table_rule, text_rule
from trainer.model.scorer import Cells

# The first shape is the best of these, on a grid of this many quantiles of each side's marginals.
_TRIED_SHAPES = np.geomspace(1e-5, 10, 61)
_SAMPLED_KEYS = 256


class NegativeBinomial(Probabilistic):
    """A count with mean `m = exp(μ)` and variance `m + m² / r`. All cells share the shape `r`."""

    default_rules: ClassVar = {Kind.TEXT: text_rule(prior=10.0, inertia=0.003)}
    settings_type: ClassVar[type[Settings]] = PmiSettings

    def shared(self, counts: Counts) -> dict[str, float]:
        """The shape at which the marginals alone would fill as many cells as are filled."""
        row_sums, column_sums = (side.sums for side in counts.marginals)
        rows, columns = statistics.log_expected(row_sums, column_sums)
        levels = (np.arange(_SAMPLED_KEYS) + 0.5) / _SAMPLED_KEYS
        log_means = np.add.outer(np.quantile(rows, levels), np.quantile(columns, levels))
        means = np.exp(log_means) / counts.observed_share
        filled_share = counts.filled / np.prod(counts.shape) / counts.observed_share
        expected_shares = np.array([1 - np.mean((1 + means / r) ** -r) for r in _TRIED_SHAPES])
        best = np.argmin(abs(expected_shares - filled_share))
        return {"log_shape": float(np.log(_TRIED_SHAPES[best]))}

    def distribution(self, cells: Cells) -> Any:
        log_shape = cells.shared["log_shape"]
        family = distributions.like(cells.products).NegativeBinomial
        return family(ops.exp(log_shape), logits=cells.score - log_shape)

    def empty_loss(self, cells: Cells) -> Any:
        log_shape = cells.shared["log_shape"]
        return ops.exp(log_shape) * ops.softplus(cells.score - log_shape)


class NegativeBinomialTable(LearnedBiases, NegativeBinomial):
    """`NegativeBinomial` for a table of counts."""

    default_rules: ClassVar = {
        Kind.COUNTS: table_rule(lambda mean: 0.5 / (1 + math.log1p(mean)), goal="likelihood")
    }
