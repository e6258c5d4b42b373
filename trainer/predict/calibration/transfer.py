"""Carries a table's calibration from one model to another that is trained alike.

The scale that training learns says how closely the factors have bent to their cells. That can
differ several times over between two such models, whose errors on unseen cells are much the same.
So it is the calibrated scale that carries over, and not the shift that led to it.
"""

from trainer.model.factorization import Factorization
from trainer.model.probabilities import probabilistic_likelihood
from trainer.model.specification import Specification
from trainer.predict.calibration.shifts import with_shifts
from trainer.predict.state import Calibration, CalibrationPlan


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


def with_plan(model: Factorization, plan: CalibrationPlan) -> Factorization:
    """A model that is not calibrated yet, with the calibration that the plan holds."""
    trained = model.specification.likelihood.shared
    shifts = plan.shifts | {
        name: value - trained[name] for name, value in plan.error_parameters.items()
    }
    shifted = with_shifts(model, shifts) if shifts else model
    return shifted.with_state(Calibration, curves=plan.curves)
