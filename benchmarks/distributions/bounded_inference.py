"""Counts how often the test of fit and the intervals are right under bounds, counts and censoring.

    python -m benchmarks.distributions.bounded_inference [--samples 1000] [--only zeros counts]

Each sample is `3 + 2 z exp(0.1 z)`, cut at 0, and then:
    cut       nothing more.
    zeros     a third of it set to 0.
    counts    rounded.
    censored  known only up to an exponential limit, which hides about half.
    weights   drawn three times as often above 4, with relative weights that undo that.
    regress   moved by a predictor, which also moves the log-odds of a zero.

It prints rejections at 5%, warnings, and how often 95% intervals cover the true quantiles. For
`regress` those are a row's, and the slopes and a new value are covered too.
"""

import argparse
import warnings
from typing import Any

import numpy as np
from scipy import optimize, special

from benchmarks.distributions.inference import bend, verdicts
from tfp_lambert import fit, regress

CASES = ("cut", "zeros", "counts", "censored", "weights", "regress")
LEVELS = np.array([0.1, 0.5, 0.9, 0.99])
LOC, ZEROS, ROW = 3.0, 1.0 / 3.0, 1.0
SLOPE, ZEROS_SLOPE = 1.0, -0.8


def quantile(p: Any, loc: float = LOC, edge: float = 0.0, zeros: float = 0.0) -> Any:
    """The true quantiles of the family cut at `edge`, beside a point mass at 0."""
    cut = special.ndtr(optimize.brentq(lambda z: loc + bend("s", z) - edge, -50.0, 50.0))
    share = np.maximum(p - zeros, 0.0) / (1.0 - zeros)
    return np.where(p <= zeros, 0.0, loc + bend("s", special.ndtri(cut + (1.0 - cut) * share)))


def zeros_at(x: float) -> float:
    return special.expit(special.logit(ZEROS) + ZEROS_SLOPE * x)


def fit_once(case: str, random: np.random.Generator, size: int) -> dict[str, bool]:
    shape = {"zeros": {"zeros": ZEROS}, "counts": {"edge": -0.5}}.get(case, {})
    y, truths = quantile(random.random(size), **shape), quantile(LEVELS, **shape)
    options = {}
    if case == "counts":
        y, truths = y.round(), truths.round()
    elif case == "censored":
        limits = random.exponential(5.0, size)
        y, options = np.minimum(y, limits), {"censored": y > limits}
    elif case == "weights":
        y = quantile(random.random(2 * size))
        y = y[(y > 4.0) | (random.random(len(y)) < 1.0 / 3.0)]
        options = {"weights": np.where(y > 4.0, 0.5, 1.5)}
    result = fit(y, "s", **options)
    ends = zip(LEVELS, truths, *result.quantile(LEVELS)[1:], strict=True)
    return verdicts(result, {f"q{p:g}": (a, b, c) for p, b, a, c in ends})


def regress_once(random: np.random.Generator, size: int) -> dict[str, bool]:
    def at(p: Any, x: float) -> Any:
        return quantile(p, LOC + SLOPE * x, zeros=zeros_at(x))

    x = random.choice(np.linspace(-2.0, 2.0, 9), size)
    y = np.empty(size)
    for value in np.unique(x):
        y[x == value] = at(random.random(np.sum(x == value)), value)
    result = regress(x, y, "s")
    _, (lower,), (upper,) = result.quantile(LEVELS[1:], x=[ROW])
    ends = zip(LEVELS[1:], at(LEVELS[1:], ROW), lower, upper, strict=True)
    intervals = {f"q{p:g}": (a, b, c) for p, b, a, c in ends}
    for name, truth in ("x1", SLOPE), ("low_log_odds:x1", ZEROS_SLOPE):
        low, high = result.confidence_intervals()[name]
        intervals[name] = low, truth, high
    _, (low,), (high,) = result.predict([ROW])
    return verdicts(result, intervals | {"new": (low, at(random.random(), ROW), high)})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--size", type=int, default=300, help="values in a sample")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    for case in arguments.only:
        random, size = np.random.default_rng(arguments.seed), arguments.size
        with warnings.catch_warnings(action="ignore"):
            rows = [
                regress_once(random, size) if case == "regress" else fit_once(case, random, size)
                for _ in range(arguments.samples)
            ]
        shares = (f"{name} {np.mean([row[name] for row in rows]):.1%}" for name in rows[0])
        print(f"{case:10}", *shares, sep="  ", flush=True)


if __name__ == "__main__":
    main()
