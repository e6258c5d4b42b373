"""The standard distributions that can be fitted as a base. `free` holds the ones called `names`."""

import dataclasses
import math
from typing import Protocol

import numpy as np
from scipy import special

DF_BOUNDS = (0.1, 1000.0)


class Base(Protocol):
    """A symmetric density with location 0 and scale 1."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def log_prob(self, z: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, ...]:
        """The log density, then its derivatives in `z` and in each of `free`; all `[n]`."""

    def from_normal(self, u: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The quantiles at the levels where a standard normal has `u`."""

    def cdf(self, z: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The probability below `z`. That above it is `cdf(-z)`, which keeps its precision."""

    def log_cdf(self, z: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The logarithm of `cdf`."""

    def from_log_cdf(self, log_p: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The inverse of `log_cdf`, which is precise below the median."""

    def moment(self, power: int) -> float:
        """`E[Z^power]`, for a base without free parameters."""


class Normal:
    """The standard normal."""

    names = ()

    def log_prob(self, z: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, ...]:
        return -0.5 * z * z - 0.5 * math.log(2.0 * math.pi), -z

    def from_normal(self, u: np.ndarray, free: np.ndarray) -> np.ndarray:
        return u

    def cdf(self, z: np.ndarray, free: np.ndarray) -> np.ndarray:
        return special.ndtr(z)

    def log_cdf(self, z: np.ndarray, free: np.ndarray) -> np.ndarray:
        return special.log_ndtr(z)

    def from_log_cdf(self, log_p: np.ndarray, free: np.ndarray) -> np.ndarray:
        return special.ndtri_exp(log_p)

    def moment(self, power: int) -> float:
        return 0.0 if power % 2 else math.prod(range(1, power, 2))


@dataclasses.dataclass(frozen=True)
class StudentT:
    """Student's t. Its degrees of freedom are a free parameter unless `df` holds them."""

    df: float | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return ("df",) if self.df is None else ()

    def log_prob(self, z: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, ...]:
        df = self.df or free[0]
        log_kernel, weight = np.log1p(z * z / df), (df + 1.0) * z / (df + z * z)
        constant = 0.5 * math.log(df) + special.betaln(0.5, 0.5 * df)
        value = -0.5 * (df + 1.0) * log_kernel - constant
        if self.df is not None:
            return value, -weight
        digammas = special.digamma(0.5 * (df + 1.0)) - special.digamma(0.5 * df)
        return value, -weight, 0.5 * (digammas - log_kernel + (weight * z - 1.0) / df)

    def from_normal(self, u: np.ndarray, free: np.ndarray) -> np.ndarray:
        return -np.sign(u) * special.stdtrit(self.df or free[0], special.ndtr(-np.abs(u)))

    def cdf(self, z: np.ndarray, free: np.ndarray) -> np.ndarray:
        return special.stdtr(self.df or free[0], z)

    def log_cdf(self, z: np.ndarray, free: np.ndarray) -> np.ndarray:
        return np.log(self.cdf(z, free))

    def from_log_cdf(self, log_p: np.ndarray, free: np.ndarray) -> np.ndarray:
        p = np.exp(log_p)
        return np.where(p == 0.0, -np.inf, special.stdtrit(self.df or free[0], p))

    def moment(self, power: int) -> float:
        df = self.df or math.nan
        if power >= df:
            return math.inf
        factors = [(odd * df) / (df - odd - 1) for odd in range(1, power, 2)]
        return 0.0 if power % 2 else math.prod(factors)
