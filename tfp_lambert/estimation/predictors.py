"""Turns a regression's predictors, in whatever container, into a table of numbers."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfp_lambert.estimation.arguments import as_vector

_MOST_CATEGORIES = 100


@dataclasses.dataclass(frozen=True)
class Predictors:
    """Each predictor's categories, or None for numbers. A first category is the reference."""

    categories: dict[str, tuple[Any, ...] | None]

    @classmethod
    def of(cls, x: Any) -> "Predictors":
        return cls({name: _categories(name, column) for name, column in _columns(x).items()})

    @property
    def names(self) -> tuple[str, ...]:
        """Of the table's columns: `dose` for numbers, and `sex[m]` for a category."""
        names = []
        for name, categories in self.categories.items():
            if categories:
                names += [f"{name}[{category}]" for category in categories[1:]]
            else:
                names.append(name)
        return tuple(names)

    def table(self, x: Any) -> np.ndarray:
        """`[rows, len(names)]`. Named columns are picked by name, and others go in order."""
        parts = [
            _indicators(name, column, categories) if categories else _numbers(name, column)
            for (name, categories), column in zip(
                self.categories.items(), self._pick(x), strict=True
            )
        ]
        sizes = {len(part) for part in parts}
        if len(sizes) > 1:
            raise ValueError(f"The predictors differ in length, from {min(sizes)} to {max(sizes)}.")
        return np.column_stack(parts)

    def _pick(self, x: Any) -> list[Any]:
        wanted = ", ".join(map(repr, self.categories))
        if _names(x) is None and (rank := _as_array(x).ndim) < 2:
            if hasattr(x, "iloc") and set(self.categories) <= set(x.index):
                x = x.to_dict()  # a row of a frame
            elif rank == 0 or len(self.categories) > 1:
                x = _as_array(x).reshape(1, -1)
        columns = _columns(x)
        if _names(x) is None:
            if len(columns) != len(self.categories):
                raise ValueError(f"A row of `x` must hold {wanted}, not {len(columns)} value(s).")
            return list(columns.values())
        missing = [name for name in self.categories if name not in columns]
        if missing:
            raise ValueError(f"`x` lacks {missing[0]!r}. It needs {wanted}.")
        return [columns[name] for name in self.categories]


def finite(values: np.ndarray, name: str) -> np.ndarray:
    """`values`, or a ValueError if any is missing."""
    wrong = np.count_nonzero(~np.isfinite(values))
    if wrong:
        raise ValueError(
            f"{wrong:,} of the {len(values):,} values of {name} are missing or infinite. "
            "Drop those rows first."
        )
    return values


def _names(x: Any) -> list[Any] | None:
    """The columns of a dict, an Arrow table, a data frame or a structured array."""
    if isinstance(x, Mapping):
        return list(x)
    if isinstance(x, np.ndarray):
        return list(x.dtype.names) if x.dtype.names else None
    names = getattr(x, "column_names", getattr(x, "columns", None))
    return None if names is None else list(names)


def _as_array(x: Any) -> np.ndarray:
    """Among text, NumPy would turn numbers and NaN into text too."""
    try:
        array = np.asanyarray(x)
    except ValueError:
        raise ValueError("The rows of `x` differ in length.") from None
    return np.asarray(x, object) if array.dtype.kind in "UT" else array


def _columns(x: Any) -> dict[str, Any]:
    """Each predictor by its name. Those without one are x1, x2 and so on."""
    names = _names(x)
    if names is not None:
        columns = {str(name): x[name] for name in names}
        if len(columns) < len(names):
            raise ValueError("Several predictors have one name. Rename them.")
    elif hasattr(x, "iloc"):
        columns = {"x1" if x.name is None else str(x.name): x}
    elif (array := _as_array(x)).ndim in (1, 2):
        columns = {f"x{at}": column for at, column in enumerate(np.atleast_2d(array.T), 1)}
    else:
        raise ValueError(f"`x` must be [rows] or [rows, predictors], not of shape {array.shape}.")
    if not columns:
        raise ValueError("`x` has no predictor. For a sample by itself, use `fit`.")
    return columns


def _cells(column: Any) -> list[Any]:
    return _as_array(column).ravel().tolist()


def _categories(name: str, column: Any) -> tuple[Any, ...] | None:
    if hasattr(column, "cat") and hasattr(column, "iloc"):
        found = list(column.cat.remove_unused_categories().cat.categories)
    elif _as_array(column).dtype.kind != "O":
        return None
    else:
        cells = _cells(column)
        found = sorted({str(cell) for cell in cells if isinstance(cell, str)})
        if not found:
            return None
        if any(map(_is_number, cells)):
            example = next((text for text in found if not _is_number(text)), found[0])
            raise ValueError(
                f"The predictor {name!r} holds numbers, and text such as {example[:40]!r}. "
                'Convert it to numbers, or to pandas\' dtype "category".'
            )
    if len(found) == 1:
        raise ValueError(f"The predictor {name!r} is always {found[0]!r}. Leave it out.")
    if len(found) > _MOST_CATEGORIES:
        raise ValueError(
            f"The predictor {name!r} has {len(found):,} categories, such as {found[0]!r}, and "
            f"{_MOST_CATEGORIES} is the limit. Merge some, or turn them into numbers."
        )
    return tuple(found)


def _is_number(cell: Any) -> bool:
    try:
        return bool(np.isfinite(float(cell)))
    except (TypeError, ValueError):
        return False


def _numbers(name: str, column: Any) -> np.ndarray:
    values = as_vector(np.atleast_1d(_as_array(column)), f"The predictor {name!r}")
    return finite(values, repr(name))


def _indicators(name: str, column: Any, categories: tuple[Any, ...]) -> np.ndarray:
    cells, places = _cells(column), {category: at for at, category in enumerate(categories)}
    codes = np.array([places.get(cell, -1) for cell in cells], int)
    if (codes < 0).any():
        raise ValueError(
            f"The predictor {name!r} holds {cells[codes.argmin()]!r}, which is not among its "
            f"categories: {', '.join(map(repr, categories[:8]))}{', ...' * (len(categories) > 8)}. "
            "Drop those rows first."
        )
    return (codes[:, None] == np.arange(1, len(categories))).astype(np.float64)
