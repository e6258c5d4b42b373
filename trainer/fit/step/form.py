"""What a step's compiled programs depend on. Models with equal forms share them.

The seed, the prior, the learning rate and the data's units reach a step as tensors, or not at all.
"""

import dataclasses
from collections.abc import Mapping
from typing import Self

import msgspec
import tensorflow as tf

from trainer.counting.shards.devices import Device
from trainer.fit.model_config import ModelConfig
from trainer.model.encoder import TableEncoder
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.settings import Settings


@dataclasses.dataclass(frozen=True)
class EncodingForm:
    """All that an `Encoding` knows of a model.

    Attributes:
        encoders: those of the rows and of the columns.
        shared: the names of the parameters of the whole matrix.
    """

    encoders: list[TableEncoder] = dataclasses.field(hash=False)
    shared: tuple[str, ...]

    @classmethod
    def of(cls, model_config: ModelConfig) -> Self:
        """The form of a model's encoding."""
        return cls(model_config.encoders, tuple(model_config.shared))


@dataclasses.dataclass(frozen=True)
class LossForm:
    """All that an `Objective` knows of a model.

    Attributes:
        family, settings: the likelihood's class, and its settings with the measured ones at 0.
        learned: the names of the keys' parameters that get a gradient.
        terms: the names of what the score adds to θ·β.
        precision, clip: the options of those names, the second with its default filled in.
        device: what takes the steps.
    """

    family: type[Likelihood]
    settings: Settings
    learned: tuple[str, ...]
    terms: tuple[str, ...]
    precision: str
    clip: float
    device: Device

    @classmethod
    def of(cls, model_config: ModelConfig, device: Device) -> Self:
        """The form of a model's loss."""
        settings = model_config.likelihood_settings
        return cls(
            family=type(model_config.likelihood),
            settings=msgspec.structs.replace(settings, **dict.fromkeys(settings.measured, 0.0)),
            learned=tuple(model_config.encoders[0].offsets),
            terms=model_config.terms,
            precision=model_config.model_options.precision,
            clip=model_config.training.clip,
            device=device,
        )

    def likelihood(self, measured: Mapping[str, tf.Tensor]) -> Likelihood:
        """The likelihood, with the settings that `measured_tensors` gave."""
        likelihood = self.family(self.settings.to_dict())
        likelihood.settings = msgspec.structs.replace(likelihood.settings, **measured)
        return likelihood


def measured_tensors(settings: Settings) -> dict[str, tf.Tensor]:
    """The settings that are measured on the data, as scalars. One that is `None` is left out."""
    values = {name: getattr(settings, name) for name in settings.measured}
    return {name: tf.constant(x, tf.float32) for name, x in values.items() if x is not None}
