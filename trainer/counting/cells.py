"""Filled cells: the record that counts are stored in, and their sums."""

import dataclasses
from collections.abc import Iterable

import numba
import numpy as np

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


def marginals(
    parts: Iterable[np.ndarray], shape: tuple[int, int], symmetric: bool
) -> tuple[Marginals, Marginals]:
    """Both marginals. A symmetric matrix is given as its lower triangle."""
    rows = Marginals(np.zeros(shape[0]), np.zeros(shape[0]))
    columns = rows if symmetric else Marginals(np.zeros(shape[1]), np.zeros(shape[1]))
    for cells in parts:
        _add(cells, symmetric, rows.sums, rows.cells, columns.sums, columns.cells)
    return rows, columns


@numba.njit(nogil=True, cache=True)
def _add(
    cells: np.ndarray,
    symmetric: bool,
    row_sums: np.ndarray,
    row_cells: np.ndarray,
    column_sums: np.ndarray,
    column_cells: np.ndarray,
) -> None:
    for cell in cells:
        row_sums[cell["row"]] += cell["value"]
        row_cells[cell["row"]] += 1
        if not symmetric or cell["row"] != cell["column"]:
            column_sums[cell["column"]] += cell["value"]
            column_cells[cell["column"]] += 1
