"""A column's own distribution, to set beside a fit."""

import dataclasses
import math

import numpy as np


@dataclasses.dataclass(frozen=True)
class Observed:
    """Kaplan and Meier's estimate, which without censoring gives each value its weight's share.

    Attributes:
        values: `[n]`, those that are not censored, in order.
        shares: `[n]`, their probabilities. What they lack of 1 lies beyond the last of them.
    """

    values: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, weights: np.ndarray | None, censored: np.ndarray | None
    ) -> "Observed":
        """Takes `[n]` values, any weights, and any mask of those that are only lower limits."""
        weights = np.ones(len(values)) if weights is None else weights
        censored = np.zeros(len(values), bool) if censored is None else censored
        order = np.lexsort([censored, values])
        order = order[weights[order] > 0.0]
        weights, is_exact = weights[order], ~censored[order]
        if is_exact.all():
            return cls(values[order], weights / weights.sum())
        at_risk = weights[::-1].cumsum()[::-1]
        survival = np.cumprod(1.0 - is_exact * weights / at_risk)
        return cls(values[order][is_exact], -np.diff(survival, prepend=1.0)[is_exact])

    def quantile(self, probability: float) -> float:
        """NaN where censoring hides it. Between values of equal weight, it interpolates."""
        totals = self.shares.cumsum()
        if np.ptp(self.shares) == 0.0 and math.isclose(totals[-1], 1.0):
            return float(np.quantile(self.values, probability))
        if probability > totals[-1]:
            return math.nan
        return float(self.values[np.searchsorted(totals, probability)])
