"""A scikit-learn transformer that makes columns Gaussian, and back."""

import dataclasses
import math
import types
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from tfp_lambert.estimation.curve import Curve
from tfp_lambert.estimation.observations import Observations
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.result import ConvergenceWarning, FitResult
from tfp_lambert.estimation.sample import Sample
from tfp_lambert.estimation.support import MINIMUM_DISTINCT, MINIMUM_SIZE
from tfp_lambert.estimation.transforms import KINDS

_ARRAYS = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}
# A bound has at least this point mass, so that a new value there gets a finite score, about ±6.1.
_LEAST_MASS = 1e-9
_OUTSIDE_SCORE = 6.2


class Gaussianizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fits a Lambert W x normal distribution to each column, and maps it to a standard normal.

    The map is smooth, increasing and defined for every real number, so values outside the
    training range keep their order and `inverse_transform` undoes it. NaNs are ignored in `fit`
    and kept by `transform`. A column that has fewer than three distinct values is only
    standardized, and so, with a `ConvergenceWarning`, is one whose fit does not converge.

    A column's bounds and point masses are found as in `fit`. A point mass maps to the middle of its
    share of the normal, and all of that share maps back to it. Only scores beyond ±6.2 map back
    to values outside the bounds.

    Args:
        kind: "s", "h" or "hh" as in `fit`, or "auto" for each column's best by BIC.
        method: "mle" or "igmm".
        support: "auto", "none", or `(low, high)` for every column.

    Attributes:
        kinds_: The kind of each column.
        params_: The parameters of each column, as in `FitResult.params`.
    """

    _curves: Mapping[int, Curve] = types.MappingProxyType({})  # of the columns whose bounds matter

    def __init__(
        self, kind: str = "auto", method: str = FitOptions.method, support: Any = "auto"
    ) -> None:
        self.kind = kind
        self.method = method
        self.support = support

    def fit(self, X: Any, y: Any = None) -> "Gaussianizer":
        """Fit each column of `X`, `[samples, columns]`. `y` is ignored."""
        candidates = FitOptions(self.kind, self.method, "normal", link="identity").candidates
        X = validate_data(self, X, ensure_min_samples=MINIMUM_SIZE, **_ARRAYS)
        self.kinds_: list[str] = []
        self.params_: list[dict[str, float]] = []
        names = getattr(self, "feature_names_in_", range(X.shape[1]))
        curves = {}
        for index, (name, column) in enumerate(zip(names, X.T.astype(np.float64), strict=True)):
            values = column[~np.isnan(column)]
            best = _best_fit(values, candidates, self.support, name)
            if best:
                if not best._curve.is_family(_LEAST_MASS):
                    curves[index] = _with_least_masses(best._curve)
                kind, params = best.kind, best.params
            else:
                scale = float(values.std()) if np.ptp(values) else 1.0
                kind, params = "s", {"loc": float(values.mean()), "scale": scale, "skewness": 0.0}
            self.kinds_.append(kind)
            self.params_.append(params)
        self._curves = curves
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Map each column to a standard normal."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, copy=True, **_ARRAYS)
        for index, (column, kind) in enumerate(zip(X.T, self.kinds_, strict=True)):
            if index in self._curves:
                column[:] = _to_scores(self._curves[index], column.astype(np.float64))
                continue
            loc, scale, *shape = self.params_[index].values()
            x = (column.astype(np.float64) - loc) / scale
            column[:] = KINDS[kind].inverse(x, np.array(shape)).z
        return X

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Map standard normal values back to the columns' own distributions."""
        check_is_fitted(self)
        X = check_array(X, copy=True, **_ARRAYS)
        if X.shape[1] != len(self.kinds_):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.kinds_)} were fitted.")
        for index, (column, kind) in enumerate(zip(X.T, self.kinds_, strict=True)):
            if index in self._curves:
                column[:] = _from_scores(self._curves[index], column.astype(np.float64))
                continue
            loc, scale, *shape = self.params_[index].values()
            column[:] = loc + scale * KINDS[kind].forward(column.astype(float), np.array(shape))
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _best_fit(
    values: np.ndarray, candidates: list[FitOptions], support: Any, name: Any
) -> FitResult | None:
    if len(values) >= MINIMUM_SIZE and len(np.unique(values)) < MINIMUM_DISTINCT:
        return None
    try:
        data = Observations.of(values, support)
    except ValueError as error:
        raise ValueError(f"Column {name!r}: {error}") from None
    try:
        sample = Sample.of(data)
    except ValueError as error:
        warnings.warn(f"Column {name!r} is only standardized. {error}", ConvergenceWarning, 3)
        return None
    results = [FitResult.of(sample, options) for options in candidates]
    best = min(results, key=lambda result: (not result.converged, result.bic))
    if not best.converged:
        message = f"Column {name!r} is only standardized. Its fit did not converge: {best.failure}."
        warnings.warn(message, ConvergenceWarning, 3)
        return None
    return best


def _with_least_masses(curve: Curve) -> Curve:
    least = np.where(np.isfinite(curve.support.edges), math.log(_LEAST_MASS), -np.inf)
    return dataclasses.replace(curve, log_odds=np.maximum(curve.log_odds, least))


@np.errstate(all="ignore")
def _to_scores(curve: Curve, y: np.ndarray) -> np.ndarray:
    low, high = curve.support.low, curve.support.high
    errors = curve.to_errors(y)
    at_low, _, at_high = special.ndtri_exp(np.array(curve.log_masses) - math.log(2.0))
    cases = [y < low, y > high, errors <= curve.bounds[0], errors >= curve.bounds[1]]
    below = (y - low) / curve.spread - _OUTSIDE_SCORE
    above = (y - high) / curve.spread + _OUTSIDE_SCORE
    return np.select(cases, [below, above, at_low, -at_high], curve.to_normal(errors))


@np.errstate(all="ignore")
def _from_scores(curve: Curve, scores: np.ndarray) -> np.ndarray:
    low, high = curve.support.low, curve.support.high
    y = curve.to_unrounded(curve.from_normal(scores))
    if math.isfinite(low):
        y += curve.spread * np.minimum(scores + _OUTSIDE_SCORE, 0.0)
    if math.isfinite(high):
        y += curve.spread * np.maximum(scores - _OUTSIDE_SCORE, 0.0)
    return y
