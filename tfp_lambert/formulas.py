"""The Lambert W function and the transformations that are built on it, for arrays and tensors.

Each function takes the `Ops` to compute with: NumPy's by default, or `special.TENSOR_OPS`. All
are fixed sequences of elementwise operations. A branch gets harmless inputs where it is not taken,
or its gradient would be NaN there.

This module imports neither TensorFlow nor the rest of the package, so that a program that needs
only arrays can load it alone.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

INVERSE_E = math.exp(-1.0)

KNOT = -0.9 * INVERSE_E
"""The paper's `d`: below it, `W_e` is a straight line."""
KNOT_VALUE = -0.608341284733432
"""`W(d)`."""
KNOT_SLOPE = 1.0 / (KNOT + math.exp(KNOT_VALUE))
"""`W'(d)`."""
KNOT_INTERCEPT = KNOT_VALUE - KNOT_SLOPE * KNOT
"""Below the knot, `W_e(u) = KNOT_SLOPE u + KNOT_INTERCEPT`."""

# Below this size `x` is its own best guess, and only that guess keeps relative precision.
_NEAR_ZERO = 0.01
# Above this size, `sqrt(size² + 1/e)` is `size` even in float64.
_HUGE = 1e9
# The variance of `log C | C > 0` for Poisson counts peaks at this, where the log rate is 1.
_PEAK_VARIANCE = 0.318

# A minimax fit of `1 + W` from `W = -0.97` to 1430, which is W of the largest float64 squared.
_NUMERATOR = (1.167333192, 0.3638681214, 0.02601872948, 0.001605766871, 6.288246425e-06)
_DENOMINATOR = (1.0, 0.2023799615, 0.01516050974, 0.0008156191543, 3.145125354e-06)

# Corless et al. (1996), equation 4.22.
_BRANCH_POINT = (
    -1.0,
    1.0,
    -1 / 3,
    11 / 72,
    -43 / 540,
    769 / 17280,
    -221 / 8505,
    680863 / 43545600,
    -1963 / 204120,
    226287557 / 37623398400,
)


Ratio = Callable[[Any], Any]
"""For a given `x`, the function from `w` to `x exp(-w)`. It leaves `w = W(x)` unchanged."""


def _saturate_array(x: Any) -> np.ndarray:
    x = np.asarray(x)
    largest = np.finfo(x.dtype if x.dtype.kind == "f" else float).max
    return x.clip(-largest, largest)


def _newton_step(guess: Any, ratio: Ratio) -> Any:
    return guess + (ratio(guess) - guess) / (1.0 + guess)


class Ops(NamedTuple):
    """The elementwise operations of an array library. The defaults are NumPy's.

    Attributes:
        saturate: Limits its argument to the finite range of its dtype.
        refine: Takes a guess of `W(x)`, and the function from `w` to `x exp(-w)`. It gives a
            constant guess from which one `taylor_step` reaches the precision that is wanted.
    """

    abs: Callable[..., Any] = np.abs
    exp: Callable[..., Any] = np.exp
    log: Callable[..., Any] = np.log
    log1p: Callable[..., Any] = np.log1p
    sqrt: Callable[..., Any] = np.sqrt
    maximum: Callable[..., Any] = np.maximum
    minimum: Callable[..., Any] = np.minimum
    is_inf: Callable[..., Any] = np.isinf
    where: Callable[..., Any] = np.where
    stop_gradient: Callable[[Any], Any] = lambda x: x
    saturate: Callable[[Any], Any] = _saturate_array
    refine: Callable[[Any, Ratio], Any] = _newton_step


ARRAY_OPS = Ops()


def regular_lambertw(x: Any, ops: Ops = ARRAY_OPS) -> Any:
    """W for finite `x` that is not close to -1/e."""
    constant = ops.stop_gradient(x)
    guess = _guess(constant, ops.sqrt(constant + INVERSE_E), ops)
    guess = ops.refine(guess, lambda w: constant * ops.exp(-w))
    return guess + taylor_step(guess, x * ops.exp(-guess))


def lambertw_of_square(x: Any, weight: Any, ops: Ops = ARRAY_OPS) -> Any:
    """`W(weight x²)` for finite `x`, even where `x²` overflows."""
    guess, step, _ = _solve_square(x, weight, ops)
    return guess + step


def skew(z: Any, skewness: Any, ops: Ops = ARRAY_OPS) -> Any:
    """`z exp(γz)` down to the knot, and its tangent beyond."""
    w = skewness * ops.saturate(z)
    is_straight = w < KNOT_VALUE
    intercept = -KNOT_INTERCEPT / KNOT_SLOPE / ops.where(is_straight, skewness, 1.0)
    curved = z * ops.exp(ops.maximum(w, KNOT_VALUE))
    return ops.where(is_straight, intercept + z / KNOT_SLOPE, curved)


