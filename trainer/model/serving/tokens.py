"""Splits texts into a model's words and phrases, inside a TensorFlow graph."""

import dataclasses
from typing import NamedTuple

import tensorflow as tf

from trainer.model.keys.lexicon import LETTER, LONGEST_SEGMENT, Lexicon
from trainer.model.serving import key_table, markup
from trainer.reading.text.tokens import LONGEST_PHRASE, UNSPACED, WordRules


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
    """Does for tensors what `Side.split` and `Side.with_phrases` do for strings.

    Attributes:
        table: the positions of the model's keys.
        rules: those that the model's text was counted with.
        lexicon: that of the same keys.
    """

    table: key_table.Table
    rules: WordRules
    lexicon: Lexicon

    def tokens(self, texts: tf.Tensor) -> Tokens:
        """The words and phrases of `[m]` strings."""
        words = self.words(texts)
        return self._with_phrases(words) if self.lexicon.phrase_starts else words

    def words(self, texts: tf.Tensor) -> Tokens:
        """The words of `[m]` strings."""
        if self.rules.finds_prose:
            texts = markup.plain(texts)
        words, owners = key_table.split(texts, self.rules)
        words = key_table.normalize(words, self.rules)
        if self.rules.finds_prose and self.lexicon.unspaced_words:
            words, sources = self._segmented(words)
            owners = tf.gather(owners, sources)
        return Tokens(words, owners, self._find(words))

    def _find(self, keys: tf.Tensor) -> tf.Tensor:
        return tf.ensure_shape(self.table.lookup(keys), [None])

    def _segmented(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """As `Lexicon.segmented`. Returns the new words, and the index of the old one of each."""
        # A word of another script is a single part, and a run has a part for each letter.
        is_run = tf.strings.regex_full_match(words, f"{UNSPACED}+")
        spelled = tf.where(is_run, tf.strings.regex_replace(words, LETTER, r"\0 "), words)
        indices, parts, _ = tf.raw_ops.StringSplitV2(input=spelled, sep="")
        sources = tf.gather(indices, 0, axis=1)
        letters = Tokens(parts, sources, self._find(parts))
        positions, ends = self._longest_keys(letters, "", LONGEST_SEGMENT)

        # A word starts at each key that is taken, after one, and where a run starts.
        is_taken = _reached_from_the_first(ends + 1)
        is_key = is_taken & (positions >= 0)
        follows_unseen = _previous(is_taken & ~is_key, False) & (_previous(sources, -1) == sources)
        is_start = is_key | (is_taken & ~follows_unseen)
        starts = true_indices(is_start)
        word_ids = tf.cumsum(tf.cast(is_start, tf.int32)) - 1
        joined = tf.raw_ops.UnsortedSegmentJoin(
            inputs=parts, segment_ids=word_ids, num_segments=tf.size(starts)
        )
        return tf.ensure_shape(joined, [None]), tf.gather(sources, starts)

    def _with_phrases(self, tokens: Tokens) -> Tokens:
        """Each word starts its longest key, which stays if it ends after all that start earlier."""
        positions, ends = self._longest_keys(tokens, " ", LONGEST_PHRASE)
        earlier_ends = [_previous(ends, -1, distance) for distance in range(1, LONGEST_PHRASE)]
        kept = true_indices(ends > tf.reduce_max(earlier_ends, axis=0))
        return Tokens(
            words=tf.gather(tokens.words, kept),
            owners=tf.gather(tokens.owners, kept),
            positions=tf.gather(positions, kept),
        )

    def _longest_keys(
        self, tokens: Tokens, separator: str, most_tokens: int
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """For each token: the position of the longest key that it starts, and its last token."""
        words, owners, positions = tokens
        count = tf.size(words)
        starts = tf.range(count)
        ends = starts
        joined = words
        for added in range(1, most_tokens):
            last = tf.minimum(starts + added, count - 1)
            joined = tf.strings.join([joined, tf.gather(words, last)], separator)
            joined_positions = self._find(joined)
            has_one_owner = (starts + added < count) & (tf.gather(owners, last) == owners)
            is_found = (joined_positions >= 0) & has_one_owner
            positions = tf.where(is_found, joined_positions, positions)
            ends = tf.where(is_found, last, ends)
        return positions, ends


def _previous(values: tf.Tensor, padding: int, distance: int = 1) -> tf.Tensor:
    """For each of `[n]` values, the one that stands `distance` places before it."""
    return tf.pad(values, [[distance, 0]], constant_values=padding)[: tf.size(values)]


def _reached_from_the_first(jumps: tf.Tensor) -> tf.Tensor:
    """`[n]` booleans: the places on the path from 0, if place `i` leads on to `jumps[i] > i`.

    Each round doubles both the path and the jumps, so it takes log n rounds.
    """
    count = tf.size(jumps)
    path, _ = tf.while_loop(
        lambda path, _: path[-1] < count,
        lambda path, jumps: (tf.concat([path, tf.gather(jumps, path)], 0), tf.gather(jumps, jumps)),
        (tf.zeros([1], tf.int32), tf.concat([jumps, [count]], 0)),
        shape_invariants=(tf.TensorShape([None]), tf.TensorShape([None])),
    )
    return tf.math.unsorted_segment_sum(tf.ones_like(path), path, count + 1)[:count] > 0


def lists_of_items(splits: tf.Tensor) -> tf.Tensor:
    """The list that each item is in, if list `i` has the items `splits[i]:splits[i + 1]`."""
    return tf.searchsorted(splits, tf.range(splits[-1]), "right", tf.int64) - 1


def true_indices(flags: tf.Tensor) -> tf.Tensor:
    """The int64 indices at which `[n]` booleans are true."""
    return tf.reshape(tf.where(flags), [-1])
