"""Swivel: Shazeer, Doherty, Evans and Waterson (2016)."""

from typing import Any, ClassVar

from trainer.counting.kinds import Kind
from trainer.model import ops
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.settings import PmiSettings
from trainer.model.likelihoods.training_defaults import table_rule, text_rule
from trainer.model.scorer import Cells


class Swivel(Likelihood):
    """Weighted least squares on log counts, and a soft hinge at a count of 1 on empty cells."""

    default_rules: ClassVar = {
        Kind.TEXT: text_rule(prior=7.0, inertia=0.001),
        Kind.COUNTS: table_rule(lambda mean: 0.1 + 0.15 * mean**0.5),
    }
    settings_type = PmiSettings

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        confidence = 0.1 + 0.25 * ops.sqrt(values)
        return confidence * ops.square(cells.score - ops.log(values)) / 2

    def empty_loss(self, cells: Cells) -> Any:
        return ops.softplus(cells.score)
