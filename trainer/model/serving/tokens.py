"""Splits texts into a model's words and phrases, inside a TensorFlow graph."""

import dataclasses
from typing import NamedTuple

import tensorflow as tf

from trainer.model.serving import key_table
from trainer.reading.tokens import LONGEST_PHRASE, WordRules


class Tokens(NamedTuple):
    """The tokens of several texts, in one list.

    Attributes:
        words: `[n]` normalized spellings. For a phrase, that of its first word.
        owners: `[n]`, the index of the text that each is in.
        positions: `[n]` positions among the model's keys; -1 for an unknown word.
    """

    words: tf.Tensor
    owners: tf.Tensor
    positions: tf.Tensor


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Does for tensors what `WordRules.split` and `Side.with_phrases` do for strings.

    Attributes:
        table: the positions of the model's keys.
        rules: those that the model's text was counted with.
        has_phrases: whether any key is a phrase.
    """

    table: key_table.Table
    rules: WordRules
    has_phrases: bool

    def tokens(self, texts: tf.Tensor) -> Tokens:
        """The tokens of `[m]` strings."""
        words, owners = key_table.split(texts, self.rules)
        words = key_table.normalize(words, self.rules)
        tokens = Tokens(words, owners, self._find(words))
        return self._with_phrases(tokens) if self.has_phrases else tokens

    def _find(self, keys: tf.Tensor) -> tf.Tensor:
        return tf.ensure_shape(self.table.lookup(keys), [None])

    def _with_phrases(self, tokens: Tokens) -> Tokens:
        """Each word starts its longest key, which stays if it ends after all that start earlier."""
        count = tf.size(tokens.words)
        positions, ends = self._longest_keys(tokens, count)
        earlier_ends = [
            tf.pad(ends, [[distance, 0]], constant_values=-1)[:count]
            for distance in range(1, LONGEST_PHRASE)
        ]
        kept = true_indices(ends > tf.reduce_max(earlier_ends, axis=0))
        return Tokens(
            words=tf.gather(tokens.words, kept),
            owners=tf.gather(tokens.owners, kept),
            positions=tf.gather(positions, kept),
        )

    def _longest_keys(self, tokens: Tokens, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """For each word: the position of the longest key that it starts, and where that ends."""
        words, owners, positions = tokens
        starts = tf.range(count)
        ends = starts
        phrases = words
        for added_words in range(1, LONGEST_PHRASE):
            last = tf.minimum(starts + added_words, count - 1)
            phrases = tf.strings.join([phrases, tf.gather(words, last)], " ")
            phrase_positions = self._find(phrases)
            is_in_one_text = (starts + added_words < count) & (tf.gather(owners, last) == owners)
            is_found = (phrase_positions >= 0) & is_in_one_text
            positions = tf.where(is_found, phrase_positions, positions)
            ends = tf.where(is_found, last, ends)
        return positions, ends


def lists_of_items(splits: tf.Tensor) -> tf.Tensor:
    """The list that each item is in, if list `i` has the items `splits[i]:splits[i + 1]`."""
    return tf.searchsorted(splits, tf.range(splits[-1]), "right", tf.int64) - 1


def true_indices(flags: tf.Tensor) -> tf.Tensor:
    """The int64 indices at which `[n]` booleans are true."""
    return tf.reshape(tf.where(flags), [-1])
