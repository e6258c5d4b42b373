"""A fitted distribution, and the inference that goes with it."""

import dataclasses
import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.distributions.tail import TailLambertW, TailLambertWNormal
from tfp_lambert.estimation import mle
from tfp_lambert.estimation.likelihood import Estimate
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.sample import Sample
from tfp_lambert.estimation.transforms import KINDS, Identity

_KIND_NAMES = {"s": "skewed", "h": "heavy tails", "hh": "two heavy tails"}
_METHOD_NAMES = {"mle": "maximum likelihood", "igmm": "IGMM"}
# The standard errors of these grow in proportion to the estimate plus this offset, so an interval
# that is symmetric about the estimate would miss too often on the high side.
_LOG_OFFSETS = {"scale": 0.0, "df": 0.0, "tailweight": 0.2, "right_tailweight": 0.2}


class ConvergenceWarning(RuntimeWarning):
    """A fit did not converge, so its estimates should not be trusted."""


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

    @classmethod
    def of(cls, estimate: Estimate, sample: Sample, options: FitOptions) -> "FitResult":
        """Put an estimate for `sample.values` back in the data's units."""
        theta, covariance, failure = estimate
        names = options.likelihood.names
        value = options.likelihood.total(sample.values, theta)[0]
        if options.df is not None:
            names, theta = (*names, "df"), np.append(theta, options.df)
            covariance = np.pad(covariance, (0, 1), constant_values=np.nan)
        units = np.where(np.arange(len(theta)) < 2, sample.spread, 1.0)
        params = dict(zip(names, (theta * units).tolist(), strict=True))
        params["loc"] += sample.center
        errors = dict(zip(names, (np.sqrt(np.diag(covariance)) * units).tolist(), strict=True))
        value -= len(sample.values) * math.log(sample.spread)
        covariance = covariance * np.outer(units, units)
        return cls(params, errors, covariance, value, failure, sample, options)

    @property
    def kind(self) -> str:
        """The `kind` given to `fit`."""
        return self._options.kind

    @property
    def method(self) -> str:
        """The `method` given to `fit`."""
        return self._options.method

    @property
    def base(self) -> str:
        """The `base` given to `fit`."""
        return self._options.base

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
        return 2.0 * len(self._options.likelihood.names) - 2.0 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return math.log(self.size) * len(self._options.likelihood.names) - 2.0 * self.log_likelihood

    @property
    def distribution(self) -> SkewLambertW | TailLambertW:
        """The fitted TFP distribution, in float64."""
        params: dict[str, Any] = {name: np.float64(value) for name, value in self.params.items()}
        if self.base == "normal":
            return (SkewLambertWNormal if self.kind == "s" else TailLambertWNormal)(**params)
        base = tfd.StudentT(params.pop("df"), 0.0, 1.0)
        return (SkewLambertW if self.kind == "s" else TailLambertW)(base, **params)

    def confidence_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Wald intervals, on a logarithmic scale for the parameters that cannot be negative."""
        if not 0.0 < level < 1.0:
            raise ValueError(f"`level` must be between 0 and 1, such as 0.95, not {level}.")
        intervals = {}
        for name, value in self.params.items():
            reach = special.ndtri(0.5 + 0.5 * level) * self.standard_errors[name]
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

        Both hypotheses are fitted by maximum likelihood, whatever the method of this fit. If either
        does not converge, the test warns and holds NaNs.
        """
        if self.kind == "h":
            raise ValueError('Kind "h" is symmetric already. To test symmetry, fit "hh" or "s".')
        y, limit = self._sample.values, self._options.max_iterations
        full = self._options.likelihood
        null = dataclasses.replace(full, transform=Identity() if self.kind == "s" else KINDS["h"])
        symmetric = mle.maximize(null, y, limit)
        nested = np.insert(symmetric.theta, 2, 0.0 if self.kind == "s" else symmetric.theta[2])
        free = mle.maximize(full, y, limit, nested)
        if failure := symmetric.failure or free.failure:
            warnings.warn(f"The test's fits did not converge: {failure}.", ConvergenceWarning, 2)
            return SymmetryTest(math.nan, math.nan)
        gain = full.total(y, free.theta)[0] - null.total(y, symmetric.theta)[0]
        statistic = max(2.0 * gain, 0.0)
        return SymmetryTest(statistic, float(special.chdtrc(1, statistic)))

    def summary(self, level: float = 0.95) -> str:
        """A table of the estimates, with intervals at `level`."""
        lines = [
            f"Lambert W x {self.base}, {_KIND_NAMES[self.kind]} ({self.kind}), "
            f"by {_METHOD_NAMES[self.method]} on {self.size:,} values"
        ]
        if self.failure:
            lines.append(f"DID NOT CONVERGE: {self.failure}.")
        rows = [["", "estimate", "std. error", f"{100 * level:g}% from", "to"]]
        for name, ends in self.confidence_intervals(level).items():
            value, error = self.params[name], self.standard_errors[name]
            rows.append([name, *(_figure(number, error) for number in (value, error, *ends))])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        for name, *cells in rows:
            lines.append("   ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
        lines.append(
            f"log-likelihood {self.log_likelihood:.3f}, AIC {self.aic:.2f}, BIC {self.bic:.2f}"
        )
        if self.converged and math.isnan(self.standard_errors.get("df", 0.0)):
            lines.append("df was held or is at its limit; the other errors take it as known.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def _figure(number: float, error: float) -> str:
    """`number` down to the third significant digit of `error`."""
    if math.isnan(number):
        return "-"
    if not 0.0 < error < math.inf or not math.isfinite(number):
        return f"{number:.4g}"
    decimals = 2 - math.floor(math.log10(error))
    if decimals <= 8 and abs(number) < 1e12:
        return f"{number:.{max(decimals, 0)}f}"
    digits = decimals + math.floor(math.log10(abs(number) or error))
    return f"{number:.{min(max(digits, 1), 15)}e}"
