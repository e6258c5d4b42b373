"""Decides how an update trains, once its new data has been added to the old."""

from trainer.component import components, feature_sections
from trainer.config import Config
from trainer.config.training import LikelihoodOptions, ModelOptions
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.fit.checks import check_options
from trainer.jobs.updating.plans.plan import UpdatePlan, likelihood_of
from trainer.jobs.updating.plans.table import plan_table
from trainer.jobs.updating.plans.text import plan_text
from trainer.model.factorization import Factorization


def check_update(earlier: Factorization, given: Config) -> None:
    """Refuses a model, or options, that no data would make an update of. It needs no counts."""
    specification = earlier.specification
    if specification.kind.symmetric and not likelihood_of(earlier).takes_steps:
        raise InputError(
            f"--model {specification.model} cannot go on from its vectors. Train on all the data."
        )
    if given.likelihood.range and not earlier.config.likelihood.range:
        raise InputError("--range widens a model's range, and this one has none. Leave it out.")
    for component in components():
        component.update(earlier, given)
    options = given.replace(ModelOptions, model=specification.model)
    options |= earlier.config.only(LikelihoodOptions)
    # The files that the features read at first may be long gone.
    check_options(specification.kind, options, earlier.config.without(*feature_sections()))


def plan_update(earlier: Factorization, counts: Counts, share: float, given: Config) -> UpdatePlan:
    """The plan for the model's kind of data.

    Args:
        counts: the old data and the new together.
        share: the new data's share of `counts`.
        given: the user's options for this update, and its `Provenance`.
    """
    if counts.symmetric:
        return plan_text(earlier, counts, share, given)
    return plan_table(earlier, counts, share, given)
