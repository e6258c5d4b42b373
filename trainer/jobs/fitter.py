"""Builds and fits models with one run's options."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.training.model import MatrixFactorization


@dataclasses.dataclass(frozen=True)
class Fitter:
    """A run may fit several models: trials on a validation split, and then the real one.

    Attributes:
        shard_options: the arguments of `Counts.dataset`.
        options: the model's options that have been given or chosen.
        shifts: what `calibration.apply_shifts` takes.
    """

    strategy: tf.distribute.Strategy
    shard_options: dict[str, Any]
    options: dict[str, Any]
    epochs: int | None
    shifts: dict[str, float] = dataclasses.field(default_factory=dict)

    def with_settings(self, settings: dict[str, Any]) -> "Fitter":
        """With these model options, `epochs` and `shifts`, wherever the user gave none."""
        given = {**self.options, "epochs": self.epochs}
        options = settings | {name: value for name, value in given.items() if value is not None}
        epochs, shifts = options.pop("epochs", None), options.pop("shifts", {})
        return dataclasses.replace(self, options=options, epochs=epochs, shifts=shifts)

    def build(self, counts: Counts) -> MatrixFactorization:
        with self.strategy.scope():
            model = MatrixFactorization(counts, **self.options)
            model.compile()
        return model

    def dataset(self, counts: Counts) -> tf.data.Dataset:
        return counts.dataset(**self.shard_options)

    def fit(
        self,
        model: MatrixFactorization,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        verbose: bool = False,
    ) -> None:
        dataset = self.dataset(model.counts)
        model.fit(dataset, epochs=self.epochs, callbacks=callbacks, verbose=int(verbose))
