"""The start of a model's periods, and what is saved of them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.counting.counts import Counts
from trainer.fit.model_config import ModelConfig
from trainer.fit.vectors import tied_maps
from trainer.model import alignment
from trainer.model.carried import Carried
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
    """The precision of the offsets' prior: the one in the config, or else a guess."""
    guess = _STIFFNESS * max(model_config.training.prior, 1.0)
    return model_config.feature_config[PeriodOptions].period_prior or guess


def period_start(counts: Counts, model_config: ModelConfig) -> dict[str, np.ndarray]:
    """A value for each variable that `PeriodWeights` adds, by its name.

    Each period's own frequencies give its biases, so a word that only becomes more common stays
    put. The tables have one period's rows after another's, each with a row of padding first.
    """
    height = counts.shape[0] + 1
    row_constants, column_constants = (
        np.zeros((model_config.periods, height, len(names)), np.float32)
        for names in model_config.constants
    )
    for period, period_counts in enumerate(counts.periods):
        constants = model_config.part_constants(period_counts)
        for side, table in enumerate((row_constants, column_constants)):
            values = constants[side] | {PRECISION: model_config.training.prior}
            for index, name in enumerate(model_config.constants[side]):
                table[period, 1:, index] = values[name]

    width = model_config.encoders[0].width
    return {
        "offsets": np.zeros((model_config.periods * height, width), np.float32),
        "period_row_constants": np.concatenate(row_constants),
        "period_column_constants": np.concatenate(column_constants),
        "period_prior": np.full((1, 1), first_precision(model_config), np.float32),
    }


def with_periods(
    model: Factorization, counts: Counts, tables: "PeriodWeights", model_config: ModelConfig
) -> Factorization:
    """The `model` of the shared weights, with its timeline and the precision that it had."""

    def by_period(variable: Any) -> np.ndarray:
        """`[periods, words, width]`, without the padding."""
        return np.asarray(variable).reshape(model_config.periods, len(model.rows) + 1, -1)[:, 1:]

    shared = tables.rows.numpy()[1:]
    offsets = by_period(tables.offsets)
    signs = tables.signs.numpy()

    biases = np.empty((2, model_config.periods, len(model.rows)), np.float32)
    for side, encoder in enumerate(model_config.encoders):
        constants = by_period(tables.period_constants[side])
        for period in range(model_config.periods):
            encoded = encoder.encode(shared + offsets[period], constants[period])
            biases[side, period] = encoded.parameters["bias"]

    timeline = Timeline(
        offsets=alignment.copy(offsets[..., : model.dim]),
        signs=signs[0],
        turns=tied_maps(model.rows.factors, signs, model_config.vectors),
        biases=biases,
        frequencies=np.array([period.rows.frequencies for period in counts.periods]),
    )
    config = model.config.replace(PeriodOptions, period_prior=tables.precision.numpy().item())
    return model.specified(config=config).with_parts(timeline, Transcript.of(counts))


def with_carried_words(model: Factorization) -> Factorization:
    """Extends the timeline to the words that a warm start has carried over. No period has them."""
    timeline = model.part(Timeline)
    carried = model.config[Carried].rows
    if timeline is None or carried.start == carried.stop:
        return model
    padding = [(0, 0), (0, len(model.rows) - carried.start)]
    biases = np.pad(timeline.biases, [(0, 0), *padding])
    for side_biases, side in zip(biases, (model.rows, model.columns), strict=True):
        side_biases[:, carried.start :] = side.biases[carried.start :]
    extended = Timeline(
        offsets=alignment.copy(np.pad(timeline.offsets, [*padding, (0, 0)])),
        signs=timeline.signs,
        turns=tied_maps(model.rows.factors, timeline.signs[None], model.config.vectors),
        biases=biases,
        frequencies=np.pad(timeline.frequencies, padding),
    )
    return model.with_parts(extended)
