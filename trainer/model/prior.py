"""The prior on an encoder's weights."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from trainer.model import ops
from trainer.model.encoder import TableEncoder

PRECISION = "prior_precision"
"""The constant that holds the precision of a key's factors."""


@dataclasses.dataclass(frozen=True)
class OffsetPrior:
    """Of a key's offsets δ in all periods, at a precision of 1.

    Unordered ones are independent normals. Ordered ones take a random walk, whose mean is as free
    as one step: the log-density is `-(Σ |δ[t + 1] - δ[t]|² + Σ |δ[t]|² / periods) / 2`.
    """

    periods: int
    ordered: bool

    def log_density(self, offsets: np.ndarray) -> Any:
        """Of `[periods, ...]` offsets, less a constant."""
        if not self.ordered:
            return -np.sum(offsets**2) / 2
        return -(np.sum(np.diff(offsets, axis=0) ** 2) + np.sum(offsets**2) / self.periods) / 2

    def gradient(self, own: Any, adjacent: Sequence[Any]) -> Any:
        """In one period's offsets. The first and the last stand in for the neighbour they lack."""
        if not self.ordered:
            return -own
        return adjacent[0] + adjacent[1] - (2 + 1 / self.periods) * own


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
