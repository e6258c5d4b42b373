"""The scale that bounded values lie on."""

import dataclasses
from typing import Any

import numpy as np

from trainer.errors import InputError

# Values that need a finer scale than this are treated as continuous.
_MOST_STEPS = 1000
# In steps. It allows for a float32's rounding, and for thirds that were saved with a few digits.
_SLACK = 1e-3
# The points of the quadrature for a mean. It is exact for a scale with no more steps than this.
_MOST_CUTS = 100


@dataclasses.dataclass(frozen=True)
class Range:
    """From `low` to `high` in equal steps, or with a `step` of 0 all numbers between them."""

    low: float
    high: float
    step: float = 0.0

    def __str__(self) -> str:
        return f"{self.low:.15g},{self.high:.15g}"

    def step_of(self, values: np.ndarray) -> float:
        """The longest step that reaches all these distinct values, or 0 if none does."""
        width = self.high - self.low
        for steps in range(max(1, len(values) - 1), _MOST_STEPS + 1):
            if dataclasses.replace(self, step=width / steps).is_on_step(values).all():
                return float(width / steps)
        return 0.0

    def is_on_step(self, values: np.ndarray) -> np.ndarray:
        """Whether each value is one of the scale's."""
        return abs(self.nearest(values) - values) <= _SLACK * self.step

    def nearest(self, x: Any) -> np.ndarray:
        """The nearest value of the scale."""
        if self.step:
            steps = round((self.high - self.low) / self.step)
            index = np.round((x - self.low) / self.step)
            x = (self.low * steps + index * (self.high - self.low)) / steps  # 0.3, not 3 * 0.1
        return np.clip(x, self.low, self.high)

    def edge(self, x: Any, floor: Any = np.floor) -> Any:
        """The bound below which a draw rounds to `x` or less. Tensors need `floor=tf.floor`."""
        if not self.step:
            return x
        index = floor((x - self.low) / self.step + _SLACK)
        return self.low + (index + 0.5) * self.step

    @property
    def cuts(self) -> list[float]:
        """Evenly spaced points, by default halfway between the steps.

        The average probability that a draw exceeds these says how far up the scale its mean is.
        """
        width = self.high - self.low
        count = min(round(width / self.step), _MOST_CUTS) if self.step else _MOST_CUTS
        return (self.low + width * (np.arange(count) + 0.5) / count).tolist()

    def check(self, values: np.ndarray, remedy: str) -> None:
        """Raise an `InputError` that ends with `remedy` if a value is not on the scale."""
        outside = values[(values < self.low) | (values > self.high)]
        if outside.size:
            raise InputError(f"The value {outside[0]:.15g} is outside --range {self}. {remedy}")
        between = values[~self.is_on_step(values)]
        if between.size:
            raise InputError(
                f"The model's scale has steps of {self.step:g}, and {between[0]:.15g} is not on "
                f"one. {remedy}"
            )
