"""What calibration stores: in a model's manifest, and before that in a checkpoint."""

import dataclasses
from typing import Any

import numpy as np

from trainer.model.scorer import NamedParameters

Gains = dict[str, list[float]]
"""For each parameter by name, what is added to it at each knot of its curve."""


@dataclasses.dataclass(frozen=True)
class KeyCurves:
    """Corrections that vary with the number of cells that a row, or a column, was fitted to.

    Attributes:
        cells: the rising knots. A curve is straight in `log(1 + cells)`, and flat beyond the last.
    """

    cells: list[float] = dataclasses.field(default_factory=list)
    gains: Gains = dataclasses.field(default_factory=dict)

    def __add__(self, other: "KeyCurves") -> "KeyCurves":
        return KeyCurves(self.cells or other.cells, _summed(self.gains, other.gains))

    def added_to(self, shared: NamedParameters, cells: np.ndarray) -> dict[str, Any]:
        """The parameters of pairs whose keys have this many cells."""
        return _with_gains(shared, self.gains, np.log1p(self.cells), np.log1p(cells))


@dataclasses.dataclass(frozen=True)
class Curves:
    """Corrections of a likelihood's shared parameters that vary from one cell to another.

    Attributes:
        sizes: the rising knots, as sizes of the prediction. A curve is straight between them, and
            flat beyond.
        by_row, by_column: the curves of a table's keys. They apply first, and may move a size.
    """

    sizes: list[float] = dataclasses.field(default_factory=list)
    gains: Gains = dataclasses.field(default_factory=dict)
    by_row: KeyCurves = dataclasses.field(default_factory=KeyCurves)
    by_column: KeyCurves = dataclasses.field(default_factory=KeyCurves)

    def __add__(self, other: "Curves") -> "Curves":
        """Both corrections together. Where both have curves, those must have the same knots."""
        return Curves(
            self.sizes or other.sizes,
            _summed(self.gains, other.gains),
            self.by_row + other.by_row,
            self.by_column + other.by_column,
        )

    def added_to(self, shared: NamedParameters, sizes: np.ndarray) -> dict[str, Any]:
        """The parameters of cells of these sizes."""
        return _with_gains(shared, self.gains, self.sizes, sizes)

    def added_for_keys(
        self, shared: NamedParameters, row_cells: np.ndarray, column_cells: np.ndarray
    ) -> dict[str, Any]:
        """The parameters of pairs whose rows and columns have this many cells."""
        return self.by_column.added_to(self.by_row.added_to(shared, row_cells), column_cells)


def _summed(first: Gains, second: Gains) -> Gains:
    both = first.keys() & second.keys()
    return first | second | {name: np.add(first[name], second[name]).tolist() for name in both}


def _with_gains(
    shared: NamedParameters, gains: Gains, knots: Any, places: np.ndarray
) -> dict[str, Any]:
    """Adds each curve's value at `places`. A parameter that training did not have starts at 0."""
    corrected = dict(shared)
    for name, curve in gains.items():
        corrected[name] = shared.get(name, 0.0) + np.interp(places, knots, curve)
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
        shifts, curves: those of another model, which carry over to one that is trained alike.
        calibrates: whether the trained model itself is calibrated instead, as that of a text is.
        error_parameters: the shared parameters that describe the errors, such as their scale, as
            that other model had them after its shifts. They take the place of the trained ones.
        level: for bounded values, that other model's `level_of` on the cells that it trained on.
    """

    shifts: dict[str, float] = dataclasses.field(default_factory=dict)
    curves: Curves = dataclasses.field(default_factory=Curves)
    calibrates: bool = False
    error_parameters: dict[str, float] = dataclasses.field(default_factory=dict)
    level: float | None = None
