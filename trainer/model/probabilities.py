"""The likelihood of a trained model, for the queries that need probabilities."""

import numpy as np

from trainer.errors import InputError
from trainer.model.likelihoods import find_likelihood, likelihoods_for
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.specification import Specification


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


def check_values(specification: Specification, values: np.ndarray) -> None:
    """Refuses values that the model cannot learn from or be judged on. NaN is a missing value."""
    check_kind_of_values(specification, values)
    probabilistic_likelihood(specification).check_support(values)


def check_kind_of_values(specification: Specification, values: np.ndarray) -> None:
    """Refuses values that the model cannot give a probability, not even one of 0."""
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
