"""Skip-gram with negative sampling (Mikolov et al., 2013), summed over the counts."""

from typing import Any, ClassVar

from trainer.counting.kinds import Kind
from trainer.model import ops
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.settings import PmiSettings
from trainer.model.likelihoods.training_defaults import table_rule, text_rule
from trainer.model.scorer import Cells


class NegativeSamplingSettings(PmiSettings, frozen=True):
    """The shift is the number of negative samples for each occurrence of a pair."""

    shift: float = 5.0


class NegativeSampling(Likelihood):
    """Tells a pair's `x` occurrences from its expected `k x_i x_j / N` negative samples.

    That expectation is the exponential of the two fixed biases. The optimum is `θ·β = PMI - log k`.
    """

    default_rules: ClassVar = {
        Kind.TEXT: text_rule(prior=7.0, inertia=0.003),
        Kind.COUNTS: table_rule(lambda mean: 0.4 * mean**0.75),
    }
    settings_type = NegativeSamplingSettings

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        return values * ops.softplus(-_logit(cells)) + self.empty_loss(cells)

    def empty_loss(self, cells: Cells) -> Any:
        negatives = ops.exp(cells.row["bias"]) * ops.exp(cells.column["bias"])
        return negatives * ops.softplus(_logit(cells))


def _logit(cells: Cells) -> Any:
    """The score without the biases."""
    return cells.score - (cells.row["bias"] + cells.column["bias"])
