"""A fitted distribution, and the inference that goes with it."""

import dataclasses
import functools
import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.distributions.tail import TailLambertW, TailLambertWNormal
from tfp_lambert.estimation import mle
from tfp_lambert.estimation.arguments import checked_level, checked_probabilities
from tfp_lambert.estimation.diagnosis import Diagnosis
from tfp_lambert.estimation.estimators import run_estimator
from tfp_lambert.estimation.goodness import GoodnessOfFit, goodness_of_fit
from tfp_lambert.estimation.likelihood import Estimate, Likelihood
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.quantiles import Interval, Quantiles
from tfp_lambert.estimation.sample import Sample
from tfp_lambert.estimation.tables import aligned, figure, p_text, value_text
from tfp_lambert.estimation.transforms import KIND_NAMES, KINDS, Identity

_METHOD_NAMES = {"mle": "maximum likelihood", "igmm": "IGMM"}
# Families whose AICs differ by less fit alike.
_ALIKE = 2.0
# The standard errors of these grow in proportion to the estimate plus this offset, so an interval
# that is symmetric about the estimate would miss too often on the high side.
_LOG_OFFSETS = {"scale": 0.0, "df": 0.0, "tailweight": 0.2, "right_tailweight": 0.2}


class ConvergenceWarning(RuntimeWarning):
    """A fit did not converge, so its estimates should not be trusted."""


class PoorFitWarning(UserWarning):
    """A fit converged, but does not describe the data. The message says why, and what to try."""


class Parameters(NamedTuple):
    """Estimates in the order of `params`. Times `units`, they are on the data's scale."""

    names: tuple[str, ...]
    values: np.ndarray
    covariance: np.ndarray
    units: np.ndarray


