"""The loss of some rows against fixed columns, and its derivatives.

They are finite differences, so a likelihood or a term has none to state. A cell's loss depends on
its own θ·β alone, so one nudge of all the products gives every cell's slope.
"""

import dataclasses
from collections.abc import Iterable

import numpy as np

from trainer.model.encoder import Encoded
from trainer.model.likelihoods.base import Likelihood
from trainer.model.scorer import Cells, Numbers, Scorer

_FOR_SLOPES, _FOR_CURVATURES = 1e-6, 1e-4


class RowLoss:
    """`cells` are the filled ones, of rows that are numbered from 0."""

    def __init__(
        self, likelihood: Likelihood, scorer: Scorer, columns: Encoded, cells: np.ndarray
    ) -> None:
        if not likelihood.has_empty_loss:  # then only the columns with a value matter
            cells = cells.copy()
            used, cells["column"] = np.unique(cells["column"], return_inverse=True)
            numbers = {name: x[used] for name, x in columns.numbers.items()}
            columns = Encoded(columns.factors[used], numbers)
        self._likelihood, self._scorer = likelihood, scorer
        self._columns, self._cells = columns, cells

    def with_slopes(
        self, which: np.ndarray, rows: Encoded, shared: Numbers, offsets: Iterable[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The loss of each row, and its slopes in the factors and then in the `offsets`.

        `which` are the rows' numbers, in rising order.
        """
        cells = self._cells[np.isin(self._cells["row"], which)]
        cells["row"] = np.searchsorted(which, cells["row"])
        grid = self._scorer.grid(rows, self._columns, shared)
        losses = self._losses(grid, cells)
        totals = losses.sum(1)
        rises = [(self._losses(_nudged(grid, _FOR_SLOPES), cells) - losses) @ self._columns.factors]
        for name in offsets:
            nudged = dataclasses.replace(grid, row={**grid.row, name: grid.row[name] + _FOR_SLOPES})
            rises.append(self._losses(nudged, cells).sum(1) - totals)
        return totals, np.column_stack(rises) / _FOR_SLOPES

    def curvatures(self, rows: Encoded, shared: Numbers) -> np.ndarray:
        """Every row's `[dim]` second derivatives in its factors."""
        grid, step = self._scorer.grid(rows, self._columns, shared), _FOR_CURVATURES
        low, middle, high = (self._losses(_nudged(grid, x), self._cells) for x in (-step, 0, step))
        return (low - 2 * middle + high) @ self._columns.factors**2 / step**2

    def _losses(self, grid: Cells, cells: np.ndarray) -> np.ndarray:
        """`[rows, columns]`."""
        i, j = cells["row"], cells["column"]
        if self._likelihood.has_empty_loss:
            losses = np.require(self._likelihood.empty_loss(grid), requirements="W")
            losses[i, j] = 0
        else:
            losses = np.zeros(grid.products.shape)
        row = {name: x[i, 0] for name, x in grid.row.items()}
        column = {name: x[j] for name, x in grid.column.items()}
        filled = Cells(grid.products[i, j], row, column, grid.shared, self._scorer)
        # A real value can stand twice.
        np.add.at(losses, (i, j), self._likelihood.filled_loss(filled, cells["value"].copy()))
        return losses


def _nudged(grid: Cells, step: float) -> Cells:
    return dataclasses.replace(grid, products=grid.products + step)
