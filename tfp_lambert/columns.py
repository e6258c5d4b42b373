"""Finds the named columns of predictors, in whatever container they come."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def column_names(x: Any) -> list[Any] | None:
    """The columns of a dict, an Arrow table, a data frame or a structured array."""
    if isinstance(x, Mapping):
        return list(x)
    if isinstance(x, np.ndarray):
        return list(x.dtype.names) if x.dtype.names else None
    names = getattr(x, "column_names", getattr(x, "columns", None))
    return None if names is None else list(names)


def as_array(x: Any) -> np.ndarray:
    """`x` as an array, of objects if it has text. Among text, NumPy would make numbers text."""
    try:
        array = np.asanyarray(x)
    except ValueError:
        raise ValueError("The rows of `x` differ in length.") from None
    return np.asarray(x, object) if array.dtype.kind in "UT" else array


def named_columns(x: Any) -> dict[str, Any]:
    """Each predictor by its name. Those without one are x1, x2 and so on."""
    names = column_names(x)
    if names is not None:
        columns = {str(name): x[name] for name in names}
        if len(columns) < len(names):
            raise ValueError("Several predictors have one name. Rename them.")
    elif hasattr(x, "iloc"):
        columns = {"x1" if x.name is None else str(x.name): x}
    elif (array := as_array(x)).ndim in (1, 2):
        columns = {f"x{at}": column for at, column in enumerate(np.atleast_2d(array.T), 1)}
    else:
        raise ValueError(f"`x` must be [rows] or [rows, predictors], not of shape {array.shape}.")
    if not columns:
        raise ValueError("`x` has no predictor. For a sample by itself, use `fit`.")
    return columns


def name_of(values: Any) -> str:
    """What a fit calls its values: a pandas column's own name, or else `y`."""
    name = values.name if hasattr(values, "iloc") and values.ndim == 1 else None
    return "y" if name is None else str(name)
