"""What calibration stores: in a model's manifest, and before that in a checkpoint."""

import dataclasses
from typing import Any

import numpy as np

from trainer.model.scorer import NamedParameters


@dataclasses.dataclass(frozen=True)
class Curves:
    """Corrections of a likelihood's shared parameters that vary with the size of the prediction.

    Attributes:
        sizes: the rising knots. A curve is straight between them, and flat beyond.
        gains: for each parameter by name, what is added to it at each knot.
    """

    sizes: list[float] = dataclasses.field(default_factory=list)
    gains: dict[str, list[float]] = dataclasses.field(default_factory=dict)

    def added_to(self, shared: NamedParameters, sizes: np.ndarray) -> dict[str, Any]:
        """The parameters of cells of these sizes. One that training did not have starts at 0."""
        corrected = dict(shared)
        for name, gains in self.gains.items():
            corrected[name] = shared.get(name, 0.0) + np.interp(sizes, self.sizes, gains)
        return corrected


@dataclasses.dataclass(frozen=True)
class Calibration:
    """The component's entries in a model's manifest.

    Attributes:
        curves: the corrections that every prediction applies.
        coverage: the `coverage_table` of any held-out cells.
    """

    curves: Curves = dataclasses.field(default_factory=Curves)
    coverage: list[dict[str, Any]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class CalibrationPlan:
    """How a model will be calibrated once it is trained. A checkpoint keeps this.

    Attributes:
        shifts, curves: those of a trial, which carry over to a model that is trained alike.
        calibrates: whether the trained model itself is calibrated instead, as that of a text is.
    """

    shifts: dict[str, float] = dataclasses.field(default_factory=dict)
    curves: Curves = dataclasses.field(default_factory=Curves)
    calibrates: bool = False
