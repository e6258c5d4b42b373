"""Filled cells: the record that counts are stored in, and their sums."""

import dataclasses

import numpy as np

Array = np.ndarray
CELL = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])


@dataclasses.dataclass(frozen=True)
class Marginals:
    """For each row, or each column: the sum of its values, and its number of filled cells."""

    sums: np.ndarray
    cells: np.ndarray


def make_cells(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    cells = np.empty(len(values), CELL)
    cells["row"], cells["column"], cells["value"] = rows, columns, values
    return cells
