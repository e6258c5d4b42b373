"""`tfp_lambert.LambertWSkew` on arrays. That package cannot be imported without TensorFlow."""

import math
from typing import Any

import numpy as np


def _lambertw(x: Any) -> Any:
    """W from the knot up, several times sooner than SciPy's: Winitzki's guess, Halley's steps."""
    level = np.log1p(x)
    w = level * (1 - np.log1p(level) / (2 + level))
    for _ in range(3):
        excess, slope = w - x * np.exp(-w), w + 1
        w = w - excess / (slope - excess * (0.5 + 0.5 / slope))
    return w


_KNOT = -0.9 / math.e
_KNOT_VALUE = _lambertw(_KNOT)
_KNOT_SLOPE = 1 / (_KNOT + math.exp(_KNOT_VALUE))


def skew(z: Any, skewness: Any) -> np.ndarray:
    """`z exp(γz)` down to the knot, and its tangent beyond."""
    w = skewness * z
    straight = (_KNOT + (w - _KNOT_VALUE) / _KNOT_SLOPE) / skewness
    return np.where(w < _KNOT_VALUE, straight, z * np.exp(w))


def unskew(x: Any, skewness: Any) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `skew`, and the logarithm of its derivative."""
    x = np.clip(x, -1e300, 1e300)
    u = skewness * x
    w = _lambertw(np.maximum(u, _KNOT))
    straight = (w + _KNOT_SLOPE * (u - _KNOT)) / skewness
    return np.where(u < _KNOT, straight, x * np.exp(-w)), -w - np.log1p(w)
