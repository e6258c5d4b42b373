"""Which words have which runs of letters. An unseen word's vector is guessed from those."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

LENGTHS = range(3, 7)
"""The lengths of the n-grams."""

HASH_FACTOR = np.int64(0x9E3779B97F4A7C15 - 2**64)
"""The base of the polynomial hash: 2**64 divided by the golden ratio, as a signed integer."""

# Only the most frequent words are indexed. A letter starts four n-grams at most, and one costs 16
# bytes at most, so no index exceeds 64 MiB.
_MOST_LETTERS = 2**20
# An n-gram in more words than this says little about any of them, and would take long to follow.
_MOST_WORDS = 200


def hashed_ngrams(words: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Hashes all the n-grams of some words. A space marks each end of a word.

    Yields:
        For each of `LENGTHS`: the index of the word that each n-gram is in, and its int64 hash.
    """
    text = "".join(f" {word} " for word in words)
    letters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    padded_lengths = [len(word) + 2 for word in words]
    word_of_letter = np.repeat(np.arange(len(words), dtype=np.int32), padded_lengths)

    # `hashes[i]` is that of the n-gram that starts at letter `i`. Each round adds a letter to it.
    hashes = letters.astype(np.int64)
    for length in range(2, LENGTHS.stop):
        hashes = hashes[:-1] * HASH_FACTOR + letters[length - 1 :]
        if length in LENGTHS:
            word_at_start = word_of_letter[: len(hashes)]
            is_in_one_word = word_at_start == word_of_letter[length - 1 :]
            yield word_at_start[is_in_one_word], hashes[is_in_one_word]


@dataclasses.dataclass(frozen=True)
class NgramIndex:
    """An inverted index from n-grams to words.

    The n-gram with the hash `hashes[g]` is in the keys at `positions[starts[g]:starts[g + 1]]`.
    The hashes are sorted.
    """

    hashes: np.ndarray
    starts: np.ndarray
    positions: np.ndarray

    @classmethod
    def of(cls, keys: Sequence[str]) -> Self:
        """Indexes the first of some keys, which are in order of falling frequency."""
        indexed = _indexed_positions(keys)
        words = [keys[position] for position in indexed.tolist()]
        words_by_length, hashes_by_length = zip(*hashed_ngrams(words), strict=True)
        word_of_ngram = np.concatenate(words_by_length)
        hashes = np.concatenate(hashes_by_length)

        distinct, word_counts = np.unique(hashes, return_counts=True)
        is_kept = word_counts <= _MOST_WORDS
        starts = np.concatenate([[0], np.cumsum(word_counts[is_kept])]).astype(np.int32)
        kept_in_order = np.argsort(hashes)[np.repeat(is_kept, word_counts)]
        positions = indexed.astype(np.int32)[word_of_ngram[kept_in_order]]
        return cls(distinct[is_kept], starts, positions)


def _indexed_positions(keys: Sequence[str]) -> np.ndarray:
    """The first keys that are no phrases, up to `_MOST_LETTERS` in all."""
    words = np.flatnonzero([" " not in key for key in keys[:_MOST_LETTERS]])
    letters_so_far = np.cumsum([len(keys[position]) for position in words.tolist()])
    return words[letters_so_far <= _MOST_LETTERS]
