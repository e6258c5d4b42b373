"""How a feature plugs into the core. `trainer.features` lists the components.

The core loops over `components()` and names none of them. A component holds no state, and its
module is imported by every query, so each method imports what is slow only when it is called.
"""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from trainer.config import Config
from trainer.config.counting import CountOptions, ResourceOptions, TableOptions, TextOptions
from trainer.config.options import Options
from trainer.config.training import (
    LikelihoodOptions,
    ModelOptions,
    RunOptions,
    ShardOptions,
    VectorOptions,
)

if TYPE_CHECKING:
    from trainer.counting.kinds import Kind
    from trainer.counting.text.steps import CountingStep
    from trainer.fit.job import Job
    from trainer.fit.model_config import ModelConfig
    from trainer.fit.step.weights import Weights
    from trainer.fit.trials import Goal, Trials
    from trainer.model.factorization import Factorization
    from trainer.model.parts import Part
    from trainer.model.scorer import Scorer
    from trainer.model.serving.lookup import Lookup


class Component:
    """A feature. It overrides only the methods that it needs; they stand in the order of a run.

    Attributes:
        counting_options: sections of flags and keywords for `count` and `train`.
        training_options: the same for `train` and the Keras model.
        state: a struct of what it adds to a model's manifest, as `specification.state[Struct]`.
        parts: the classes of the arrays that it adds to a model, as `model.part(Class)`.
    """

    counting_options: ClassVar[Sequence[type[Options]]] = ()
    training_options: ClassVar[Sequence[type[Options]]] = ()
    state: ClassVar[type | None] = None
    parts: ClassVar[Sequence[type[Part]]] = ()

    def check(self, kind: Kind, config: Config) -> None:
        """Raises `InputError` if its options do not suit the data, or the other options."""

    def counting_step(self, config: Config) -> CountingStep | None:
        """What it adds to the counting of a text, if anything."""
        return None

    def prepare(self, job: Job) -> Job:
        """Reads its own files, before any training, and keeps them by `job.with_input`."""
        return job

    def goal(self, name: str, job: Job) -> Goal | None:
        """What the validation trials maximize under `--tune NAME`, if it defines that."""
        return None

    def tune(self, job: Job, trials: Trials) -> Config:
        """Chooses its settings before training. They are in `job.config` from then on.

        A checkpoint keeps the result, so a resumed run does not choose again.
        """
        return Config()

    def reserve(self, job: Job) -> Job:
        """Keeps some cells out of training, if `finish` needs unseen ones."""
        return job

    def weights(self, model_config: ModelConfig) -> type[Weights] | None:
        """The layer that holds the Keras model's weights, if it trains some of its own."""
        return None

    def finish(self, model: Factorization, job: Job) -> Factorization:
        """Adds its parts and its state to the trained model."""
        return model

    def scorer(self, model: Factorization) -> Scorer | None:
        """What scores this model's cells, if it makes the score more than μ."""
        return None

    def signatures(self, model: Factorization, lookup: Lookup) -> Mapping[str, Any]:
        """Its `tf.function`s for the SavedModel, by the names of their signatures."""
        return {}

    def update(self, earlier: Factorization, given: Config) -> Config:
        """The settings with which `earlier` is updated, in place of those of `tune`.

        By default they are the options and the state that it has. Once a table has outgrown its
        settings, only the options among these are kept, and `tune` is called. Either way, `finish`
        finds the model itself in `job.updated`.

        Args:
            given: the options that the user gave to the update. They take precedence.

        Raises:
            InputError: if the model cannot be updated.
        """
        specification = earlier.specification
        options = specification.config.only(*self.training_options)
        return options | specification.state.only(self.state) if self.state else options


def components() -> Sequence[Component]:
    """The registered components. The list is found by name, as the core imports no feature."""
    return importlib.import_module("trainer.features").COMPONENTS


def text_sections() -> list[type[Options]]:
    """The sections that decide what is counted in a text."""
    added = [section for component in components() for section in component.counting_options]
    return [TextOptions, *added]


def counting_sections() -> list[type[Options]]:
    """The sections that `lambert count` takes."""
    return [CountOptions, *text_sections(), TableOptions, ResourceOptions]


def feature_sections() -> list[type[Options]]:
    """The sections that the components add to training."""
    return [section for component in components() for section in component.training_options]


def model_sections() -> list[type[Options]]:
    """The sections that the Keras model takes."""
    return [ModelOptions, LikelihoodOptions, VectorOptions, *feature_sections()]


def training_sections() -> list[type[Options]]:
    """The sections that `lambert train` takes beside those of counting."""
    return [*model_sections(), ShardOptions, RunOptions]
