"""A fitted distribution for SciPy."""

import math
from typing import Any

import numpy as np
from scipy import integrate, special, stats

from tfp_lambert.distributions.skew import SkewLambertWNormal
from tfp_lambert.distributions.tail import TailLambertWNormal
from tfp_lambert.estimation.bases import StudentT
from tfp_lambert.estimation.likelihood import Likelihood
from tfp_lambert.estimation.transforms import Skew


class ScipyLambertW(stats.rv_continuous):
    """One shape of one family, `shape` being `theta` after loc and scale. SciPy adds those two."""

    def __init__(self, likelihood: Likelihood, shape: np.ndarray, **options: Any) -> None:
        self._likelihood, self._theta = likelihood, np.r_[0.0, 1.0, shape]
        super().__init__(**{"name": "lambert_w", **options})

    def _updated_ctor_param(self) -> dict[str, Any]:
        """Freezing makes a new instance from these."""
        arguments = {"likelihood": self._likelihood, "shape": self._theta[2:]}
        return super()._updated_ctor_param() | arguments

    @np.errstate(all="ignore")  # the gradient, which is not used, may overflow
    def _logpdf(self, x: np.ndarray) -> np.ndarray:
        value = self._likelihood.terms(np.ravel(x), self._theta)[0].reshape(np.shape(x))
        return np.where(np.isinf(x), -np.inf, value)

    def _pdf(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self._logpdf(x))

    def _cdf(self, x: np.ndarray) -> np.ndarray:
        return self._base_cdf(x, 1.0)

    def _sf(self, x: np.ndarray) -> np.ndarray:
        return self._base_cdf(x, -1.0)

    @np.errstate(all="ignore")
    def _base_cdf(self, x: np.ndarray, sign: float) -> np.ndarray:
        z = self._likelihood.to_base(np.ravel(x), self._theta).reshape(np.shape(x))
        return self._likelihood.base.cdf(sign * z, self._theta[self._likelihood.free])

    @np.errstate(over="ignore")
    def _ppf(self, q: np.ndarray) -> np.ndarray:
        return self._likelihood.from_normal(special.ndtri(q), self._theta)

    @np.errstate(over="ignore")
    def _isf(self, q: np.ndarray) -> np.ndarray:
        return self._likelihood.from_normal(-special.ndtri(q), self._theta)

    @np.errstate(all="ignore")
    def _munp(self, order: int) -> float:
        """SciPy's own quadrature would give a finite number for a moment that diverges."""
        transform, base = self._likelihood.transform, self._likelihood.base
        shape = self._theta[self._likelihood.shape]
        if not isinstance(base, StudentT):
            family = SkewLambertWNormal if isinstance(transform, Skew) else TailLambertWNormal
            return float(family(np.float64(0.0), 1.0, *shape)._raw_moment(int(order)))
        total = 0.0
        for sign in (-1.0, 1.0):
            is_stretched = np.isinf(transform.forward(np.array([sign * 1e150]), shape)[0])
            if is_stretched or order >= (base.df or self._theta[-1]):
                total += sign**order * math.inf
            else:
                ends = sorted([0.0, sign * math.inf])
                total += integrate.quad(lambda x: x**order * float(self._pdf(x)), *ends)[0]
        return total
