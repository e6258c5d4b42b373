"""The prior that ties a word's periods together."""

import dataclasses
from collections.abc import Sequence
from typing import Any


@dataclasses.dataclass(frozen=True)
class OffsetPrior:
    """The prior of a key's offsets δ in all periods, at a precision of 1.

    Unordered ones are independent normals. Ordered ones take a random walk, whose mean is as free
    as one step: the log-density is `-(Σ |δ[t + 1] - δ[t]|² + Σ |δ[t]|² / periods) / 2`.
    """

    periods: int
    ordered: bool

    def gradient(self, offsets: Any, adjacent: Sequence[Any]) -> Any:
        """The gradient of the log-density in one period's offsets, as arrays or as tensors.

        Args:
            adjacent: the offsets in the periods before and after, if they are ordered. The first
                and the last period stand in for the neighbour that they lack.
        """
        if not self.ordered:
            return -offsets
        before, after = adjacent
        return before + after - (2 + 1 / self.periods) * offsets
