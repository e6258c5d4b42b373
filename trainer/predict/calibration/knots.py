"""Writes some `Curves` as a linear function of their gains, so that these can be fitted."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.linalg

from trainer.predict.state import Curves, KeyCurves

_CELLS_PER_KNOT = 400
_MOST_KNOTS = 10
# The share of the cells below the first knot of the sizes, and that above the last.
_OUTER_SHARE = 0.005
# The knots of a key's cells are 0, 1 and the powers of this.
_KNOT_RATIO = 3
# A key's first cell can cut its error several times over, so the prior hardly limits that change.
_FIRST_CELL_SMOOTHNESS = 0.1


@dataclasses.dataclass(frozen=True)
class Smoothness:
    """The precisions of a prior on the gains.

    Attributes:
        level: of the mean of a curve.
        by_cells, by_size: of the change from one knot to the next.
    """

    level: float
    by_cells: float
    by_size: float = 25.0


class Basis:
    """The curves of one parameter, whose gains stand in one vector: by row, by column, by size.

    Args:
        row_cells, column_cells: `[cells]`, how many cells each one's keys were fitted to.
        sizes: `[cells]`, those of the predictions; `None` for no curve by size.

    Attributes:
        weights: `[cells, gains]`, how much each gain counts in each cell.
        rise: `[gains]` that add 1 to the parameter of every cell.
    """

    def __init__(
        self, row_cells: np.ndarray, column_cells: np.ndarray, sizes: np.ndarray | None = None
    ) -> None:
        self._row_knots = knots_of_cells(row_cells.max())
        self._column_knots = knots_of_cells(column_cells.max())
        self._size_knots = np.zeros(0) if sizes is None else _knots_of_sizes(sizes)
        blocks = [
            weights_of_cells(row_cells, self._row_knots),
            weights_of_cells(column_cells, self._column_knots),
        ]
        if sizes is not None:
            blocks.append(_interpolation_weights(sizes, self._size_knots))
        self.weights = np.hstack(blocks)
        self.rise = 1.0 * (np.arange(self.weights.shape[1]) < len(self._row_knots))

    def precision(self, smoothness: Smoothness) -> np.ndarray:
        """The `[gains, gains]` precision of the prior."""
        blocks = []
        for knots in (self._row_knots, self._column_knots):
            of_changes = np.full(len(knots) - 1, smoothness.by_cells)
            of_changes[0] *= _FIRST_CELL_SMOOTHNESS
            blocks.append(_curve_precision(of_changes, smoothness.level))
        if len(self._size_knots):
            of_changes = np.full(len(self._size_knots) - 1, smoothness.by_size)
            blocks.append(_curve_precision(of_changes, smoothness.level))
        return scipy.linalg.block_diag(*blocks)

    def curves(self, names: Sequence[str], gains: np.ndarray) -> Curves:
        """The curves of these parameters, from their `[parameters, gains]`."""
        ends = np.cumsum([len(self._row_knots), len(self._column_knots)])
        by_row, by_column, by_size = (
            dict(zip(names, part.tolist(), strict=True)) if part.size else {}
            for part in np.split(gains, ends, axis=1)
        )
        return Curves(
            self._size_knots.tolist(),
            by_size,
            KeyCurves(self._row_knots.tolist(), by_row),
            KeyCurves(self._column_knots.tolist(), by_column),
        )


def knots_of_cells(most: float) -> np.ndarray:
    """0, 1, 3, 9 and so on, up to the first that reaches `most`."""
    knots = [0.0, 1.0]
    while knots[-1] < most:
        knots.append(knots[-1] * _KNOT_RATIO)
    return np.array(knots)


def weights_of_cells(cells: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """`[keys, knots]`: how much each knot's gain counts for keys with this many cells."""
    return _interpolation_weights(np.log1p(cells), np.log1p(knots))


def _curve_precision(of_changes: np.ndarray, of_level: float) -> np.ndarray:
    """The `[knots, knots]` precision of a curve, from those of its `[knots - 1]` changes."""
    identity = np.eye(len(of_changes) + 1)
    differences = np.diff(identity, axis=0)
    return (differences.T * of_changes) @ differences + of_level / len(identity) * identity


def _knots_of_sizes(sizes: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of the sizes."""
    count = int(np.clip(len(sizes) // _CELLS_PER_KNOT, 2, _MOST_KNOTS))
    levels = np.linspace(_OUTER_SHARE, 1 - _OUTER_SHARE, count)
    return np.unique(np.quantile(sizes, levels))


def _interpolation_weights(places: np.ndarray, knots: np.ndarray) -> np.ndarray:
    columns = [np.interp(places, knots, unit_vector) for unit_vector in np.eye(len(knots))]
    return np.stack(columns, axis=1)
