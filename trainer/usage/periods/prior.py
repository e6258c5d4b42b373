"""The prior that ties a word's periods together."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np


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
