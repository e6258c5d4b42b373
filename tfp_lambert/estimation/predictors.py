"""Turns a regression's predictors, in whatever container, into a table of numbers."""

import dataclasses
from typing import Any

import numpy as np
import pyarrow as pa

from tfp_lambert.columns import as_array, column_names, named_columns
from tfp_lambert.estimation.arguments import as_vector

_MOST_CATEGORIES = 100


@dataclasses.dataclass(frozen=True)
class Predictors:
    """Each predictor's categories, or None for numbers. A first category is the reference.

    Attributes:
        dates: The predictors that are dates. Their numbers are days since 1970.
    """

    categories: dict[str, tuple[Any, ...] | None]
    dates: frozenset[str] = frozenset()

    @classmethod
    def of(cls, x: Any) -> "Predictors":
        columns = named_columns(x)
        dates = [name for name, column in columns.items() if as_array(column).dtype.kind == "M"]
        categories = {name: _categories(name, column) for name, column in columns.items()}
        return cls(categories, frozenset(dates))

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
        if column_names(x) is None and (rank := as_array(x).ndim) < 2:
            if hasattr(x, "iloc") and set(self.categories) <= set(x.index):
                x = x.to_dict()  # a row of a frame
            elif rank == 0 or len(self.categories) > 1:
                x = as_array(x).reshape(1, -1)
        columns = named_columns(x)
        if column_names(x) is None:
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


def _cells(column: Any) -> list[Any]:
    return as_array(column).ravel().tolist()


def _categories(name: str, column: Any) -> tuple[Any, ...] | None:
    if hasattr(column, "cat") and hasattr(column, "iloc"):
        found = list(column.cat.remove_unused_categories().cat.categories)
    elif as_array(column).dtype.kind != "O":
        return None
    else:
        cells = _cells(column)
        found = sorted({str(cell) for cell in cells if isinstance(cell, str)})
        if not found:
            return None
        is_declared = isinstance(column, pa.DictionaryArray)
        if not is_declared and any(map(_is_number, cells)):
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
    values = np.atleast_1d(as_array(column))
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return finite(as_vector(values, f"The predictor {name!r}"), repr(name))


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
