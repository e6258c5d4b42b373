"""The arithmetic behind W: a first guess, and a Taylor step that refines it.

Only `+ - * /` appear here, so tensors (the distributions) and arrays (the estimators) share it.
"""

import math
from collections.abc import Sequence
from typing import Any

INVERSE_E = math.exp(-1.0)

KNOT = -0.9 * INVERSE_E
"""The paper's `d`: below it, `W_e` is a straight line."""
KNOT_VALUE = -0.608341284733432
"""`W(d)`."""
KNOT_SLOPE = 1.0 / (KNOT + math.exp(KNOT_VALUE))
"""`W'(d)`."""

NEAR_ZERO = 0.01
"""Below this size `x` is its own best guess, and only that guess keeps relative precision."""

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


def _polynomial(coefficients: Sequence[float], x: Any) -> Any:
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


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
    return t * (1.0 - t * (0.5 + 0.5 * r - t * (1 / 3 + r * (2 / 3 + 0.5 * r))))


def near_branch_point(p: Any) -> Any:
    """`W(x)` from `p = sqrt(2 (e x + 1))`, to float64 precision for `p < 0.05`."""
    return _polynomial(_BRANCH_POINT, p)
