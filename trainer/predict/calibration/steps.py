"""Calibrates a model on some cells."""

import numpy as np

from trainer.model.factorization import Factorization
from trainer.predict.calibration.curve_fitting import find_curves
from trainer.predict.calibration.quantiles import find_quantiles, free_parameters
from trainer.predict.calibration.samples import FEWEST_UNSEEN
from trainer.predict.calibration.shifts import find_shifts, with_shifts
from trainer.predict.metrics import log_probs
from trainer.predict.predictive import Predictive
from trainer.predict.state import Calibration, Curves

# Measured quantiles are compared with the likelihood's shape on about this many cells.
_JUDGED_CELLS = 5000


def calibrated(model: Factorization, cells: np.ndarray) -> Factorization:
    """The model after both steps, on some filled cells that it has not seen."""
    shifted = with_shifts(model, find_shifts(model, cells))
    return with_curves(shifted, cells)


def with_curves(model: Factorization, cells: np.ndarray) -> Factorization:
    """The model after the second step alone. Its curves are empty if none would help."""
    return model.with_state(Calibration, curves=_curves_for(model, cells))


def _curves_for(model: Factorization, cells: np.ndarray) -> Curves:
    if len(cells) < FEWEST_UNSEEN:
        return Curves()
    predictive = Predictive(model)
    if predictive.likelihood.is_measured:
        return _quantiles_if_better(model.at_posterior_mean(), cells)
    if predictive.curved:
        return find_curves(model, cells)
    return Curves()


def _quantiles_if_better(model: Factorization, cells: np.ndarray) -> Curves:
    """Measured quantiles, if they beat the likelihood's shape."""
    plain = Predictive(model)
    likelihood = plain.likelihood
    sizes = plain.sizes(cells["row"], cells["column"])
    curves = find_quantiles(sizes, cells["value"], likelihood.trend(sizes), likelihood.is_whole)

    measured = Predictive(model.with_state(Calibration, curves=curves))
    judged = cells[:: 1 + len(cells) // _JUDGED_CELLS]
    mean_gain = np.mean(log_probs(measured, judged) - log_probs(plain, judged))
    # Akaike's rule, as the quantiles are judged on the cells that they were measured on.
    is_better = mean_gain * len(cells) > free_parameters(len(cells))
    return curves if is_better else Curves()
