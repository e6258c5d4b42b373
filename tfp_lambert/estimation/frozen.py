"""A fitted distribution for SciPy."""

from typing import Any

import numpy as np
from scipy import special, stats

from tfp_lambert.estimation.curve import Curve


def freeze(curve: Curve) -> Any:
    """A frozen `scipy.stats` distribution, which is discrete for counts."""
    if curve.support.is_count:
        frozen = _Counts(curve)()
        frozen.pdf, frozen.logpdf = frozen.pmf, frozen.logpmf  # so that any fit's code runs
        return frozen
    if curve.link.name != "identity" or np.isfinite(curve.support.edges).any():
        return _Continuous(curve)()
    loc, scale = curve.center + curve.spread * curve.theta[0], curve.spread * curve.theta[1]
    standard = Curve(curve.likelihood, np.r_[0.0, 1.0, curve.theta[2:]], 0.0, 1.0)
    return _Continuous(standard)(loc=loc, scale=scale)


class _Methods:
    """What SciPy's continuous and discrete distributions both ask of a subclass."""

    def __init__(self, curve: Curve, **options: Any) -> None:
        self._curve = curve
        ends = {"a": curve.support.low, "b": curve.support.high}
        super().__init__(**{"name": "lambert_w", **ends, **options})

    def _updated_ctor_param(self) -> dict[str, Any]:
        """Freezing makes a new instance from these."""
        return super()._updated_ctor_param() | {"curve": self._curve}  # type: ignore[misc]

    @np.errstate(all="ignore")
    def _log_prob(self, x: np.ndarray) -> np.ndarray:
        return self._curve.log_prob(np.ravel(x)).reshape(np.shape(x))

    @np.errstate(all="ignore")
    def _cdf(self, x: np.ndarray) -> np.ndarray:
        return self._curve.tails(x)[0]

    @np.errstate(all="ignore")
    def _sf(self, x: np.ndarray) -> np.ndarray:
        return self._curve.tails(x)[1]

    @np.errstate(all="ignore")
    def _ppf(self, q: np.ndarray) -> np.ndarray:
        return self._curve.to_values(self._curve.from_normal(special.ndtri(q)))

    @np.errstate(all="ignore")
    def _isf(self, q: np.ndarray) -> np.ndarray:
        return self._curve.to_values(self._curve.from_normal(-special.ndtri(q)))

    def _munp(self, order: int) -> float:
        """SciPy's own quadrature would give a finite number for a moment that diverges."""
        return self._curve.moment(int(order))


class _Continuous(_Methods, stats.rv_continuous):
    """At a point mass, `pdf` gives its probability and `cdf` jumps."""

    _logpdf = _Methods._log_prob

    def _pdf(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self._log_prob(x))

    def _open_support_mask(self, x: np.ndarray, *shapes: Any) -> np.ndarray:
        """SciPy takes the probability up to a lower bound to be zero, unless this includes it."""
        is_at_mass = (x == self.a) & self._curve.support.has_low_mass
        return super()._open_support_mask(x, *shapes) | is_at_mass


class _Counts(_Methods, stats.rv_discrete):
    _logpmf = _Methods._log_prob

    def __new__(cls, *arguments: Any, **options: Any) -> "_Counts":
        return object.__new__(cls)  # SciPy's own takes no `curve`

    def _pmf(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self._log_prob(x))
