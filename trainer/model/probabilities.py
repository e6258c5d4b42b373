"""The likelihood of a trained model, for the queries that need probabilities."""

import logging

import numpy as np

from trainer.errors import InputError
from trainer.model.likelihoods import find_likelihood, likelihoods_for
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.specification import Specification

logger = logging.getLogger(__name__)


def is_probabilistic(specification: Specification) -> bool:
    """Whether the model gives cells a distribution, and not just a loss."""
    return issubclass(find_likelihood(specification.model, specification.kind), Probabilistic)


def probabilistic_likelihood(specification: Specification) -> Probabilistic:
    """The model's likelihood, with the settings that it was trained with.

    Raises:
        InputError: if the model has only a loss.
    """
    state = specification.likelihood
    family = find_likelihood(specification.model, specification.kind, state.value_scale.range)
    if not issubclass(family, Probabilistic):
        families = likelihoods_for(specification.kind)
        names = [name for name, other in families.items() if issubclass(other, Probabilistic)]
        raise InputError(
            f"--model {specification.model} has scores but no probabilities. "
            f"Train with one of: {', '.join(names)}."
        )
    return family(state.settings)


def possible_cells(specification: Specification, cells: np.ndarray, use: str) -> np.ndarray:
    """The cells whose values the model does not rule out. It warns of any others.

    Args:
        use: what the others are left out of, for the warning.

    Raises:
        InputError: as `check_values` does.
    """
    values = cells["value"]
    check_values(specification, values)
    is_ruled_out = probabilistic_likelihood(specification).rules_out(values)
    if not is_ruled_out.any():
        return cells
    logger.warning(
        "%d of %d cells are left out of %s: the model saw no value like %g, and rules it out. "
        "If such values are real, add them by lambert update.",
        is_ruled_out.sum(),
        len(cells),
        use,
        values[is_ruled_out][0],
    )
    return cells[~is_ruled_out]


def check_values(specification: Specification, values: np.ndarray) -> None:
    """Refuses values that are not of the model's kind. NaN is a missing value."""
    likelihood = probabilistic_likelihood(specification)
    values = values[~np.isnan(values)]
    if likelihood.range:
        likelihood.range.check(values, "Correct it, or train on a table that has such values.")
    if specification.kind.absent_is_zero and (values < 0).any():
        raise InputError(f"A count cannot be {values.min():g}.")
    fractional = values[values % 1 != 0]
    if likelihood.is_discrete and fractional.size:
        raise InputError(
            f"The model is of whole counts, and {fractional[0]:g} is not one. "
            "Round the values, or train with --no-discrete."
        )
