"""Builds and fits models with one run's options."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from trainer.batches.blocks import ShardOptions
from trainer.batches.dataset import make_dataset
from trainer.data.counts import Counts
from trainer.fit.blueprint import make_blueprint
from trainer.fit.model import Factorizer


@dataclasses.dataclass(frozen=True)
class Fitter:
    """A run may fit several models: trials on a validation split, and then the real one.

    Attributes:
        shard_options: the arguments of `Counts.dataset`.
        options: the model's options that have been given or chosen.
        shifts: what calibration adds to the shared numbers after training.
    """

    strategy: tf.distribute.Strategy
    shard_options: dict[str, Any]
    options: dict[str, Any]
    epochs: int | None
    shifts: dict[str, float] = dataclasses.field(default_factory=dict)

    def with_settings(self, settings: dict[str, Any]) -> "Fitter":
        """With these options, `epochs` and `shifts`, wherever the user gave none."""
        given = {**self.options, **self.shard_options, "epochs": self.epochs}
        options = settings | {name: value for name, value in given.items() if value is not None}
        epochs, shifts = options.pop("epochs", None), options.pop("shifts", {})
        return Fitter(self.strategy, ShardOptions.take(options), options, epochs, shifts)

    def build(self, counts: Counts, units: dict[str, float] | None = None) -> Factorizer:
        """Earlier weights keep their meaning only in the earlier `units`."""
        blueprint = make_blueprint(counts, self.options)
        blueprint.settings.update(units or {})
        with self.strategy.scope():
            model = Factorizer(blueprint)
            model.attach(counts)
            model.compile()
        return model

    def dataset(self, counts: Counts) -> tf.data.Dataset:
        return make_dataset(counts, **self.shard_options)

    def fit(
        self,
        model: Factorizer,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        verbose: bool = False,
    ) -> None:
        if model.blueprint.likelihood.takes_steps:
            dataset = self.dataset(model.counts)
            model.fit(dataset, epochs=self.epochs, callbacks=callbacks, verbose=int(verbose))
