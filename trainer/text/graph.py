"""A vector for any text, in core TensorFlow operations. `model.lexicon` has the recipe."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.model import lexicon, ngrams
from trainer.model.serving.tokens import Tokenizer, Tokens, lists_of_items, true_indices


def arrays_of(own: lexicon.Lexicon) -> dict[str, np.ndarray]:
    """What a `TextGraph` needs. No search runs past the last hash, which has no words."""
    index = own.ngrams
    return {
        "weights": own.weights,
        "hashes": np.append(index.hashes, np.iinfo(np.int64).max),
        "starts": np.append(index.starts, index.starts[-1]),
        "positions": index.positions,
        "scales": own.scales,
    }


@dataclasses.dataclass(frozen=True)
class TextGraph:
    """`arrays` are those of `arrays_of`, and `vectors` divided by `norms` are unit vectors."""

    tokenizer: Tokenizer
    arrays: Mapping[str, tf.Tensor]
    vectors: tf.Tensor
    norms: tf.Tensor

    def embed(self, texts: tf.Tensor) -> tf.Tensor:
        """`[n, dim]` vectors of `[n]` texts."""
        tokens, size = self.tokenizer.tokens(texts), tf.size(texts, tf.int64)
        weights = self.arrays["weights"]
        known = true_indices(tokens.positions >= 0)
        owners, positions = tf.gather(tokens.owners, known), tf.gather(tokens.positions, known)
        sums = self._sums(size, owners, positions, tf.gather(weights, positions))
        missed, guesses, numbers = self._unseen(tokens)
        shares = tf.fill(tf.shape(missed), weights[-1])
        return _unit(sums + _sums(size, tf.gather(tokens.owners, missed), numbers, shares, guesses))

    def token_vectors(self, tokens: Tokens) -> tf.Tensor:
        """`[tokens, dim]`."""
        places = tf.maximum(tokens.positions, 0)
        vectors = tf.gather(self.vectors, places) / tf.gather(self.norms, places)[:, None]
        missed, guesses, numbers = self._unseen(tokens)
        return tf.tensor_scatter_nd_update(vectors, missed[:, None], tf.gather(guesses, numbers))

    def _unseen(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Which tokens are unseen, the guesses for the distinct ones, and each one's guess."""
        missed = true_indices(tokens.positions < 0)
        words, numbers = tf.unique(tf.gather(tokens.words, missed), tf.int64)
        return missed, self._guess(words), numbers

    def _guess(self, words: tf.Tensor) -> tf.Tensor:
        owners, hashes = _hashed_ngrams(words)
        index, size = self.arrays, tf.size(words, tf.int64)
        found = tf.raw_ops.LowerBound(sorted_inputs=index["hashes"][None], values=hashes[None])[0]
        first, end = tf.gather(index["starts"], found), tf.gather(index["starts"], found + 1)
        end = tf.where(tf.gather(index["hashes"], found) == hashes, end, first)
        splits, places = tf.raw_ops.RaggedRange(starts=first, limits=end, deltas=1)
        ngram = lists_of_items(splits)
        known = tf.cast(tf.gather(index["positions"], places), tf.int64)

        pairs, numbers = tf.unique(tf.gather(owners, ngram) * 2**32 + known)
        owners, known = pairs // 2**32, pairs % 2**32
        scores = tf.math.unsorted_segment_sum(
            tf.ones_like(numbers, tf.float32), numbers, tf.size(pairs)
        )
        scores *= tf.gather(index["scales"], known)
        best = tf.gather(tf.math.unsorted_segment_max(scores, owners, size), owners)
        near = true_indices((excess := scores / best - lexicon.LEAST_SCORE) > 0)
        return _unit(self._sums(size, *(tf.gather(x, near) for x in (owners, known, excess**2))))

    def _sums(self, size: Any, owners: Any, positions: Any, weights: Any) -> tf.Tensor:
        weights /= tf.gather(self.norms, positions)
        return _sums(size, owners, positions, weights, self.vectors)


def _hashed_ngrams(words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """As `ngrams.hashed_ngrams`, with all lengths in one list."""
    words = tf.where(
        tf.strings.length(words, unit="UTF8_CHAR") <= lexicon.LONGEST_GUESSED, words, ""
    )
    spaced = tf.strings.join([" ", words, " "])
    splits, letters = tf.raw_ops.UnicodeDecode(input=spaced, input_encoding="UTF-8")
    owners, letters = lists_of_items(splits), tf.cast(letters, tf.int64)
    hashes, parts = letters, []
    for length in range(2, ngrams.LENGTHS.stop):
        hashes = hashes[:-1] * ngrams.HASH_FACTOR + letters[length - 1 :]
        if length in ngrams.LENGTHS:
            parts.append((owners[: 1 - length], owners[length - 1 :], hashes))
    firsts, lasts, hashes = (tf.concat(own, 0) for own in zip(*parts, strict=True))
    inside = true_indices(firsts == lasts)
    return tf.gather(firsts, inside), tf.gather(hashes, inside)


def _sums(size: Any, owners: Any, rows: Any, weights: Any, table: Any) -> tf.Tensor:
    """`[size, dim]` weighted sums of a table's rows, without a copy of each row."""
    return tf.raw_ops.SparseTensorDenseMatMul(
        a_indices=tf.stack([owners, rows], axis=1),
        a_values=weights,
        a_shape=tf.stack([size, tf.shape(table, tf.int64)[0]]),
        b=table,
    )


def _unit(vectors: tf.Tensor) -> tf.Tensor:
    return tf.math.l2_normalize(vectors, axis=1)
