"""Widens a model's predictions to fit cells that it was not trained on.

A likelihood's own numbers are learned from training cells, which the factors have already bent
towards. So its scale comes out too small, and its intervals too narrow.
"""

import dataclasses
from collections.abc import Mapping

import numpy as np
import scipy.optimize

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
    # One batch is plenty for three numbers.
    cells = np.random.default_rng(0).permutation(cells)[: min(_MOST_CELLS, predictive.batch_size)]
    scored, values = predictive.cells(cells["row"], cells["column"]), cells["value"].copy()

    def loss(shifts: np.ndarray) -> float:
        moved = {name: trained[name] + shift for name, shift in zip(names, shifts, strict=True)}
        twin = predictive.twin(dataclasses.replace(scored, shared=trained | moved))
        return -twin.log_prob(values).mean()

    bounds = [(-_LARGEST_SHIFT, _LARGEST_SHIFT)] * len(names)
    found = scipy.optimize.minimize(loss, np.zeros(len(names)), bounds=bounds, tol=1e-6)
    return dict(zip(names, found.x.tolist(), strict=True))


def apply_shifts(model: Factorizer, shifts: Mapping[str, float]) -> None:
    """Carry a trial's shifts over to a model that was trained in the same way."""
    shared = model.tables.get_shared()
    model.tables.set_shared({name: shared[name] + shift for name, shift in shifts.items()})
