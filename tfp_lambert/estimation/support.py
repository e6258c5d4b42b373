"""Finds the values that a column can take: its bounds, point masses, and whether it is a count."""

import dataclasses
import math
import re
import reprlib
from typing import Any

import numpy as np

from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.family import LambertWFamily
from tfp_lambert.distributions.links import Link, body_edges
from tfp_lambert.estimation.arguments import one_number

MINIMUM_SIZE = 8
MINIMUM_DISTINCT = 3

# Whole numbers are counts if a quarter of them lie within this span, so that one has a probability
# of about 1%. Others, such as prices in dollars, are as good as continuous.
_COUNT_SPAN = 25
# This many values are expected beyond a bound before their absence shows it: chance gives e^-5.
_PILE = 5.0
# A pile is this many times as high as any of its `_NEIGHBOURS` nearest values.
_PILE_RATIO, _NEIGHBOURS = 3.0, 10
_LEAST_END_SHARE = 0.01  # of its last value, for a scale such as ratings to end without a pile
_PERCENT_NAME = re.compile(r"%|percent(?!ile)|(?<![a-z])pct(?![a-z])", re.IGNORECASE)
# Measures that often come near 100, or 1, and may pass it.
_MEASURE_NAME = re.compile(
    r"(?<![a-z])(age|weight|wt|kg|lbs?|height|length|cm|mm|temp|temperature|speed|mph|price|cost"
    r"|time|duration|seconds|minutes|hours|days|years)(?![a-z])",
    re.IGNORECASE,
)
_SHARE_NAME = re.compile(r"share|fraction|proportion|ratio|rate|score|prob", re.IGNORECASE)
_CHANGE_NAME = re.compile(r"change|growth|return|increase|gain|diff", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Support:
    """The values that a distribution can take.

    Attributes:
        low, high: The bounds, which are infinite where there is none.
        has_low_mass, has_high_mass: Whether the bound itself has a probability of its own.
        is_count: Whether the values are whole numbers.
    """

    low: float = -math.inf
    high: float = math.inf
    has_low_mass: bool = False
    has_high_mass: bool = False
    is_count: bool = False

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        given: Any = "auto",
        *,
        weights: np.ndarray | None = None,
        censored: np.ndarray | None = None,
        name: str = "",
        may_be_count: bool = True,
    ) -> "Support":
        """Infers the support of a column.

        Args:
            values: `[n]` finite numbers.
            given: "auto", "none" or None for the whole real line, or `(low, high)` with None for
                an open side. A `Support` is returned as it is.
            weights: `[n]`, how many times each value was seen.
            censored: `[n]`, which values are only lower limits.
            name: The column's name, which may say that it is a percentage, or that it is none.
            may_be_count: False if whole numbers are known to be limits of a continuous value.

        Raises:
            ValueError: If `given` is none of these, or a value lies outside it.
        """
        if isinstance(given, Support):
            return given
        if given is None or (isinstance(given, str) and given == "none"):
            return cls()
        is_exact = np.ones(len(values), bool) if censored is None else ~censored
        tally = _Tally.of(values[is_exact], None if weights is None else weights[is_exact])
        is_count = may_be_count and bool(np.all(values == np.round(values))) and tally.is_coarse()
        if isinstance(given, str) and given == "auto":
            low = _low_bound(tally, values.min())
            high = _high_bound(tally, is_count, name) if is_exact.all() else math.inf
            if is_count and high <= 10 and values.min() == 1:
                low = 1.0  # a scale of ratings
        else:
            low, high = _checked_bounds(given, values)
            if is_count:
                low, high = float(np.ceil(low)), float(np.floor(high))
        return cls(low, high, *tally.masses(low, high, is_count), is_count)

    @property
    def edges(self) -> tuple[float, float]:
        """Where the body, which is all but the point masses, is cut."""
        return body_edges(*dataclasses.astuple(self))

    @property
    def links(self) -> tuple[str, ...]:
        """The links that keep a value within these bounds, after the identity."""
        if math.isfinite(self.high - self.low):
            return ("identity", "log", "logit") if self.low >= 0.0 else ("identity", "logit")
        return ("identity", "log") if self.low >= 0.0 else ("identity",)

    def link(self, name: str) -> Link:
        """The link of that name for these bounds."""
        return Link.named(name, *self.edges)

    def at_masses(self, values: np.ndarray) -> np.ndarray:
        """Which of `[n]` values are at the lower point mass, and which at the upper: `[2, n]`."""
        at_low, at_high = values == self.low, values == self.high
        return np.stack([at_low & self.has_low_mass, at_high & self.has_high_mass])

    def distribution(
        self, body: LambertWFamily, link: str, low_mass: Any = None, high_mass: Any = None
    ) -> BoundedLambertW:
        """`body` within these bounds. A mass is used only if its bound has one."""
        low_mass = low_mass if self.has_low_mass else None
        high_mass = high_mass if self.has_high_mass else None
        return BoundedLambertW(body, self.low, self.high, low_mass, high_mass, link, self.is_count)

    def describe(self) -> list[str]:
        """A sentence on what is assumed, unless that is nothing."""
        if self == Support():
            return []
        low, high = f"{self.low:.12g}", f"{self.high:.12g}"
        text = "Support: whole numbers" if self.is_count else "Support: values"
        if math.isfinite(self.high - self.low):
            text += f" from {low} to {high}"
        elif math.isfinite(self.low):
            text += f" of {low} or more"
        elif math.isfinite(self.high):
            text += f" of {high} or less"
        piles = [low] * self.has_low_mass + [high] * self.has_high_mass
        if piles:
            text += f", with a point mass at {' and at '.join(piles)}"
        return [f"{text}."]


