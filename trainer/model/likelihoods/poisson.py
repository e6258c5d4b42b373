"""Poisson factorization with a log link."""

from typing import Any, ClassVar

import numpy as np

from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.model import distributions, ops
from trainer.model.likelihoods import statistics
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.settings import PmiSettings, Settings
from trainer.model.likelihoods.training_defaults import table_rule, text_rule
from trainer.model.scorer import Cells, Constants

# The loss is exact up to a mean of 10¹³. Beyond, its square would overflow Adagrad's sums.
_LARGEST_LOG_MEAN = 30.0


class Poisson(Probabilistic):
    """A count with mean `exp(μ)`. The gamma function extends the loss to weighted counts."""

    default_rules: ClassVar = {Kind.TEXT: text_rule(prior=10.0, inertia=0.003)}
    settings_type: ClassVar[type[Settings]] = PmiSettings

    def distribution(self, cells: Cells) -> Any:
        return distributions.like(cells.products).Poisson(log_rate=cells.score)

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        return self.empty_loss(cells) - values * cells.score + ops.lgamma(values + 1)

    def empty_loss(self, cells: Cells) -> Any:
        excess = ops.maximum(cells.score - _LARGEST_LOG_MEAN, 0.0)
        return ops.exp(ops.minimum(cells.score, _LARGEST_LOG_MEAN)) * (1 + excess)


class LearnedBiases(Probabilistic):
    """A table's sums hang on a few large counts, so its biases are learned."""

    settings_type: ClassVar[type[Settings]] = Settings
    offsets: ClassVar = {"bias": 1.0}

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """At first their sum is the log count that independence would give, with pseudocells."""
        pseudocount = statistics.PSEUDOCELLS * statistics.mean_value(counts)
        row_sums, column_sums = (side.sums for side in counts.marginals)
        rows, columns = statistics.log_expected(row_sums + pseudocount, column_sums + pseudocount)
        total = row_sums.sum()
        padded_total = total + pseudocount * len(rows)
        offset = np.log(total / padded_total / counts.observed_share) / 2
        return {"bias": rows + offset}, {"bias": columns + offset}


class PoissonTable(LearnedBiases, Poisson):
    """`Poisson` for a table of counts."""

    # It is here to compare likelihoods, and a prior that ranks well would ruin its own.
    default_rules: ClassVar = {
        Kind.COUNTS: table_rule(lambda mean: 0.7 * mean**0.75, goal="likelihood")
    }
