"""Finds keys inside a TensorFlow graph, spelled as training counted them."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from trainer.reading.text.tokens import SPACE_PATTERN, UNSPACED, WordRules

# Checkpoints hold this kind of table, and so any string; a vocabulary file does not.
Table: TypeAlias = tf.lookup.experimental.MutableHashTable


def encode(keys: Iterable[str]) -> tf.Tensor:
    """Keys as a string tensor."""
    return tf.constant([key.encode("utf-8", "surrogatepass") for key in keys], tf.string)


def build(keys: Sequence[str], rules: WordRules | None) -> Table:
    """A table of each key's position.

    Args:
        rules: those of words; `None` for identifiers, which must match exactly.
    """
    aliases = _decomposed_words(keys) if rules else {}
    table = Table(tf.string, tf.int64, -1)
    table.insert(encode(aliases), np.array([*aliases.values()], np.int64))
    table.insert(encode(keys), np.arange(len(keys), dtype=np.int64))
    return table


def _decomposed_words(words: Sequence[str]) -> dict[str, int]:
    """TensorFlow cannot normalize Unicode, so the table also holds the words in NFD."""
    return {
        unicodedata.normalize("NFD", word): position
        for position, word in enumerate(words)
        if not unicodedata.is_normalized("NFD", word)
    }


def find(table: Table, keys: tf.Tensor, rules: WordRules | None) -> tf.Tensor:
    """The position of each key, as it is or else normalized; -1 if it is unknown."""
    positions = table.lookup(keys)
    if rules:
        # Each rule is a pass over the strings, so only those that were not found go through them.
        flat = tf.reshape(positions, [-1])
        missed = tf.where(flat < 0)
        words = tf.gather_nd(tf.reshape(keys, [-1]), missed)
        words = tf.strings.regex_replace(words, f"^{SPACE_PATTERN}|{SPACE_PATTERN}$", "")
        found = table.lookup(normalize(words, rules))
        flat = tf.tensor_scatter_nd_update(flat, missed, found)
        positions = tf.reshape(flat, tf.shape(keys))
    return tf.ensure_shape(positions, keys.shape)


def normalize(words: tf.Tensor, rules: WordRules) -> tf.Tensor:
    """As `WordRules.normalize`, but without the conversion to NFC."""
    words = _replace(words, rules.respelled)
    if not rules.keep_case:
        words = tf.strings.lower(words, encoding="utf-8")
    return _replace(words, rules.lowered)


def _replace(strings: tf.Tensor, replacements: dict[str, str]) -> tf.Tensor:
    for old, new in replacements.items():
        strings = tf.strings.regex_replace(strings, old, new)
    return strings


def split(sentences: tf.Tensor, rules: WordRules) -> tuple[tf.Tensor, tf.Tensor]:
    """The words of `[n]` sentences in one list, and the index of the sentence that each is in."""
    sentences = _replace(sentences, rules.unprinted)
    if rules.finds_prose:
        sentences = tf.strings.regex_replace(sentences, f"{UNSPACED}+", r" \0 ")
    if rules.tokenizer == "words":
        # There is no "find all": keep each word, and turn anything else into a space.
        spaced = tf.strings.regex_replace(sentences, f"({rules.word_pattern})|(?s:.)", r"\1 ")
    else:
        spaced = tf.strings.regex_replace(sentences, SPACE_PATTERN, " ")
    indices, words, _ = tf.raw_ops.StringSplitV2(input=spaced, sep="")
    return words, tf.gather(indices, 0, axis=1)
