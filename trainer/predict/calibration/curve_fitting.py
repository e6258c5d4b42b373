"""Fits the curves that correct a likelihood's shared parameters by the size of the prediction.

Each curve is piecewise linear. Its unknowns are its `gains` at the knots, and those of all the
curves stand in one `[parameters * knots]` vector.
"""

import dataclasses

import numpy as np
import scipy.linalg

from trainer.model.factorization import Factorization
from trainer.predict.calibration.samples import one_batch
from trainer.predict.predictive import Predictive
from trainer.predict.state import Curves

_MOST_CELLS = 30_000
_CELLS_PER_KNOT = 400
_MOST_KNOTS = 10
# The share of the cells below the first knot, and that above the last.
_OUTER_SHARE = 0.005

# The precisions of the priors on the change from one knot to the next, and on a curve's level.
_CHANGE_PRECISION = 25.0
_LEVEL_PRECISION = 1.0

_FINITE_DIFFERENCE = 1e-6
_MOST_STEPS = 30
# No gain changes by more than this in one step.
_LONGEST_STEP = 1.0
# A step is divided by each of these in turn, until it lowers the loss.
_BACKTRACKING = (1, 2, 4, 16, 64)
# The fit ends once a step lowers the loss by less than this, in nats a cell.
_TOLERANCE = 1e-4


def find_curves(model: Factorization, cells: np.ndarray) -> Curves:
    """The curves that make these unseen cells most probable, for a model that has none.

    The method is Fisher's scoring, with a backtracking line search.
    """
    problem = _Problem(Predictive(model), cells)
    current = problem.evaluate(np.zeros(problem.size))
    for _ in range(_MOST_STEPS):
        step = problem.scoring_step(current)
        if step is None:
            break
        previous, current = current, _line_search(problem, current, step)
        if previous.total - current.total < _TOLERANCE * len(current.losses):
            break
    return problem.curves(current.gains)


@dataclasses.dataclass(frozen=True)
class _Point:
    """Some gains, each cell's loss under them, and the `total` with the prior's penalty."""

    gains: np.ndarray
    losses: np.ndarray
    total: float


class _Problem:
    """The negative log-posterior of the gains, on one batch of the cells."""

    def __init__(self, predictive: Predictive, cells: np.ndarray) -> None:
        self._predictive = predictive
        self._names = predictive.curved
        self._cells, self._values = one_batch(predictive, cells, _MOST_CELLS)
        self._sizes = predictive.size_of(self._cells)
        self._knots = _choose_knots(self._sizes)
        self._basis = _interpolation_weights(self._sizes.ravel(), self._knots)
        self._precision = np.kron(np.eye(len(self._names)), _prior_precision(len(self._knots)))
        self.size = len(self._names) * len(self._knots)

    def curves(self, gains: np.ndarray) -> Curves:
        gains_by_parameter = gains.reshape(len(self._names), -1).tolist()
        return Curves(self._knots.tolist(), dict(zip(self._names, gains_by_parameter, strict=True)))

    def evaluate(self, gains: np.ndarray) -> _Point:
        shared = self.curves(gains).added_to(self._cells.shared, self._sizes)
        twin = self._predictive.twin(dataclasses.replace(self._cells, shared=shared))
        losses = -twin.log_prob(self._values)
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
            raised = point.gains + np.repeat(unit_vector, len(self._knots)) * _FINITE_DIFFERENCE
            derivatives = (self.evaluate(raised).losses - point.losses) / _FINITE_DIFFERENCE
            blocks.append(self._basis * derivatives[:, None])
        return np.hstack(blocks)


def _line_search(problem: _Problem, start: _Point, step: np.ndarray) -> _Point:
    """The first point along the step that is better than `start`, or else `start`."""
    for divisor in _BACKTRACKING:
        candidate = problem.evaluate(start.gains - step / divisor)
        if candidate.total < start.total:
            return candidate
    return start


def _choose_knots(sizes: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of the sizes."""
    count = int(np.clip(len(sizes) // _CELLS_PER_KNOT, 2, _MOST_KNOTS))
    levels = np.linspace(_OUTER_SHARE, 1 - _OUTER_SHARE, count)
    return np.unique(np.quantile(sizes, levels))


def _interpolation_weights(sizes: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """`[cells, knots]`: how much each knot's gain counts at each size."""
    columns = [np.interp(sizes, knots, unit_vector) for unit_vector in np.eye(len(knots))]
    return np.stack(columns, axis=1)


def _prior_precision(knots: int) -> np.ndarray:
    """The `[knots, knots]` precision of one curve's gains."""
    identity = np.eye(knots)
    differences = np.diff(identity, axis=0)
    return _CHANGE_PRECISION * differences.T @ differences + _LEVEL_PRECISION / knots * identity
