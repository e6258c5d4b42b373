"""A vector for any text, in core TensorFlow operations. See `model.keys.lexicon`.

Ragged lists are flat here. `owners` then says, for each item, which text or word it belongs to.
"""

import dataclasses
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from trainer.model.keys import ngrams
from trainer.model.keys.lexicon import LEAST_SCORE, LONGEST_GUESSED, Lexicon
from trainer.model.serving.tokens import Tokenizer, Tokens, lists_of_items, true_indices


def arrays_of(lexicon: Lexicon) -> dict[str, np.ndarray]:
    """What a `TextGraph` needs. No search runs past the last hash, which has no words."""
    index = lexicon.ngrams
    return {
        "weights": lexicon.weights,
        "hashes": np.append(index.hashes, np.iinfo(np.int64).max),
        "starts": np.append(index.starts, index.starts[-1]),
        "positions": index.positions,
        "scales": lexicon.scales,
    }


@dataclasses.dataclass(frozen=True)
class TextGraph:
    """Does to tensors what `trainer.text.embedding` does to arrays.

    Attributes:
        arrays: those of `arrays_of`.
        vectors: `[keys, dim]`.
        norms: `[keys]`. The vectors divided by these are unit vectors.
    """

    tokenizer: Tokenizer
    arrays: Mapping[str, tf.Tensor]
    vectors: tf.Tensor
    norms: tf.Tensor

    def embed(self, texts: tf.Tensor) -> tf.Tensor:
        """`[n, dim]` vectors of `[n]` texts."""
        tokens = self.tokenizer.tokens(texts)
        size = tf.size(texts, tf.int64)
        weights = self.arrays["weights"]

        known = true_indices(tokens.positions >= 0)
        positions = tf.gather(tokens.positions, known)
        known_owners = tf.gather(tokens.owners, known)
        known_sums = self._unit_sums(size, known_owners, positions, tf.gather(weights, positions))

        unseen, guesses, guess_rows = self._guess_unseen(tokens)
        unseen_owners = tf.gather(tokens.owners, unseen)
        unseen_weights = tf.fill(tf.shape(unseen), weights[-1])
        unseen_sums = _weighted_sums(size, unseen_owners, guess_rows, unseen_weights, guesses)
        return tf.math.l2_normalize(known_sums + unseen_sums, axis=1)

    def token_vectors(self, tokens: Tokens) -> tf.Tensor:
        """`[tokens, dim]`: each token's unit vector, or its guess."""
        positions = tf.maximum(tokens.positions, 0)
        vectors = tf.gather(self.vectors, positions) / tf.gather(self.norms, positions)[:, None]
        unseen, guesses, guess_rows = self._guess_unseen(tokens)
        return tf.tensor_scatter_nd_update(vectors, unseen[:, None], tf.gather(guesses, guess_rows))

    def _guess_unseen(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Which tokens are unseen, the guesses for the distinct ones, and each one's row there."""
        unseen = true_indices(tokens.positions < 0)
        words, guess_rows = tf.unique(tf.gather(tokens.words, unseen), tf.int64)
        return unseen, self._guess(words), guess_rows

    def _guess(self, words: tf.Tensor) -> tf.Tensor:
        """`[words, dim]` unit vectors from the spelling alone, or zeros."""
        size = tf.size(words, tf.int64)
        owners, positions, shared_ngrams = self._similar_words(words)
        scores = shared_ngrams * tf.gather(self.arrays["scales"], positions)
        best_scores = tf.math.unsorted_segment_max(scores, owners, size)
        excess = scores / tf.gather(best_scores, owners) - LEAST_SCORE

        kept = true_indices(excess > 0)
        weights = tf.gather(excess**2, kept)
        sums = self._unit_sums(size, tf.gather(owners, kept), tf.gather(positions, kept), weights)
        return tf.math.l2_normalize(sums, axis=1)

    def _similar_words(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each pair of one of `words` and a known word that share n-grams.

        Returns:
            The indices in `words`, the known words' positions, and how many n-grams they share.
        """
        index = self.arrays
        owners, hashes = _hashed_ngrams(words)
        found = tf.raw_ops.LowerBound(sorted_inputs=index["hashes"][None], values=hashes[None])[0]
        is_indexed = tf.gather(index["hashes"], found) == hashes
        starts = tf.gather(index["starts"], found)
        stops = tf.where(is_indexed, tf.gather(index["starts"], found + 1), starts)

        # One item for each n-gram and each known word that has it.
        splits, places = tf.raw_ops.RaggedRange(starts=starts, limits=stops, deltas=1)
        owners = tf.gather(owners, lists_of_items(splits))
        positions = tf.cast(tf.gather(index["positions"], places), tf.int64)

        pairs, pair_ids = tf.unique(owners * 2**32 + positions)
        ones = tf.ones_like(pair_ids, tf.float32)
        shared_ngrams = tf.math.unsorted_segment_sum(ones, pair_ids, tf.size(pairs))
        return pairs // 2**32, pairs % 2**32, shared_ngrams

    def _unit_sums(
        self, size: tf.Tensor, owners: tf.Tensor, positions: tf.Tensor, weights: tf.Tensor
    ) -> tf.Tensor:
        """`[size, dim]` weighted sums of the unit vectors of known keys."""
        weights /= tf.gather(self.norms, positions)
        return _weighted_sums(size, owners, positions, weights, self.vectors)


def _hashed_ngrams(words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The owners and hashes of `ngrams.hashed_ngrams`, with all lengths in one list."""
    is_guessed = tf.strings.length(words, unit="UTF8_CHAR") <= LONGEST_GUESSED
    spaced = tf.strings.join([" ", tf.where(is_guessed, words, ""), " "])
    splits, letters = tf.raw_ops.UnicodeDecode(input=spaced, input_encoding="UTF-8")
    owners = lists_of_items(splits)
    letters = tf.cast(letters, tf.int64)

    # Hash every run of letters, even across two words, and then keep those within one.
    first_owners, last_owners, all_hashes = [], [], []
    hashes = letters
    for length in range(2, ngrams.LENGTHS.stop):
        hashes = hashes[:-1] * ngrams.HASH_FACTOR + letters[length - 1 :]
        if length in ngrams.LENGTHS:
            first_owners.append(owners[: 1 - length])
            last_owners.append(owners[length - 1 :])
            all_hashes.append(hashes)
    owners = tf.concat(first_owners, 0)
    within_a_word = true_indices(owners == tf.concat(last_owners, 0))
    return tf.gather(owners, within_a_word), tf.gather(tf.concat(all_hashes, 0), within_a_word)


def _weighted_sums(
    size: tf.Tensor, owners: tf.Tensor, rows: tf.Tensor, weights: tf.Tensor, table: tf.Tensor
) -> tf.Tensor:
    """`[size, dim]`: each owner's weighted sum of a table's rows, without a copy of each row."""
    return tf.raw_ops.SparseTensorDenseMatMul(
        a_indices=tf.stack([owners, rows], axis=1),
        a_values=weights,
        a_shape=tf.stack([size, tf.shape(table, tf.int64)[0]]),
        b=table,
    )
