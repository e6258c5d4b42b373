"""Recognizes the totals that spreadsheets add to a table, which must not pass for data."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.fields import Place, is_empty, to_numpy

_TOTAL = "(grand |sub)?total[se]?|sum(me|a)?|gesamt(summe)?|insgesamt|totaal|somme|итого|合计|合計"
_STATISTIC = "all|overall|average|avg|mean|mittelwert|moyenne|median|min|max|count|std|sd"
_SUMMARY_LABEL = rf"(?i)(^|\s)({_TOTAL}|{_STATISTIC})($|[\s:])"
_EDGE_ROWS = 6
_MIN_UNNAMED_ROWS = 8
_TOTAL_NAMES = ("total", "totals", "sum", "grand total")
# The sum of fewer rows may equal the next value by chance.
_MIN_SUMMED_ROWS = 3
# Totals are often rounded.
_PAIRS_TOLERANCE = 1e-3
_MATRIX_TOLERANCE = 1e-2


def find_summaries(labels: pa.Array, values: np.ndarray, place: Place) -> np.ndarray:
    """Finds the rows of a sample that hold its sum, its mean or a subtotal.

    Args:
        labels: `[rows]` strings, the table's first column.
        values: `[rows]` float64, with NaN where one is missing.
        place: says where a row stands.

    Returns:
        The `[rows]` mask of the summaries.

    Raises:
        InputError: if a row at either end is named like a summary, and its value proves nothing.
    """
    is_named = to_numpy(pc.match_substring_regex(labels, _SUMMARY_LABEL))
    is_blank = is_empty(labels)
    candidates = np.flatnonzero(is_named | is_blank if is_blank.mean() < 0.5 else is_named).tolist()
    data = np.delete(values, candidates)
    found = np.zeros(len(values), bool)
    found[candidates] = _is_sum(values[candidates], data)
    found[is_named] |= _is_mean(values[is_named], data)
    for before, row, after in zip(
        [-1, *candidates], candidates, [*candidates[1:], None], strict=False
    ):
        groups = values[before + 1 : row], values[row + 1 : after]
        found[row] |= any(_is_sum(values[row], group) for group in groups)

    # At either end, a sum needs no label.
    last_rows = range(len(values))[-_EDGE_ROWS:]
    found[0] |= _is_sum(values[0], values[1:], _MIN_UNNAMED_ROWS)
    for row in last_rows:
        if _is_sum(values[row], values[:row], _MIN_UNNAMED_ROWS):
            found[row] = True
            found[row:] |= _is_mean(values[row:], values[:row])

    for row in (0, *last_rows):
        label = labels[row].as_py()
        if found.any() and re.fullmatch(rf"(?i)({_TOTAL}|{_STATISTIC}):?", label):
            found[row] = True
        elif is_total(label) and pc.sum(pc.equal(labels, label)).as_py() == 1:
            raise InputError(f"{place(row)} is a total, not an observation. Remove it.")
    return found


def _is_sum(total: Any, values: np.ndarray, min_rows: int = _MIN_SUMMED_ROWS) -> Any:
    terms = values[np.isfinite(values) & (values != 0)]
    return len(terms) >= min_rows and np.isclose(total, terms.sum(), rtol=_PAIRS_TOLERANCE)


def _is_mean(mean: Any, values: np.ndarray) -> Any:
    terms = values[np.isfinite(values)]
    return len(terms) >= _MIN_SUMMED_ROWS and np.isclose(mean, terms.mean(), rtol=_PAIRS_TOLERANCE)


def is_total(cell: str) -> bool:
    """Whether a cell reads like the name of a total."""
    return cell.lower().rstrip(":") in _TOTAL_NAMES


def ends_with_total(names: list[str], matrix: np.ndarray) -> bool:
    """Whether the last row of a `[names, columns]` matrix is a total, by its name and its sums."""
    if not names or not is_total(names[-1]):
        return False
    sums = np.nansum(matrix[:-1], axis=0)
    last_row = matrix[-1]
    agrees = np.isclose(sums, last_row, rtol=_MATRIX_TOLERANCE)
    return bool(agrees[~np.isnan(last_row)].all())


class TotalFinder:
    """Marks the rows that are named like a total, and hold the sum of those since the last one."""

    def __init__(self) -> None:
        spellings = []
        for name in _TOTAL_NAMES:
            for spelling in (name, name.upper(), name.title(), name.capitalize()):
                spellings += [spelling, f"{spelling}:"]
        self._spellings = pa.array(spellings)
        self._sum = 0.0
        self._rows = 0

    def find(self, keys: pa.Array, values: np.ndarray) -> np.ndarray:
        """Returns the `[rows]` mask of the totals in a file's next batch of keys and values."""
        found = np.zeros(len(values), bool)
        candidates = pc.indices_nonzero(pc.is_in(keys, self._spellings)).to_pylist()
        start = 0
        for index in candidates:
            self._add(values[start:index])
            start = index
            if self._equals_sum(values[index]):
                found[index] = True
                start = index + 1
                self._sum = 0.0
                self._rows = 0
        self._add(values[start:])
        return found

    def _equals_sum(self, value: float) -> bool:
        if self._rows < _MIN_SUMMED_ROWS or not self._sum:
            return False
        return bool(np.isclose(value, self._sum, rtol=_PAIRS_TOLERANCE))

    def _add(self, values: np.ndarray) -> None:
        self._sum += float(values.sum(where=np.isfinite(values)))
        self._rows += len(values)
