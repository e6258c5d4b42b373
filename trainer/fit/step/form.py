"""What a step's compiled programs depend on."""

import dataclasses
from typing import Self

from trainer.fit.model_config import ModelConfig
from trainer.model.encoder import TableEncoder
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.settings import Settings


@dataclasses.dataclass(frozen=True)
class StepForm:
    """All that an `Objective` knows of a model, so models with equal forms can share one.

    The seed, the prior and the learning rate reach a step as tensors, or not at all.

    Attributes:
        shape: the counts', which decides the shapes that the programs are compiled for.
        family, settings: the likelihood's class, and its settings.
        encoders: those of the rows and of the columns.
        terms: the names of what the score adds to θ·β.
        shared: the names of the parameters of the whole matrix.
        precision, clip: the options of those names, the second with its default filled in.
    """

    shape: tuple[int, int]
    family: type[Likelihood]
    settings: Settings
    encoders: list[TableEncoder] = dataclasses.field(hash=False)
    terms: tuple[str, ...]
    shared: tuple[str, ...]
    precision: str
    clip: float

    @classmethod
    def of(cls, model_config: ModelConfig) -> Self:
        """The form of a model's step."""
        return cls(
            shape=model_config.shape,
            family=type(model_config.likelihood),
            settings=model_config.likelihood_settings,
            encoders=model_config.encoders,
            terms=model_config.terms,
            shared=tuple(model_config.shared),
            precision=model_config.model_options.precision,
            clip=model_config.training.clip,
        )

    @property
    def likelihood(self) -> Likelihood:
        """The likelihood, with its settings."""
        return self.family(self.settings.to_dict())
