"""Trains the ensemble with `model.fit` and early stopping, from memory or from shuffled files."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfp_lambert.network.calibration import calibrate
from tfp_lambert.network.ensemble import MEMBERS, Architecture, Ensemble
from tfp_lambert.network.features import Encoded, Features
from tfp_lambert.network.likelihood import Likelihood, Scaling
from tfp_lambert.network.sampling import Rows
from tfp_lambert.network.trained import Familiar, Network

# The rate and the patience were tuned by the out-of-fold loss on wages, house prices and delays.
_LEARNING_RATE = 3e-3
_LEAST_GAIN = 5e-4
_EPOCHS_TO_SLOW_DOWN, _EPOCHS_TO_STOP = 3, 7
_MAX_EPOCHS = 100
_VALIDATION_ROWS = 10_000
_MANY_ROWS = 20_000  # from here on, the layers and the batches are larger
_STEPS_AT_ONCE = 16
# An epoch is a pass over the rows, within these steps. A longer pass is cut into several epochs.
_LEAST_STEPS, _MOST_STEPS = 16, 128
_EPOCHS_IN_A_LONG_PASS = 8
# About this share of rows loses a predictor, which teaches the median for a gap or a new category.
_BLANKED = 0.1


class Trainer:
    """Trains one compiled model several times over, with other links or on more rows.

    Args:
        features: The encoding of the predictors.
        likelihood: The family to train.
        rows: The training rows that are in memory, in random order. The first of them validate
            each training, by the member whose fold they are in.
    """

    def __init__(self, features: Features, likelihood: Likelihood, rows: Rows) -> None:
        self._features, self._likelihood, self._rows = features, likelihood, rows
        self._mean_weight = rows.weights.mean()
        self._validation = rows.take(slice(_VALIDATION_ROWS))
        units, self._batch_size = (32, 128) if len(rows.y) < _MANY_ROWS else (64, 512)
        numbers = features.encode(rows.x).numbers.numpy()
        self._architecture = Architecture.of(numbers, features.code_counts, units)
        self._model = Ensemble(self._architecture, likelihood)
        optimizer = keras.optimizers.Adam(_LEARNING_RATE)
        optimizer.build(self._model.trainable_variables)
        self._fresh_optimizer = [variable.numpy() for variable in optimizer.variables]
        self._model.compile(optimizer, jit_compile=True, steps_per_execution=_STEPS_AT_ONCE)

    def records(self, rows: Rows, scaling: Scaling) -> np.ndarray:
        """`[rows]` records of all that a step needs. The later digits of a key give its fold."""
        numbers, codes = self._features.encode(rows.x)
        fields = {
            "numbers": np.float32(tf.clip_by_value(numbers, -1e30, 1e30)),
            "codes": codes.numpy(),
            "targets": scaling.targets(rows.y, rows.censored),
            "weight": np.float32(rows.weights / self._mean_weight),
            "fold": np.int32((rows.keys * 2.0**50).astype(np.int64) % MEMBERS),
        }
        dtype = [(name, array.dtype, array.shape[1:]) for name, array in fields.items()]
        return np.rec.fromarrays(list(fields.values()), dtype=np.dtype(dtype))

    def train(self, scaling: Scaling) -> Network:
        """Trains on the rows in memory."""
        chunks = itertools.repeat(self.records(self._rows, scaling))
        return self.train_on(chunks, len(self._rows.y), scaling)

    def train_on(self, chunks: Iterable[np.ndarray], size: int, scaling: Scaling) -> Network:
        """Trains on a table of `size` rows, which comes as endless random samples of `records`."""
        random = np.random.default_rng(0)
        start = self._likelihood.start(self._rows.y)
        self._model.restart(self._architecture.first_weights(start, random), size)
        self._model.optimizer.set_weights(self._fresh_optimizer)
        held: Any = self.records(self._validation, scaling)
        is_unseen = held.fold[:, None] == np.arange(MEMBERS)
        validation = (held.numbers, held.codes), held.targets, held.weight[:, None] * is_unseen

        steps_in_a_pass = size / self._batch_size
        steps = np.clip(steps_in_a_pass, _LEAST_STEPS, _MOST_STEPS)
        steps = max(steps, steps_in_a_pass / _EPOCHS_IN_A_LONG_PASS)
        self._model.fit(
            self._dataset(chunks, validation, random),
            epochs=_MAX_EPOCHS,
            steps_per_epoch=_STEPS_AT_ONCE * math.ceil(steps / _STEPS_AT_ONCE),
            validation_data=tf.data.Dataset.from_tensors(validation),
            callbacks=_callbacks(),
            shuffle=False,
            verbose=0,
        )
        return self._calibrated(held, scaling)

    def _calibrated(self, held: Any, scaling: Scaling) -> Network:
        weights, rows = self._model.snapshot(), self._validation
        encoded = Encoded(np.array(held.numbers), np.array(held.codes))
        outputs = self._architecture(weights, encoded).numpy()
        unseen = outputs[held.fold, np.arange(len(held))]
        shares = rows.weights / rows.weights.mean()
        calibration, loss = calibrate(self._likelihood, unseen, held.targets, shares)
        loss -= np.mean(shares * scaling.log_derivatives(rows.y, rows.censored))
        members = functools.partial(self._architecture, weights)
        familiar = Familiar.of(members, calibration, self._features, encoded)
        return Network(
            self._features, members, self._likelihood, scaling, calibration, familiar, loss
        )

    def _dataset(
        self, chunks: Iterable[np.ndarray], like: Any, random: np.random.Generator
    ) -> tf.data.Dataset:
        """Endless batches with the structure of `like`. Python hands over several at once."""
        shape = _STEPS_AT_ONCE, self._batch_size
        signature = tf.nest.map_structure(
            lambda array: tf.TensorSpec([*shape, array.shape[1]], array.dtype), like
        )

        def blocks() -> Iterator[Any]:
            for records in _shuffled(chunks, math.prod(shape), random):
                block: Any = records.reshape(shape).view(np.recarray)
                is_seen = block.fold[..., None] != np.arange(MEMBERS)
                yield self._blanked(block, random), block.targets, block.weight[..., None] * is_seen

        return tf.data.Dataset.from_generator(blocks, output_signature=signature).unbatch()

    def _blanked(self, block: Any, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and the codes of some records, with a few columns turned into gaps."""
        columns = len(self._features.columns)
        is_blank = random.random((*block.shape, columns)) < _BLANKED / columns
        numbers, codes = self._features.blanked(Encoded(block.numbers, block.codes), is_blank)
        return numbers, codes


def _shuffled(
    chunks: Iterable[np.ndarray], size: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """The records of each chunk in random order, `size` at a time."""
    rest: list[np.ndarray] = []
    for chunk in chunks:
        pending = np.concatenate([*rest, chunk[random.permutation(len(chunk))]])
        *whole, last = np.split(pending, range(size, len(pending) + 1, size))
        yield from whole
        rest = [last]


def _callbacks() -> list[keras.callbacks.Callback]:
    return [
        keras.callbacks.ReduceLROnPlateau(
            factor=0.3, patience=_EPOCHS_TO_SLOW_DOWN, min_delta=_LEAST_GAIN
        ),
        keras.callbacks.EarlyStopping(
            patience=_EPOCHS_TO_STOP, min_delta=_LEAST_GAIN, restore_best_weights=True
        ),
    ]
