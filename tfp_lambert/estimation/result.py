"""A fitted distribution, and the inference that goes with it."""

import dataclasses
import functools
import math
import os
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.skew import SkewLambertW
from tfp_lambert.distributions.tail import TailLambertW
from tfp_lambert.estimation import mle
from tfp_lambert.estimation.arguments import checked_level, checked_probabilities
from tfp_lambert.estimation.bases import Normal
from tfp_lambert.estimation.curve import Curve
from tfp_lambert.estimation.diagnosis import CLEARLY_BETTER, Diagnosis
from tfp_lambert.estimation.estimators import run_estimator
from tfp_lambert.estimation.goodness import GoodnessOfFit, goodness_of_fit
from tfp_lambert.estimation.likelihood import Estimate, Likelihood
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.parameters import Parameters, of_column, wald_interval
from tfp_lambert.estimation.quantiles import Interval, Quantiles
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.sample import Sample
from tfp_lambert.estimation.support import Support
from tfp_lambert.estimation.tables import aligned, figure, p_text
from tfp_lambert.estimation.transforms import KIND_NAMES, KINDS, Identity
from tfp_lambert.export import fits, format
from tfp_lambert.export.servable import Servable

_METHOD_NAMES = {"mle": "maximum likelihood", "igmm": "IGMM"}
_LINK_NAMES = {"log": "logarithms", "logit": "log-odds between the bounds"}
# Families whose AICs differ by less fit alike.
_ALIKE = 2.0
NOTABLE_CUT = 0.01  # the share of a family beyond the bounds that moves its median visibly


class ConvergenceWarning(RuntimeWarning):
    """A fit did not converge, so its estimates should not be trusted."""


class PoorFitWarning(UserWarning):
    """A fit converged, but does not describe the data. The message says why, and what to try."""


class NormalFit(NamedTuple):
    """A normal distribution with the same support, weights and censoring, and no link.

    Attributes:
        distribution: Of a column. In a regression, it is that at the predictors' means.
        is_plain: Whether no bound, point mass, rounding or censoring changes it.
    """

    aic: float
    distribution: Any
    is_plain: bool


