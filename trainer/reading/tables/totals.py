"""Recognizes the totals that spreadsheets add to a table, which must not pass for data."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.cells.fields import Place, is_empty, matches
from trainer.reading.cells.words import has_digit, is_word
from trainer.reading.formats.headers import resembles

_TOTALS = ("total", "totals", "sum", "grand total", "subtotal", "summe", "gesamt", "totale", "合计")
_STATISTICS = ("all", "overall", "average", "avg", "mean", "median", "min", "max", "count", "std")
_MEANS = ("mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "promedio", "平均")
_AVERAGES: dict[str, Any] = dict.fromkeys(_MEANS, np.mean) | {"median": np.median}
_SUMMARY_LABEL = rf"(?i)(^|\s)({'|'.join(_TOTALS + _STATISTICS)})($|[\s:])"
_SPELLINGS = [
    spell(name) + colon
    for name in _TOTALS
    for spell in (str, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
] + ["All"]  # pandas's margin
# The sum of fewer rows may equal the next value by chance, and more so if it needs no label.
_MIN_SUMMED_ROWS = 3
_MIN_UNLABELLED_ROWS = 8
_LAST_ROWS = 6
# Totals are often rounded.
_TOLERANCE = 1e-3
_MATRIX_TOLERANCE = 1e-2


def find_summaries(labels: pa.Array, values: np.ndarray, place: Place) -> np.ndarray:
    """Returns the `[rows]` mask of a sample's sum, subtotals and other statistics.

    Args:
        labels: `[rows]` strings, the table's first column.
        values: `[rows]` float64, with NaN where one is missing.
        place: says where a row at either end stands that is named like a total and is no sum.
    """
    # One search of all the labels together is several times quicker than one of each.
    all_labels = pc.binary_join(pa.ListArray.from_arrays([0, len(labels)], labels), "\n")
    has_name = matches(all_labels, _SUMMARY_LABEL).any()
    is_named = matches(labels, _SUMMARY_LABEL) if has_name else np.zeros(len(labels), bool)
    is_blank = is_empty(labels)
    candidates = np.flatnonzero(is_named | is_blank if is_blank.mean() < 0.5 else is_named).tolist()
    data = np.delete(values, candidates)
    found = np.zeros(len(values), bool)
    found[candidates] = _is_sum(values[candidates], data)
    for before, row, after in zip(
        [-1, *candidates], candidates, [*candidates[1:], None], strict=False
    ):
        groups = values[before + 1 : row], values[row + 1 : after]
        found[row] |= any(_is_sum(values[row], group) for group in groups)

    last_rows = range(len(values))[-_LAST_ROWS:]
    if _is_sum(values[0], values[1:], _MIN_UNLABELLED_ROWS) and not _is_serial(labels, 0):
        found[0] = True
    for row in last_rows:  # the data ends at the first statistic of all that is above it
        above = values[:row][~found[:row]] if found.any() else values[:row]
        is_sum = _is_sum(values[row], above, _MIN_UNLABELLED_ROWS) and not _is_serial(labels, row)
        if is_sum or _is_average(labels[row].as_py(), values[row], above):
            found[row:] = True
            break
    for end in (range(len(values))[:2], last_rows):
        named = [row for row in end if is_named[row]]
        named = [row for row in named if pc.sum(pc.equal(labels, labels[row])).as_py() == 1]
        found[named] |= _is_mean(values[named], data)
        for row in named:
            name = labels[row].as_py().lower().rstrip(":")
            if found[end].any() and name in _TOTALS + _STATISTICS:
                found[row] = True
            elif name in (*_TOTALS, "average"):
                raise InputError(f"{place(row)} is a total, not an observation. Remove it.")
    return found


def ends_with_total(names: list[str], matrix: np.ndarray) -> bool:
    """Whether the last row of a `[names, columns]` matrix is a total, by its name and its sums."""
    if not names or not re.search(_SUMMARY_LABEL, names[-1]):
        return False
    agrees = np.isclose(np.nansum(matrix[:-1], axis=0), matrix[-1], rtol=_MATRIX_TOLERANCE)
    return bool(agrees[~np.isnan(matrix[-1])].all())


class TotalFinder:
    """Marks the pairs that are named like a total, and hold the sum of a group or of all others."""

    def __init__(self) -> None:
        self._sum = self._group_sum = 0.0
        self._rows = self._group_rows = 0
        self._is_proven = False

    def find(self, rows: pa.Array, columns: pa.Array, values: np.ndarray) -> np.ndarray:
        """Returns the `[lines]` mask of the totals in a file's next batch of keys and values."""
        found = np.zeros(len(values), bool)
        is_named = pc.or_(*(pc.is_in(keys, pa.array(_SPELLINGS)) for keys in (rows, columns)))
        start = 0
        for line in [*pc.indices_nonzero(is_named).to_pylist(), None]:
            group = values[start:line]
            added = float(group.sum(where=np.isfinite(group)))
            self._sum, self._rows = self._sum + added, self._rows + len(group)
            self._group_sum, self._group_rows = (
                self._group_sum + added,
                self._group_rows + len(group),
            )
            if line is None:
                break
            sums = (self._group_sum, self._sum) if self._rows else ()
            found[line] = any(x and abs(values[line] - x) <= _TOLERANCE * abs(x) for x in sums)
            if not self._rows and _is_sum(values[line], values[1:], _MIN_UNLABELLED_ROWS):
                found[line] = self._is_proven = True
            elif found[line]:
                self._is_proven |= self._group_rows >= _MIN_SUMMED_ROWS
                self._group_sum, self._group_rows = 0.0, 0
            start = line + int(found[line])
        return found & self._is_proven


def _is_sum(total: Any, values: np.ndarray, min_rows: int = _MIN_SUMMED_ROWS) -> Any:
    """Where gains and losses cancel, their sum is like any other value, and proves nothing."""
    actual = values.sum()
    actual = np.nansum(values) if np.isnan(actual) else actual  # `nansum` copies the values
    agrees = np.isclose(total, actual, rtol=_TOLERANCE)
    terms = abs(values[np.isfinite(values) & (values != 0)]) if agrees.any() else np.empty(0)
    return agrees & (len(terms) >= min_rows and abs(actual) > terms.max())


def _is_serial(labels: pa.Array, row: int) -> bool:
    """A label such as `r8` after `r7` marks data, which may equal the others' sum by chance."""
    label = labels[row].as_py()
    neighbour = labels[row - 1 if row else 1].as_py()
    return is_word(label) and has_digit(label) and resembles(label, [neighbour])


def _is_average(label: str, value: float, values: np.ndarray) -> bool:
    average = _AVERAGES.get(label.lower().rstrip(":"))
    if not average or len(terms := values[np.isfinite(values)]) < _MIN_SUMMED_ROWS:
        return False
    return bool(np.isclose(value, average(terms), rtol=_TOLERANCE))


def _is_mean(mean: Any, values: np.ndarray) -> Any:
    terms = values[np.isfinite(values)]
    return len(terms) >= _MIN_SUMMED_ROWS and np.isclose(mean, terms.mean(), rtol=_TOLERANCE)
