"""Fixes the level of the rows' and the columns' scales, which training leaves open.

A cell's scale is a shared one times its row's and its column's. Two runs may divide the same
product differently, and a shared scale that is calibrated on one would then not suit the other.
"""

import dataclasses

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.likelihoods.real import KEY_SCALE
from trainer.model.probabilities import probabilistic_likelihood


def with_centred_scales(model: Factorization) -> Factorization:
    """The same distributions, with the shared scale as the geometric mean of all filled cells'."""
    if KEY_SCALE not in model.rows.extras:
        return model
    state = model.specification.likelihood
    shared = dict(state.shared)
    sides = []
    for side in (model.rows, model.columns):
        scales = side.extras[KEY_SCALE]
        level = float(np.average(scales, weights=side.trained_cells(slice(None))))
        shared["log_scale"] += level
        sides.append(dataclasses.replace(side, extras=side.extras | {KEY_SCALE: scales - level}))

    parameters = probabilistic_likelihood(model.specification).parameters(shared)
    learned = {name: float(value) for name, value in parameters.items()}
    model = dataclasses.replace(model, rows=sides[0], columns=sides[1])
    return model.specified(likelihood=dataclasses.replace(state, shared=shared, learned=learned))
