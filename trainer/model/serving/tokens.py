"""Splits texts into a model's words and phrases, inside a TensorFlow graph."""

import dataclasses
from typing import NamedTuple

import tensorflow as tf

from trainer.model.serving import key_table
from trainer.reading.tokens import LONGEST_PHRASE, WordRules


class Tokens(NamedTuple):
    """Those of all texts in one list: their spellings, their texts, and their positions or -1."""

    words: tf.Tensor
    owners: tf.Tensor
    positions: tf.Tensor


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Does for tensors what `WordRules.split` and `Side.with_phrases` do for strings."""

    table: key_table.Table
    rules: WordRules
    has_phrases: bool

    def tokens(self, texts: tf.Tensor) -> Tokens:
        words, owners = key_table.split(texts, self.rules)
        words = key_table.normalize(words, self.rules)
        tokens = Tokens(words, owners, tf.ensure_shape(self.table.lookup(words), [None]))
        return self._with_phrases(tokens) if self.has_phrases else tokens

    def _with_phrases(self, tokens: Tokens) -> Tokens:
        """Each word starts its longest key, which stays if it ends after all that start earlier."""
        words, owners, positions = tokens
        places = tf.range(size := tf.size(words))
        joined, ends = words, places
        for more in range(1, LONGEST_PHRASE):
            last = tf.minimum(places + more, size - 1)
            joined = tf.strings.join([joined, tf.gather(words, last)], " ")
            phrases = tf.ensure_shape(self.table.lookup(joined), [None])
            found = (phrases >= 0) & (places + more < size) & (tf.gather(owners, last) == owners)
            positions, ends = tf.where(found, phrases, positions), tf.where(found, last, ends)
        earlier = [
            tf.pad(ends, [[n, 0]], constant_values=-1)[:size] for n in range(1, LONGEST_PHRASE)
        ]
        kept = true_indices(ends > tf.reduce_max(earlier, axis=0))
        return Tokens(*(tf.gather(own, kept) for own in (words, owners, positions)))


def lists_of_items(splits: tf.Tensor) -> tf.Tensor:
    """The list that each item is in, if list `i` has the items `splits[i]:splits[i + 1]`."""
    return tf.searchsorted(splits, tf.range(splits[-1]), "right", tf.int64) - 1


def true_indices(flags: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.where(flags), [-1])