@dataclasses.dataclass(frozen=True)
class _Tally:
    """The distinct values in order, and how often each was seen."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None) -> "_Tally":
        if weights is None:
            return cls(*np.unique(values, return_counts=True))
        distinct, places = np.unique(values, return_inverse=True)
        return cls(distinct, np.bincount(places, weights, len(distinct)))

    def mirrored(self) -> "_Tally":
        return _Tally(-self.values[::-1], self.counts[::-1])

    def where(self, mask: np.ndarray | slice) -> "_Tally":
        return _Tally(self.values[mask], self.counts[mask])

    def quantile(self, p: Any) -> Any:
        totals = np.cumsum(self.counts)
        return self.values[np.searchsorted(totals, np.multiply(p, totals[-1]))]

    def is_coarse(self) -> bool:
        """Whether steps of 1 are large for these values, apart from any piles at their ends."""
        inner = self.where(slice(1, -1))
        if len(inner.values) < 2:
            return len(self.values) > 0 and bool(np.ptp(self.values) < _COUNT_SPAN)
        starts = np.linspace(0.0, 0.75, 16)
        spans = inner.quantile(starts + 0.25) - inner.quantile(starts)
        # Tens or thousands tie too, but have no value in between.
        has_unit_steps = np.gcd.reduce(np.diff(self.values).clip(max=2**53).astype(np.int64)) == 1
        is_dense = spans.min() < _COUNT_SPAN and np.diff(self.values).min() < _COUNT_SPAN
        return bool(has_unit_steps and is_dense)

    def starts_abruptly(self) -> bool:
        """Whether so many values equal the lowest that it must be a bound."""
        if len(self.values) < MINIMUM_DISTINCT:
            return False
        first, second = self.values[:2]
        is_one_step = math.isclose(second - first, np.diff(self.values).min(), rel_tol=1e-4)
        # A pile far from the rest is a code, such as -999, and is left for the diagnosis to name.
        is_far = second - first > self.where(slice(1, None)).quantile(0.75) - second
        if is_far and not is_one_step:
            return False
        count, neighbours = self.counts[0], self.counts[1 : 1 + _NEIGHBOURS]
        if count >= max(_PILE, _PILE_RATIO * neighbours.max()):
            return True
        expected_beyond = count * min(1.0, count / neighbours[0])
        is_common = count >= _LEAST_END_SHARE * self.counts.sum()
        return bool(is_one_step and is_common and expected_beyond >= _PILE)

    def upper_tail(self, bound: float) -> tuple[float, float]:
        """Where the top tenth starts, and how many values an exponential tail has past `bound`."""
        size = self.counts.sum()
        start = self.quantile(1.0 - np.clip(10.0 / size, 0.1, 0.5))
        tail = self.where(self.values > start)
        if not len(tail.values):
            return start, 0.0
        mean_excess = np.average(tail.values - start, weights=tail.counts)
        return start, tail.counts.sum() * math.exp((start - bound) / mean_excess)

    def masses(self, low: float, high: float, is_count: bool) -> tuple[bool, bool]:
        """Whether each bound is a point mass.

        A continuous value is never exactly at a bound by chance. A count may be, so it must
        outnumber its neighbour, and leave enough other counts for a fit.
        """
        if not len(self.values):
            return False, False
        has_low, has_high = bool(self.values[0] == low), bool(self.values[-1] == high)
        if not is_count:
            return has_low, has_high
        has_low &= self._count_of(low) > self._count_of(low + 1)
        has_high &= self._count_of(high) > self._count_of(high - 1)
        body = self.counts[int(has_low) : len(self.counts) - has_high]
        is_enough = len(body) >= MINIMUM_DISTINCT and bool(body.sum() >= MINIMUM_SIZE)
        return has_low and is_enough, has_high and is_enough

    def _count_of(self, value: float) -> float:
        return float(self.counts[self.values == value].sum())


def names_a_percentage(name: str) -> bool:
    """Whether a column's name says that it is a share of 100. A change in percent is none."""
    return bool(_PERCENT_NAME.search(name) and not _CHANGE_NAME.search(name))


