"""The prior on an encoder's weights."""

import dataclasses
from typing import Any

import numpy as np

from trainer.model import ops
from trainer.model.encoder import TableEncoder

PRECISION = "prior_precision"
"""The constant that holds the precision of a key's factors."""


@dataclasses.dataclass(frozen=True)
class GaussianPrior:
    """Independent normals about 0, for `[n, width]` weights and their keys' `[n]` precisions."""

    encoder: TableEncoder

    def log_density(self, weights: Any, precision: Any) -> Any:
        """Each weight's share, less a constant. For a posterior, that of -KL(posterior ‖ prior)."""
        factors, offsets, log_deviations = self.encoder.split(weights)
        parts = [precision[:, None] * factors**2 / 2, offsets**2 * self._of_offsets / 2]
        if self.encoder.posterior:
            parts.append(precision[:, None] * ops.exp(2 * log_deviations) / 2 - log_deviations)
        return -ops.side_by_side(parts)

    def gradient(self, weights: Any, precision: Any) -> Any:
        factors, offsets, log_deviations = self.encoder.split(weights)
        parts = [precision[:, None] * factors, offsets * self._of_offsets]
        if self.encoder.posterior:
            parts.append(precision[:, None] * ops.exp(2 * log_deviations) - 1)
        return -ops.side_by_side(parts)

    @property
    def _of_offsets(self) -> np.ndarray:
        return np.array(list(self.encoder.offsets.values()), np.float32)
