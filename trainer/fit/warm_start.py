"""Starts a model from an earlier one, on data that may have new keys."""

import logging

import numpy as np

from trainer.counting import paging
from trainer.errors import InputError
from trainer.fit.carrying import bias_shifts
from trainer.fit.model import MatrixFactorization
from trainer.fit.rotation import tied_signs
from trainer.fit.step import copying
from trainer.model.factorization import Factorization
from trainer.model.side import DEVIATIONS, NUDGES, Side

# So many of the most frequent shared words are enough to find how two sets of axes relate.
_ANCHORS = 20_000
_LEAVE_OUT = "leave out --warm-start."

logger = logging.getLogger(__name__)


def warm_start(model: MatrixFactorization, earlier: Factorization) -> None:
    """Gives known keys what they learned, and new ones a first guess on the same axes.

    Raises:
        InputError: if the earlier model does not suit this one, or its data.
    """
    counts = model.counts
    if earlier.specification.kind != counts.kind:
        raise InputError(f"The earlier model is of another kind of data, so {_LEAVE_OUT}")
    row_sources = earlier.rows.find(counts.rows.keys)
    column_sources = earlier.columns.find(counts.columns.keys)
    if not ((row_sources >= 0).any() or (column_sources >= 0).any()):
        raise InputError(f"This data shares no key with the earlier model, so {_LEAVE_OUT}")

    if model.model_config.training.tied:
        model.tables.signs.assign(_signs(earlier)[None])
    else:
        _take_over(model, earlier, 1, column_sources)
    _take_over(model, earlier, 0, row_sources)
    model.tables.set_shared(earlier.specification.trained_shared)

    _report(earlier.rows, row_sources)
    if not counts.symmetric:
        _report(earlier.columns, column_sources)


def _take_over(
    model: MatrixFactorization, earlier: Factorization, side: int, sources: np.ndarray
) -> None:
    """Sets the weights of the rows (side 0) or of the columns (side 1).

    Args:
        sources: for each key, its position in the earlier model, or -1.
    """
    counts = model.counts
    old = (earlier.rows, earlier.columns)[side]
    variable, constants = model.tables.sides[side]
    encoder = model.model_config.encoders[side]
    weights = copying.read(variable)
    key_constants = constants.numpy()[1:]
    frequencies = (counts.rows, counts.columns)[side].frequencies
    growth = counts.rows.frequencies.sum() / earlier.rows.frequencies.sum()

    if model.model_config.training.start == "spectral":
        anchors = np.flatnonzero(sources >= 0)[:_ANCHORS]
        _map_onto(encoder.split(weights[1:])[0], anchors, old.factors[sources[anchors]])

    for keys, part in paging.in_slices(weights[1:]):
        known = np.flatnonzero(sources[keys] >= 0)
        origins = sources[keys][known]
        factors, offsets, log_deviations = encoder.split(part)
        factors[known] = paging.take(old.factors, origins)
        if NUDGES in old.extras:
            factors[known] -= paging.take(old.extras[NUDGES], origins)

        parameters = encoder.encode(part, key_constants[keys]).parameters
        for index, name in enumerate(encoder.offsets):
            targets = old.parameters[name][origins]
            if name == "bias" and counts.kind.absent_is_zero:
                targets += bias_shifts(old.frequencies[origins], frequencies[keys][known], growth)
            offsets[known, index] += targets - parameters[name][known]

        if log_deviations.size and DEVIATIONS in old.extras:
            log_deviations[known] = np.log(paging.take(old.extras[DEVIATIONS], origins))
    copying.assign(variable, weights)


def _report(old: Side, sources: np.ndarray) -> None:
    known = np.count_nonzero(sources >= 0)
    logger.info("Warm start: %d of %d %ss are known.", known, len(sources), old.noun)


def _map_onto(factors: np.ndarray, anchors: np.ndarray, targets: np.ndarray) -> None:
    """Maps the spectral guess, in place, by the ridge regression of `targets` on its `anchors`."""
    guess = factors[anchors].astype(np.float64)
    mapping = np.linalg.solve(guess.T @ guess + np.eye(guess.shape[1]), guess.T @ targets)
    factors[:] = factors @ mapping.astype(np.float32)


def _signs(earlier: Factorization) -> np.ndarray:
    """`[dim]` signs such that the earlier β is θ times them."""
    signs = tied_signs(earlier)
    if signs is None:
        raise InputError(
            "The earlier model has separate word and context vectors, and these options tie them. "
            f"Give its --smoothing, or {_LEAVE_OUT}"
        )
    return signs