def _low_bound(tally: _Tally, lowest: float) -> float:
    if tally.starts_abruptly() and tally.values[0] == lowest:
        return float(lowest) + 0.0
    return 0.0 if lowest >= 0.0 else -math.inf


def _high_bound(tally: _Tally, is_count: bool, name: str) -> float:
    if tally.mirrored().starts_abruptly():
        return float(tally.values[-1]) + 0.0
    if len(tally.values) < MINIMUM_DISTINCT or tally.values[0] < 0.0 or tally.values[-1] > 100.0:
        return math.inf
    positive, highest = tally.where(tally.values > 0.0), tally.values[-1]
    bound = 1.0 if highest <= 1.0 else 100.0
    if highest == bound and (tally.counts[-1] > 1 or not is_count):
        return bound
    is_measure = _MEASURE_NAME.search(name) and not _SHARE_NAME.search(name)
    if is_measure and not names_a_percentage(name):
        return math.inf
    # Without a value at the bound, the others must come near it. Few columns but proportions fill
    # the range up to 1, while many that are no percentage stay under 100.
    start, expected_beyond = positive.upper_tail(bound)
    is_near = start > 1.0 / 3.0 if bound == 1.0 else start > 50.0 and expected_beyond > 0.25
    if is_near or expected_beyond > _PILE:
        return bound
    return 100.0 if names_a_percentage(name) else math.inf


def _checked_bounds(given: Any, values: np.ndarray) -> tuple[float, float]:
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != 2:
        raise ValueError(
            f'`support` must be "auto", "none" or a pair such as (0, None), '
            f"not {reprlib.repr(given)}."
        )
    low = -math.inf if given[0] is None else one_number("support[0]", given[0])
    high = math.inf if given[1] is None else one_number("support[1]", given[1])
    if not low < high:
        raise ValueError(f"The support's bounds must rise, but are {low:g} and {high:g}.")
    outside = values[(values < low) | (values > high)]
    if outside.size:
        raise ValueError(
            f"{outside.size:,} value(s), such as {outside[0]:.12g}, lie outside the support from "
            f"{low:g} to {high:g}. Correct them, or widen it."
        )
    return low, high
