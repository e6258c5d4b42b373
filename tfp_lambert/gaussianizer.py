"""A scikit-learn transformer that makes columns Gaussian, and back."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.result import ConvergenceWarning, FitResult
from tfp_lambert.estimation.sample import MINIMUM_DISTINCT, MINIMUM_SIZE, Sample
from tfp_lambert.estimation.transforms import KINDS

_ARRAYS = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class Gaussianizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fits a Lambert W x normal distribution to each column, and maps it to a standard normal.

    The map is smooth, increasing and defined for every real number, so values outside the
    training range keep their order and `inverse_transform` undoes it. NaNs are ignored in `fit`
    and kept by `transform`. A column that has fewer than three distinct values is only
    standardized, and so, with a `ConvergenceWarning`, is one whose fit does not converge.

    Args:
        kind: "s", "h" or "hh" as in `fit`, or "auto" for each column's best by BIC.
        method: "mle" or "igmm".

    Attributes:
        kinds_: The kind of each column.
        params_: The parameters of each column, as in `FitResult.params`.
    """

    def __init__(self, kind: str = "auto", method: str = FitOptions.method) -> None:
        self.kind = kind
        self.method = method

    def fit(self, X: Any, y: Any = None) -> "Gaussianizer":
        """Fit each column of `X`, `[samples, columns]`. `y` is ignored."""
        candidates = FitOptions(self.kind, self.method, "normal").candidates
        X = validate_data(self, X, ensure_min_samples=MINIMUM_SIZE, **_ARRAYS)
        self.kinds_: list[str] = []
        self.params_: list[dict[str, float]] = []
        names = getattr(self, "feature_names_in_", range(X.shape[1]))
        for name, column in zip(names, X.T.astype(np.float64), strict=True):
            values = column[~np.isnan(column)]
            best = _best_fit(values, candidates, name)
            if best:
                kind, params = best.kind, best.params
            else:
                scale = float(values.std()) if np.ptp(values) else 1.0
                kind, params = "s", {"loc": float(values.mean()), "scale": scale, "skewness": 0.0}
            self.kinds_.append(kind)
            self.params_.append(params)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Map each column to a standard normal."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, copy=True, **_ARRAYS)
        for column, kind, params in zip(X.T, self.kinds_, self.params_, strict=True):
            loc, scale, *shape = params.values()
            x = (column.astype(np.float64) - loc) / scale
            column[:] = KINDS[kind].inverse(x, np.array(shape)).z
        return X

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Map standard normal values back to the columns' own distributions."""
        check_is_fitted(self)
        X = check_array(X, copy=True, **_ARRAYS)
        if X.shape[1] != len(self.kinds_):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.kinds_)} were fitted.")
        for column, kind, params in zip(X.T, self.kinds_, self.params_, strict=True):
            loc, scale, *shape = params.values()
            column[:] = loc + scale * KINDS[kind].forward(column.astype(float), np.array(shape))
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _best_fit(values: np.ndarray, candidates: list[FitOptions], name: Any) -> FitResult | None:
    if len(values) >= MINIMUM_SIZE and len(np.unique(values)) < MINIMUM_DISTINCT:
        return None
    try:
        sample = Sample.of(values)
    except ValueError as error:
        raise ValueError(f"Column {name!r}: {error}") from None
    results = [FitResult.of(sample, options) for options in candidates]
    best = min(results, key=lambda result: (not result.converged, result.bic))
    if not best.converged:
        message = f"Column {name!r} is only standardized. Its fit did not converge: {best.failure}."
        warnings.warn(message, ConvergenceWarning, 3)
        return None
    return best
