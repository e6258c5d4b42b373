"""Moves a table's scale until its intervals hold for keys with any number of cells.

The most probable curves give the right coverage only if the likelihood has the errors' shape. Real
errors are often a mixture, and the most probable scale then suits its narrowest part.
"""

import numpy as np
import scipy.linalg

from trainer.predict.calibration.knots import Basis, Smoothness
from trainer.predict.coverage import shares_inside
from trainer.predict.metrics import LEVEL
from trainer.predict.predictive import LOG_SCALE, Predictive
from trainer.predict.state import Curves

# The derivative of the coverage in the log of the scale. It is 0.34 for a normal distribution, and
# less for heavier tails, which therefore take more steps.
_COVERAGE_SLOPE = 0.25
_STEPS = 8
# About the most probable curves, which are less noisy than the coverage of a few cells.
_SMOOTHNESS = Smoothness(level=10.0, by_cells=40.0)


def with_widths(curves: Curves, predictive: Predictive, cells: np.ndarray, basis: Basis) -> Curves:
    """The curves with the log scale moved, so that intervals at `LEVEL` hold along the `basis`.

    This is a penalized quantile regression, which is solved by damped Newton steps.

    Args:
        cells: unseen ones, which `basis` describes.
    """

    def moved(gains: np.ndarray) -> Curves:
        return curves + basis.curves([LOG_SCALE], gains[None])

    scored = predictive.cells(cells["row"], cells["column"])
    values = cells["value"].copy()
    # A new cell ranks among n + 1, so few cells must be covered a little more often than the level.
    target = min(LEVEL * (len(cells) + 1) / len(cells), (1 + LEVEL) / 2)
    information_per_cell = _COVERAGE_SLOPE**2 / (LEVEL * (1 - LEVEL))
    precision = basis.precision(_SMOOTHNESS) / information_per_cell
    hessian = basis.weights.T @ basis.weights + precision

    def newton_step(gains: np.ndarray) -> np.ndarray:
        widened = predictive.with_curves(moved(gains))
        inside = shares_inside(widened, widened.twin(scored), values, LEVEL)
        gradient = basis.weights.T @ (inside - target) / _COVERAGE_SLOPE + precision @ gains
        return scipy.linalg.solve(hessian, gradient, assume_a="pos")

    gains = np.zeros(len(hessian))
    step = newton_step(gains)
    rate = 1.0
    for _ in range(_STEPS):
        next_step = newton_step(gains - rate * step)
        if next_step @ hessian @ next_step < step @ hessian @ step:
            gains, step = gains - rate * step, next_step
        else:  # it has overshot, as where many values lie near the end of a short tail
            rate /= 2
    return moved(gains)
