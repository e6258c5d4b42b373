"""Builds and fits models with one run's options."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.counting.shards.blocks import Layout, ShardOptions, choose_layout
from trainer.counting.shards.dataset import Shards, make_dataset
from trainer.counting.shards.devices import has_kernels
from trainer.fit.model import Factorizer
from trainer.fit.model_config import make_model_config
from trainer.fit.options import ModelOptions, VectorOptions
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.options import options_of


@dataclasses.dataclass(frozen=True)
class Fitter:
    """A run may fit several models: trials on a validation split, and then the real one."""

    strategy: tf.distribute.Strategy
    options: dict[str, Any]  # those that have been given or chosen
    layout: Layout | None = None  # if it is not for each dataset to choose

    def with_defaults(self, chosen: dict[str, Any]) -> "Fitter":
        given = {name: value for name, value in self.options.items() if value is not None}
        return dataclasses.replace(self, options=chosen | given)

    def build(self, counts: Counts, units: dict[str, float] | None = None) -> Factorizer:
        """Earlier weights keep their meaning only in the earlier `units`."""
        stages = ModelOptions, LikelihoodOptions, VectorOptions
        model_config = make_model_config(counts, options_of(self.options, *stages))
        model_config.settings.update(units or {})
        with self.strategy.scope():
            model = Factorizer(model_config)
            model.attach(counts)
            model.compile()
        return model

    def choose_layout(self, counts: Counts, kernels: bool = True) -> Layout:
        options = ShardOptions(**options_of(self.options, ShardOptions))
        kernels = kernels and not self.options.get("posterior")
        return choose_layout(counts, options, kernels and has_kernels(self.strategy))

    def dataset(self, counts: Counts, like: Shards | None = None) -> tf.data.Dataset:
        """A part of some counts, cut `like` the whole, needs no step compiled for it alone."""
        cut = (like.layout, like.cells) if like else (self.layout or self.choose_layout(counts), 1)
        return make_dataset(counts, *cut, **options_of(self.options, ShardOptions))

    def fit(self, model: Factorizer, callbacks: Sequence[Any] = (), verbose: bool = False) -> None:
        if model.model_config.likelihood.takes_steps:
            dataset, epochs = self.dataset(model.counts), self.options.get("epochs")
            model.fit(dataset, epochs=epochs, callbacks=callbacks, verbose=int(verbose))
