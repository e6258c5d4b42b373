"""Reads what the user gave from a table's manifest that has no `tuning`, as before version 0.3."""

import math
from typing import Any

from trainer.config import Config
from trainer.config.training import ModelOptions, RunOptions, ShardOptions
from trainer.jobs.updating.plans.plan import likelihood_of, model_options
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.tuning import core_options

# The updates of those versions took the default epochs or fewer, but up to this many in any case.
_UPDATE_EPOCHS = 4


def presumably_given(earlier: Factorization, defaults: TrainingDefaults) -> dict[str, Any]:
    """Its options by keyword, less those that look like the work of a rule, a trial or an update.

    The epochs give no such sign, and are always left out. A wrong guess either way is mild: trials
    choose that setting again, or it stays as it is.
    """
    stored = earlier.config
    options = model_options(earlier).replace(RunOptions, tune=stored.run.tune)
    if not likelihood_of(earlier).takes_steps:
        declared = options.given(ModelOptions, ShardOptions)
        unset = {option.name: None for option in declared if option.help.needs_steps}
        return core_options(Config(options.to_dict() | unset))

    rate = stored.model.learning_rate or defaults.learning_rate
    is_brief = (stored.run.epochs or 0) <= max(defaults.epochs, _UPDATE_EPOCHS)
    was_lowered = is_brief and rate < defaults.learning_rate
    if was_lowered or math.isclose(rate, defaults.learning_rate):
        options = options.replace(ModelOptions, learning_rate=None)
    # A rule or a trial gives four digits or more, and a user types one or two.
    prior = stored.model.prior or 0.0
    if prior == defaults.prior or float(f"{prior:.2g}") != prior:
        options = options.replace(ModelOptions, prior=None)
    if stored.model.clip == defaults.clip:
        options = options.replace(ModelOptions, clip=None)
    return core_options(options)
