"""The loss of some rows against fixed columns, and its derivatives.

They are finite differences, so a likelihood or a term has none to state. A cell's loss depends on
its own θ·β alone, so one nudge of all the products gives every cell's derivative.
"""

import dataclasses
from collections.abc import Iterable

import numpy as np

from trainer.model.encoder import Encoded
from trainer.model.likelihoods.base import Likelihood
from trainer.model.scorer import Cells, NamedParameters, Scorer

# The steps of the first and of the second differences.
_GRADIENT_STEP = 1e-6
_CURVATURE_STEP = 1e-4


class RowLoss:
    """The likelihood's loss of some rows.

    Args:
        columns: all of the model's.
        cells: the filled cells of the rows, which are counted from 0.
    """

    def __init__(
        self, likelihood: Likelihood, scorer: Scorer, columns: Encoded, cells: np.ndarray
    ) -> None:
        if not likelihood.has_empty_loss:  # then only the columns with a value matter
            cells = cells.copy()
            used, cells["column"] = np.unique(cells["column"], return_inverse=True)
            parameters = {name: array[used] for name, array in columns.parameters.items()}
            columns = Encoded(columns.factors[used], parameters)
        self._likelihood = likelihood
        self._scorer = scorer
        self._columns = columns
        self._cells = cells

    def with_gradients(
        self, indices: np.ndarray, rows: Encoded, shared: NamedParameters, offsets: Iterable[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The losses of `n` of the rows, and their gradients.

        Args:
            indices: `[n]`, which rows these are, in rising order.
            rows: their factors and other parameters.
            shared: the parameters of the whole table.
            offsets: the names of the rows' other parameters to differentiate in.

        Returns:
            The `[n]` losses, and their `[n, dim + offsets]` gradients.
        """
        cells = self._cells[np.isin(self._cells["row"], indices)]
        cells["row"] = np.searchsorted(indices, cells["row"])
        grid = self._scorer.grid(rows, self._columns, shared)
        losses = self._losses(grid, cells)
        totals = losses.sum(1)

        rise_by_cell = self._losses(_nudged(grid, _GRADIENT_STEP), cells) - losses
        rises = [rise_by_cell @ self._columns.factors]
        for name in offsets:
            nudged_row = {**grid.row, name: grid.row[name] + _GRADIENT_STEP}
            nudged_losses = self._losses(dataclasses.replace(grid, row=nudged_row), cells)
            rises.append(nudged_losses.sum(1) - totals)
        return totals, np.column_stack(rises) / _GRADIENT_STEP

    def curvatures(self, rows: Encoded, shared: NamedParameters) -> np.ndarray:
        """`[rows, dim]`: the second derivatives of every row's loss in its factors."""
        grid = self._scorer.grid(rows, self._columns, shared)
        below = self._losses(_nudged(grid, -_CURVATURE_STEP), self._cells)
        middle = self._losses(grid, self._cells)
        above = self._losses(_nudged(grid, _CURVATURE_STEP), self._cells)
        return (below - 2 * middle + above) @ self._columns.factors**2 / _CURVATURE_STEP**2

    def _losses(self, grid: Cells, cells: np.ndarray) -> np.ndarray:
        """`[rows, columns]`: the loss of each cell of a grid, of which `cells` are filled."""
        rows, columns = cells["row"], cells["column"]
        if self._likelihood.has_empty_loss:
            losses = np.require(self._likelihood.empty_loss(grid), requirements="W")
            losses[rows, columns] = 0
        else:
            losses = np.zeros(grid.products.shape)
        of_rows = {name: array[rows, 0] for name, array in grid.row.items()}
        of_columns = {name: array[columns] for name, array in grid.column.items()}
        filled = Cells(grid.products[rows, columns], of_rows, of_columns, grid.shared, self._scorer)
        filled_losses = self._likelihood.filled_loss(filled, cells["value"].copy())
        np.add.at(losses, (rows, columns), filled_losses)  # a real value can stand twice
        return losses


def _nudged(grid: Cells, step: float) -> Cells:
    return dataclasses.replace(grid, products=grid.products + step)
