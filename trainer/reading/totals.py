"""Recognizes the totals that spreadsheets add to a table, which must not pass for data."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TOTAL_NAMES = ("total", "totals", "sum", "grand total")
# The sum of fewer rows may equal the next value by chance.
_MIN_SUMMED_ROWS = 3
# Totals are often rounded.
_PAIRS_TOLERANCE = 1e-3
_MATRIX_TOLERANCE = 1e-2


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
