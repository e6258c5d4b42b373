"""Newton's method, for the regressions that weigh a few signals."""

from collections.abc import Callable

import numpy as np

Derivatives = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Gives the `[n]` gradient and the `[n, n]` Hessian, which a point that is rejected never needs."""


def minimize(
    evaluate: Callable[[np.ndarray], tuple[float, Derivatives]],
    start: np.ndarray,
    least_gain: float,
    most_steps: int,
) -> tuple[float, np.ndarray]:
    """The least loss and its `[n]` weights. A step that does not lower the loss is halved.

    Args:
        evaluate: gives the loss at some weights, and its derivatives there.
        least_gain: the search ends when a step promises to lower the loss by less than this.
    """
    best = start
    least_loss, derivatives = evaluate(best)
    step, gain = _step(*derivatives())
    for _ in range(most_steps):
        if gain < least_gain:
            break
        loss, derivatives = evaluate(best - step)
        if loss < least_loss:
            best, least_loss = best - step, loss
            step, gain = _step(*derivatives())
        else:
            step, gain = step / 2, gain / 2
    return least_loss, best


def _step(gradient: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, float]:
    """The step to subtract, and what it promises."""
    step = np.linalg.solve(hessian, gradient)
    return step, step @ gradient
