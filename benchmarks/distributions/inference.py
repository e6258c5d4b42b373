"""Counts how often the test of fit, the warning and the intervals are right, over simulations.

    python -m benchmarks.distributions.inference [--size 300] [--only s h] [--tables fit power]

The tables:
    fit      Samples from each family, fitted by that family: rejections at 5%, warnings, and how
             often 95% intervals cover the 1%, 50% and 99% quantiles.
    auto     The same samples, with `kind="auto"`.
    regress  A line with a normal, a skewed and a 0/1 predictor: also the intervals of its
             coefficients, of the 90% quantile at one row, and of a new value there.
    power    Samples that the default family does not describe.

A fit that did not converge counts as a rejection, a warning and a miss. With 1,000 samples, chance
alone moves a figure near 5% or 95% by 0.7 points (one standard deviation).
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

from tfp_lambert import fit, regress

# Each family's kind, base and true shape.
FAMILIES = {
    "s": ("s", "normal", (0.1,)),
    "strong-s": ("s", "normal", (0.4,)),
    "h": ("h", "normal", (0.2,)),
    "hh": ("hh", "normal", (0.1, 0.3)),
    "s-t": ("s", "student-t", (0.1,)),
}
DF = 5.0
LEVELS = np.array([0.01, 0.5, 0.99])
COEFFICIENTS = np.array([1.0, 2.0, -1.0, 0.5])
ROW, ROW_LEVEL = np.array([1.0, 2.0, 1.0]), 0.9
MISFITS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "student-t-4": lambda random, size: random.standard_t(4, size),
    "two-peaks": lambda random, size: random.normal(3 * random.integers(2, size=size)),
    "uniform": lambda random, size: random.uniform(size=size),
    "one-typo": lambda random, size: random.normal(20, 3, size) * np.r_[10, np.ones(size - 1)],
}
_KNOT = special.lambertw(-0.9 / np.e).real


def base_of(family: str) -> Any:
    return stats.t(DF) if FAMILIES[family][1] == "student-t" else stats.norm()


def bend(family: str, z: np.ndarray) -> np.ndarray:
    """The family's transformation with a scale of 2, written apart from the code under test."""
    kind, _, shape = FAMILIES[family]
    if kind != "s":
        return 2.0 * z * np.exp(0.5 * np.where(z > 0, shape[-1], shape[0]) * z**2)
    w = np.maximum(shape[0] * z, _KNOT)
    return 2.0 * np.exp(w) * (w + (1 + w) * (shape[0] * z - w)) / shape[0]


def verdicts(result: Any, intervals: dict[str, tuple[float, float, float]]) -> dict[str, bool]:
    """`intervals` holds each one's lower end, the truth and its upper end."""
    return {
        "rejected": not result.goodness.p_value >= 0.05,
        "warned": result.diagnosis is not None,
        "failed": not result.converged,
        **{name: result.converged and a <= b <= c for name, (a, b, c) in intervals.items()},
    }


def simulate(table: str, case: str, size: int, samples: int, seed: int) -> str:
    """One row of a table."""
    warnings.simplefilter("ignore")
    random, rows = np.random.default_rng(seed), []
    if table == "power":
        rows = [verdicts(fit(MISFITS[case](random, size), "s"), {}) for _ in range(samples)]
    else:
        kind, base = ("auto", None) if table == "auto" else FAMILIES[case][:2]
        *truths, at_row = bend(case, base_of(case).ppf([*LEVELS, ROW_LEVEL]))
        for new, *errors in bend(case, base_of(case).rvs((samples, 1 + size), random)):
            if table == "regress":
                rows.append(regress_once(random, np.array(errors), new, at_row, kind, base))
                continue
            result = fit(errors, kind, base=base)
            ends = zip(LEVELS, truths, *result.quantile(LEVELS)[1:], strict=True)
            rows.append(verdicts(result, {f"q{p:g}": (a, b, c) for p, b, a, c in ends}))
    shares = (f"{name} {np.mean([row[name] for row in rows]):.1%}" for name in rows[0])
    return "  ".join([f"{table:8}{case:12}", *shares])


def regress_once(
    random: np.random.Generator, errors: np.ndarray, new: float, quantile: float, *family: Any
) -> dict[str, bool]:
    normal, size = random.normal(size=len(errors)), len(errors)
    x = np.column_stack(
        [normal, normal / 2 + random.exponential(size=size), random.random(size) < 0.3]
    )
    result = regress(x, COEFFICIENTS[0] + x @ COEFFICIENTS[1:] + errors, *family)
    intervals = {
        name: (lower, truth, upper)
        for (name, (lower, upper)), truth in zip(
            result.confidence_intervals().items(), COEFFICIENTS, strict=False
        )
    }
    median = COEFFICIENTS[0] + ROW @ COEFFICIENTS[1:]
    _, (lower,), (upper,) = result.quantile(ROW_LEVEL, x=ROW)
    intervals[f"q{ROW_LEVEL:g}"] = lower, median + quantile, upper
    _, (lower,), (upper,) = result.predict(ROW)
    return verdicts(result, intervals | {"new": (lower, median + new, upper)})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = ["fit", "auto", "regress", "power"]
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--size", type=int, default=300, help="values in a sample")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--only", nargs="+", choices=[*FAMILIES, *MISFITS])
    arguments = parser.parse_args()
    for table in arguments.tables:
        for case in MISFITS if table == "power" else FAMILIES:
            if case in (arguments.only or [case]):
                row = simulate(table, case, arguments.size, arguments.samples, arguments.seed)
                print(row, flush=True)


if __name__ == "__main__":
    main()
