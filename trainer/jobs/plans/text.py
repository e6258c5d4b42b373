"""The plan for the update of a text's model."""

from trainer.config import Config
from trainer.config.training import RunOptions
from trainer.counting.counts import Counts
from trainer.jobs.plans.plan import UpdatePlan, component_settings, likelihood_of, model_options
from trainer.model.factorization import Factorization


def plan_text(earlier: Factorization, counts: Counts, share: float, given: Config) -> UpdatePlan:
    """Goes on from the vectors, with all the default epochs once the new text is half of all."""
    preset = earlier.config.model.preset
    defaults = likelihood_of(earlier).training_defaults(counts, earlier.dim, preset)
    epochs = max(1, round(defaults.epochs * min(1, 2 * share)))
    config = model_options(earlier).replace(RunOptions, epochs=epochs) | given
    return UpdatePlan(earlier, config, component_settings(earlier, given))
