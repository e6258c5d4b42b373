"""Widens a model's predictions to fit cells that it was not trained on.

A likelihood's own numbers are learned from training cells, which the factors have already bent
towards. So its scale comes out too small, and its intervals too narrow.
"""

from collections.abc import Mapping

import numpy as np
import scipy.optimize
import tensorflow as tf

from trainer.fit.model import Factorizer
from trainer.model.factorization import Factorization
from trainer.query.predictive import Predictive

_MOST_CELLS = 20_000
_LARGEST_SHIFT = 3.0


def find_shifts(model: Factorization, cells: np.ndarray) -> dict[str, float]:
    """What to add to the likelihood's own numbers to make these unseen cells most probable."""
    predictive = Predictive(model)
    trained = predictive.shared
    names = [name for name in predictive.likelihood.calibrated if name in trained]
    cells = np.random.default_rng(0).permutation(cells)[:_MOST_CELLS]

    def loss(shifts: np.ndarray) -> tuple[float, np.ndarray]:
        moved = tf.constant(shifts)
        with tf.GradientTape() as tape:
            tape.watch(moved)
            predictive.shared = trained | {n: moved[i] + trained[n] for i, n in enumerate(names)}
            # One batch is plenty for three numbers.
            part, batch = next(predictive.batches(cells["row"], cells["column"]))
            mean = -tf.reduce_mean(batch.log_prob(cells["value"][part]))
        return float(mean), tape.gradient(mean, moved).numpy()

    bounds = [(-_LARGEST_SHIFT, _LARGEST_SHIFT)] * len(names)
    found = scipy.optimize.minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds, tol=1e-6)
    return dict(zip(names, found.x.tolist(), strict=True))


def apply_shifts(model: Factorizer, shifts: Mapping[str, float]) -> None:
    """Carry a trial's shifts over to a model that was trained in the same way."""
    shared = model.tables.get_shared()
    model.tables.set_shared({name: shared[name] + shift for name, shift in shifts.items()})
