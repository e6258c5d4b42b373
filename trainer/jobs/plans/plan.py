"""What the plan of an update consists of, and what every plan keeps of the earlier model."""

import dataclasses

from trainer.component import components
from trainer.config import Config
from trainer.config.training import LikelihoodOptions, ModelOptions, ShardOptions, VectorOptions
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Likelihood


@dataclasses.dataclass(frozen=True)
class UpdatePlan:
    """How the pipeline makes the updated model.

    Attributes:
        earlier: the model that is being updated.
        config: the options of the run.
        kept: the settings that take the place of tuning.
    """

    earlier: Factorization
    config: Config
    kept: Config


def likelihood_of(model: Factorization) -> type[Likelihood]:
    """The class of a model's likelihood."""
    specification = model.specification
    return find_likelihood(specification.model, specification.kind, model.config.likelihood.range)


def model_options(earlier: Factorization) -> Config:
    """The core's options that an update keeps."""
    return earlier.config.only(ModelOptions, LikelihoodOptions, VectorOptions, ShardOptions)


def component_settings(earlier: Factorization, given: Config) -> Config:
    """What the components keep of `earlier`, in place of tuning."""
    kept = Config()
    for component in components():
        kept |= component.update(earlier, given)
    return kept
