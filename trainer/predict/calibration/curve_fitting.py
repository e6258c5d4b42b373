"""Fits the curves that correct a likelihood's shared parameters.

Each curve is piecewise linear. Its unknowns are its `gains` at the knots, and those of all the
curves stand in one `[parameters * gains]` vector.
"""

import dataclasses

import numpy as np
import scipy.linalg

from trainer.predict.calibration.knots import Basis, Smoothness
from trainer.predict.predictive import Predictive

# A key with three times the cells is expected to move a parameter by about 0.3.
_SMOOTHNESS = Smoothness(level=10.0, by_cells=10.0)

_FINITE_DIFFERENCE = 1e-6
_MOST_STEPS = 30
# No gain changes by more than this in one step.
_LONGEST_STEP = 1.0
# A step is divided by each of these in turn, until it lowers the loss.
_BACKTRACKING = (1, 2, 4, 16, 64)
# The fit ends once a step lowers the loss by less than this, in nats a cell.
_TOLERANCE = 1e-4


def find_gains(predictive: Predictive, cells: np.ndarray, basis: Basis) -> np.ndarray:
    """The `[parameters, gains]` that make the unseen `cells` of the `basis` most probable.

    The method is Fisher's scoring, with a backtracking line search.
    """
    problem = _Problem(predictive, cells, basis)
    current = problem.evaluate(np.zeros(problem.size))
    for _ in range(_MOST_STEPS):
        step = problem.scoring_step(current)
        if step is None:
            break
        previous, current = current, _line_search(problem, current, step)
        if previous.total - current.total < _TOLERANCE * len(current.losses):
            break
    return current.gains.reshape(len(predictive.curved), -1)


@dataclasses.dataclass(frozen=True)
class _Point:
    """Some gains, each cell's loss under them, and the `total` with the prior's penalty."""

    gains: np.ndarray
    losses: np.ndarray
    total: float


class _Problem:
    """The negative log-posterior of the gains."""

    def __init__(self, predictive: Predictive, cells: np.ndarray, basis: Basis) -> None:
        self._predictive = predictive
        self._names = predictive.curved
        self._cells = predictive.cells(cells["row"], cells["column"])
        self._values = cells["value"].copy()
        self._basis = basis
        self._precision = np.kron(np.eye(len(self._names)), basis.precision(_SMOOTHNESS))
        self.size = len(self._precision)

    def evaluate(self, gains: np.ndarray) -> _Point:
        curves = self._basis.curves(self._names, gains.reshape(len(self._names), -1))
        losses = -self._predictive.with_curves(curves).twin(self._cells).log_prob(self._values)
        penalty = gains @ self._precision @ gains / 2
        return _Point(gains, losses, losses.sum() + penalty)

    def scoring_step(self, point: _Point) -> np.ndarray | None:
        """What to subtract from the gains; `None` if a gradient is not finite."""
        cell_gradients = self._cell_gradients(point)
        if not np.isfinite(cell_gradients).all():
            return None
        information = cell_gradients.T @ cell_gradients + self._precision
        gradient = cell_gradients.sum(axis=0) + self._precision @ point.gains
        step = scipy.linalg.solve(information, gradient)
        return step / max(1.0, abs(step).max() / _LONGEST_STEP)

    def _cell_gradients(self, point: _Point) -> np.ndarray:
        """The `[cells, size]` gradients of each cell's loss.

        A cell's loss depends on its parameters alone. So raising a whole curve a little gives
        every cell's derivative in that parameter, which the knots then share.
        """
        blocks = []
        for unit_vector in np.eye(len(self._names)):
            raised = point.gains + np.kron(unit_vector, self._basis.rise) * _FINITE_DIFFERENCE
            derivatives = (self.evaluate(raised).losses - point.losses) / _FINITE_DIFFERENCE
            blocks.append(self._basis.weights * derivatives[:, None])
        return np.hstack(blocks)


def _line_search(problem: _Problem, start: _Point, step: np.ndarray) -> _Point:
    """The first point along the step that is better than `start`, or else `start`."""
    for divisor in _BACKTRACKING:
        candidate = problem.evaluate(start.gains - step / divisor)
        if candidate.total < start.total:
            return candidate
    return start
