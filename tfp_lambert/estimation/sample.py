"""Checks the data given to `fit`, and puts it on a standard scale."""

import dataclasses
from typing import Any

import numpy as np

from tfp_lambert.estimation.likelihood import Likelihood
from tfp_lambert.estimation.options import FitOptions

MINIMUM_SIZE = 8
MINIMUM_DISTINCT = 3


@dataclasses.dataclass(frozen=True)
class Sample:
    """The data as `center + spread * values`, sorted. No estimator then depends on the units."""

    values: np.ndarray
    center: float
    spread: float

    @classmethod
    def of(cls, data: Any) -> "Sample":
        """Raises a ValueError that names the cause if `data` cannot be fitted."""
        values = np.sort(as_vector(data))
        size = len(values)
        missing = int(np.isnan(values).sum())
        if missing:
            raise ValueError(f"{missing} of the {size} values are NaN or missing. Drop them first.")
        infinite = int(np.isinf(values).sum())
        if infinite:
            raise ValueError(f"{infinite} of the {size} values are infinite. Drop them first.")
        if size < MINIMUM_SIZE:
            raise ValueError(f"Too few values: a fit needs at least {MINIMUM_SIZE}, not {size}.")
        distinct = 1 + np.count_nonzero(values[1:] != values[:-1])
        if distinct == 1:
            raise ValueError(f"The sample is constant: every value is {values[0]:g}.")
        if distinct < MINIMUM_DISTINCT:
            raise ValueError("The sample has only two distinct values; it is not continuous.")
        center = values[size // 2]
        with np.errstate(over="ignore", invalid="ignore"):
            values -= center
            spread = np.median(np.abs(values[values != 0.0]))
            values /= spread
        if not np.all(np.abs(values[[0, -1]]) < 1e150):
            raise ValueError("The values span too many orders of magnitude. Fit their logarithms.")
        return cls(values, float(center), float(spread))

    def likelihood(self, options: FitOptions) -> Likelihood:
        """The likelihood that takes `values`."""
        return options.likelihood


def as_vector(data: Any, name: str = "The sample") -> np.ndarray:
    """One column of numbers as float64, in which a missing value is NaN."""
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        values = np.asarray(data)
    except ValueError:
        raise ValueError(f"{name} must be one column of numbers, not lists of them.") from None
    if values.ndim == 0 and values.dtype.kind == "O":
        raise ValueError(f"{name} must be a list or an array, not a {type(data).__name__}.")
    if values.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not {values.dtype.type.__name__}.")
    if values.ndim == 0 or values.size not in (0, max(values.shape)):
        raise ValueError(
            f"{name} must be one column of numbers, but has shape {values.shape}. "
            "Fit each column on its own."
        )
    try:
        return values.astype(np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} holds a missing value or a non-number: {error}.") from None
