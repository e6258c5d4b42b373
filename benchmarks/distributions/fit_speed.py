"""Times `fit` beside pylambertw, on 100 and on a million values.

    python -m benchmarks.distributions.fit_speed

PyPI's pylambertw (0.0.1) has one estimator, IGMM for heavy tails, and no standard errors. Our times
include them. Samples come from loc 1, scale 2 and a tail weight or skewness of 0.1. Each row is
the median over the samples; the estimates shown are those of the first.
"""

import argparse
import functools
import time

import numpy as np
import pylambertw

import tfp_lambert


def peer(y: np.ndarray) -> list[float]:
    fitted = pylambertw.GaussianLamberter().fit(y)
    return [fitted.mu, fitted.sigma, fitted.delta]


def ours(y: np.ndarray, kind: str, method: str) -> list[float]:
    return list(tfp_lambert.fit(y, kind, method).params.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1_000_000])
    jobs = {
        "pylambertw, h, igmm": ("h", peer),
        **{
            f"fit, {kind}, {method}": (kind, functools.partial(ours, kind=kind, method=method))
            for kind in ("h", "s")
            for method in ("igmm", "mle")
        },
    }
    families = {"h": tfp_lambert.TailLambertWNormal, "s": tfp_lambert.SkewLambertWNormal}
    for size in parser.parse_args().sizes:
        count = 21 if size <= 10_000 else 1
        samples = {
            kind: family(np.float64(1), 2, 0.1).sample([count, size], seed=(0, 1)).numpy()
            for kind, family in families.items()
        }
        print(f"{size:,} values, {count} sample(s): milliseconds, speed-up, loc, scale, shape")
        baseline = None
        for name, (kind, estimate) in jobs.items():
            times, estimates = [], []
            for y in samples[kind]:
                start = time.perf_counter()
                estimates.append(estimate(y))
                times.append(1e3 * (time.perf_counter() - start))
            median = np.median(times)
            baseline = baseline or median
            ratio = f"{baseline / median:6.1f} x" if kind == "h" else ""
            print(f"  {name:20} {median:10.1f} {ratio:8}", *(f"{e:8.4f}" for e in estimates[0]))


if __name__ == "__main__":
    main()
