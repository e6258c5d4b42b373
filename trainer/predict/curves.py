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


@dataclasses.dataclass(frozen=True)
class Calibration:
    """The component's entries in a model's manifest.

    Attributes:
        coverage: the `coverage_table` of any held-out cells.
    """

    curves: Curves = dataclasses.field(default_factory=Curves)
    coverage: list[dict[str, Any]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class CalibrationPlan:
    """How a model will be calibrated once it is trained. A checkpoint keeps this.

    Attributes:
        shifts, curves: those of a trial, which carry over to a model that is trained alike.
        calibrates: whether it is calibrated on its own cells instead, as a text is.
    """

    shifts: dict[str, float] = dataclasses.field(default_factory=dict)
    curves: Curves = dataclasses.field(default_factory=Curves)
    calibrates: bool = False
