"""The plan for the update of a table's model."""

from trainer.config import Config
from trainer.config.training import ModelOptions, RunOptions
from trainer.counting.counts import Counts
from trainer.jobs.plans.plan import UpdatePlan, component_settings, likelihood_of, model_options
from trainer.model.factorization import Factorization

# Training stops early on purpose, so many more steps, or large ones, would rank worse. An update
# takes the default epochs and rate once the new cells are this share of all.
_FULL_EFFORT_SHARE = 1 / 4
_LEAST_RATE_FACTOR = 0.25
# A table with fewer filled cells gets at least `_LEAST_EPOCHS`.
_SMALL_TABLE = 1_000_000
_LEAST_EPOCHS = 4


def plan_table(earlier: Factorization, counts: Counts, share: float, given: Config) -> UpdatePlan:
    """Goes on from the vectors, with fewer and smaller steps the smaller the share."""
    preset = earlier.config.model.preset
    defaults = likelihood_of(earlier).training_defaults(counts, earlier.dim, preset)
    effort = min(1, share / _FULL_EFFORT_SHARE)
    least_epochs = _LEAST_EPOCHS if counts.filled < _SMALL_TABLE else 1
    epochs = max(least_epochs, round(defaults.epochs * effort))
    rate = defaults.learning_rate * max(_LEAST_RATE_FACTOR, effort)
    config = model_options(earlier).replace(RunOptions, epochs=epochs)
    config = config.replace(ModelOptions, learning_rate=rate) | given
    return UpdatePlan(earlier, config, component_settings(earlier, given))
