"""A fitted regression: its coefficients, predictions and residuals."""

import dataclasses
import functools
from typing import Any

import numpy as np
from scipy import linalg, special

from tfp_lambert.distributions.skew import SkewLambertW
from tfp_lambert.distributions.tail import TailLambertW
from tfp_lambert.estimation import residual_plots
from tfp_lambert.estimation.arguments import checked_level, checked_probabilities
from tfp_lambert.estimation.design import Design
from tfp_lambert.estimation.likelihood import Estimate
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.patterns import find_patterns
from tfp_lambert.estimation.quantiles import Interval
from tfp_lambert.estimation.result import FitResult, Parameters
from tfp_lambert.estimation.tables import p_text, value_text

_RESERVED = ("intercept", "scale", "skewness", "tailweight", "right_tailweight", "df")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RegressionResult(FitResult):
    """What `regress` returns. `params` starts with `intercept` and the slopes.

    `distribution`, `to_scipy()` and `goodness` are of the errors, whose median is zero.
    """

    _sample: Design

    @property
    def fitted(self) -> np.ndarray:
        """The median of `y` in each row of the data."""
        return self._locate(self._sample.x)[0]

    @property
    def residuals(self) -> np.ndarray:
        """`y - fitted`."""
        return self._sample.y - self.fitted

    @property
    def p_values(self) -> dict[str, float]:
        """For the intercept and each slope, the two-sided p-value of its being zero."""
        names = list(self.params)[: 1 + self._sample.x.shape[1]]
        ratios = [self.params[name] / np.float64(self.standard_errors[name]) for name in names]
        tails = special.stdtr(self._freedom, -np.abs(ratios))
        return dict(zip(names, (2.0 * tails).tolist(), strict=True))

    @np.errstate(all="ignore")
    def predict(self, x: Any, level: float = 0.95) -> Interval:
        """For each row of `x`, the median of `y` and an interval that holds a new `y`.

        The interval allows for the errors and for the uncertainty of every estimate.
        """
        level = checked_level(level)
        # Fitting the line leaves residuals that are smaller than the errors were.
        shrinkage = 1.0 - (1 + self._sample.x.shape[1]) / self.size
        return self._about(x, self._quantiles.prediction(level, shrinkage), level)

    @np.errstate(all="ignore")
    def quantile(self, p: Any, level: float = 0.95, *, x: Any = None) -> Interval:
        """Quantiles with confidence intervals: of the errors, or of `y` in each row of `x`.

        With `x`, each array is `[rows, *p.shape]`.
        """
        if x is None:
            return super().quantile(p, level)
        level = checked_level(level)
        return self._about(x, self._quantiles.confidence(checked_probabilities(p), level), level)

    def distribution_at(self, x: Any) -> SkewLambertW | TailLambertW:
        """The TFP distribution of `y`, with a batch member for each row of `x`."""
        return self.distribution.copy(loc=self._locate(self._sample.predictors.table(x))[0])

    def plot_residuals(self, figure: Any = None) -> Any:
        """Draw three panels on a Matplotlib figure, by default a new one, and return it."""
        with np.errstate(all="ignore"):
            scores = self._likelihood.to_normal(self._errors, self._estimate.theta)
        band = self.quantile([0.025, 0.975]).estimate
        return residual_plots.draw(figure, self.fitted, self.residuals, scores, band)

    @classmethod
    def _in_units(cls, estimate: Estimate, sample: Any, options: FitOptions) -> Parameters:
        likelihood, whiten = sample.likelihood(options), sample.whiten
        theta, slopes = estimate.theta.copy(), likelihood.slopes
        theta[slopes] += sample.first_slopes
        order = np.r_[0, slopes.start : len(theta), 1 : slopes.start]
        theta, covariance = theta[order], estimate.covariance[np.ix_(order, order)]
        turn, count = linalg.block_diag(1.0, whiten.rotation), 1 + likelihood.predictors
        turn[0, 1:] = -(whiten.means / whiten.units) @ whiten.rotation
        theta[:count] = turn @ theta[:count]
        covariance[:count] = turn @ covariance[:count]
        covariance[:, :count] = covariance[:, :count] @ turn.T
        units = np.ones(len(theta))
        units[: count + 1] = sample.spread / np.r_[1.0, whiten.units, 1.0]
        names = ["intercept"]
        for name in sample.predictors.names:
            while name in _RESERVED or name in names:
                name += "_"
            names.append(name)
        return Parameters((*names, *likelihood.errors.names[1:]), theta, covariance, units)

    def _locate(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's median, and the standardized error that the slopes leave in it: `[m]`."""
        design, (theta, covariance, _) = self._sample, self._estimate
        white, slopes = design.whiten(table), self._likelihood.slopes
        standard = theta[0] + white @ (theta[slopes] + design.first_slopes)
        error = np.sqrt(np.sum((white @ covariance[slopes, slopes]) * white, axis=1))
        return design.center + design.spread * standard, error

    def _about(self, x: Any, interval: np.ndarray, level: float) -> Interval:
        """An `interval` of the standardized errors, moved to each row of `x`."""
        medians, errors = self._locate(self._sample.predictors.table(x))
        offsets = self._sample.spread * self._quantiles.widen(interval, errors, level)
        return Interval.of(medians.reshape(-1, *[1] * (interval.ndim - 1)) + offsets)

    @property
    def _median(self) -> float:
        return 0.0

    @property
    def _freedom(self) -> float:
        return self._quantiles.freedom

    @functools.cached_property
    def _errors(self) -> np.ndarray:
        return self._estimate.theta[0] + self.residuals / self._sample.spread

    def _label(self, index: int) -> str:
        design = self._sample
        (median,), _ = self._locate(design.x[[index]])
        return f"{design.y[index]:.12g} (expected near {value_text(median, 1e5 * design.spread)})"

    def _findings(self) -> list[str]:
        return find_patterns(self._sample, self.fitted, self.residuals) + super()._findings()

    def _extra_columns(self) -> dict[str, dict[str, str]]:
        texts = {name: p_text(p).removeprefix("p").strip(" =") for name, p in self.p_values.items()}
        return {"p-value": texts}
