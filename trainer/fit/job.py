"""What the pipeline and the components know of the model that is being made."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.forgotten import Forgotten
from trainer.fit.fitter import Fitter
from trainer.model.factorization import Factorization
from trainer.model.tuning import Tuning

Input = TypeVar("Input")


@dataclasses.dataclass(frozen=True)
class Job:
    """One model to make.

    Attributes:
        counts: the cells that it trains on.
        fitter: builds and fits Keras models with its config.
        unseen: cells that are kept out of training, to calibrate on.
        updated: in an update, the model that is being updated.
        forgotten: the keys of that model which must not be taken over.
        is_trained: whether the user has trained it already, so that no setting of training is open.
        inputs: what the components have read for it, by class.
        tuning: once it is trained, the record of how its settings were chosen, for its manifest.
    """

    counts: Counts
    fitter: Fitter
    unseen: Counts | None = None
    updated: Factorization | None = None
    forgotten: Forgotten = dataclasses.field(default_factory=Forgotten)
    is_trained: bool = False
    inputs: Mapping[type, Any] = dataclasses.field(default_factory=dict)
    tuning: Tuning | None = None

    @property
    def config(self) -> Config:
        """The settings that were given and, after tuning, those that were chosen."""
        return self.fitter.config

    def with_config(self, config: Config) -> Self:
        """With these settings in place of its own."""
        return dataclasses.replace(self, fitter=dataclasses.replace(self.fitter, config=config))

    def with_measured(self, measured: Config, tuning: Tuning | None) -> Self:
        """With the settings that were `measured` during training, and the record of all choices."""
        return dataclasses.replace(self.with_config(self.config | measured), tuning=tuning)

    def with_input(self, value: object) -> Self:
        """Keeps what a component has read, for `input`."""
        return dataclasses.replace(self, inputs={**self.inputs, type(value): value})

    def input(self, kind: type[Input]) -> Input:
        """What was kept of this class."""
        return self.inputs[kind]
