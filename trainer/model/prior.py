"""The prior on an encoder's weights."""

import dataclasses
from typing import Any

import numpy as np

from trainer.model import ops
from trainer.model.encoder import TableEncoder

PRECISION = "prior_precision"
"""The name of the constant that holds the precision of a key's factors."""


@dataclasses.dataclass(frozen=True)
class GaussianPrior:
    """Independent normal distributions with the mean 0.

    The methods take `[n, width]` weights and the `[n]` precisions of those keys' factors.
    """

    encoder: TableEncoder

    def log_density(self, weights: Any, precision: Any) -> Any:
        """Each weight's term of the log density, up to a constant, as `[n, width]`.

        For a posterior, the terms are those of `-KL(posterior ‖ prior)`.
        """
        factors, offsets, log_deviations = self.encoder.split(weights)
        penalties = [
            precision[:, None] * factors**2 / 2,
            offsets**2 * self._offset_precisions / 2,
        ]
        if self.encoder.posterior:
            variances = ops.exp(2 * log_deviations)
            penalties.append(precision[:, None] * variances / 2 - log_deviations)
        return -ops.side_by_side(penalties)

    def gradient(self, weights: Any, precision: Any) -> Any:
        """The `[n, width]` gradient of `log_density` with respect to the weights."""
        factors, offsets, log_deviations = self.encoder.split(weights)
        gradients = [precision[:, None] * factors, offsets * self._offset_precisions]
        if self.encoder.posterior:
            variances = ops.exp(2 * log_deviations)
            gradients.append(precision[:, None] * variances - 1)
        return -ops.side_by_side(gradients)

    @property
    def _offset_precisions(self) -> np.ndarray:
        return np.array(list(self.encoder.offsets.values()), np.float32)
