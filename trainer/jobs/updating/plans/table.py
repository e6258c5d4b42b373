"""The plan for the update of a table's model.

Training stops early on purpose, so steps that go on from the earlier vectors rank a little worse
with every update. An update therefore fits all the data from the usual start, as `lambert train`
would. It skips only the trials, and runs those too once the data has outgrown their choice.
"""

import dataclasses
import logging

from trainer.component import feature_sections
from trainer.config import Config
from trainer.config.training import ModelOptions, RunOptions
from trainer.counting.counts import Counts
from trainer.jobs.links import (
    check_link_can_stay,
    link_options,
    needs_new_link_trials,
    without_auto_link,
)
from trainer.jobs.updating.plans.older import presumably_given
from trainer.jobs.updating.plans.plan import UpdatePlan, component_settings, likelihood_of
from trainer.model.carried import Carried
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.tuning import Tuning, core_options, extent_of

# The trials are judged on a tenth of the data. After this much change in any measure of its extent,
# half of that tenth would be new.
_OUTGROWN = 0.05
# A log's weights also age with the season. On the shop, those from a twentieth earlier cost 0.004
# of NDCG@10.
_OUTGROWN_LOG = 0.02

# Going on from the earlier vectors takes the default epochs and rate once the new cells are this
# share of all, and never less than one epoch at this factor of the rate.
_FULL_EFFORT_SHARE = 1 / 4
_LEAST_RATE_FACTOR = 0.1

logger = logging.getLogger(__name__)


def plan_table(earlier: Factorization, counts: Counts, share: float, given: Config) -> UpdatePlan:
    """Fits anew, unless this update is given its own `--epochs` or `--learning-rate`.

    Those say how to go on from the earlier vectors, and hold for this update alone. A model
    with keys from a `--warm-start` always goes on, as its vectors know of cells that it lacks.
    """
    preset = earlier.config.model.preset
    defaults = likelihood_of(earlier).training_defaults(counts, earlier.dim, preset)
    tuning = _tuning_of(earlier, defaults)
    settings = component_settings(earlier, given)
    standing = Config(tuning.given) | settings.only(*feature_sections()) | _without_steps(given)
    standing = without_auto_link(standing)

    carried = earlier.config[Carried]
    has_carried_keys = any(keys.start < keys.stop for keys in (carried.rows, carried.columns))
    goes_on = bool(given.run.epochs or given.model.learning_rate or has_carried_keys)
    config = standing
    if goes_on:
        config = without_auto_link(standing | _brief_steps(defaults, share) | given)
        check_link_can_stay(earlier, counts, config)
    has_other_range = given.likelihood.range not in (None, earlier.config.likelihood.range)
    has_other_values = has_other_range or needs_new_link_trials(earlier, counts, given)
    if has_other_values or _is_outgrown(tuning, counts):
        logger.info("The data has outgrown the model's settings, so they are chosen again.")
        return UpdatePlan(earlier, config, Config(), trial_config=standing, goes_on=goes_on)
    kept = Config(tuning.chosen) | link_options(earlier) | settings
    tuning = dataclasses.replace(tuning, given=core_options(standing))
    return UpdatePlan(earlier, config, kept, tuning=tuning, goes_on=goes_on)


def _is_outgrown(tuning: Tuning, counts: Counts) -> bool:
    """Whether the data has grown, shrunk or aged too much since the settings were chosen."""
    if not tuning.extent:
        return True
    extent = extent_of(counts)
    limit = _OUTGROWN_LOG if counts.is_dated else _OUTGROWN
    return any(abs(extent[name] - then) > limit * then for name, then in tuning.extent.items())


def _tuning_of(earlier: Factorization, defaults: TrainingDefaults) -> Tuning:
    """The model's record. It has no `extent` if nothing that was chosen can be kept."""
    tuning = earlier.specification.tuning or Tuning(presumably_given(earlier, defaults))
    if earlier.config.run.warm_start:  # its steps were meant for a start from another model
        return Tuning(core_options(_without_steps(Config(tuning.given))))
    return tuning


def _without_steps(config: Config) -> Config:
    return config.replace(RunOptions, epochs=None).replace(ModelOptions, learning_rate=None)


def _brief_steps(defaults: TrainingDefaults, share: float) -> Config:
    """Fewer and smaller steps, the smaller the new data's `share` of all."""
    effort = min(1, share / _FULL_EFFORT_SHARE)
    epochs = max(1, round(defaults.epochs * effort))
    rate = defaults.learning_rate * max(_LEAST_RATE_FACTOR, effort)
    return Config().replace(RunOptions, epochs=epochs).replace(ModelOptions, learning_rate=rate)
