"""Counts how often 95% intervals cover the truth, over simulated samples.

    python -m benchmarks.distributions.intervals [--size 500] [--only s,mle,normal]

A fit that did not converge counts as a miss. With 1,000 samples, chance alone moves a figure by
0.7 points (one standard deviation).
"""

import argparse
import warnings

import numpy as np

from tfp_lambert import ConvergenceWarning, LambertWHeavyTail, LambertWSkew, fit

SHAPES = {
    "s": {"skewness": 0.1},
    "h": {"tailweight": 0.2},
    "hh": {"tailweight": 0.1, "right_tailweight": 0.3},
}
CASES = [f"{kind},{method},normal" for method in ("mle", "igmm") for kind in SHAPES]
DF = 5.0


def report(case: str, samples: int, size: int, factor: float, seed: int) -> None:
    kind, method, base = case.split(",")
    shape = {name: np.float64(factor * value) for name, value in SHAPES[kind].items()}
    truth = {"loc": 1.0, "scale": 2.0, **shape}
    random = np.random.default_rng(seed)
    if base == "normal":
        z = random.normal(size=(samples, size))
    else:
        z, truth["df"] = random.standard_t(DF, (samples, size)), DF
    bijector = (LambertWSkew if kind == "s" else LambertWHeavyTail)(**shape)
    covered, failed = dict.fromkeys(truth, 0), 0
    for y in truth["loc"] + truth["scale"] * bijector.forward(z).numpy():
        result = fit(y, kind, method, base)
        failed += not result.converged
        for name, (low, high) in result.confidence_intervals().items():
            covered[name] += result.converged and low <= truth[name] <= high
    figures = (f"{name}={truth[name]:g}: {count / samples:.1%}" for name, count in covered.items())
    print(f"{case:16}", *figures, f"not converged: {failed}", sep="  ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--size", type=int, default=500, help="values in a sample")
    parser.add_argument("--factor", type=float, default=1.0, help="multiplies skewness and weights")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", nargs="+", metavar="KIND,METHOD,BASE", default=[*CASES, "s,mle,student-t"]
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    for case in arguments.only:
        report(case, arguments.samples, arguments.size, arguments.factor, arguments.seed)


if __name__ == "__main__":
    main()
