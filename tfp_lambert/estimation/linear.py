"""A fitted regression: its coefficients, predictions and residuals."""

import dataclasses
import functools
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import special

from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.skew import SkewLambertW
from tfp_lambert.distributions.tail import TailLambertW
from tfp_lambert.estimation import parameters, residual_plots
from tfp_lambert.estimation.arguments import checked_level, checked_probabilities
from tfp_lambert.estimation.curve import Curve
from tfp_lambert.estimation.design import Design
from tfp_lambert.estimation.likelihood import Estimate
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.patterns import find_patterns
from tfp_lambert.estimation.quantiles import Interval, Quantiles
from tfp_lambert.estimation.result import FitResult
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.support import Support
from tfp_lambert.estimation.tables import p_text, value_text
from tfp_lambert.export import fits
from tfp_lambert.export.servable import Servable


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RegressionResult(FitResult):
    """What `regress` returns. `params` starts with `intercept` and the slopes.

    Unnamed predictors are `x1`, `x2` and so on, and a category's slope is `name[category]`. A point
    mass that varies adds `low_log_odds` and `low_log_odds:name`, or the same with `high`.

    `distribution` and `to_scipy()` are of the errors on the link's scale, before any bound cuts
    them. Their median is zero. `distribution_at` is of `y` itself.
    """

    _sample: Design

    @property
    @np.errstate(all="ignore")
    def fitted(self) -> np.ndarray:
        """The median of `y` in each row of the data."""
        curve = self._curve_at(self._sample.x)
        return curve.to_values(curve.from_normal(np.zeros(len(self._sample.x))))

    @property
    def residuals(self) -> np.ndarray:
        """`y - fitted`."""
        return self._sample.data.values - self.fitted

    @property
    @np.errstate(all="ignore")
    def errors(self) -> np.ndarray | None:
        """`link(y)` less the line. None under bounds, rounding or censoring, which hide them."""
        design = self._sample
        if not design.is_plain(self._likelihood, self._estimate.theta):
            return None
        return design.link.forward(design.data.values) - self._line(np.arange(len(design.x)))

    @property
    def p_values(self) -> dict[str, float]:
        """For each intercept and slope, the two-sided p-value of its being zero."""
        names = list(filter(parameters.is_coefficient, self.params))
        ratios = [self.params[name] / np.float64(self.standard_errors[name]) for name in names]
        tails = special.stdtr(self._freedom, -np.abs(ratios))
        return dict(zip(names, (2.0 * tails).tolist(), strict=True))

    @np.errstate(all="ignore")
    def predict(self, x: Any, level: float = 0.95) -> Interval:
        """For each row of `x`, the median of `y` and an interval that holds a new `y`.

        The interval allows for the errors and for the uncertainty of every estimate.
        """
        # Fitting the line leaves residuals that are smaller than the errors were.
        shrinkage = 1.0 - (1 + self._likelihood.predictors) / self._sample.rows.size
        return self._interval(self._quantiles_at(x).prediction(checked_level(level), shrinkage))

    @np.errstate(all="ignore")
    def quantile(self, p: Any, level: float = 0.95, *, x: Any = None) -> Interval:
        """Quantiles with confidence intervals: of the errors, or of `y` in each row of `x`.

        With `x`, each array is `[rows, *p.shape]`.
        """
        if x is None:
            return super().quantile(p, level)
        p, level = checked_probabilities(p), checked_level(level)
        return self._interval(self._quantiles_at(x).confidence(p, level))

    def distribution_at(self, x: Any) -> SkewLambertW | TailLambertW | BoundedLambertW:
        """The TFP distribution of `y`, with a batch member for each row of `x`."""
        return self.distribution_of(tf.constant(self._sample.predictors.table(x)))

    def servable(self, target: str) -> Servable:
        return fits.of_line(self, self._sample.predictors, self._sample.x, target)

    def distribution_of(self, table: tf.Tensor) -> SkewLambertW | TailLambertW | BoundedLambertW:
        """As `distribution_at` by TensorFlow's ops, for a float64 tensor `[rows, slopes]`."""
        design, masses = self._sample, self._sample.masses
        line = self._centers(table) + design.spread * self._theta[0]
        body = self._curve.family().copy(loc=line)
        if self.support == Support():
            return body
        log_odds = masses.coefficients[:, 0] + tf.zeros_like(line)[:, None]
        if masses.has_slopes:
            log_odds += design.whiten_all(table) @ masses.coefficients[:, 1:].T
        shares = tf.nn.softmax(tf.pad(log_odds, [[0, 0], [0, 1]]))  # the body's log-odds are 0
        by_side = {side: shares[:, at] for at, side in enumerate(masses.sides.tolist())}
        return self.support.distribution(body, self.link, by_side.get(0), by_side.get(1))

    @np.errstate(all="ignore")
    def plot_residuals(self, figure: Any = None) -> Any:
        """Draw three panels on a Matplotlib figure, by default a new one, and return it.

        It needs the `plot` extra.

        The panels are on the link's scale, and leave out the values at a point mass. Under
        bounds, rounding or censoring, a residual is the error that has the same normal score.
        """
        rows, places = self._errors
        likelihood, theta, spread = self._options.likelihood, self._theta, self._sample.spread
        errors = rows.values
        if not likelihood.is_plain(rows, theta):
            errors = likelihood.from_normal(self._scores, theta)
        band = likelihood.from_normal(special.ndtri([0.025, 0.975]), theta)
        order = np.argsort(places)
        residuals = residual_plots.Residuals(
            self._line(places[order]),
            spread * (errors[order] - theta[0]),
            self._scores[order],
            rows.weights[order],
        )
        return residual_plots.draw(figure, residuals, spread * (band - theta[0]), self.link)

    @property
    def assumptions(self) -> list[str]:
        lines = super().assumptions
        if self._sample.masses.has_slopes:
            lines.append(
                "The first slopes move the values off the point mass, and the last its log-odds."
            )
        return lines

    @classmethod
    def _in_units(
        cls, estimate: Estimate, sample: Any, options: FitOptions
    ) -> parameters.Parameters:
        return parameters.of_regression(estimate, sample, options)

    def _centers(self, table: Any) -> Any:
        """`[m]`: the linked value at which each row of an array or tensor has an error of zero."""
        design = self._sample
        slopes = self._estimate.theta[self._likelihood.slopes] + design.first_slopes
        return design.center + design.spread * (design.whiten(table) @ slopes[:, None])[:, 0]

    def _line(self, places: np.ndarray) -> np.ndarray:
        """The fitted line at some rows of the data, on the link's scale."""
        return self._centers(self._sample.x[places]) + self._sample.spread * self._theta[0]

    def _curve_at(self, table: np.ndarray) -> Curve:
        design = self._sample
        log_odds = design.masses.log_odds(design.whiten_all(table))
        frame = self._centers(table), design.spread, design.link, self.support
        return Curve(self._options.likelihood, self._theta, *frame, log_odds)

    def _quantiles_at(self, x: Any) -> Quantiles:
        design = self._sample
        table = design.predictors.table(x)
        mass_covariance = design.masses.log_odds_covariance(design.whiten_all(table))
        return self._quantiles(self._curve_at(table), design.whiten(table), mass_covariance)

    @property
    def _curve(self) -> Curve:
        spread = self._sample.spread
        return Curve(self._options.likelihood, self._theta, -spread * self._theta[0], spread)

    @property
    def _freedom(self) -> float:
        return self._residual_freedom

    @functools.cached_property
    def _errors(self) -> tuple[Rows, np.ndarray]:
        rows = self._sample.rows.residuals(self._estimate.theta[self._likelihood.slopes])
        order = np.argsort(rows.values, kind="stable")
        return rows[order], self._sample.places[order]

    @functools.cached_property
    def _scores(self) -> np.ndarray:
        """The normal scores of `_errors`. An interval gets a seeded draw from within it."""
        lower, upper = self._options.likelihood.to_normal(self._errors[0], self._theta)
        sign = np.where(lower + upper > 0.0, -1.0, 1.0)  # the lower tail keeps its digits
        levels = special.ndtr(sign * np.stack([lower, upper]))
        shares = np.random.default_rng(0).random(len(lower))
        return sign * special.ndtri(levels[0] + shares * (levels[1] - levels[0]))

    def _label(self, place: int) -> str:
        expected = self._sample.link.inverse(self._line(np.array([place]))[0])
        unit = self._sample.spread if self.link == "identity" else 0.1 * abs(expected) or 1.0
        return f"{super()._label(place)} (expected near {value_text(expected, 1e5 * unit)})"

    def _findings(self) -> list[str]:
        places = self._errors[1]
        levels = special.ndtr(self._scores)
        return find_patterns(self._sample, places, self._line(places), levels) + super()._findings()

    def _extra_columns(self) -> dict[str, dict[str, str]]:
        texts = {name: p_text(p).removeprefix("p").strip(" =") for name, p in self.p_values.items()}
        return {"p-value": texts}