def unskew(x: Any, skewness: Any, ops: Ops = ARRAY_OPS) -> tuple[Any, Any]:
    """`W_e(γx) / γ`, which inverts `skew`, and the logarithm of its derivative."""
    finite = ops.saturate(x)
    u = ops.saturate(skewness * finite)
    w = regular_lambertw(ops.maximum(u, KNOT), ops)
    is_straight = u < KNOT
    # `x exp(-W)` is the same function as `W / γ`. It is smooth at γ = 0, but loses digits far out.
    is_central = ~is_straight & (u < 1.0)
    far = ops.where(is_straight, KNOT_INTERCEPT, w) / ops.where(is_central, 1.0, skewness)
    far = ops.where(is_straight, far + KNOT_SLOPE * finite, far)
    z = ops.where(is_central, finite * ops.exp(-w), far)
    return ops.where(ops.is_inf(x), x, z), -w - ops.log1p(w)


def untail(x: Any, weight: Any, ops: Ops = ARRAY_OPS) -> tuple[Any, Any]:
    """`x exp(-W(δx²)/2)`, which inverts `z exp(δz²/2)`, and the logarithm of its derivative."""
    guess, step, shrunk = _solve_square(ops.saturate(x), weight, ops)
    w = guess + step
    z = shrunk * ops.exp(-0.5 * step)
    return ops.where(ops.is_inf(x), x, z), -0.5 * w - ops.log1p(w)


def log_count_variance(log_rate: Any, ops: Ops = ARRAY_OPS) -> Any:
    """`0.318 / cosh(log_rate - 1)`: the variance of `log C | C > 0` in the paper's equation 6."""
    # The secant from a decaying exponential: `cosh` and its gradient would overflow.
    decay = ops.exp(ops.minimum(log_rate - 1.0, 1.0 - log_rate))
    return 2.0 * _PEAK_VARIANCE * decay / (1.0 + decay * decay)


def _solve_square(x: Any, weight: Any, ops: Ops) -> tuple[Any, Any, Any]:
    """A constant guess of `W(weight x²)`, the step from it to W, and `x exp(-guess/2)`."""

    def ratio(shrunk: Any) -> Any:
        return weight * shrunk * shrunk

    # The guess doubles this size, which must not overflow.
    size = ops.stop_gradient(0.5 * ops.saturate(2.0 * ops.sqrt(weight) * ops.abs(x)))
    capped = ops.minimum(size, _HUGE)
    square = capped * capped
    guess = _guess(square, ops.maximum(size, ops.sqrt(square + INVERSE_E)), ops)
    guess = ops.refine(guess, lambda w: ratio(x * ops.exp(-0.5 * w)))
    shrunk = x * ops.exp(-0.5 * guess)
    return guess, taylor_step(guess, ratio(shrunk)), shrunk


def _guess(x: Any, root: Any, ops: Ops) -> Any:
    """Roughly `W(x)`, given `root = sqrt(x + 1/e)`."""
    return ops.where(ops.abs(x) < _NEAR_ZERO, x, first_guess(ops.log(1.0 + 2.0 * root)))


def _polynomial(coefficients: Sequence[float], x: Any) -> Any:
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient  # in place, for an array
        total *= x
    total += coefficients[0]
    return total


def first_guess(level: Any) -> Any:
    """`W(x)` to within 0.0013, from `level = log(1 + 2 sqrt(x + 1/e))`.

    The root removes W's singularity at -1/e and the logarithm its growth, so that one rational
    function covers the whole domain.
    """
    return level * _polynomial(_NUMERATOR, level) / _polynomial(_DENOMINATOR, level) - 1.0


def taylor_step(guess: Any, ratio: Any) -> Any:
    """`W(x) - guess`, where `ratio = x exp(-guess)`. The error is the guess's to the fourth power.

    This is W's cubic Taylor polynomial around the point where W equals `guess`. With `guess` held
    constant, its first three derivatives in `x` are therefore W's own.
    """
    r = 1.0 / (1.0 + guess)
    t = (ratio - guess) * r
    half_r = 0.5 * r
    return t * (1.0 - t * (0.5 + half_r - t * (1 / 3 + r * (2 / 3 + half_r))))


def near_branch_point(p: Any) -> Any:
    """`W(x)` from `p = sqrt(2 (e x + 1))`, to float64 precision for `p < 0.05`."""
    return _polynomial(_BRANCH_POINT, p)
