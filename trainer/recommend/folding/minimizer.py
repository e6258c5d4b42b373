"""Minimizes many independent functions at once, each by a BFGS search of its own."""

import itertools
import math
from collections.abc import Callable, Generator

import numpy as np

Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""The `[n]` values and `[n, width]` gradients of the functions with these numbers, at points."""

_MOST_STEPS, _MOST_TRIALS = 500, 40
# A search ends where its gradient and its step are this small, or a step could gain only this.
_FLAT, _LEAST_GAIN = 1e-4, 1e-9


def minimize(objective: Objective, starts: np.ndarray) -> np.ndarray:
    """Each function's minimum near its start. Units should make its curvatures about 1."""
    found = starts.copy()
    searches = {number: _search(start) for number, start in enumerate(starts)}
    asked = {number: next(search) for number, search in searches.items()}
    # A trial may overflow, and is then refused like any other that is too long.
    with np.errstate(all="ignore"):
        while asked:
            answers = objective(np.array(list(asked)), np.array(list(asked.values())))
            for number, value, gradient in zip(list(asked), *answers, strict=True):
                try:
                    asked[number] = searches[number].send((value, gradient))
                except StopIteration as end:
                    found[number] = end.value
                    del asked[number]
    return found


def _search(point: np.ndarray) -> Generator[np.ndarray, tuple[float, np.ndarray], np.ndarray]:
    """Yields each point whose value and gradient it needs, and returns the best.

    Steps meet the weak Wolfe conditions, with which BFGS also copes with the kink that a density
    has at its knot (Lewis and Overton, 2013).
    """
    value, gradient = yield point
    inverse = np.eye(len(point)) / max(1, math.hypot(*gradient))
    for _ in range(_MOST_STEPS):
        direction = -inverse @ gradient
        slope = direction @ gradient
        if not slope < 0 or (abs(gradient).max() < _FLAT and abs(direction).max() < _FLAT):
            break
        short, length, long = 0.0, 1.0, math.inf
        for trial in itertools.count():
            if trial == _MOST_TRIALS or -length * slope < _LEAST_GAIN + 1e-13 * abs(value):
                return point + short * direction
            new_value, new_gradient = yield point + length * direction
            if not new_value < value + 1e-4 * length * slope:
                long = length
            elif new_gradient @ direction < 0.9 * slope:
                short = length
            else:
                break
            length = min(4 * length, (short + long) / 2)
        step, change = length * direction, new_gradient - gradient
        point, value, gradient = point + step, new_value, new_gradient
        inverse = _updated(inverse, step, change)
    return point


def _updated(inverse: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The inverse Hessian, corrected so that it maps the gradient's `change` to the `step`."""
    curvature, mapped = step @ change, inverse @ change
    # BFGS is slow to lengthen steps that are too short, unless the whole matrix grows.
    growth = max(1, curvature / (change @ mapped))
    mapped *= growth
    half = np.outer(step / curvature, (1 + change @ mapped / curvature) / 2 * step - mapped)
    return growth * inverse + half + half.T
