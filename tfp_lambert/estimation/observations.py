"""Checks the values, weights and censoring that a fit is given, and finds their support."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from tfp_lambert.columns import name_of
from tfp_lambert.estimation.arguments import as_vector, checked_marks, checked_weights
from tfp_lambert.estimation.support import (
    MINIMUM_DISTINCT,
    MINIMUM_SIZE,
    Support,
    names_a_percentage,
)

# A long table of frequencies has rare values in its tails. So in this many rows, whole weights that
# all exceed this are a survey's.
_LONG_TABLE, _RARE = 30, 10


class Limits(NamedTuple):
    """What is known of each of `n` values. The ends are equal for an exact one."""

    lower: np.ndarray
    upper: np.ndarray

    @property
    def is_censored(self) -> np.ndarray:
        return self.lower < self.upper

    @property
    def recorded(self) -> np.ndarray:
        """The lower end, or the upper where there is no other."""
        return np.where(np.isinf(self.lower), self.upper, self.lower)


@dataclasses.dataclass(frozen=True)
class Observations:
    """`n` values in their own order and units.

    Attributes:
        weights: `[n]`. Whole numbers are kept as counts of repeats. Others are relative, and are
            scaled to sum to Kish's effective sample size.
        are_repeats: Which of those two the weights are.
        has_guessed_ceiling: Whether the upper bound rests only on the values' coming near it.
    """

    limits: Limits
    weights: np.ndarray
    are_repeats: bool
    support: Support
    name: str
    has_guessed_ceiling: bool

    @classmethod
    def of(
        cls,
        data: Any,
        support: Any = "auto",
        weights: Any = None,
        censored: Any = None,
        name: str = "",
    ) -> "Observations":
        """Takes the arguments of `fit`. Raises a ValueError that names what cannot be fitted.

        The column's `name`, or else that of a pandas series, may say that it is a percentage.
        """
        for keyword, column in ("weights", weights), ("censored", censored):
            check_aligned(keyword, column, data)
        limits = _from_scipy(data) if is_censored_data(data) else _from_mask(data, censored)
        scaled, are_repeats = _scaled_weights(weights, len(limits.lower))
        is_used = scaled > 0.0
        used = Limits(limits.lower[is_used], limits.upper[is_used])
        _check_size(used, scaled[is_used])
        repeats = scaled[is_used] if are_repeats and weights is not None else None
        name = name or name_of(data)
        found = _find_support(used, support, repeats, name)
        is_stated = not isinstance(support, str) or names_a_percentage(name)
        is_guessed = not is_stated and used.lower.max() < found.high < np.inf
        return cls(limits, scaled, are_repeats, found, name, bool(is_guessed))

    @functools.cached_property
    def values(self) -> np.ndarray:
        """`[n]`: each value, or its limit."""
        return self.limits.recorded

    @property
    def variances(self) -> np.ndarray:
        """`[n]`, as in `Rows`."""
        return self.weights if self.are_repeats else self.weights**2

    @property
    def size(self) -> int:
        """The number of values, with repeats."""
        return round(float(np.sum(self.weights if self.are_repeats else self.weights > 0.0)))

    @property
    def is_weighted(self) -> bool:
        return bool(np.any(self.weights != 1.0))

    @functools.cached_property
    def at_masses(self) -> np.ndarray:
        """Which values are at the lower point mass, and which at the upper: `[2, n]`."""
        return self.support.at_masses(self.values) & ~self.limits.is_censored

    def unrounded(self) -> Limits:
        """The limits of the continuous value that a count is the rounding of.

        A censored count lies above its limit, as a survival time does. Where no exact count
        reaches the limit, as with "5 or more", it may also equal it.
        """
        if not self.support.is_count:
            return self.limits
        lower, upper = self.limits
        is_censored = self.limits.is_censored
        is_passed = is_censored & (lower <= lower[~is_censored].max())
        return Limits(np.where(is_passed, lower + 0.5, lower - 0.5), upper + 0.5)

    def describe(self) -> list[str]:
        """Sentences on what was assumed."""
        lines = self.support.describe()
        lower, upper = self.limits
        is_censored = self.limits.is_censored
        if is_censored.any():
            share = np.average(is_censored, weights=self.weights)
            are_lower = np.isinf(upper[is_censored]).all()
            meaning = "lower limits" if are_lower else "limits or intervals"
            lines.append(f"Censored: {share:.1%} of the values are only {meaning}.")
            last = max(lower.max(), upper[np.isfinite(upper)].max())
            if np.any(np.isinf(upper) & (lower == last)):
                lines[-1] += f" Above {last:.12g}, quantiles rest on the family alone."
        if self.is_weighted and self.are_repeats:
            lines.append(f"Weights: whole numbers, so they count repeats of {len(lower):,} rows.")
        elif self.is_weighted:
            lines.append(f"Weights: relative, and worth {self.weights.sum():,.0f} equal values.")
        return lines


def is_censored_data(data: Any) -> bool:
    """Whether it is a `scipy.stats.CensoredData`. That module is slow to import."""
    return hasattr(data, "num_censored")


def check_distinct(values: np.ndarray, subject: str = "The sample") -> None:
    """Raises a ValueError if `values` take too few distinct numbers for a fit."""
    low, high = values.min(), values.max()
    if low == high:
        raise ValueError(f"{subject} is constant: every value is {low:g}.")
    if not np.any((values > low) & (values < high)):
        raise ValueError(
            f"{subject} has only two distinct values, and a fit needs {MINIMUM_DISTINCT}."
        )


def check_aligned(name: str, column: Any, data: Any) -> None:
    if column is not None and is_censored_data(data):
        raise ValueError(
            f"A CensoredData keeps no order, so `{name}` cannot be matched to it. "
            "Pass the values, and mark lower limits with `censored`."
        )
    if hasattr(column, "iloc") and hasattr(data, "iloc") and not column.index.equals(data.index):
        raise ValueError(f"`{name}` has another index than the values. Align them, or pass arrays.")


def _from_scipy(data: Any) -> Limits:
    # SciPy gives these no public names.
    exact, left, right, intervals = data._uncensored, data._left, data._right, data._interval
    lower = np.r_[exact, np.full(len(left), -np.inf), right, intervals[:, 0]]
    upper = np.r_[exact, left, np.full(len(right), np.inf), intervals[:, 1]]
    return Limits(lower, upper)


def _from_mask(data: Any, censored: Any) -> Limits:
    values = as_vector(data)
    for problem, is_wrong in ("NaN or missing", np.isnan(values)), ("infinite", np.isinf(values)):
        if is_wrong.any():
            raise ValueError(
                f"{is_wrong.sum()} of the {len(values)} values are {problem}. Drop them first."
            )
    if censored is None:
        return Limits(values, values)
    return Limits(values, np.where(checked_marks(censored, len(values)), np.inf, values))


def _scaled_weights(weights: Any, size: int) -> tuple[np.ndarray, bool]:
    if weights is None:
        return np.ones(size), True
    numbers = checked_weights(weights, size)
    used = numbers[numbers > 0.0]
    are_a_surveys = len(used) >= _LONG_TABLE and used.min() > _RARE
    if np.all(numbers == np.round(numbers)) and not are_a_surveys:
        return numbers, True
    numbers /= numbers.max()
    return numbers * (numbers.sum() / np.sum(numbers**2)), False


def _check_size(limits: Limits, weights: np.ndarray) -> None:
    size = round(weights.sum())
    if size < MINIMUM_SIZE:
        reason = ", which is what these weights are worth" if np.any(weights != 1.0) else ""
        raise ValueError(
            f"Too few values: a fit needs at least {MINIMUM_SIZE}, not {size}{reason}."
        )
    known = round(min(weights @ np.isfinite(end) for end in limits))
    if known < MINIMUM_SIZE:
        raise ValueError(
            f"Too many values are censored: a fit needs at least {MINIMUM_SIZE} that are not, "
            f"and has {known} of {size:,}."
        )
    check_distinct(limits.recorded)


def _find_support(limits: Limits, given: Any, repeats: np.ndarray | None, name: str) -> Support:
    lower, upper = limits
    is_censored = limits.is_censored
    support = Support.of(
        limits.recorded,
        given,
        weights=repeats,
        censored=is_censored,
        name=name,
        may_be_count=bool(np.isinf(upper[is_censored]).all()),
    )
    is_beyond = is_censored & ((upper <= support.low) | (lower >= support.high))
    if is_beyond.any() and isinstance(given, str):
        return Support()  # "at most 0" says that values may be negative
    if is_beyond.any():
        raise ValueError(
            f"The value {limits.recorded[is_beyond][0]:.12g} is censored at a bound of the "
            "support, so it has nowhere to lie. Mark it as exact, or leave that side open."
        )
    if support.has_high_mass and np.any(is_censored & (upper >= support.high)):
        raise ValueError(
            f"Values pile up at {support.high:.12g}, and a censored one may or may not be among "
            "them. Leave that side of the support open, and mark those values as censored too."
        )
    return support
