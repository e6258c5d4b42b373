"""Skip-gram with the full softmax (Mikolov et al., 2013)."""

import dataclasses
from typing import Any, ClassVar

from trainer.counting.kinds import Kind
from trainer.model import ops
from trainer.model.likelihoods.poisson import Poisson
from trainer.model.likelihoods.settings import PmiSettings, Settings
from trainer.model.likelihoods.training_defaults import table_rule, text_rule
from trainer.model.scorer import Cells


class SkipGramSettings(Settings, frozen=True):
    """The settings of `SkipGram`. At a `smoothing` of 0, all contexts weigh the same."""

    smoothing: float = 0.0


class SkipGram(Poisson):
    """A Poisson with a free bias for each row, and none to learn for a column.

    The best bias is `log x_i - log Σ_j exp(θ_i·β_j)`, at which the loss is the softmax's, up to a
    constant. So the two have the same optimum, and no shard needs a whole row.

    A smoothing of α weighs each context of the softmax by `x_j^α`. A shift would change nothing.
    """

    default_rules: ClassVar = {
        Kind.TEXT: text_rule(prior=10.0, inertia=0.003, tied=False),
        Kind.COUNTS: table_rule(lambda mean: mean**0.75),
    }
    settings_type = SkipGramSettings
    settings: SkipGramSettings
    offsets: ClassVar = {"bias": 0.0}

    @property
    def pmi(self) -> PmiSettings:
        return PmiSettings(smoothing=self.settings.smoothing)

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        return super().filled_loss(_fixed_column_bias(cells), values)

    def empty_loss(self, cells: Cells) -> Any:
        return super().empty_loss(_fixed_column_bias(cells))


def _fixed_column_bias(cells: Cells) -> Cells:
    """Both sides have every offset. The columns' then gets no gradient, and stays at 0."""
    fixed = {**cells.column, "bias": ops.stop_gradient(cells.column["bias"])}
    return dataclasses.replace(cells, column=fixed)
