"""How a feature plugs into the core. `trainer.features` lists the components.

The core loops over `components()` and names none of them. A component holds no state, and its
module is imported by every query, so each method imports what is slow only when it is called.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from trainer.config import Config, field_names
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

Offer = TypeVar("Offer")
SomeModel = TypeVar("SomeModel", bound="Factorization")

_CORE_SECTIONS = (
    CountOptions,
    TextOptions,
    TableOptions,
    ResourceOptions,
    ModelOptions,
    LikelihoodOptions,
    VectorOptions,
    ShardOptions,
    RunOptions,
)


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

    def skips_search(self, job: Job) -> bool:
        """Whether it answers for this model without the factors, so that no search could help."""
        return False

    def goal(self, name: str, job: Job) -> Goal | None:
        """What the validation trials maximize under `--tune NAME`, if it defines that."""
        return None

    def tune(self, job: Job, trials: Trials) -> Config:
        """Chooses its settings before training. They are in `job.config` from then on.

        What only `finish` needs can be left to `trials.measure`, which works during training.
        A checkpoint keeps both results, so a resumed run does not choose again.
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

    def fold_in(self, model: SomeModel) -> SomeModel:
        """Makes its parts again for a model whose rows are new ones, which have been folded in.

        The model has lost every part but those that say `keeps_with_new_rows`.
        """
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
    features = importlib.import_module("trainer.features")
    _check_names(tuple(features.COMPONENTS), features.FeatureQueries)
    return features.COMPONENTS


def sole_offer(what: str, ask: Callable[[Component], Offer | None]) -> Offer | None:
    """The answer of the one component that has any, or `None`.

    Args:
        what: is being asked for, such as "scorer".

    Raises:
        ValueError: if two components have one, as only one could be used.
    """
    answers = [(component, ask(component)) for component in components()]
    offers = [(component, answer) for component, answer in answers if answer is not None]
    check_distinct("model's", [(type(component), [what]) for component, _ in offers])
    return offers[0][1] if offers else None


def check_distinct(what: str, names_by_owner: Iterable[tuple[type, Iterable[str]]]) -> None:
    """Raises `ValueError` if two classes define the same name, so that one would hide the other.

    Args:
        what: the names stand for, such as "option".
    """
    owners: dict[str, type] = {}
    for owner, names in names_by_owner:
        for name in names:
            if owners.setdefault(name, owner) is not owner:
                raise ValueError(
                    f"{_full_name(owners[name])} and {_full_name(owner)} both define the {what} "
                    f"{name}. Only one of them may."
                )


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


@functools.cache
def _check_names(registered: tuple[Component, ...], queries: type) -> None:
    """Options, state, parts and the loaded model's methods each have one namespace for all."""
    sections: list[type] = [*_CORE_SECTIONS]
    for component in registered:
        sections += [*component.counting_options, *component.training_options]
    check_distinct("option", [(section, field_names(section)) for section in sections])
    states = [component.state for component in registered if component.state]
    check_distinct("state", [(state, field_names(state)) for state in states])
    parts = [part for component in registered for part in component.parts]
    check_distinct("prefix", [(part, [part.prefix]) for part in parts])
    check_distinct("method", [(base, _public_names(base)) for base in queries.__bases__])


def _public_names(owner: type) -> list[str]:
    return [name for name in vars(owner) if not name.startswith("_")]


def _full_name(owner: type) -> str:
    return f"{owner.__module__}.{owner.__name__}"
