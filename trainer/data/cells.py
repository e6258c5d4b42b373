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
    for cells in parts:
        rows, columns, values = (
            cells["row"].astype(int),
            cells["column"].astype(int),
            cells["value"],
        )
        for total, keys in zip(totals, (rows, columns), strict=True):
            total += [np.bincount(keys, weights, total.shape[1]) for weights in (values, None)]
        if symmetric:
            diagonal = cells[rows == columns]
            totals[1][:, diagonal["row"]] -= [diagonal["value"], np.ones(len(diagonal))]
    return [Marginals(*total) for total in ([totals[0] + totals[1]] * 2 if symmetric else totals)]
