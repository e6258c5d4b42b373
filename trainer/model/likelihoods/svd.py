"""The truncated SVD of shifted positive PMI (Levy and Goldberg, 2014), or of log counts."""

from typing import Any, ClassVar

import numpy as np

from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model import ops
from trainer.model.likelihoods.base import HIDDEN, Likelihood
from trainer.model.likelihoods.settings import PmiSettings
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.scorer import Cells, Constants


def _training_defaults(counts: Counts, dim: int, preset: str) -> TrainingDefaults:
    return TrainingDefaults(learning_rate=0.0, prior=0.0, epochs=0, start="svd", noise=0.0)


class SvdSettings(PmiSettings, frozen=True):
    """The settings of `Svd`. A `shift` of 0 asks for log counts, which have no smoothing."""

    smoothing: float = 0.75

    def to_dict(self) -> dict[str, Any]:
        # They are given back as options, and `Svd.check` refuses a smoothing beside a shift of 0.
        return super().to_dict() if self.shift else {"shift": self.shift}


class Svd(Likelihood):
    """Least squares on `max(PMI - log k, 0)`, or for `k = 0` on `max(log x, 0)`.

    Both are 0 on the empty cells, so the optimum is the truncated SVD of a sparse matrix.
    """

    default_rules: ClassVar = {Kind.TEXT: _training_defaults, Kind.COUNTS: _training_defaults}
    settings_type = SvdSettings
    settings: SvdSettings
    takes_steps = False

    @classmethod
    def check(cls, config: Config) -> None:
        if config.likelihood.shift == 0 and config.likelihood.smoothing is not None:
            raise InputError("--smoothing does not apply to --shift 0. Leave it out.")

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        if self.settings.shift:
            return super().constants(counts)
        return {"bias": np.zeros(counts.shape[0])}, {"bias": np.zeros(counts.shape[1])}

    def extra_direction(self, counts: Counts) -> None:
        return None

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        target = ops.log(values) - cells.row["bias"] - cells.column["bias"]
        return ops.square(cells.products - ops.maximum(target, 0.0))

    def empty_loss(self, cells: Cells) -> Any:
        # 0 for a hidden cell, and 1 for any other.
        shown = ops.minimum(ops.maximum(cells.products - HIDDEN / 2, 0.0), 1.0)
        return ops.square(shown * cells.products)
