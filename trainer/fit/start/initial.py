"""The starting values of a model's weights."""

from collections.abc import Iterator

import numpy as np

from trainer.counting import paging
from trainer.counting.counts import Counts
from trainer.fit.model_config import ModelConfig
from trainer.fit.start.spectral import spectral_start
from trainer.fit.start.svd import svd_start
from trainer.model.prior import PRECISION
from trainer.model.scorer import Constants

# Added to the precision that a posterior starts with, which bounds its first deviations.
_BASE_PRECISION = 10


def make_start(counts: Counts, model_config: ModelConfig) -> dict[str, np.ndarray]:
    """A value for each variable of `Weights`, by its name. Row 0 of each table is padding."""
    defaults = model_config.training
    cells = [np.maximum(marginals.cells, 1) for marginals in counts.marginals]
    constants = _constants(counts, model_config, cells)
    guesses, signs = _guess_factors(counts, model_config, constants)
    last_factors = model_config.likelihood.extra_direction(counts)
    if last_factors:
        signs[-1] = np.sign(last_factors[0][0] * last_factors[1][0]) or 1

    start = {"signs": (signs if defaults.tied else np.ones_like(signs))[None]}
    for side, name in enumerate(("row_constants", "column_constants")):
        columns = [constants[side][constant] for constant in model_config.constants[side]]
        start[name] = np.pad(np.stack(columns, axis=1), ((1, 0), (0, 0))).astype(np.float32)

    random = np.random.default_rng(model_config.model_options.seed)

    def weights_of(side: int) -> Iterator[np.ndarray]:
        """Yields the padding, and then the weights of some keys at a time."""
        encoder = model_config.encoders[side]
        from_cells = defaults.information * cells[side]
        precisions = constants[side][PRECISION] + from_cells + _BASE_PRECISION
        yield np.zeros((1, encoder.width), np.float32)
        for keys in paging.slices((counts.shape[side], encoder.width)):
            weights = np.zeros((keys.stop - keys.start, encoder.width), np.float32)
            factors, _, log_deviations = encoder.split(weights)
            factors += defaults.noise * random.standard_normal(factors.shape, np.float32)
            if guesses:
                factors += guesses[side][keys]
            if last_factors:
                factors[:, -1] = last_factors[side][keys]
            log_deviations -= np.log(precisions[keys])[:, None] / 2
            yield weights

    for side, name in enumerate(["rows"] if defaults.tied else ["rows", "columns"]):
        start[name] = paging.joined(weights_of(side))
    start["shared"] = np.array([list(model_config.shared.values())], np.float32)
    return start


def _constants(
    counts: Counts, model_config: ModelConfig, cells: list[np.ndarray]
) -> list[Constants]:
    """Each side's constants, with the prior's precision for keys that have so many `cells`."""
    defaults = model_config.training
    # One yardstick for both sides keeps θ and β alike in size, so that one rate suits both.
    typical = np.sqrt(np.median(cells[0]) * np.median(cells[1]))
    constants = model_config.part_constants(counts)
    for side in range(2):
        relative_cells = cells[side] / typical
        constants[side][PRECISION] = defaults.prior * relative_cells**defaults.prior_power
    return constants


def _guess_factors(
    counts: Counts, model_config: ModelConfig, constants: list[Constants]
) -> tuple[list[np.ndarray], np.ndarray]:
    """`[keys, dim]` factors of each trained side, if there is a guess, and `[dim]` signs."""
    defaults = model_config.training
    options = model_config.model_options
    if defaults.start == "spectral":
        factors, signs = spectral_start(counts, options.dim)
        return ([factors] if defaults.tied else [factors, factors * signs]), signs
    signs = np.ones(options.dim, np.float32)
    if defaults.start == "svd":
        return svd_start(counts, constants[0]["bias"], constants[1]["bias"], options), signs
    return [], signs
