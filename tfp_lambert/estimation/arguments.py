"""Checks of the numbers and columns that a fit and its result take as arguments."""

import numbers
import reprlib
from typing import Any

import numpy as np


def one_number(name: str, value: Any) -> float:
    """`value` as a float. A list, a vector or text raises a ValueError."""
    try:
        number = np.asarray(value)[()]
    except ValueError:
        number = None
    if not isinstance(number, numbers.Real):
        raise ValueError(f"`{name}` must be one number, not {reprlib.repr(value)}.")
    return float(number)


def checked_level(level: Any) -> float:
    """The level of an interval."""
    number = one_number("level", level)
    if not 0.0 < number < 1.0:
        raise ValueError(f"`level` must be between 0 and 1, such as 0.95, not {level}.")
    return number


def checked_probabilities(p: Any) -> np.ndarray:
    """One probability or an array of them, as float64."""
    try:
        values = np.asarray(p, np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"`p` must be a number or a list of them, not {reprlib.repr(p)}."
        ) from None
    wrong = values[~((values > 0.0) & (values < 1.0))]
    if wrong.size:
        raise ValueError(f"`p` must be between 0 and 1, such as 0.01, not {wrong[0]:g}.")
    return values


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


def checked_weights(weights: Any, size: int) -> np.ndarray:
    """`[size]` finite weights of 0 or more. `None` gives ones."""
    if weights is None:
        return np.ones(size)
    values = _one_for_each("weights", weights, size)
    wrong = values[~(np.isfinite(values) & (values >= 0.0))]
    if wrong.size:
        raise ValueError(f"`weights` must be finite and not negative, but one is {wrong[0]:g}.")
    return values


def checked_marks(censored: Any, size: int) -> np.ndarray:
    """`[size]` booleans: which values are only lower limits. `None` marks none."""
    if censored is None:
        return np.zeros(size, bool)
    marks = _one_for_each("censored", censored, size)
    wrong = marks[(marks != 0.0) & (marks != 1.0)]
    if wrong.size:
        raise ValueError(
            f"`censored` must be 1 or True for a lower limit, and else 0, not {wrong[0]:g}."
        )
    return marks == 1.0


def _one_for_each(name: str, column: Any, size: int) -> np.ndarray:
    values = as_vector(column, f"`{name}`")
    if len(values) != size:
        raise ValueError(f"`{name}` has {len(values):,} entries for {size:,} values.")
    return values
