"""The scale that bounded values lie on."""

import dataclasses
from typing import Any

import numpy as np

from trainer.errors import InputError

_MOST_STEPS = 1000
# In steps. It allows for a float32's rounding, and for thirds that were saved with a few digits.
_SLACK = 1e-3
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
        return abs(self.nearest(values) - values) <= _SLACK * self.step

    def nearest(self, x: Any) -> np.ndarray:
        """The nearest value of the scale."""
        if self.step:
            steps = round((self.high - self.low) / self.step)
            at = np.round((x - self.low) / self.step)
            x = (self.low * steps + at * (self.high - self.low)) / steps  # 0.3, not 3 * 0.1
        return np.clip(x, self.low, self.high)

    def edge(self, x: Any, floor: Any = np.floor) -> Any:
        """A draw rounds to `x` or less if it is below this."""
        if not self.step:
            return x
        return self.low + (floor((x - self.low) / self.step + _SLACK) + 0.5) * self.step

    @property
    def cuts(self) -> list[float]:
        """The mean of a draw's chances to exceed these says how far up the scale its mean is."""
        width = self.high - self.low
        count = min(round(width / self.step), _MOST_CUTS) if self.step else _MOST_CUTS
        return (self.low + width * (np.arange(count) + 0.5) / count).tolist()

    def check(self, values: np.ndarray, remedy: str) -> None:
        """Refuse a value that is not on the scale."""
        if (outside := values[(values < self.low) | (values > self.high)]).size:
            raise InputError(f"The value {outside[0]:.15g} is outside --range {self}. {remedy}")
        if (between := values[~self.is_on_step(values)]).size:
            raise InputError(
                f"The model's scale has steps of {self.step:g}, and {between[0]:.15g} is not on "
                f"one. {remedy}"
            )
