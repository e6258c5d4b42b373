"""Fits the curves that correct a likelihood's numbers by the size of the prediction."""

import dataclasses

import numpy as np
import scipy.linalg

from trainer.model.factorization import Factorization
from trainer.predict.curves import Curves
from trainer.predict.predictive import Predictive

_MOST_CELLS = 30_000
_CELLS_A_KNOT, _MOST_KNOTS = 400, 10
_OUTERMOST = 0.005  # the share of the cells beyond the first knot, and beyond the last
# The priors' precisions: of the change from a knot to the next, and of a curve's level.
_STIFFNESS, _PULL = 25.0, 1.0
_NUDGE, _LONGEST_STEP, _MOST_STEPS = 1e-6, 1.0, 30
_LEAST_GAIN = 1e-4  # nats a cell


def find_curves(model: Factorization, cells: np.ndarray) -> Curves:
    """Those that make these unseen cells most probable, for a model that has none.

    It is Fisher's scoring. A cell's loss depends on its own numbers alone, so one nudge of a
    number gives every cell's slope in it.
    """
    predictive = Predictive(model)
    names = predictive.curved
    cells = np.random.default_rng(0).permutation(cells)[: min(_MOST_CELLS, predictive.batch_size)]
    scored, values = predictive.cells(cells["row"], cells["column"]), cells["value"].copy()
    sizes = predictive.size_of(scored)
    count = int(np.clip(len(cells) // _CELLS_A_KNOT, 2, _MOST_KNOTS))
    knots = np.unique(np.quantile(sizes, np.linspace(_OUTERMOST, 1 - _OUTERMOST, count)))
    hats = np.stack([np.interp(sizes.ravel(), knots, own) for own in np.eye(len(knots))], axis=1)
    changes = np.diff(np.eye(len(knots)), axis=0)
    each = _STIFFNESS * changes.T @ changes + _PULL / len(knots) * np.eye(len(knots))
    precision = np.kron(np.eye(len(names)), each)

    def curves(gains: np.ndarray) -> Curves:
        rows = gains.reshape(len(names), -1).tolist()
        return Curves(knots.tolist(), dict(zip(names, rows, strict=True)))

    def losses(gains: np.ndarray) -> np.ndarray:
        moved = dataclasses.replace(scored, shared=curves(gains).added_to(scored.shared, sizes))
        return -predictive.twin(moved).log_prob(values)

    def total(gains: np.ndarray, own: np.ndarray) -> float:
        return own.sum() + gains @ precision @ gains / 2

    gains = np.zeros(len(precision))
    now = losses(gains)
    for _ in range(_MOST_STEPS):
        nudges = np.repeat(np.eye(len(names)), len(knots), axis=1) * _NUDGE
        slopes = np.hstack([hats * ((losses(gains + x) - now) / _NUDGE)[:, None] for x in nudges])
        if not np.isfinite(slopes).all():
            break
        step = scipy.linalg.solve(slopes.T @ slopes + precision, slopes.sum(0) + precision @ gains)
        step /= max(1.0, abs(step).max() / _LONGEST_STEP)
        before = total(gains, now)
        for shorter in (1, 2, 4, 16, 64):
            if total(tried := gains - step / shorter, then := losses(tried)) < before:
                gains, now = tried, then
                break
        if before - total(gains, now) < _LEAST_GAIN * len(cells):
            break
    return curves(gains)
