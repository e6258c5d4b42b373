"""`fit`: from a sample to a fitted distribution."""

import dataclasses
import warnings
from typing import Any

import numpy as np

from tfp_lambert.estimation import igmm, mle
from tfp_lambert.estimation.likelihood import Estimate
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.result import ConvergenceWarning, FitResult
from tfp_lambert.estimation.sample import Sample


def fit(
    data: Any,
    kind: str = FitOptions.kind,
    method: str = FitOptions.method,
    base: str = FitOptions.base,
    *,
    df: float | None = FitOptions.df,
    max_iterations: int = FitOptions.max_iterations,
) -> FitResult:
    """Fit a Lambert W distribution to a sample.

    >>> from tfp_lambert import SkewLambertWNormal
    >>> data = SkewLambertWNormal(10.0, 2.0, 0.15).quantile(np.linspace(0.0005, 0.9995, 1000))
    >>> {name: round(value, 2) for name, value in fit(data).params.items()}
    {'loc': 10.0, 'scale': 2.0, 'skewness': 0.15}

    Args:
        data: At least 8 finite numbers, in a list, array, tensor or pandas column.
        kind: "s" for skewness, "h" for heavy tails, or "hh" for a weight for each tail.
        method: "mle" for maximum likelihood, or "igmm" for Goerg's method of moments.
        base: "normal" or "student-t".
        df: Holds a Student-t's degrees of freedom. By default they are fitted by maximum
            likelihood, also for IGMM, which raises them until the moments it matches exist.
        max_iterations: The limit for each run of an optimizer.

    Raises:
        ValueError: If the sample is constant, tiny or not finite, or an option is unknown.

    Warns:
        ConvergenceWarning: If the fit did not converge. Its `converged` is then False.
    """
    options = FitOptions(kind, method, base, df, max_iterations)
    result = fit_sample(Sample.of(data), options)
    if result.failure:
        warnings.warn(f"The fit did not converge: {result.failure}.", ConvergenceWarning, 2)
    return result


@np.errstate(all="ignore")  # a trial step may overflow; the estimators check what they get
def fit_sample(sample: Sample, options: FitOptions) -> FitResult:
    """`fit` without the warning."""
    y, likelihood = sample.values, options.likelihood
    if options.method == "mle":
        estimate = mle.maximize(likelihood, y, options.max_iterations)
    elif likelihood.base.names:
        estimate = _match_moments_with_fitted_df(y, options)
    else:
        estimate = igmm.match_moments(likelihood, y, options.max_iterations)
    return FitResult.of(estimate, sample, options)


def _match_moments_with_fitted_df(y: np.ndarray, options: FitOptions) -> Estimate:
    """The moments cannot tell `df` from a tail weight, so `df` is found first and then held."""
    first = mle.maximize(options.likelihood, y, options.max_iterations)
    df = max(first.theta[-1], options.highest_moment + 1.0)
    held = dataclasses.replace(options, df=df).likelihood
    theta, covariance, failure = igmm.match_moments(held, y, options.max_iterations)
    covariance = np.pad(covariance, (0, 1), constant_values=np.nan)
    return Estimate(np.append(theta, df), covariance, failure or first.failure)
