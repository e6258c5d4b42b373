"""Calibrates a model on some cells."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from trainer.model.factorization import Factorization
from trainer.predict.calibration.curve_fitting import find_gains
from trainer.predict.calibration.knots import Basis
from trainer.predict.calibration.quantiles import find_quantiles, free_parameters
from trainer.predict.calibration.samples import FEWEST_UNSEEN, one_batch
from trainer.predict.calibration.shifts import find_shifts, with_shifts
from trainer.predict.calibration.thinning import thinned
from trainer.predict.calibration.validation import Fold, Validation, pooled
from trainer.predict.calibration.widths import with_widths
from trainer.predict.metrics import log_probs
from trainer.predict.predictive import LOG_SCALE, Predictive
from trainer.predict.state import Calibration, Curves

# The curves of a table's parameters are fitted to at most this many cells.
_MOST_CELLS = 30_000
# Measured quantiles are compared with the likelihood's shape on about this many cells.
_JUDGED_CELLS = 5000


def calibrate_table(folds: Sequence[Fold]) -> Factorization:
    """A calibrated model of the folds' validation cells. Only its specification is of any use."""
    natural = pooled([fold.validation for fold in folds])
    model = with_shifts(natural.model, find_shifts(natural.model, natural.cells))

    first = folds[0].validation
    first = Validation(with_shifts(first.model, model.specification.shifts), first.cells)
    sample = Validation(model, one_batch(Predictive(model), natural.cells, _MOST_CELLS))
    added = thinned(dataclasses.replace(folds[0], validation=first), sample)

    everything = pooled([Validation(model, natural.cells), *added])
    model = dataclasses.replace(everything.model, specification=model.specification)
    return with_curves(model, *np.split(everything.cells, [len(natural.cells)]))


def with_curves(
    model: Factorization, cells: np.ndarray, of_thinned_keys: np.ndarray | None = None
) -> Factorization:
    """The model after all steps but the first. Its curves are empty if none would help.

    Args:
        cells: filled ones, like those that it will be asked about.
        of_thinned_keys: further ones of a table, which do not decide the measured quantiles.
    """
    if model.specification.kind.symmetric:
        curves = _quantiles_if_better(model, cells, Curves())
    else:
        sample = one_batch(Predictive(model), cells, _MOST_CELLS)
        if of_thinned_keys is not None:
            sample = np.concatenate([sample, of_thinned_keys])
        curves = _curves_of_table(model, cells, sample)
    return model.with_state(Calibration, curves=curves)


def _curves_of_table(model: Factorization, cells: np.ndarray, sample: np.ndarray) -> Curves:
    """Any quantiles are measured on `cells`, and all else is fitted to `sample`."""
    predictive = Predictive(model)
    if not predictive.curved:
        return Curves()
    rows, columns = sample["row"], sample["column"]
    key_cells = model.rows.trained_cells(rows), model.columns.trained_cells(columns)
    if predictive.likelihood.is_measured:  # its quantiles are what varies with the size
        basis = Basis(*key_cells)
        gains = find_gains(Predictive(model.at_posterior_mean()), sample, basis)
    else:
        basis = Basis(*key_cells, predictive.sizes(rows, columns))
        gains = find_gains(predictive, sample, basis)
    curves = _quantiles_if_better(model, cells, basis.curves(predictive.curved, gains))
    if LOG_SCALE not in predictive.curved:
        return curves
    return with_widths(curves, predictive, sample, Basis(*key_cells))


def _quantiles_if_better(model: Factorization, cells: np.ndarray, curves: Curves) -> Curves:
    """The curves with measured quantiles, if the likelihood allows those and they beat it."""
    plain = Predictive(model.at_posterior_mean()).with_curves(curves)
    likelihood = plain.likelihood
    if len(cells) < FEWEST_UNSEEN or not likelihood.is_measured:
        return curves
    rows, columns = cells["row"], cells["column"]
    sizes = plain.sizes(rows, columns)
    spreads = plain.spreads(model.rows.trained_cells(rows), model.columns.trained_cells(columns))
    trends = likelihood.trend(sizes)
    quantiles = find_quantiles(sizes, cells["value"], trends, likelihood.is_whole, spreads)
    measured = curves + quantiles

    judged = cells[:: 1 + len(cells) // _JUDGED_CELLS]
    mean_gain = np.mean(log_probs(plain.with_curves(measured), judged) - log_probs(plain, judged))
    # Akaike's rule, as the quantiles are judged on the cells that they were measured on.
    is_better = mean_gain * len(cells) > free_parameters(len(cells))
    return measured if is_better else curves
