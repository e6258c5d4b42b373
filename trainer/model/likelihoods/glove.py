"""GloVe: Pennington, Socher and Manning (2014)."""

from typing import Any, ClassVar

from trainer.counting.kinds import Kind
from trainer.model import ops
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.settings import Settings
from trainer.model.likelihoods.training_defaults import table_rule, text_rule
from trainer.model.scorer import Cells


class GloVeSettings(Settings, frozen=True):
    """The settings of `GloVe`. From a count of `x_max` on, a cell has its full weight."""

    x_max: float = 10.0


class GloVe(Likelihood):
    """Weighted least squares on the log counts of filled cells.

    Its biases are free, and would undo a shift or a smoothing. They start at the log marginals.
    """

    default_rules: ClassVar = {
        Kind.TEXT: text_rule(prior=6.0, inertia=0.0, clip=1e4),
        Kind.COUNTS: table_rule(lambda mean: 0.3, clip=1e4),
    }
    settings_type = GloVeSettings
    settings: GloVeSettings
    offsets: ClassVar = {"bias": 0.0}
    has_empty_loss = False

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        weight = ops.minimum(values / self.settings.x_max, 1.0) ** 0.75
        return weight * ops.square(cells.score - ops.log(values))