class SymmetryTest(NamedTuple):
    """Twice the log-likelihood that asymmetry gains, and its chi-squared p-value (1 degree)."""

    statistic: float
    p_value: float


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """What `fit` returns. Printing it shows `summary()`.

    Attributes:
        params: Estimates, under the distribution's argument names, and `df` for a Student-t.
        standard_errors: Under the same names. NaN for a `df` that was held or is at its limit.
        covariance: `[p, p]`, in the order of `params`.
        log_likelihood: At the estimates, also for IGMM.
        failure: Why the fit did not converge, or None.
    """

    params: dict[str, float]
    standard_errors: dict[str, float]
    covariance: np.ndarray
    log_likelihood: float
    failure: str | None
    _sample: Sample
    _options: FitOptions
    _estimate: Estimate
    _candidates: tuple[Self, ...] = ()

    @classmethod
    @np.errstate(all="ignore")  # a trial step may overflow; the estimators check what they get
    def of(cls, sample: Sample, options: FitOptions) -> Self:
        """Fit `sample`, without any warning."""
        if options.kind == "auto":
            results = [cls.of(sample, candidate) for candidate in options.candidates]
            results.sort(key=lambda result: result._merit)
            # One that was still climbing, and is ahead already, shows that the choice is not made.
            unfinished = [result for result in results if result.failure == mle.STOPPED_SHORT]
            ahead = [result for result in unfinished if result.aic < results[0]._merit - _ALIKE]
            best = min(ahead, key=lambda result: result.aic, default=results[0])
            return dataclasses.replace(best, _candidates=tuple(results))
        estimate = run_estimator(sample, options)
        names, theta, covariance, units = cls._in_units(estimate, sample, options)
        if options.df is not None:
            names, theta, units = (*names, "df"), np.append(theta, options.df), np.append(units, 1)
            covariance = np.pad(covariance, (0, 1), constant_values=np.nan)
        params = dict(zip(names, (theta * units).tolist(), strict=True))
        params[names[0]] += sample.center
        errors = dict(zip(names, (np.sqrt(np.diag(covariance)) * units).tolist(), strict=True))
        value = sample.likelihood(options).total(sample.values, estimate.theta)[0]
        value -= len(sample.values) * math.log(sample.spread)
        covariance = covariance * np.outer(units, units)
        return cls(params, errors, covariance, value, estimate.failure, sample, options, estimate)

    @classmethod
    def _in_units(cls, estimate: Estimate, sample: Sample, options: FitOptions) -> Parameters:
        units = np.where(np.arange(len(estimate.theta)) < 2, sample.spread, 1.0)
        return Parameters(options.likelihood.names, estimate.theta, estimate.covariance, units)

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
    def size(self) -> int:
        """The number of values fitted."""
        return len(self._sample.values)

    @property
    def converged(self) -> bool:
        """Whether the estimator reached its goal. If not, `failure` says why."""
        return self.failure is None

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2.0 * len(self._likelihood.names) - 2.0 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return math.log(self.size) * len(self._likelihood.names) - 2.0 * self.log_likelihood

    @property
    def distribution(self) -> SkewLambertW | TailLambertW:
        """The fitted TFP distribution, in float64."""
        names = list(self.params)
        params: dict[str, Any] = {"loc": np.float64(self._median)}
        params |= {name: np.float64(self.params[name]) for name in names[names.index("scale") :]}
        if self.base == "normal":
            return (SkewLambertWNormal if self.kind == "s" else TailLambertWNormal)(**params)
        base = tfd.StudentT(params.pop("df"), 0.0, 1.0)
        return (SkewLambertW if self.kind == "s" else TailLambertW)(base, **params)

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
        """A test of whether the data come from this family. NaNs if the fit did not converge."""
        if self.failure:
            return GoodnessOfFit(math.nan, math.nan)
        return goodness_of_fit(self._options.likelihood, self._errors, self._quantiles.theta)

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
        """`(estimate, lower, upper)` of the quantile at `p`. For a list, each is an array."""
        offsets = self._quantiles.confidence(checked_probabilities(p), checked_level(level))
        return Interval.of(self._median + self._sample.spread * offsets)

    def to_scipy(self) -> Any:
        """`distribution` as a frozen `scipy.stats` distribution."""
        from tfp_lambert.estimation.frozen import ScipyLambertW  # scipy.stats is slow to import

        standard = ScipyLambertW(self._options.likelihood, self._quantiles.theta[2:])
        return standard(loc=self._median, scale=self.params["scale"])

    def confidence_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Wald intervals, on a logarithmic scale for the parameters that cannot be negative."""
        errors = special.stdtrit(self._freedom, 0.5 + 0.5 * checked_level(level))
        intervals = {}
        for name, value in self.params.items():
            reach = errors * self.standard_errors[name]
            ends = np.array([-reach, reach])
            if name in _LOG_OFFSETS:
                offset = _LOG_OFFSETS[name]
                with np.errstate(over="ignore"):
                    ends = (value + offset) * np.exp(ends / (value + offset)) - offset
                ends = np.maximum(ends, 0.0)
            else:
                ends += value
            intervals[name] = (float(ends[0]), float(ends[1]))
        return intervals

    @np.errstate(all="ignore")
    def symmetry_test(self) -> SymmetryTest:
        """The likelihood-ratio test of `skewness = 0` (kind s) or of equal tails (kind hh).

        Where "auto" chose kind h, it is the test of equal tails. Both hypotheses are fitted by
        maximum likelihood, whatever the method of this fit. If either does not converge, the test
        warns and holds NaNs.
        """
        if self.kind == "h" and not self._candidates:
            raise ValueError('Kind "h" is symmetric already. To test symmetry, fit "hh" or "s".')
        y, limit = self._sample.values, self._options.max_iterations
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

    def summary(self, level: float = 0.95) -> str:
        """A table of the estimates, with intervals at `level`."""
        level = checked_level(level)
        lines = [
            f"Lambert W x {self.base}, {KIND_NAMES[self.kind]} ({self.kind}), "
            f"by {_METHOD_NAMES[self.method]} on {self.size:,} values"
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
        if self.converged and math.isnan(self.standard_errors.get("df", 0.0)):
            lines.append("df was held or is at its limit; the other errors take it as known.")
        if self.converged:
            statistic, p_value = self.goodness
            lines.append(f"Test of fit: Anderson-Darling {statistic:.3f}, {p_text(p_value)}")
            if self.diagnosis:
                lines.append("THE FIT IS POOR, and these figures may be wrong. See its warning.")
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
    def _median(self) -> float:
        return self.params["loc"]

    @property
    def _merit(self) -> float:
        return self.aic if self.converged and math.isfinite(self.aic) else math.inf

    @property
    def _quantiles(self) -> Quantiles:
        theta, covariance, _ = self._estimate
        errors = slice(self._likelihood.free.stop)  # their parameters, without any slopes
        freedom = self.size - len(theta)
        likelihood = self._options.likelihood
        return Quantiles(likelihood, theta[errors], covariance[errors, errors], freedom)

    @property
    def _diagnosis(self) -> Diagnosis:
        fits = [fit._options for fit in self._candidates or [self] if fit.method == "mle"]
        tried = frozenset(options.family for options in fits if options.df is None)
        theta, p_value = self._quantiles.theta, self.goodness.p_value
        return Diagnosis(self._options, self._errors, theta, p_value, self._label, tried)

    @property
    def _freedom(self) -> float:
        """The degrees of freedom of the t distribution that intervals are taken from."""
        return math.inf

    @property
    def _errors(self) -> np.ndarray:
        """The standardized values that follow the fitted distribution: `[n]`."""
        return self._sample.values

    def _label(self, index: int) -> str:
        """The data's value for one of `_errors`."""
        sample = self._sample
        return value_text(sample.center + sample.spread * sample.values[index], sample.spread)

    def _findings(self) -> list[str]:
        return self._diagnosis.findings()

    def _extra_columns(self) -> dict[str, dict[str, str]]:
        """Further columns of the summary: under each heading, the cells of some parameters."""
        return {}
