"""The plan for the update of a text's model.

Epochs that go on from the earlier vectors add up, and a new word gets fewer than the others had. So
what they give depends on how the text was cut into updates. An update therefore fits the summed
counts from the usual start, as `lambert train` would.
"""

from trainer.config import Config
from trainer.config.training import ModelOptions, RunOptions
from trainer.counting.counts import Counts
from trainer.jobs.updating.plans.plan import (
    UpdatePlan,
    component_settings,
    likelihood_of,
    model_options,
)
from trainer.model.factorization import Factorization
from trainer.model.tuning import Tuning, core_options

# Going on from the earlier vectors takes the default epochs once the new text is this share of all.
_FULL_EFFORT_SHARE = 1 / 2
# Before version 0.3 an update recorded itself as a warm start, of so many epochs or fewer.
_MOST_EPOCHS_OF_OLDER_UPDATES = {"fast": 1, "balanced": 4, "best": 12}


def plan_text(earlier: Factorization, counts: Counts, share: float, given: Config) -> UpdatePlan:
    """Fits anew, unless this update is given its own `--epochs` or `--learning-rate`.

    Those say how to go on from the earlier vectors, and hold for this update alone. A model from
    `--warm-start` always goes on, as its vectors know of text that its counts lack.
    """
    preset = earlier.config.model.preset
    default_epochs = likelihood_of(earlier).training_defaults(counts, earlier.dim, preset).epochs
    lasting = given.replace(RunOptions, epochs=None).replace(ModelOptions, learning_rate=None)
    config = _standing_options(earlier) | lasting
    tuning = Tuning(core_options(config))

    goes_on = bool(given.run.epochs or given.model.learning_rate or config.run.warm_start)
    if goes_on:
        epochs = max(1, round(default_epochs * min(1, share / _FULL_EFFORT_SHARE)))
        config = config.replace(RunOptions, epochs=epochs) | given
    kept = component_settings(earlier, given)
    return UpdatePlan(earlier, config, kept, tuning=tuning, goes_on=goes_on)


def _standing_options(earlier: Factorization) -> Config:
    """The model's options, with the epochs and the rate of its whole training."""
    run = earlier.config.run
    options = model_options(earlier).replace(RunOptions, warm_start=run.warm_start)
    if tuning := earlier.specification.tuning:
        return options.replace(ModelOptions, learning_rate=None) | Config(tuning.given)

    most_epochs = _MOST_EPOCHS_OF_OLDER_UPDATES[earlier.config.model.preset]
    was_updated = run.warm_start and (run.epochs or 0) <= most_epochs
    if was_updated:
        return options.replace(RunOptions, warm_start=None)
    return options.replace(RunOptions, epochs=run.epochs)
