"""Runs the estimator that the options name."""

import dataclasses

import numpy as np

from tfp_lambert.estimation import igmm, mle
from tfp_lambert.estimation.likelihood import Estimate
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.sample import Sample


def run_estimator(sample: Sample, options: FitOptions) -> Estimate:
    """Fit one candidate to `sample.rows`. IGMM sees their values alone, without the bounds."""
    likelihood = sample.likelihood(options)
    if options.method == "mle":
        return mle.maximize(likelihood, sample.rows, options.max_iterations)
    if sample.data.is_weighted or sample.data.limits.is_censored.any():
        raise ValueError('IGMM takes no weights and no censored values. Use method="mle".')
    y = sample.rows.values
    if likelihood.base.names:
        return _match_moments_with_fitted_df(y, options)
    return igmm.match_moments(likelihood, y, options.max_iterations)


def _match_moments_with_fitted_df(y: np.ndarray, options: FitOptions) -> Estimate:
    """The moments cannot tell `df` from a tail weight, so `df` is found first and then held."""
    first = mle.maximize(options.likelihood, Rows.exact(y), options.max_iterations)
    df = max(first.theta[-1], options.highest_moment + 1.0)
    held = dataclasses.replace(options, df=df).likelihood
    theta, covariance, failure = igmm.match_moments(held, y, options.max_iterations)
    covariance = np.pad(covariance, (0, 1), constant_values=np.nan)
    return Estimate(np.append(theta, df), covariance, failure or first.failure)
