"""What the plan of an update consists of, and what every plan keeps of the earlier model."""

import dataclasses

from trainer.component import components
from trainer.config import Config
from trainer.config.training import LikelihoodOptions, ModelOptions, ShardOptions, VectorOptions
from trainer.counting.forgotten import Forgotten
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Likelihood
from trainer.model.record import Withheld
from trainer.model.tuning import Tuning


@dataclasses.dataclass(frozen=True)
class UpdatePlan:
    """How the pipeline makes the updated model.

    Attributes:
        earlier: the model that is being updated.
        config: the options of the run.
        kept: the settings that take the place of tuning.
        trial_config: if the settings are to be chosen again, the options to choose them under.
        tuning: otherwise, the record of their choice. By default it is that of `earlier`.
        goes_on: whether training starts from the vectors of `earlier`. If not, it starts as in
            `lambert train`, and its result is turned onto their axes.
        forgotten: the keys of `earlier` that the updated model must not have.
        withheld: a log's later events, if they stay its test.
    """

    earlier: Factorization
    config: Config
    kept: Config
    trial_config: Config | None = None
    tuning: Tuning | None = None
    goes_on: bool = True
    forgotten: Forgotten = dataclasses.field(default_factory=Forgotten)
    withheld: Withheld | None = None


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
