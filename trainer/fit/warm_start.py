"""Starts a model from an earlier one, on data that may have new keys."""

import logging

import numpy as np

from trainer.errors import InputError
from trainer.fit.model import MatrixFactorization
from trainer.model.factorization import Factorization
from trainer.model.side import NUDGES

# The most frequent shared words are enough to find how two sets of axes relate.
_ANCHORS = 20_000
_LEAVE = "leave out --warm-start."

logger = logging.getLogger(__name__)


def warm_start(model: MatrixFactorization, earlier: Factorization) -> None:
    """Known keys keep what they learned, and new ones get a first guess on the same axes."""
    tables, counts, recipe = model.tables, model.counts, model.model_config.recipe
    if earlier.specification.kind != counts.kind:
        raise InputError(f"The earlier model is of another kind of data, so {_LEAVE}")
    olds, news = (earlier.rows, earlier.columns), (counts.rows, counts.columns)
    sources = [old.find(new.keys) for old, new in zip(olds, news, strict=True)]
    if not any((own >= 0).any() for own in sources):
        raise InputError(f"This data shares no key with the earlier model, so {_LEAVE}")
    if recipe.tied:
        tables.signs.assign(_signs(earlier)[None])
    growth = np.log(counts.rows.frequencies.sum() / earlier.rows.frequencies.sum())

    for side, (variable, constants) in enumerate(tables.sides[: 1 if recipe.tied else 2]):
        old, weights, encoder = (
            olds[side],
            np.array(variable.numpy()),
            model.model_config.encoders[side],
        )
        known = np.flatnonzero(sources[side] >= 0)
        source = sources[side][known]
        factors, offsets, log_deviations = encoder.split(weights[1:])
        if recipe.start == "spectral":
            _turn_onto(factors, known[:_ANCHORS], old.factors[source[:_ANCHORS]])
        factors[known] = old.factors[source]
        if NUDGES in old.extras:
            factors[known] -= old.extras[NUDGES][source]

        numbers = encoder.encode(weights[1:], constants.numpy()[1:]).numbers
        for index, name in enumerate(encoder.offsets):
            target = old.numbers[name][source]
            if name == "bias" and counts.kind.absent_is_zero:  # more data means larger counts
                now, then = news[side].frequencies[known], old.frequencies[source]
                target += np.log(np.maximum(now, 0.5) / np.maximum(then, 0.5))
                target -= growth / 2
            offsets[known, index] += target - numbers[name][known]
        if log_deviations.size and "deviations" in old.extras:
            log_deviations[known] = np.log(old.extras["deviations"][source])
        variable.assign(weights)
        if side and counts.symmetric:
            continue
        logger.info("Warm start: %d of %d %ss are known.", len(known), len(factors), old.noun)
        if gone := len(np.setdiff1d(np.flatnonzero(old.frequencies), source)):
            message = "%s of the earlier model's %ss are not in this data, and so are dropped."
            logger.warning(message, f"{gone:,}", old.noun)
    tables.set_shared(earlier.specification.trained_shared)


def _turn_onto(factors: np.ndarray, anchors: np.ndarray, targets: np.ndarray) -> None:
    """Map the spectral guess, in place, by the ridge regression of `targets` on its `anchors`."""
    guess = factors[anchors].astype(np.float64)
    turn = np.linalg.solve(guess.T @ guess + np.eye(guess.shape[1]), guess.T @ targets)
    factors[:] = factors @ turn.astype(np.float32)


def _signs(earlier: Factorization) -> np.ndarray:
    """`[dim]` signs such that the earlier β is θ times them."""
    theta, beta = earlier.rows.factors[:1000], earlier.columns.factors[:1000]
    signs = np.where((theta * beta).sum(axis=0) < 0, -1, 1).astype(np.float32)
    if not np.array_equal(theta * signs, beta):
        raise InputError(
            "The earlier model has separate word and context vectors, and these options tie them. "
            f"Give its --smoothing, or {_LEAVE}"
        )
    return signs
