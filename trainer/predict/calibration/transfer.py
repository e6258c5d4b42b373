"""Carries a table's calibration from one model to another that is trained alike.

The scale that training learns says how closely the factors have bent to their cells. That can
differ several times over between two such models, whose errors on unseen cells are much the same.
So it is the calibrated scale that carries over, and not the shift that led to it.
"""

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.probabilities import probabilistic_likelihood
from trainer.model.specification import Specification
from trainer.predict.calibration.shifts import with_shifts
from trainer.predict.state import Calibration, CalibrationPlan

_MOST_CELLS = 50_000
_MOST_CELLS_AT_ONCE = 2**21


def plan_of(specification: Specification) -> CalibrationPlan:
    """The plan that gives another model this one's calibration."""
    curves = specification.state[Calibration].curves
    if not specification.shifts:
        return CalibrationPlan(curves=curves)
    likelihood = probabilistic_likelihood(specification)
    names = {*likelihood.calibrated, *(likelihood.curved or ())} - set(likelihood.locating)
    shared = specification.likelihood.shared
    of_errors = {name: value for name, value in shared.items() if name in names}
    return CalibrationPlan(specification.shifts, curves, error_parameters=of_errors)


def level_of(model: Factorization, cells: np.ndarray) -> float:
    """How far μ lies above the values of some cells on average, in its own units."""
    sample = cells[:: 1 + len(cells) // _MOST_CELLS]
    scores = model.specification.in_units(model.cells(sample["row"], sample["column"]).score)
    unit = model.specification.likelihood.value_scale.unit
    return float(np.mean(scores - sample["value"]) / unit)


def with_plan(model: Factorization, plan: CalibrationPlan) -> Factorization:
    """A model that is not calibrated yet, with the calibration that the plan holds."""
    trained = model.specification.likelihood.shared
    shifts = plan.shifts | {
        name: value - trained[name]
        for name, value in plan.error_parameters.items()
        if name in trained
    }
    if plan.level is not None:  # two such models may settle at other levels, as their skewness does
        rise = level_of(model, _some_cells(model)) - plan.level
        shifts["shift"] -= (1 + trained["stretch"] + shifts["stretch"]) * rise
    shifted = with_shifts(model, shifts) if shifts else model
    return shifted.with_state(Calibration, curves=plan.curves)


def _some_cells(model: Factorization) -> np.ndarray:
    """A table's filled cells: all, or of a large one a few million at even steps."""
    step = 1 + int(model.rows.frequencies.sum()) // _MOST_CELLS_AT_ONCE
    return np.concatenate([cells[::step].copy() for cells in model.cell_parts()])
