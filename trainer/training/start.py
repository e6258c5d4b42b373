"""The starting values of a model's tables."""

import dataclasses

import numpy as np

from trainer.counting.counts import Counts
from trainer.likelihoods.base import Likelihood, Recipe
from trainer.training.objective import PRECISION, Objective
from trainer.training.options import ModelOptions
from trainer.training.spectral import spectral_start


@dataclasses.dataclass(frozen=True)
class Start:
    """Row 0 of each side's arrays is padding.

    Attributes:
        tables: `[keys + 1, width]` for the rows and, unless the sides are tied, the columns.
        constants: `[keys + 1, constants]` for the rows and the columns.
        shared: `[1, shared]`, the likelihood's own numbers.
        signs: `[dim]`, which turn the column table's factors into β.
    """

    objective: Objective
    tables: list[np.ndarray]
    constants: list[np.ndarray]
    shared: np.ndarray
    signs: np.ndarray


def make_start(
    counts: Counts, likelihood: Likelihood, recipe: Recipe, options: ModelOptions
) -> Start:
    constants = likelihood.constants(counts)
    sizes = [np.maximum(marginals.cells, 1) for marginals in counts.marginals]
    # One yardstick for both sides keeps θ and β alike in size, so that one rate suits both.
    typical = np.sqrt(np.median(sizes[0]) * np.median(sizes[1]))
    for own, cells in zip(constants, sizes, strict=True):
        own[PRECISION] = recipe.prior * (cells / typical) ** recipe.prior_power
    shared = likelihood.shared(counts)
    names = tuple(constants[0])
    objective = Objective(
        likelihood, options.dim, options.posterior, names, tuple(shared), options.precision
    )

    guess, signs = None, np.ones(options.dim, np.float32)
    if counts.symmetric and recipe.landmarks:
        guess, signs = spectral_start(counts, options.dim, recipe.landmarks)
    if extra := likelihood.extra_direction(counts):
        signs[-1] = np.sign(extra[0][0] * extra[1][0]) or 1
    random = np.random.default_rng(options.seed)
    tables = []
    for side in range(1 if recipe.tied else 2):
        table = np.zeros((counts.shape[side] + 1, table_width(likelihood, options)), np.float32)
        factors, _, log_deviations = objective.parts(table[1:])
        factors += recipe.noise * random.standard_normal(factors.shape, np.float32)
        if guess is not None:
            factors += guess * signs if side else guess
        if extra:
            factors[:, -1] = extra[side]
        information = constants[side][PRECISION] + recipe.information * sizes[side] + 10
        log_deviations -= np.log(information)[:, None] / 2
        tables.append(table)
    stacked = [np.stack([own[name] for name in names], axis=1) for own in constants]
    return Start(
        objective,
        tables,
        [np.pad(own, ((1, 0), (0, 0))).astype(np.float32) for own in stacked],
        np.array([list(shared.values())], np.float32),
        signs if recipe.tied else np.ones_like(signs),
    )


def table_width(likelihood: Likelihood, options: ModelOptions) -> int:
    return options.dim * (2 if options.posterior else 1) + len(likelihood.terms)
