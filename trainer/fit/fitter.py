"""Builds and fits Keras models with one job's config."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from trainer.component import model_sections
from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.shards.blocks import XLA, Layout, choose_layout
from trainer.counting.shards.dataset import Shards, make_dataset
from trainer.counting.shards.devices import Device, current_device
from trainer.fit.loops import ShardModel
from trainer.fit.memory import ReleaseAfterCompiling
from trainer.fit.model_config import ModelConfig, make_model_config

if TYPE_CHECKING:
    from trainer.fit.model import MatrixFactorization


@dataclasses.dataclass(frozen=True)
class Fitter:
    """A job may fit several models: trials on a validation split, and then the real one.

    Attributes:
        make_model: gives a compiled model that has no counts yet.
        layout: how counts are cut into shards, if that is not for each dataset to choose.
    """

    strategy: tf.distribute.Strategy
    config: Config
    make_model: Callable[[ModelConfig], MatrixFactorization]
    layout: Layout | None = None

    @property
    def device(self) -> Device:
        """What takes the steps."""
        with self.strategy.scope():
            return current_device()

    def build(self, counts: Counts, units: dict[str, Any] | None = None) -> MatrixFactorization:
        """A compiled model of these counts, at its start.

        Args:
            units: those of earlier weights that it will be given, which mean nothing in others.
        """
        model_config = make_model_config(counts, self.config.only(*model_sections()), units)
        with self.strategy.scope():
            model = self.make_model(model_config)
            model.attach(counts)
        return model

    def choose_layout(self, counts: Counts, kernels: bool = True) -> Layout:
        """The device's quickest layout. Without `kernels`, it is that of XLA alone on a CPU."""
        # A posterior is cut so on every device, and so takes the same steps on each.
        costs = self.device.costs if kernels and not self.config.model.posterior else XLA
        return choose_layout(counts, self.config.shards, costs)

    def dataset(self, counts: Counts, like: Shards | None = None) -> tf.data.Dataset:
        """One epoch of shards. A part of some counts, cut `like` the whole, shares its program."""
        if like:
            return make_dataset(counts, self.config.shards, like.layout, like.cells)
        return make_dataset(counts, self.config.shards, self.layout or self.choose_layout(counts))

    def fit(
        self, model: MatrixFactorization, callbacks: Sequence[Any] = (), verbose: bool = False
    ) -> None:
        """Trains a model on its counts, unless its start is its optimum."""
        if model.model_config.likelihood.takes_steps:
            dataset, epochs = self.dataset(model.counts), self.config.run.epochs
            callbacks = [*callbacks, ReleaseAfterCompiling()]
            model.fit(dataset, epochs=epochs, callbacks=callbacks, verbose=int(verbose))


def fit_unwatched(model: MatrixFactorization, dataset: tf.data.Dataset, epochs: int) -> None:
    """Takes the steps of `model.fit(dataset, epochs=epochs)`, and keeps no history of each epoch.

    Keras sees one long epoch. Its work between two costs more than a small table's steps.
    """
    if type(model).fit is not ShardModel.fit:  # a subclass may act between epochs
        model.fit(dataset, epochs=epochs, verbose=0)
        return
    steps = math.ceil(int(dataset.cardinality()) / model.distribute_strategy.num_replicas_in_sync)
    model.fit(dataset, epochs=1, steps_per_epoch=epochs * steps, verbose=0)
