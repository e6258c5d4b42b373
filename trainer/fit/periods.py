"""The start of a model's periods, and what is saved of them."""

import dataclasses

import numpy as np

from trainer.data.counts import Counts
from trainer.fit.blueprint import Blueprint
from trainer.fit.step.period_weights import PeriodWeights
from trainer.fit.vectors import tied_turns
from trainer.model import alignment
from trainer.model.factorization import Factorization
from trainer.model.prior import PRECISION
from trainer.model.timeline import Timeline

# The first guess at the offsets' precision, as a multiple of the vectors'.
_STIFFNESS = 2.0


def first_precision(blueprint: Blueprint) -> float:
    """That of the offsets' prior, if it is not given or chosen on held-out cells."""
    return blueprint.options.period_prior or _STIFFNESS * max(blueprint.recipe.prior, 1.0)


def period_start(counts: Counts, blueprint: Blueprint) -> dict[str, np.ndarray]:
    """A value for each variable that `PeriodWeights` adds, by its name.

    A period's own frequencies give its biases, so a word that only becomes more common stays put.
    """
    if not blueprint.periods:
        return {}
    height = counts.shape[0] + 1
    tables = [np.zeros((blueprint.periods, height, len(x)), "f4") for x in blueprint.constants]
    for at, period in enumerate(counts.periods):
        of_parts = [part.constants(period) for part in blueprint.parts]
        for side, names in enumerate(blueprint.constants):
            own = {name: x for part in of_parts for name, x in part[side].items()}
            for place, name in enumerate(names):
                tables[side][at, 1:, place] = (
                    blueprint.recipe.prior if name == PRECISION else own[name]
                )
    shape = blueprint.periods * height, blueprint.encoders[0].width
    return {
        "offsets": np.zeros(shape, np.float32),
        "period_row_constants": np.concatenate(tables[0]),
        "period_column_constants": np.concatenate(tables[1]),
        "period_prior": np.full((1, 1), first_precision(blueprint), np.float32),
    }


def with_periods(
    model: Factorization, counts: Counts, tables: PeriodWeights, blueprint: Blueprint
) -> Factorization:
    """The `model` of the shared weights, with its timeline."""

    def by_period(variable: object) -> np.ndarray:
        return np.asarray(variable).reshape(blueprint.periods, len(model.rows) + 1, -1)[:, 1:]

    shared, offsets, signs = (
        tables.rows.numpy()[1:],
        by_period(tables.offsets),
        tables.signs.numpy(),
    )
    biases = [
        [
            encoder.encode(shared + x, y).numbers["bias"]
            for x, y in zip(offsets, by_period(own), strict=True)
        ]
        for encoder, own in zip(blueprint.encoders, tables.period_constants, strict=True)
    ]
    timeline = Timeline(
        alignment.copy(offsets[..., : model.dim]),
        signs[0],
        tied_turns(model.rows.factors, signs, blueprint.vectors),
        np.array(biases, np.float32),
        np.array([period.rows.frequencies for period in counts.periods]),
        **vars(counts.transcript),
    )
    options = model.specification.options | {"period_prior": tables.precision.numpy().item()}
    specification = dataclasses.replace(model.specification, options=options)
    return dataclasses.replace(model, specification=specification, timeline=timeline)
