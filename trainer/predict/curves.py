"""Corrections of a likelihood's numbers that vary with the size of the prediction."""

import dataclasses
from typing import Any

import numpy as np

from trainer.model.scorer import Numbers


@dataclasses.dataclass(frozen=True)
class Curves:
    """What each number gains at each of some sizes: straight between those, and flat beyond."""

    sizes: list[float] = dataclasses.field(default_factory=list)
    gains: dict[str, list[float]] = dataclasses.field(default_factory=dict)

    def added_to(self, shared: Numbers, sizes: np.ndarray) -> dict[str, Any]:
        """The numbers of cells of these sizes. One that training did not have starts at 0."""
        own = {name: np.interp(sizes, self.sizes, gains) for name, gains in self.gains.items()}
        return {**shared, **{name: shared.get(name, 0.0) + gain for name, gain in own.items()}}
