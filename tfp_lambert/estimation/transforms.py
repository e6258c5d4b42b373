"""The Lambert W transformations on arrays, with the derivatives that the estimators need."""

from typing import NamedTuple, Protocol

import numpy as np

from tfp_lambert import formulas
from tfp_lambert.formulas import KNOT, KNOT_INTERCEPT, KNOT_SLOPE

# One Taylor step leaves an error of 1e-11 in W, far below sampling noise.
_ONE_STEP = formulas.Ops(refine=lambda guess, ratio: guess)


class Inverse(NamedTuple):
    """`z = g⁻¹(x)` and `log_det = log dz/dx` for `n` values, and `k` shape parameters."""

    z: np.ndarray  # [n]
    log_det: np.ndarray  # [n]
    z_by_x: np.ndarray  # [n]
    log_det_by_x: np.ndarray  # [n]
    z_by_shape: np.ndarray  # [k, n]
    log_det_by_shape: np.ndarray  # [k, n]


class Transform(Protocol):
    """One of Goerg's types. `shape` holds the parameters called `names`."""

    names: tuple[str, ...]
    bounds: tuple[float, float]
    powers: tuple[int, ...]
    """The standardized moments that IGMM matches."""

    def forward(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray: ...

    def inverse(self, x: np.ndarray, shape: np.ndarray) -> Inverse: ...

    def match(self, z: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
        """A rough scale and shape that carry `z = (-b, -a, a, b)` to the quantiles `x`."""


class Identity:
    """No transformation: the hypothesis of symmetry that type s is tested against."""

    names: tuple[str, ...] = ()
    bounds = (0.0, 0.0)
    powers: tuple[int, ...] = ()

    def forward(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return z

    def inverse(self, x: np.ndarray, shape: np.ndarray) -> Inverse:
        zero, nothing = np.zeros_like(x), np.empty((0, len(x)))
        return Inverse(x, zero, np.ones_like(x), zero, nothing, nothing)

    def match(self, z: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
        return (x[2] - x[1]) / (z[2] - z[1]), np.empty(0)


class Skew:
    """Type s: `x = z exp(γz)`, straight beyond the knot."""

    names: tuple[str, ...] = ("skewness",)
    bounds = (-20.0, 20.0)
    powers: tuple[int, ...] = (3,)

    def forward(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray:
        (gamma,) = shape
        with np.errstate(over="ignore"):  # an infinite `z` gives an infinite `x`
            return formulas.skew(z, gamma)

    def inverse(self, x: np.ndarray, shape: np.ndarray) -> Inverse:
        (gamma,) = shape
        u = gamma * x
        w = formulas.regular_lambertw(np.maximum(u, KNOT), _ONE_STEP)
        shrink, r = np.exp(-w), 1.0 / (1.0 + w)
        z, z_by_x = x * shrink, shrink * r
        z_by_gamma, log_det_by_w = -z * z * r, -1.0 - r
        straight = np.flatnonzero(u < KNOT)
        if straight.size:
            z[straight] = KNOT_SLOPE * x[straight] + KNOT_INTERCEPT / gamma
            z_by_gamma[straight], log_det_by_w[straight] = -KNOT_INTERCEPT / gamma**2, 0.0
        return Inverse(
            z,
            np.log(r) - w,
            z_by_x,
            log_det_by_w * gamma * z_by_x,
            z_by_gamma[None],
            (log_det_by_w * z * r)[None],
        )

    def match(self, z: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
        gamma = np.clip(np.log(x[3] / -x[0]) / (2.0 * z[3]), -2.0, 2.0, dtype=float)[None]
        return (x[3] - x[0]) / np.ptp(self.forward(z, gamma)), gamma


class Tail:
    """Type h: `x = z exp(δz²/2)`."""

    names: tuple[str, ...] = ("tailweight",)
    bounds = (0.0, 20.0)
    powers: tuple[int, ...] = (4,)

    def forward(self, z: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return z * np.exp(0.5 * self._weight_at(z, shape) * z * z)

    def inverse(self, x: np.ndarray, shape: np.ndarray) -> Inverse:
        delta = self._weight_at(x, shape)
        w = formulas.lambertw_of_square(x, delta, _ONE_STEP)
        shrink, r = np.exp(-0.5 * w), 1.0 / (1.0 + w)
        z, z_by_x, log_det_by_w = x * shrink, shrink * r, -0.5 - r
        w_by_delta = z * z * r
        return Inverse(
            z,
            np.log(r) - 0.5 * w,
            z_by_x,
            log_det_by_w * 2.0 * delta * z * z_by_x,
            self._by_side(-0.5 * z * w_by_delta, x),
            self._by_side(log_det_by_w * w_by_delta, x),
        )

    def match(self, z: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
        log_stretch = np.log(x / z)
        sides = 2.0 * (log_stretch[[0, 3]] - log_stretch[[1, 2]]) / (z[3] ** 2 - z[2] ** 2)
        shape = np.full(len(self.names), np.clip(sides.mean(), 0.01, 2.0))
        return (x[2] - x[1]) / np.ptp(self.forward(z[1:3], shape)), shape

    def _weight_at(self, x: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return shape[0]

    def _by_side(self, derivative: np.ndarray, x: np.ndarray) -> np.ndarray:
        return derivative[None]


class TwoTails(Tail):
    """Type hh: one δ for each side."""

    names: tuple[str, ...] = ("tailweight", "right_tailweight")
    powers: tuple[int, ...] = (3, 4)

    def _weight_at(self, x: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return shape.take(x > 0.0)

    def _by_side(self, derivative: np.ndarray, x: np.ndarray) -> np.ndarray:
        right = derivative * (x > 0.0)
        return np.stack([derivative - right, right])


KINDS: dict[str, Transform] = {"s": Skew(), "h": Tail(), "hh": TwoTails()}
KIND_NAMES = {"s": "skewed", "h": "heavy tails", "hh": "two heavy tails"}
