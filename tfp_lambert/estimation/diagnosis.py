"""Says what is wrong with a fit: its outliers, and the family that does better.

A sound fit costs one look at the ends of the sample. Others are fitted only once there is a doubt.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from tfp_lambert.estimation import mle
from tfp_lambert.estimation.goodness import goodness_of_fit
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.sample import MINIMUM_SIZE, Sample
from tfp_lambert.estimation.tables import p_text
from tfp_lambert.estimation.transforms import KIND_NAMES

_DOUBT = 0.05  # a p-value below this is looked into
_POOR = 0.01  # and one below this is reported
_OUTLYING = 0.001  # the probability that a sample from the family is said to have an outlier
_REMOTE = 1e-6  # the probability of a gap that makes outliers, whatever the family
_CLEARLY_BETTER = 10.0  # in AIC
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
    """The fit `theta` to the values or residuals `y`, whose test of fit gave `p_value`.

    Attributes:
        label: What a message calls the element of `y` at an index.
        tried: The kinds and bases that are known to do no better.
    """

    options: FitOptions
    y: np.ndarray
    theta: np.ndarray
    p_value: float
    label: Callable[[int], str]
    tried: frozenset[tuple[str, str]]

    def findings(self) -> list[str]:
        """Sentences on what is wrong and what to do about it. A sound fit has none."""
        outliers, is_rejected = self.outliers(), self.p_value < _POOR
        ends = self.y[self.order[[0, -1]]]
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
        likelihood, ordered = self.options.likelihood, self.y[self.order]
        fitted = special.ndtr(likelihood.to_normal(ordered, self.theta))
        gap = np.abs(fitted - (np.arange(len(ordered)) + 0.5) / len(ordered)).max()
        sentences = [
            f"The test of fit rejects it ({p_text(self.p_value)}), and its probabilities are off "
            f"by up to {gap + 0.5 / len(ordered):.2g}."
        ]
        _, places, counts = np.unique(self.y, return_index=True, return_counts=True)
        if counts.max() >= max(_MANY_EQUAL * len(self.y), 5):
            share, value = counts.max() / len(self.y), self.label(places[counts.argmax()])
            sentences.append(f"{share:.0%} of the values are {value}, so they are not continuous.")
        return sentences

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

    @functools.cached_property
    def order(self) -> np.ndarray:
        return np.argsort(self.y, kind="stable")

    def is_unlikely(self, values: np.ndarray) -> np.ndarray:
        """Whether the fit would seldom put any of the sample as far out as each of `values`."""
        scores = self.options.likelihood.to_normal(values, self.theta)
        return 2.0 * len(self.y) * special.ndtr(-np.abs(scores)) < _DOUBT

    def suspects(self, inwards: np.ndarray) -> np.ndarray:
        """Of the indices `inwards` from one end, those before the last gap."""
        values = self.y[inwards[: len(self.y) // MINIMUM_SIZE + 1]]
        distances = np.abs(values - self.y[self.order[len(self.y) // 2]])
        ratios = np.where(distances[1:] > 0.0, distances[:-1] / distances[1:], 1.0)
        gaps = np.flatnonzero(ratios > _NARROW_GAP)
        # A gross error bends the fit until it looks likely, so a wide gap is suspect by itself.
        gaps = gaps[(ratios[gaps] > _WIDE_GAP) | self.is_unlikely(values[gaps])]
        return inwards[: gaps[-1] + 1 if gaps.size else 0]

    def outliers(self) -> np.ndarray:
        """The indices of values that a gap parts from the rest, and that the rest rule out."""
        low, high = self.suspects(self.order), self.suspects(self.order[::-1])
        suspects = np.concatenate([low, high])
        if not suspects.size:
            return suspects
        likelihood, size = self.options.likelihood, len(self.y)
        rest = self.y[self.order[len(low) : size - len(high)]]
        theta = _refit(self.options, rest)
        if theta is None:
            return suspects[:0]
        # The likelihood ratio for giving each suspect a location of its own, for one suspect.
        gain = likelihood.total(rest, theta)[0] - likelihood.total(rest, self.theta)[0]
        scores = likelihood.to_normal(self.y[suspects], self.theta)
        ratio = 2.0 * gain / len(suspects) + np.mean(scores**2)
        threshold = special.chdtri(1, _OUTLYING / size)
        if ratio * (1.0 - len(theta) / len(rest)) < threshold:
            # A heavy tail can stretch to several codes such as -999, but leaves no such gap.
            ends = (self.remote(low, rest[0]), self.remote(high, rest[-1]))
            suspects = np.concatenate(ends)
        return suspects[likelihood.to_normal(self.y[suspects], theta) ** 2 > threshold]

    def remote(self, inwards: np.ndarray, neighbour: float) -> np.ndarray:
        """The suspects of one end if even a Cauchy would not leave their gap, and else none.

        There the `k`-th largest value is `r` times the next with a probability of `r ** -k`.
        """
        if not inwards.size:
            return inwards
        median = self.y[self.order[len(self.y) // 2]]
        inverse_ratio = abs((neighbour - median) / (self.y[inwards[-1]] - median))
        return inwards if inverse_ratio ** len(inwards) < _REMOTE else inwards[:0]

    def fits_without(self, outliers: np.ndarray) -> bool:
        rest = np.delete(self.y, outliers)
        theta, likelihood = _refit(self.options, rest), self.options.likelihood
        return theta is not None and goodness_of_fit(likelihood, rest, theta).p_value >= _POOR

    def rival(self) -> Rival | None:
        """The best other family, if it is clearly better. A Student-t is the last resort."""
        size = min(len(self.y), _RIVAL_SIZE)
        ranks = ((np.arange(size) + 0.5) * (len(self.y) / size)).astype(int)
        best: Rival | None = None
        fitted_aic = self.aic(self.options, self.theta)
        for options in FitOptions("auto").candidates:
            if options.family in self.tried or (best and best.passes and options.base != "normal"):
                continue
            theta = _refit(options, self.y[self.order[ranks]])
            if theta is None:
                continue
            gain = fitted_aic - self.aic(options, theta)
            if gain > (best.gain if best else _CLEARLY_BETTER):
                test = goodness_of_fit(options.likelihood, self.y, theta)
                best = Rival(options, theta, gain, test.p_value >= _POOR)
        return best

    def aic(self, options: FitOptions, theta: np.ndarray) -> float:
        return 2.0 * len(theta) - 2.0 * options.likelihood.total(self.y, theta)[0]


def _refit(options: FitOptions, y: np.ndarray) -> np.ndarray | None:
    """The maximum-likelihood `theta` in the units of `y`, or None if there is none."""
    try:
        sample = Sample.of(y)
    except ValueError:
        return None
    theta, _, failure = mle.maximize(options.likelihood, sample.values, FitOptions.max_iterations)
    theta[:2] = sample.center + sample.spread * theta[0], sample.spread * theta[1]
    return None if failure else theta
