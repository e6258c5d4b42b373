"""Widens a model's predictions to fit cells that it was not trained on.

A likelihood's own numbers are learned from training cells, which the factors have already bent
towards. So its scale comes out too small, and its intervals too narrow.
"""

from collections.abc import Mapping

import numpy as np
import scipy.optimize
import tensorflow as tf

from trainer.answers.predictive import Predictive
from trainer.saved.factors import Factors
from trainer.training.model import MatrixFactorization

# These touch no empty cell and no score. The skewness stays, as an estimate of the data's own.
_CALIBRATED = frozenset({"slope", "intercept", "log_scale", "log_freedom"})

_MOST_CELLS = 20_000
_LARGEST_SHIFT = 3.0


def needs_calibration(model: str, kind: str) -> bool:
    return kind != "text" and model in ("lmf", "real")


def find_shifts(factors: Factors, cells: np.ndarray) -> dict[str, float]:
    """What to add to the likelihood's own numbers to make these unseen cells most probable."""
    predictive = Predictive(factors)
    trained = predictive.shared
    names = sorted(_CALIBRATED & trained.keys())
    cells = np.random.default_rng(0).permutation(cells)[:_MOST_CELLS]

    def loss(shifts: np.ndarray) -> tuple[float, np.ndarray]:
        moved = tf.constant(shifts)
        with tf.GradientTape() as tape:
            tape.watch(moved)
            predictive.shared = trained | {n: trained[n] + moved[i] for i, n in enumerate(names)}
            # One batch is plenty for three numbers.
            part, batch = next(predictive.batches(cells["row"], cells["column"]))
            mean = -tf.reduce_mean(batch.log_prob(cells["value"][part]))
        return float(mean), tape.gradient(mean, moved).numpy()

    bounds = [(-_LARGEST_SHIFT, _LARGEST_SHIFT)] * len(names)
    found = scipy.optimize.minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds, tol=1e-6)
    return dict(zip(names, found.x.tolist(), strict=True))


def apply_shifts(model: MatrixFactorization, shifts: Mapping[str, float]) -> None:
    """Carry a trial's shifts over to a model that was trained in the same way."""
    if shifts and model.tables.shared is not None:
        numbers = model.tables.shared_numbers()
        model.tables.shared.assign([[x + shifts.get(name, 0.0) for name, x in numbers.items()]])
