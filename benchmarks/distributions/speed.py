"""Times `lambertw` beside `tfp.math.lambertw`, and `log_prob` beside `tfd.SinhArcsinh`'s.

    python -m benchmarks.distributions.speed [--size 1000000] [--dtypes float32 float64]

Each side runs as a graph or under XLA, whichever is faster for it, in turns. TFP's W iterates
until every element has converged, so it is also timed on the parts of the domain that suit it.
"""

import argparse
import functools
import time

import mpmath
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from tfp_lambert import SkewLambertWNormal, TailLambertWNormal, lambertw

ROUNDS = 15
DTYPES = {"float32": np.float32, "float64": np.float64}


def seconds(call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def faster_mode(function, *arguments):
    calls = []
    for jit_compile in (False, True):
        traced = tf.function(function, jit_compile=jit_compile, autograph=False)
        calls.append(functools.partial(traced.get_concrete_function(*arguments), *arguments))
    return min(calls, key=lambda call: min(seconds(call) for _ in range(3)))


def nanoseconds(jobs: dict, size: int) -> dict[str, float]:
    """The median time per value of each job, which is a function and its arguments."""
    calls = [faster_mode(*job) for job in jobs.values()]
    times = [[seconds(call) for call in calls] for _ in range(ROUNDS)]
    return dict(zip(jobs, np.median(times, axis=0) / size * 1e9, strict=True))


def domains(size: int, dtype: type) -> dict[str, np.ndarray]:
    random, info = np.random.default_rng(0), np.finfo(dtype)

    def spread(low: float, high: float) -> np.ndarray:
        return np.exp(random.uniform(np.log(float(low)), np.log(float(high)), size))

    parts = {
        "-1/e to 0": spread(4 * info.eps, 1 / np.e) - 1 / np.e,
        "-0.33 to 5": random.uniform(-0.33, 5.0, size),
        "1e-30 to 0.01": spread(1e-30, 0.01),
        "5 to the largest": spread(5.0, info.max / 1e3),
    }
    whole = random.choice(np.concatenate(list(parts.values())), size)
    return {name: x.astype(dtype) for name, x in ({"whole domain": whole} | parts).items()}


def time_lambertw(size: int, dtype: type) -> None:
    sides = {"ours": lambertw, "tfp": tfp.math.lambertw}
    for name, x in domains(size, dtype).items():
        ns = nanoseconds({side: (w, tf.constant(x)) for side, w in sides.items()}, size)
        some = x[:1000]
        exact = np.array([float(mpmath.lambertw(value)) for value in some.tolist()])
        ours, theirs = (np.abs(w(tf.constant(some)) / exact - 1).max() for w in sides.values())
        print(
            f"{dtype.__name__}  {name:17} {ns['ours']:6.1f} {ns['tfp']:7.1f} "
            f"{ns['tfp'] / ns['ours']:8.1f} x {ours:10.0e} {theirs:10.0e}"
        )


def with_gradients(make):
    def function(y, *parameters):
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            value = make(*parameters).log_prob(y)
        return value, tape.gradient(value, parameters)

    return function


def time_log_prob(size: int, dtype: type) -> None:
    y = tf.constant(np.random.default_rng(0).standard_t(5, size), dtype)
    for name, shape in {"shared": [], "one set a value": [size]}.items():
        loc, scale, shape_parameter, weight = (
            tf.constant(np.full(shape, value, dtype)) for value in (0.1, 1.2, 0.1, 1.1)
        )
        point = (y, loc, scale, shape_parameter)
        # The peer's tail weight is held, so that all sides take three gradients.
        peer = functools.partial(tfp.distributions.SinhArcsinh, tailweight=weight)
        sides = {"peer": peer, "s": SkewLambertWNormal, "h": TailLambertWNormal}
        ns = nanoseconds({k: (with_gradients(make), *point) for k, make in sides.items()}, size)
        ours = (f"{ns[kind]:7.1f} ({ns[kind] / ns['peer']:.2f} x)" for kind in ("s", "h"))
        print(f"{dtype.__name__}  {name:17} {ns['peer']:11.1f}", *ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    arguments = parser.parse_args()
    size, dtypes = arguments.size, [DTYPES[name] for name in arguments.dtypes]
    print(f"{'W, ns a value':26} {'ours':>6} {'TFP':>7} {'speed-up':>10}  our error  TFP error")
    for dtype in dtypes:
        time_lambertw(size, dtype)
    print(f"\n{'log_prob and gradients, ns':26} SinhArcsinh {'skewed':>16} {'heavy tails':>16}")
    for dtype in dtypes:
        time_log_prob(size, dtype)


if __name__ == "__main__":
    main()
