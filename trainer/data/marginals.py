"""Sums filled cells by row and by column."""

from collections.abc import Iterable

import numba
import numpy as np

from trainer.data.cells import Array, Marginals


def marginals(
    parts: Iterable[Array], shape: tuple[int, int], symmetric: bool
) -> tuple[Marginals, Marginals]:
    """Both marginals. A symmetric matrix is given as its lower triangle."""
    rows = Marginals(np.zeros(shape[0]), np.zeros(shape[0]))
    columns = rows if symmetric else Marginals(np.zeros(shape[1]), np.zeros(shape[1]))
    for cells in parts:
        _add(cells, symmetric, rows.sums, rows.cells, columns.sums, columns.cells)
    return rows, columns


@numba.njit(nogil=True, cache=True)
def _add(
    cells: Array,
    symmetric: bool,
    row_sums: Array,
    row_cells: Array,
    column_sums: Array,
    column_cells: Array,
) -> None:
    for cell in cells:
        row_sums[cell["row"]] += cell["value"]
        row_cells[cell["row"]] += 1
        if not symmetric or cell["row"] != cell["column"]:
            column_sums[cell["column"]] += cell["value"]
            column_cells[cell["column"]] += 1
