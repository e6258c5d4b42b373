"""The starting values of a model's weights."""

import numpy as np

from trainer.counting.counts import Counts
from trainer.fit.model_config import ModelConfig
from trainer.fit.start.spectral import spectral_start
from trainer.fit.start.svd import svd_start
from trainer.model.prior import PRECISION


def make_start(counts: Counts, model_config: ModelConfig) -> dict[str, np.ndarray]:
    """A value for each variable of `Weights`, by its name."""
    recipe, options = model_config.recipe, model_config.options
    sizes = [np.maximum(marginals.cells, 1) for marginals in counts.marginals]
    # One yardstick for both sides keeps θ and β alike in size, so that one rate suits both.
    typical = np.sqrt(np.median(sizes[0]) * np.median(sizes[1]))
    constants = [{PRECISION: recipe.prior * (n / typical) ** recipe.prior_power} for n in sizes]
    for part in model_config.parts:
        for own, more in zip(constants, part.constants(counts), strict=True):
            own |= more

    guesses: list[np.ndarray] = []
    signs = np.ones(options.dim, np.float32)
    if recipe.start == "spectral":
        guess, signs = spectral_start(counts, options.dim)
        guesses = [guess] if recipe.tied else [guess, guess * signs]
    elif recipe.start == "svd":
        guesses = svd_start(counts, constants[0]["bias"], constants[1]["bias"], options)
    if extra := model_config.likelihood.extra_direction(counts):
        signs[-1] = np.sign(extra[0][0] * extra[1][0]) or 1

    random = np.random.default_rng(options.seed)
    start = {"signs": (signs if recipe.tied else np.ones_like(signs))[None]}
    for side, (name, encoder) in enumerate(
        zip(("row", "column"), model_config.encoders, strict=True)
    ):
        stacked = np.stack([constants[side][own] for own in encoder.constants], axis=1)
        start[f"{name}_constants"] = np.pad(stacked, ((1, 0), (0, 0))).astype(np.float32)
        if side and recipe.tied:
            break
        start[f"{name}s"] = np.zeros((counts.shape[side] + 1, encoder.width), np.float32)
        factors, _, log_deviations = encoder.split(start[f"{name}s"][1:])
        factors += recipe.noise * random.standard_normal(factors.shape, np.float32)
        if guesses:
            factors += guesses[side]
        if extra:
            factors[:, -1] = extra[side]
        information = constants[side][PRECISION] + recipe.information * sizes[side] + 10
        log_deviations -= np.log(information)[:, None] / 2
    return start | {"shared": np.array([list(model_config.shared.values())], np.float32)}
