"""Minimizes many independent functions at once, each by a BFGS search of its own."""

import itertools
import math
from collections.abc import Callable, Generator

import numpy as np

Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From `[n]` functions' indices and `[n, width]` points, to their values and gradients there."""

MOST_STEPS = 500
"""A search that is left to end by itself hardly ever takes this many."""

# The most points that are tried along one direction.
_MOST_TRIALS = 40
# A search ends where its gradient and its step are this small.
_FLAT = 1e-4
# It also ends where a step could gain only this.
_LEAST_GAIN = 1e-9
# The constants of the Wolfe conditions.
_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9


def minimize(objective: Objective, starts: np.ndarray, most_steps: int = MOST_STEPS) -> np.ndarray:
    """Finds each function's minimum near its start.

    Args:
        objective: its units should make the curvatures about 1.
        starts: `[functions, width]`, which is the shape of the result too.
        most_steps: of each search.
    """
    minima = starts.copy()
    searches = [_search(start, most_steps) for start in starts]
    wanted = {index: next(search) for index, search in enumerate(searches)}
    # A trial may overflow, and is then refused like any other that is too long.
    with np.errstate(all="ignore"):
        while wanted:
            indices = list(wanted)
            values, gradients = objective(np.array(indices), np.array(list(wanted.values())))
            for index, value, gradient in zip(indices, values, gradients, strict=True):
                try:
                    wanted[index] = searches[index].send((value, gradient))
                except StopIteration as end:
                    minima[index] = end.value
                    del wanted[index]
    return minima


def _search(
    point: np.ndarray, most_steps: int
) -> Generator[np.ndarray, tuple[float, np.ndarray], np.ndarray]:
    """Yields each point whose value and gradient it needs, and returns the best.

    Steps meet the weak Wolfe conditions, with which BFGS also copes with the kink that a density
    has at its knot (Lewis and Overton, 2013).
    """
    value, gradient = yield point
    inverse_hessian = np.eye(len(point)) / max(1, math.hypot(*gradient))
    for _ in range(most_steps):
        direction = -inverse_hessian @ gradient
        derivative = direction @ gradient
        is_flat = abs(gradient).max() < _FLAT and abs(direction).max() < _FLAT
        if is_flat or not derivative < 0:
            break

        length = 1.0
        too_short = 0.0
        too_long = math.inf
        for trial in itertools.count():
            promised_gain = -length * derivative
            if trial == _MOST_TRIALS or promised_gain < _LEAST_GAIN + 1e-13 * abs(value):
                return point + too_short * direction
            new_value, new_gradient = yield point + length * direction
            if not new_value < value + _SUFFICIENT_DECREASE * length * derivative:
                too_long = length
            elif new_gradient @ direction < _CURVATURE * derivative:
                too_short = length
            else:
                break
            length = min(4 * length, (too_short + too_long) / 2)

        step = length * direction
        inverse_hessian = _updated(inverse_hessian, step, new_gradient - gradient)
        point = point + step
        value, gradient = new_value, new_gradient
    return point


def _updated(inverse_hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The inverse Hessian, corrected so that it maps the gradient's `change` to the `step`."""
    curvature = step @ change
    mapped = inverse_hessian @ change
    # BFGS is slow to lengthen steps that are too short, unless the whole matrix grows.
    growth = max(1, curvature / (change @ mapped))
    mapped *= growth
    along_step = (1 + change @ mapped / curvature) / 2
    half = np.outer(step / curvature, along_step * step - mapped)
    return growth * inverse_hessian + half + half.T
