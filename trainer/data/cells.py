"""Filled cells: the record that counts are stored in, and their sums."""

import dataclasses
from collections.abc import Iterable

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


def marginals(parts: Iterable[Array], shape: tuple[int, int], symmetric: bool) -> list[Marginals]:
    """Of the rows and of the columns. A symmetric matrix is given as its lower triangle."""
    totals = [np.zeros((2, keys)) for keys in shape]
    if symmetric:
        from trainer.data.triangle import add_marginals  # a table's query cannot wait for numba

        for cells in parts:
            add_marginals(cells, *totals[0])
        return [Marginals(*totals[0])] * 2
    for cells in parts:
        values = cells["value"].copy()
        for total, side in zip(totals, ("row", "column"), strict=True):
            keys = cells[side].astype(int)
            total += [np.bincount(keys, weights, total.shape[1]) for weights in (values, None)]
    return [Marginals(*total) for total in totals]
