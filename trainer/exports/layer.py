"""Keras layers of trained vectors. Import this before loading a `.keras` file that holds one."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainer.errors import InputError
from trainer.model.keys.lexicon import Lexicon
from trainer.model.serving import key_table
from trainer.model.serving.tokens import Tokenizer, Tokens
from trainer.reading.text.tokens import WordRules
from trainer.text.graph import TextGraph, arrays_of

__all__ = ["TextVectors", "VectorLookup"]


@keras.saving.register_keras_serializable("tfp_lambert")
class VectorLookup(keras.layers.Layer):
    """Strings `[...]` to vectors `[..., dim]`, or to zeros. `lookup_layer` makes and fills one.

    Args:
        keys: the strings that have a vector.
        dim: the length of a vector.
        word_rules: the fields of the `WordRules` that normalize a word; `None` for a table's keys.
        **settings: those of any Keras layer.
    """

    def __init__(
        self, keys: Sequence[str], dim: int, word_rules: dict[str, Any] | None, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self.supports_jit = False  # XLA has no strings.
        self._rules = None if word_rules is None else WordRules(**word_rules)
        vocabulary = list(keys)
        # A closure, as Keras would search an attribute's million strings for weights and layers.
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
        is_known = tf.expand_dims(positions >= 0, -1)
        return tf.where(is_known, vectors, tf.zeros([], vectors.dtype))

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        return (*input_shape, self.vectors.shape[1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._arguments()


@keras.saving.register_keras_serializable("tfp_lambert")
class TextVectors(keras.layers.Layer):
    """`[n]` or `[n, 1]` strings to masked `[n, tokens, dim]` vectors, or `pooled` to `[n, dim]`.

    `text_layer` makes and fills one.

    Args:
        keys: the words and phrases that have a vector.
        frequencies: their occurrences, which weigh them in a pooled vector.
        dim: the length of a vector.
        word_rules: the fields of the `WordRules` that split a text.
        pooled: whether a text gets one vector, and not one for each token.
        **settings: those of any Keras layer.
    """

    def __init__(
        self,
        keys: Sequence[str],
        frequencies: Sequence[float],
        dim: int,
        word_rules: dict[str, Any],
        pooled: bool,
        **settings: Any,
    ) -> None:
        super().__init__(autocast=False, **settings)
        self.supports_jit = False  # XLA has no strings.
        self.pooled = pooled
        self._rules = WordRules(**word_rules)
        lexicon = Lexicon(list(keys), np.array(frequencies, np.float64))
        # Closures, as Keras would search an attribute's million strings for weights and layers.
        self._arguments: Callable[[], dict[str, Any]] = lambda: {
            "keys": lexicon.keys,
            "frequencies": lexicon.frequencies.tolist(),
            "dim": dim,
            "word_rules": word_rules,
            "pooled": pooled,
        }
        self._lexicon: Callable[[], Lexicon] = lambda: lexicon
        self._positions = key_table.build(lexicon.keys, self._rules)
        with tf.device("CPU"):
            self._arrays = {name: tf.constant(array) for name, array in arrays_of(lexicon).items()}
        self.vectors = self.add_weight(
            shape=(len(keys), dim), initializer="zeros", dtype="float32", name="vectors"
        )
        self.built = True

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        graph = self._graph()
        texts = _flat(texts)
        if self.pooled:
            vectors = graph.embed(texts)
        else:
            tokens = graph.tokenizer.tokens(texts)
            vectors = _by_text(graph.token_vectors(tokens), tokens, texts).to_tensor()
            # If all texts are empty, each still gets the one vector that its mask keeps.
            padding = tf.maximum(1 - tf.shape(vectors)[1], 0)
            vectors = tf.pad(vectors, [[0, 0], [0, padding], [0, 0]])
        vectors = tf.ensure_shape(vectors, self.compute_output_shape(texts.shape))
        return tf.cast(vectors, self.compute_dtype)

    def compute_mask(self, texts: Any, previous_mask: Any = None) -> tf.Tensor | None:
        """An empty text keeps one vector of zeros, or a masked mean would divide by 0."""
        # While a model is being built, a mask would have to be an operation of its own.
        if self.pooled or isinstance(texts, keras.KerasTensor):
            return None
        texts = _flat(texts)
        tokens = self._graph().tokenizer.tokens(texts)
        lengths = _by_text(tokens.owners, tokens, texts).row_lengths()
        return tf.sequence_mask(tf.maximum(lengths, 1))

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        _check_shape(input_shape)
        count, dim = input_shape[0], self.vectors.shape[1]
        return (count, dim) if self.pooled else (count, None, dim)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._arguments()

    def _graph(self) -> TextGraph:
        norms = tf.ones(self.vectors.shape[0])  # `text_layer` stores unit vectors
        tokenizer = Tokenizer(self._positions, self._rules, self._lexicon())
        return TextGraph(tokenizer, self._arrays, self.vectors.value, norms)


def _check_shape(shape: Sequence[int | None]) -> None:
    if not len(shape) or tuple(shape[1:]) not in ((), (1,)):
        raise InputError(
            f"text_layer takes whole texts, in the shape [n] or [n, 1], not {list(shape)}. "
            "For words that are split already, use lookup_layer."
        )


def _flat(texts: Any) -> tf.Tensor:
    texts = tf.convert_to_tensor(texts)
    _check_shape(texts.shape)
    return tf.reshape(texts, [-1])


def _by_text(values: tf.Tensor, tokens: Tokens, texts: tf.Tensor) -> tf.RaggedTensor:
    """The tokens' `[tokens, ...]` values, with a row for each text."""
    size = tf.size(texts, tf.int64)
    return tf.RaggedTensor.from_value_rowids(values, tokens.owners, size, validate=False)
