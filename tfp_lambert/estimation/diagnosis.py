"""Says what is wrong with a fit: its outliers, and the family that does better.

A sound fit costs one look at the ends of the sample. Others are fitted only once there is a doubt.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from tfp_lambert.estimation import mle
from tfp_lambert.estimation.goodness import goodness_of_fit
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.support import MINIMUM_DISTINCT, MINIMUM_SIZE
from tfp_lambert.estimation.tables import p_text
from tfp_lambert.estimation.transforms import KIND_NAMES

_DOUBT = 0.05  # a p-value below this is looked into
_POOR = 0.01  # and one below this is reported
_OUTLYING = 0.001  # the probability that a sample from the family is said to have an outlier
_REMOTE = 1e-6  # the probability of a gap that makes outliers, whatever the family
CLEARLY_BETTER = 10.0  # in AIC
_WIDE_GAP, _NARROW_GAP = 3.0, 1.3  # ratios of neighbours' distances from the median
_RIVAL_SIZE = 10_000  # other families are fitted to at most this many order statistics
_MANY_EQUAL = 0.05  # as a share of the sample


class Rival(NamedTuple):
    """Another family, by how much its AIC is lower at least, and whether it passes the test."""

    options: FitOptions
    theta: np.ndarray
    gain: float
    passes: bool


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    """The fit `theta` to the sorted values or residuals `rows`, whose test of fit gave `p_value`.

    Attributes:
        label: What a message calls the row at an index.
        tried: The kinds and bases that are known to do no better.
    """

    options: FitOptions
    rows: Rows
    theta: np.ndarray
    p_value: float
    label: Callable[[int], str]
    tried: frozenset[tuple[str, str]]

    def findings(self) -> list[str]:
        """Sentences on what is wrong and what to do about it. A sound fit has none."""
        outliers, is_rejected = self.outliers(), self.p_value < _POOR
        ends = np.array([0, -1])
        if not (outliers.size or self.p_value < _DOUBT or self.is_unlikely(ends).any()):
            return []
        rival = self.rival()
        if rival and outliers.size and not self.fits_without(outliers):
            # The family is at fault, so only what the better one rules out too is an outlier.
            outliers = dataclasses.replace(
                self, options=rival.options, theta=rival.theta
            ).outliers()
        sentences = [*(self.name_misfit() if is_rejected else []), *self.name_outliers(outliers)]
        if rival:
            sentences.append(self.name_rival(rival, "Otherwise, a" if outliers.size else "A"))
        elif is_rejected and not outliers.size:
            sentences.append(
                "No other family is clearly better: look for several peaks, a bound or rounding."
            )
        return sentences

    def name_misfit(self) -> list[str]:
        """A large sample rejects the slightest misfit, so its size is given too."""
        sentences = [
            f"The test of fit rejects it ({p_text(self.p_value)}), and its probabilities are off "
            f"by up to {self.largest_gap():.2g}."
        ]
        ends, weights = self.rows.ends, self.rows.weights
        if ends is not None:
            weights = weights * (ends[0] == ends[1])
        _, places, groups = np.unique(self.y, return_index=True, return_inverse=True)
        counts = np.bincount(groups, weights)
        if counts.max() >= max(_MANY_EQUAL * self.rows.size, 5):
            share, value = counts.max() / self.rows.size, self.label(places[counts.argmax()])
            sentences.append(f"{share:.0%} of the values are {value}, so they are not continuous.")
        return sentences

    def largest_gap(self) -> float:
        """Kolmogorov's distance, with an interval's weight spread over the levels that it spans."""
        rows = self.rows.merged()
        lower, upper = special.ndtr(self.options.likelihood.to_normal(rows, self.theta))
        weights = rows.weights / rows.size
        if rows.ends is None:
            order = np.argsort(lower)
            gaps = weights[order].cumsum() - lower[order]
            return float(max(gaps.max(), np.max(weights[order] - gaps)))
        widths = np.maximum(upper - lower, 1e-12)
        return max(
            abs(weights @ np.clip((level - lower) / widths, 0.0, 1.0) - level)
            for level in np.linspace(0.0, 1.0, 201)
        )

    def name_outliers(self, outliers: np.ndarray) -> list[str]:
        """One sentence, or none."""
        if len(outliers) < 2:
            return [f"The value {self.label(at)} is an outlier: check it." for at in outliers]
        _, firsts = np.unique(self.y[outliers], return_index=True)
        shown = firsts if len(firsts) <= 4 else firsts[[0, 1, -2, -1]]
        labels = [self.label(at) for at in outliers[shown]]
        if len(firsts) > 4:
            labels.insert(2, "...")
        return [f"{len(outliers):,} values are outliers: check {', '.join(labels)}."]

    def name_rival(self, rival: Rival, opening: str) -> str:
        kind, base = rival.options.family
        arguments = f'kind="{kind}"'
        if "student-t" in (base, self.options.base):
            arguments += f', base="{base}"'
        if self.options.method != "mle":
            arguments += ', method="mle"'
        return (
            f"{opening} better family is {arguments} ({KIND_NAMES[kind]}): its AIC is lower by at "
            f"least {int(rival.gain):,}{'' if rival.passes else ', though it too fails the test'}."
        )

    @property
    def y(self) -> np.ndarray:
        return self.rows.values

    def scores(self, at: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The normal scores of some rows. An interval has that of its least extreme point."""
        return np.clip(0.0, *self.options.likelihood.to_normal(self.rows[at], theta))

    def is_unlikely(self, at: np.ndarray) -> np.ndarray:
        """Whether the fit would seldom put any of the sample as far out as each of some rows."""
        return 2.0 * self.rows.size * special.ndtr(-np.abs(self.scores(at, self.theta))) < _DOUBT

    def suspects(self, inwards: np.ndarray) -> np.ndarray:
        """Of the indices `inwards` from one end, those before the last gap."""
        totals = self.rows.weights[inwards].cumsum()
        few = inwards[: np.searchsorted(totals, self.rows.size / MINIMUM_SIZE, "right") + 1]
        distances = np.abs(self.y[few] - self.rows.median)
        ratios = np.where(distances[1:] > 0.0, distances[:-1] / distances[1:], 1.0)
        gaps = np.flatnonzero(ratios > _NARROW_GAP)
        # A gross error bends the fit until it looks likely, so a wide gap is suspect by itself.
        gaps = gaps[(ratios[gaps] > _WIDE_GAP) | self.is_unlikely(few[gaps])]
        return inwards[: gaps[-1] + 1 if gaps.size else 0]

    def outliers(self) -> np.ndarray:
        """The indices of values that a gap parts from the rest, and that the rest rule out."""
        indices = np.arange(len(self.rows))
        low, high = self.suspects(indices), self.suspects(indices[::-1])
        suspects = np.concatenate([low, high])
        if not suspects.size:
            return suspects
        likelihood, rest = self.options.likelihood, self.rows[len(low) : len(indices) - len(high)]
        theta = _refit(self.options, rest)
        if theta is None:
            return suspects[:0]
        # The likelihood ratio for giving each suspect a location of its own, for one suspect.
        gain = likelihood.total(rest, theta)[0] - likelihood.total(rest, self.theta)[0]
        ratio = 2.0 * gain / self.rows[suspects].size
        ratio += np.mean(self.scores(suspects, self.theta) ** 2)
        threshold = special.chdtri(1, _OUTLYING / self.rows.size)
        if ratio * (1.0 - len(theta) / rest.size) < threshold:
            # A heavy tail can stretch to several codes such as -999, but leaves no such gap.
            ends = (self.remote(low, rest.values[0]), self.remote(high, rest.values[-1]))
            suspects = np.concatenate(ends)
        return suspects[self.scores(suspects, theta) ** 2 > threshold]

    def remote(self, inwards: np.ndarray, neighbour: float) -> np.ndarray:
        """The suspects of one end if even a Cauchy would not leave their gap, and else none.

        There the `k`-th largest value is `r` times the next with a probability of `r ** -k`.
        """
        if not inwards.size:
            return inwards
        median = self.rows.median
        inverse_ratio = abs((neighbour - median) / (self.y[inwards[-1]] - median))
        return inwards if inverse_ratio ** self.rows[inwards].size < _REMOTE else inwards[:0]

    def fits_without(self, outliers: np.ndarray) -> bool:
        rest = self.rows[np.delete(np.arange(len(self.rows)), outliers)]
        theta, likelihood = _refit(self.options, rest), self.options.likelihood
        return theta is not None and not goodness_of_fit(likelihood, rest, theta).p_value < _POOR

    def rival(self) -> Rival | None:
        """The best other family, if it is clearly better. A Student-t is the last resort."""
        few = self.rows.thinned(_RIVAL_SIZE) if len(self.rows) > _RIVAL_SIZE else self.rows
        best: Rival | None = None
        fitted_aic = self.aic(self.options, self.theta)
        for options in FitOptions("auto", link=self.options.link).candidates:
            if options.family in self.tried or (best and best.passes and options.base != "normal"):
                continue
            theta = _refit(options, few)
            if theta is None:
                continue
            gain = fitted_aic - self.aic(options, theta)
            if gain > (best.gain if best else CLEARLY_BETTER):
                test = goodness_of_fit(options.likelihood, self.rows, theta)
                best = Rival(options, theta, gain, not test.p_value < _POOR)
        return best

    def aic(self, options: FitOptions, theta: np.ndarray) -> float:
        return 2.0 * len(theta) - 2.0 * options.likelihood.total(self.rows, theta)[0]


def _refit(options: FitOptions, rows: Rows) -> np.ndarray | None:
    """The maximum-likelihood `theta` for sorted `rows`, or None if there is none."""
    if rows.size < MINIMUM_SIZE or len(np.unique(rows.values)) < MINIMUM_DISTINCT:
        return None
    theta, _, failure = mle.maximize(options.likelihood, rows, FitOptions.max_iterations)
    return None if failure else theta
