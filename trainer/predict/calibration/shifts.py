"""The first step of calibration: shifts of the likelihood's shared parameters."""

import dataclasses

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.probabilities import probabilistic_likelihood
from trainer.predict.calibration.samples import one_batch
from trainer.predict.predictive import LOG_SCALE, Predictive

# This is plenty for the three parameters or so that are shifted.
_MOST_CELLS = 20_000
# Factors that pass through their cells leave a scale that is hundreds of times too small.
_LARGEST_SHIFT = 8.0
# That of a prior on the other shifts, which matters only where there are a few dozen cells.
_PRECISION = 1.0


def find_shifts(model: Factorization, cells: np.ndarray) -> dict[str, float]:
    """What to add to the likelihood's shared parameters to make these unseen cells most probable.

    Returns:
        The shifts by the parameters' names; none if the likelihood calibrates no parameter.
    """
    import scipy.optimize  # a text needs none, and it takes much memory

    predictive = Predictive(model)
    trained = predictive.shared
    names = [name for name in predictive.likelihood.calibrated if name in trained]
    if not names:
        return {}
    sample = one_batch(predictive, cells, _MOST_CELLS)
    scored, values = predictive.cells(sample["row"], sample["column"]), sample["value"].copy()
    precisions = np.array([0.0 if name == LOG_SCALE else _PRECISION for name in names])

    def loss(shifts: np.ndarray) -> float:
        shifted = {name: trained[name] + shift for name, shift in zip(names, shifts, strict=True)}
        twin = predictive.twin(dataclasses.replace(scored, shared=trained | shifted))
        return (precisions @ shifts**2 / 2 - twin.log_prob(values).sum()) / len(values)

    bounds = [(-_LARGEST_SHIFT, _LARGEST_SHIFT)] * len(names)
    result = scipy.optimize.minimize(loss, np.zeros(len(names)), bounds=bounds, tol=1e-6)
    return dict(zip(names, result.x.tolist(), strict=True))


def with_shifts(model: Factorization, shifts: dict[str, float]) -> Factorization:
    """The model with `shifts` added to its likelihood's shared parameters."""
    state = model.specification.likelihood
    shared = {name: value + shifts.get(name, 0.0) for name, value in state.shared.items()}
    parameters = probabilistic_likelihood(model.specification).parameters(shared)
    learned = {name: float(value) for name, value in parameters.items()}
    state = dataclasses.replace(state, shared=shared, learned=learned)
    return model.specified(likelihood=state, shifts=shifts)