class SymmetryTest(NamedTuple):
    """Twice the log-likelihood that asymmetry gains, and its chi-squared p-value (1 degree)."""

    statistic: float
    p_value: float


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """What `fit` returns. Printing it shows `summary()`.

    Attributes:
        params: Estimates, under the distribution's argument names, `df` for a Student-t, and
            `low_mass` and `high_mass` for the probabilities of point masses. Give `fit` a `kind`
            if your code needs a certain shape parameter.
        standard_errors: Under the same names. NaN for a `df` that was held or is at its limit.
        covariance: `[p, p]`, in the order of `params`.
        log_likelihood: At the estimates, also for IGMM.
        failure: Why the fit did not converge, or None.
        links: The AIC of the best family under each link that was tried.
    """

    params: dict[str, float]
    standard_errors: dict[str, float]
    covariance: np.ndarray
    log_likelihood: float
    failure: str | None
    links: dict[str, float]
    _sample: Sample
    _options: FitOptions
    _estimate: Estimate
    _candidates: tuple[Self, ...] = ()

    @classmethod
    @np.errstate(all="ignore")  # a trial step may overflow; the estimators check what they get
    def of(cls, sample: Sample, options: FitOptions) -> Self:
        """Fit `sample`, without any warning."""
        results = [
            cls._of_best_family(sample.under(link), dataclasses.replace(options, link=link))
            for link in options.links(sample.data.support.links)
        ]
        first, best = results[0], min(results, key=lambda result: result._merit)
        # A link changes what the parameters mean, so it must earn its place.
        if not best._merit < first.aic - CLEARLY_BETTER and (first.converged or not best.converged):
            best = first
        return dataclasses.replace(best, links={result.link: result._merit for result in results})

    @classmethod
    def _of_best_family(cls, sample: Sample, options: FitOptions) -> Self:
        results = [cls._of_family(sample, candidate) for candidate in options.candidates]
        if options.kind != "auto":
            return results[0]
        results.sort(key=lambda result: result._merit)
        # One that was still climbing, and is ahead already, shows that the choice is not made.
        unfinished = [result for result in results if result.failure == mle.STOPPED_SHORT]
        ahead = [result for result in unfinished if result.aic < results[0]._merit - _ALIKE]
        best = min(ahead, key=lambda result: result.aic, default=results[0])
        return dataclasses.replace(best, _candidates=tuple(results))

    @classmethod
    def _of_family(cls, sample: Sample, options: FitOptions) -> Self:
        estimate = run_estimator(sample, options)
        parameters = cls._in_units(estimate, sample, options)
        value = sample.log_likelihood(sample.likelihood(options), estimate.theta)
        reported = parameters.estimates, parameters.standard_errors, parameters.scaled_covariance
        return cls(*reported, value, estimate.failure, {}, sample, options, estimate)

    @classmethod
    def _in_units(cls, estimate: Estimate, sample: Any, options: FitOptions) -> Parameters:
        return of_column(estimate, sample, options)

    @property
    def kind(self) -> str:
        """The `kind` given to `fit`, or the one that "auto" chose."""
        return self._options.kind

    @property
    def method(self) -> str:
        """The `method` given to `fit`."""
        return self._options.method

    @property
    def base(self) -> str:
        """The `base` given to `fit`, or the one that "auto" chose."""
        return self._options.family[1]

    @property
    def link(self) -> str:
        """The `link` given to `fit`, or the one that it chose. `params` are on its scale."""
        return self._sample.link.name

    @property
    def support(self) -> Support:
        """The bounds `low` and `high`, with `has_low_mass`, `has_high_mass` and `is_count`."""
        return self._sample.data.support

    @property
    def size(self) -> int:
        """The number of values fitted, with the repeats that whole weights count."""
        return self._sample.data.size

    @property
    def converged(self) -> bool:
        """Whether the estimator reached its goal. If not, `failure` says why."""
        return self.failure is None

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2.0 * self._count - 2.0 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return math.log(self._sample.data.weights.sum()) * self._count - 2.0 * self.log_likelihood

    @property
    @np.errstate(all="ignore")
    def distribution(self) -> SkewLambertW | TailLambertW | BoundedLambertW:
        """The fitted TFP distribution, in float64: a `BoundedLambertW` if the support matters."""
        return self._curve.distribution()

    @property
    @np.errstate(all="ignore")
    def cut_share(self) -> float:
        """The probability mass that the bounds truncate, as a mean over any rows."""
        return self._likelihood.cut_share(self._sample.rows, self._estimate.theta)

    @property
    def has_mean(self) -> bool:
        """Whether the fitted distribution's tails are light enough for it to have a mean."""
        curve = dataclasses.replace(self._curve, link=self._sample.link, support=self.support)
        return bool(curve.bounded().has_moment(1))

    @functools.cached_property
    @np.errstate(all="ignore")
    def normal(self) -> NormalFit:
        """A normal baseline's `aic` and `distribution`, with the same support and censoring.

        It takes the same weights. In a regression without bounds or censoring, it is least squares.
        """
        sample = self._sample.under("identity")
        likelihood = Likelihood(Identity(), Normal(), self._likelihood.predictors)
        theta = mle.maximize(likelihood, sample.rows, FitOptions.max_iterations).theta
        count = len(theta) + sample.masses.coefficients.size
        aic = 2.0 * count - 2.0 * sample.log_likelihood(likelihood, theta)
        distribution = _central_curve(sample, likelihood, theta[:2]).distribution()
        return NormalFit(aic, distribution, sample.is_plain(likelihood, theta))

    @functools.cached_property
    def comparison(self) -> dict[tuple[str, str], float]:
        """The AIC of each `(kind, base)`, best first; infinite for a fit that did not converge.

        These are the candidates of "auto". After any other kind, they are fitted when first read.
        """
        if self._candidates:
            return {result._options.family: result._merit for result in self._candidates}
        every = dataclasses.replace(self._options, kind="auto", base=None, df=None)
        table = self.of(self._sample, every).comparison | {self._options.family: self._merit}
        return dict(sorted(table.items(), key=lambda item: item[1]))

    @functools.cached_property
    @np.errstate(all="ignore")
    def goodness(self) -> GoodnessOfFit:
        """`(statistic, p_value)` of the goodness-of-fit test. NaNs if the fit did not converge."""
        if self.failure:
            return GoodnessOfFit(math.nan, math.nan)
        return goodness_of_fit(self._likelihood, self._sample.rows, self._estimate.theta)

    @functools.cached_property
    @np.errstate(all="ignore")
    def diagnosis(self) -> str | None:
        """What this fit warned of, or None if it converged and describes the data."""
        if self.failure:
            outliers = self._diagnosis.name_outliers(self._diagnosis.outliers())
            return " ".join([f"The fit did not converge: {self.failure}.", *outliers])
        findings = self._findings()
        return " ".join(["The fit is poor.", *findings]) if findings else None

    @np.errstate(all="ignore")
    def quantile(self, p: Any, level: float = 0.95) -> Interval:
        """`(estimate, lower, upper)` of the quantile at `p`. For a list, each is an array.

        They are NaN if the fit did not converge.
        """
        white = np.zeros((1, self._likelihood.predictors))
        quantiles = self._quantiles(self._curve, white, self._sample.masses.covariance[None])
        return self._interval(
            quantiles.confidence(checked_probabilities(p), checked_level(level))[:, 0]
        )

    def to_scipy(self) -> Any:
        """`distribution` as a frozen `scipy.stats` distribution, which is discrete for counts."""
        from tfp_lambert.estimation.frozen import freeze  # scipy.stats is slow to import

        return freeze(self._curve)

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write the distribution at the estimates as a SavedModel. See `load_fit`."""
        format.export(self.servable(self._sample.data.name), folder)

    def servable(self, target: str) -> Servable:
        """What `export` writes, with the values named `target`."""
        return fits.of_column(self, target)

    def confidence_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """`(lower, upper)` for each of `params`, at the confidence `level`.

        They are Wald intervals, on a scale that keeps each parameter within its range.
        """
        errors = special.stdtrit(self._freedom, 0.5 + 0.5 * checked_level(level))
        return {
            name: wald_interval(name, value, errors * self.standard_errors[name])
            for name, value in self.params.items()
        }

    @np.errstate(all="ignore")
    def symmetry_test(self) -> SymmetryTest:
        """The likelihood-ratio test of `skewness = 0` (kind s) or of equal tails (kind hh).

        Where "auto" chose kind h, it is the test of equal tails. Both hypotheses are fitted by
        maximum likelihood, whatever the method of this fit. If either does not converge, the test
        warns and holds NaNs.

        Returns:
            `(statistic, p_value)`.
        """
        if self.kind == "h" and not self._candidates:
            raise ValueError('Kind "h" is symmetric already. To test symmetry, fit "hh" or "s".')
        y, limit = self._sample.rows, self._options.max_iterations
        full = self._likelihood
        if self.kind == "h":
            full = dataclasses.replace(full, transform=KINDS["hh"])
        null = dataclasses.replace(full, transform=Identity() if self.kind == "s" else KINDS["h"])
        symmetric = mle.maximize(null, y, limit)
        nested = np.insert(symmetric.theta, 2, 0.0 if self.kind == "s" else symmetric.theta[2])
        free = mle.maximize(full, y, limit, nested)
        failure = symmetric.failure or free.failure
        if failure:
            warnings.warn(f"The test's fits did not converge: {failure}.", ConvergenceWarning, 2)
            return SymmetryTest(math.nan, math.nan)
        gain = full.total(y, free.theta)[0] - null.total(y, symmetric.theta)[0]
        statistic = max(2.0 * gain, 0.0)
        return SymmetryTest(statistic, float(special.chdtrc(1, statistic)))

    @property
    def assumptions(self) -> list[str]:
        """The summary's sentences on the support, the censoring, the weights and the link."""
        lines = self._sample.data.describe()
        if self.link != "identity":
            lines.append(f"Link: the parameters describe the values' {_LINK_NAMES[self.link]}.")
            gain = self.links.get("identity", math.nan) - self.aic
            if math.isfinite(gain):
                lines[-1] += f" That lowers the AIC by {gain:,.0f}."
        if (cut := self.cut_share) > NOTABLE_CUT:
            lines.append(f"The parameters are the family's before the bounds cut {cut:.0%} off it.")
        return lines

    def summary(self, level: float = 0.95) -> str:
        """A table of the estimates, with intervals at `level`."""
        level = checked_level(level)
        lines = [
            f"Lambert W x {self.base}, {KIND_NAMES[self.kind]} ({self.kind}), "
            f"by {_METHOD_NAMES[self.method]} on {self.size:,} values",
            *self.assumptions,
        ]
        if self.failure:
            lines.append(f"DID NOT CONVERGE: {self.failure}.")
        extra = self._extra_columns()
        rows = [["", "estimate", "std. error", f"{100 * level:g}% from", "to", *extra]]
        for name, ends in self.confidence_intervals(level).items():
            value, error = self.params[name], self.standard_errors[name]
            rows.append([name, *(figure(number, error) for number in (value, error, *ends))])
            rows[-1] += [column.get(name, "") for column in extra.values()]
        lines += aligned(rows)
        lines.append(
            f"log-likelihood {self.log_likelihood:.3f}, AIC {self.aic:.2f}, BIC {self.bic:.2f}"
        )
        if self.converged:
            lines += self._remarks()
        if self._candidates:
            rows = [
                [f"{kind}, {base}", f"{aic:.2f}" if aic < math.inf else "did not converge"]
                for (kind, base), aic in self.comparison.items()
            ]
            lines += aligned([["Chosen from", "AIC"], *rows])
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()

    @property
    def _likelihood(self) -> Likelihood:
        return self._sample.likelihood(self._options)

    @property
    def _count(self) -> int:
        """The number of parameters that were estimated."""
        return len(self._estimate.theta) + self._sample.masses.coefficients.size

    @property
    def _theta(self) -> np.ndarray:
        """The standardized parameters of the errors, without any slopes."""
        return self._estimate.theta[: self._likelihood.free.stop]

    @property
    def _curve(self) -> Curve:
        """What `distribution` describes."""
        return _central_curve(self._sample, self._options.likelihood, self._theta)

    @property
    def _merit(self) -> float:
        return self.aic if self.converged and math.isfinite(self.aic) else math.inf

    @property
    def _residual_freedom(self) -> float:
        return self._sample.rows.size - len(self._estimate.theta)

    @property
    def _freedom(self) -> float:
        """The degrees of freedom of the t distribution that parameters' intervals come from."""
        return math.inf

    @functools.cached_property
    def _errors(self) -> tuple[Rows, np.ndarray]:
        """The sorted rows less what any slopes explain, and their places in the data."""
        return self._sample.rows, self._sample.places

    @property
    def _diagnosis(self) -> Diagnosis:
        fits = [fit._options for fit in self._candidates or [self] if fit.method == "mle"]
        tried = frozenset(options.family for options in fits if options.df is None)
        rows, places = self._errors

        def label(index: int) -> str:
            return self._label(places[index])

        return Diagnosis(self._options, rows, self._theta, self.goodness.p_value, label, tried)

    def _quantiles(self, curve: Curve, white: np.ndarray, mass_covariance: np.ndarray) -> Quantiles:
        """`curve` as `len(white)` rows."""
        rows = dataclasses.replace(
            curve,
            center=np.reshape(curve.center, (-1, 1)),
            log_odds=curve.log_odds.reshape(2, -1, 1),
        )
        covariance = self._estimate.covariance
        return Quantiles(rows, covariance, white, mass_covariance, self._residual_freedom)

    def _interval(self, values: np.ndarray) -> Interval:
        """`[3, ...]` values, or NaNs in their place if the fit did not converge."""
        return Interval.of(values if self.converged else np.full_like(values, np.nan))

    def _label(self, place: int) -> str:
        """What a message calls the value at a place in the data."""
        return f"{self._sample.data.values[place]:.12g}"

    def _findings(self) -> list[str]:
        findings = self._diagnosis.findings()
        if self.method == "igmm" and (cut := self.cut_share) > NOTABLE_CUT:
            findings.append(
                f"IGMM takes no account of the bounds, which cut {cut:.0%} off its fit: "
                'use method="mle".'
            )
        return findings

    def _remarks(self) -> list[str]:
        """The summary's lines on a fit that converged."""
        lines = []
        if math.isnan(self.standard_errors.get("df", 0.0)):
            lines.append("df was held or is at its limit; the other errors take it as known.")
        if not self.has_mean:
            lines.append("This family has no mean: use its quantiles, and average no draws.")
        statistic, p_value = self.goodness
        if math.isnan(statistic):
            lines.append("No test of fit: there are too few distinct values.")
        else:
            lines.append(f"Test of fit: Anderson-Darling {statistic:.3f}, {p_text(p_value)}")
        if self.diagnosis:
            lines.append("THE FIT IS POOR, and these figures may be wrong. See its warning.")
        return lines

    def _extra_columns(self) -> dict[str, dict[str, str]]:
        """Further columns of the summary: under each heading, the cells of some parameters."""
        return {}


def _central_curve(sample: Sample, likelihood: Likelihood, theta: np.ndarray) -> Curve:
    """The distribution of a column, or that of a regression at its predictors' means."""
    means = np.zeros((1, sample.masses.coefficients.shape[1] - 1))
    log_odds, support = sample.masses.log_odds(means)[:, 0], sample.data.support
    return Curve(likelihood, theta, sample.center, sample.spread, sample.link, support, log_odds)
