"""A distribution that is given by some quantiles, and is a piece of a normal between each two."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from trainer.model import ops

TAILS = (1e-8, 1e-5, 0.0005, 0.005, 0.025, 0.05, 0.1, 0.25)
"""The tail probabilities at which a quantile is kept, on each side of the median."""
LEVELS = (*TAILS, 0.5, *(1 - tail for tail in reversed(TAILS)))
"""The probabilities of all the quantiles, in rising order."""
NAMES = tuple(f"quantile {level:.8g}" for level in LEVELS)
"""The quantiles' names among the shared parameters. Stored models depend on these."""
SCORES = tuple(NormalDist().inv_cdf(level) for level in LEVELS)
"""The standard normal's quantiles at the same levels."""

QUADRATURE_SCORES = np.linspace(-12.0, 12.0, 481)
"""Points for an expectation under the standard normal. Even steps allow for a kink."""
QUADRATURE_WEIGHTS = np.exp(-(QUADRATURE_SCORES**2) / 2)
QUADRATURE_WEIGHTS /= QUADRATURE_WEIGHTS.sum()


def piecewise_linear(x: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, Any]:
    """Evaluate the line through some knots, whose first and last pieces have no end.

    Args:
        x: An array or a tensor.
        inputs: The knots' rising positions. Each broadcasts with `x`.
        outputs: The line's values there.

    Returns:
        The value at `x`, and the derivative.
    """

    def slope_after(knot: int) -> Any:
        return (outputs[knot + 1] - outputs[knot]) / (inputs[knot + 1] - inputs[knot])

    start = inputs[0]
    start_value = outputs[0]
    slope = slope_after(0)
    for knot in range(1, len(inputs) - 1):
        is_past = x > inputs[knot]
        start = ops.where(is_past, inputs[knot], start)
        start_value = ops.where(is_past, outputs[knot], start_value)
        slope = ops.where(is_past, slope_after(knot), slope)
    return start_value + slope * (x - start), slope
