"""A Keras 3 layer that looks up vectors inside the user's own model."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from trainer.data.tokens import WordRules
from trainer.export import key_table


@keras.saving.register_keras_serializable("tfp_lambert")
class VectorLookup(keras.layers.Layer):
    """Strings `[...]` to vectors `[..., dim]`, or zeros. `word_rules` are fields of `WordRules`."""

    def __init__(
        self, keys: Sequence[str], dim: int, word_rules: dict[str, Any] | None, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self.supports_jit = False  # XLA has no strings.
        # A closure, as Keras would search an attribute's million strings for weights and layers.
        vocabulary = list(keys)
        self._rules = None if word_rules is None else WordRules(**word_rules)
        self._arguments: Callable[[], dict[str, Any]] = lambda: {
            "keys": vocabulary,
            "dim": dim,
            "word_rules": word_rules,
        }
        self._positions = key_table.build(vocabulary, self._rules)
        self.vectors = self.add_weight(shape=(len(keys), dim), initializer="zeros", name="vectors")
        self.built = True

    def call(self, keys: tf.Tensor) -> tf.Tensor:
        positions = key_table.find(self._positions, keys, self._rules)
        vectors = tf.gather(self.vectors.value, tf.maximum(positions, 0))
        vectors = tf.cast(vectors, self.compute_dtype)
        return tf.where(tf.expand_dims(positions >= 0, -1), vectors, tf.zeros([], vectors.dtype))

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        return (*input_shape, self.vectors.shape[1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._arguments()
