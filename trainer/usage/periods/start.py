"""The start of a model's periods, and what is saved of them."""

from typing import TYPE_CHECKING

import numpy as np

from trainer.counting.counts import Counts
from trainer.fit.model_config import ModelConfig
from trainer.fit.vectors import tied_turns
from trainer.model import alignment
from trainer.model.factorization import Factorization
from trainer.model.prior import PRECISION
from trainer.usage.options import PeriodOptions
from trainer.usage.periods.timeline import Timeline
from trainer.usage.transcript import Transcript

if TYPE_CHECKING:
    from trainer.usage.periods.weights import PeriodWeights

# The first guess at the offsets' precision, as a multiple of the vectors'.
_STIFFNESS = 2.0


def first_precision(model_config: ModelConfig) -> float:
    """That of the offsets' prior, if it is not given or chosen on held-out cells."""
    return model_config.config[PeriodOptions].period_prior or _STIFFNESS * max(
        model_config.recipe.prior, 1.0
    )


def period_start(counts: Counts, model_config: ModelConfig) -> dict[str, np.ndarray]:
    """A value for each variable that `PeriodWeights` adds, by its name.

    A period's own frequencies give its biases, so a word that only becomes more common stays put.
    """
    height = counts.shape[0] + 1
    tables = [
        np.zeros((model_config.periods, height, len(x)), "f4") for x in model_config.constants
    ]
    for at, period in enumerate(counts.periods):
        of_parts = [part.constants(period) for part in model_config.parts]
        for side, names in enumerate(model_config.constants):
            own = {name: x for part in of_parts for name, x in part[side].items()}
            for place, name in enumerate(names):
                tables[side][at, 1:, place] = (
                    model_config.recipe.prior if name == PRECISION else own[name]
                )
    shape = model_config.periods * height, model_config.encoders[0].width
    return {
        "offsets": np.zeros(shape, np.float32),
        "period_row_constants": np.concatenate(tables[0]),
        "period_column_constants": np.concatenate(tables[1]),
        "period_prior": np.full((1, 1), first_precision(model_config), np.float32),
    }


def with_periods(
    model: Factorization, counts: Counts, tables: "PeriodWeights", model_config: ModelConfig
) -> Factorization:
    """The `model` of the shared weights, with its timeline."""

    def by_period(variable: object) -> np.ndarray:
        return np.asarray(variable).reshape(model_config.periods, len(model.rows) + 1, -1)[:, 1:]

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
        for encoder, own in zip(model_config.encoders, tables.period_constants, strict=True)
    ]
    timeline = Timeline(
        alignment.copy(offsets[..., : model.dim]),
        signs[0],
        tied_turns(model.rows.factors, signs, model_config.vectors),
        np.array(biases, np.float32),
        np.array([period.rows.frequencies for period in counts.periods]),
        **vars(Transcript.of(counts)),
    )
    config = model.config.replace(PeriodOptions, period_prior=tables.precision.numpy().item())
    return model.specified(config=config).with_parts(timeline)
