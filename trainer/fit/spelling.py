"""Moves each word's vector a little towards those of words that are spelled like it.

A word's letter n-grams each stand for the mean direction of the other words that have them. Their
sum is a guess at the word's own direction, which a regression scales: where spelling says nothing
about use, as with product codes, the slope is near 0 and so is the move.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.model import sphere
from trainer.model.keys.ngrams import hashed_ngrams
from trainer.process import release_memory

# An n-gram's mean is shrunk as if this many more words had it, with no direction in common.
_PSEUDOWORDS = 3
# The n-grams' sums are held for so many dimensions at a time, to bound the memory.
_DIMS_AT_ONCE = 64


def add_spelling(words: Sequence[str], vectors: np.ndarray, weight: float) -> None:
    """Adds `weight` times the scaled guess to the `[words, dim]` centred vectors, in place."""
    starts, ngrams, shares = _index_ngrams(words)
    release_memory()
    norms = sphere.norms(vectors)
    guesses = np.empty_like(vectors)
    _guess_directions(starts, ngrams, shares, vectors, norms, guesses)

    # The least-squares regression of the words' directions on the guesses.
    covariance = (np.vecdot(guesses, vectors) / norms).sum(dtype=np.float64)
    if covariance > 0:
        variance = np.vecdot(guesses, guesses).sum(dtype=np.float64)
        guesses *= float(weight * covariance / variance) * norms[:, None]
        vectors += guesses


def _index_ngrams(words: Sequence[str]) -> tuple[Array, Array, Array]:
    """The n-grams that are in two words or more.

    Returns:
        `starts` and `ngrams`, such that word `w` has `ngrams[starts[w]:starts[w + 1]]`, and for
        each n-gram the share that one other word has in its mean.
    """
    blocks = [_shared_ngrams(owners, hashes, len(words)) for owners, hashes in hashed_ngrams(words)]
    incidence = scipy.sparse.hstack(blocks, format="csr")
    del blocks
    other_words = np.bincount(incidence.indices, minlength=incidence.shape[1]) - 1
    shares = 1 / (other_words + _PSEUDOWORDS)
    return incidence.indptr, incidence.indices, shares.astype(np.float32)


def _shared_ngrams(owners: Array, hashes: Array, words: int) -> scipy.sparse.csr_array:
    """`[words, n-grams]` ones, for the n-grams of one length that are in two words or more.

    Args:
        owners, hashes: the word and the hash of each occurrence of an n-gram.
    """
    index_type = owners.dtype if len(hashes) < 2**31 else np.dtype(np.int64)
    order = np.argsort(hashes).astype(index_type)
    hashes = hashes[order]
    is_boundary = np.ones(len(hashes) + 1, bool)
    is_boundary[1:-1] = hashes[1:] != hashes[:-1]
    starts = np.flatnonzero(is_boundary).astype(index_type)

    ones = np.ones(len(order), bool)
    block = scipy.sparse.csc_array((ones, owners[order], starts), shape=(words, len(starts) - 1))
    block.sum_duplicates()
    return block[:, np.diff(block.indptr) > 1].tocsr()


@compiled(error_model="numpy")
def _guess_directions(
    starts: Array, ngrams: Array, shares: Array, vectors: Array, norms: Array, guesses: Array
) -> None:
    """Fills `[words, dim]` guesses. The first three arguments are from `_index_ngrams`."""
    width = _DIMS_AT_ONCE
    sums = np.empty((len(shares), width), np.float32)
    unit = np.zeros(width, np.float32)
    guess = np.empty(width, np.float32)
    for first in range(0, vectors.shape[1], width):
        dims = slice(first, first + width)

        # Each n-gram's sum of the directions of all its words.
        sums.fill(0)
        for word in range(len(vectors)):
            vector = vectors[word, dims]
            for dim in range(len(vector)):
                unit[dim] = vector[dim] / norms[word]
            for index in range(starts[word], starts[word + 1]):
                ngram = ngrams[index]
                for dim in range(width):
                    sums[ngram, dim] += unit[dim]

        # Each word's sum of its n-grams' means, less what it has put into them itself.
        for word in range(len(vectors)):
            self_share = np.float32(0)
            guess.fill(0)
            for index in range(starts[word], starts[word + 1]):
                ngram = ngrams[index]
                share = shares[ngram]
                self_share += share
                for dim in range(width):
                    guess[dim] += share * sums[ngram, dim]
            self_weight = self_share / norms[word]
            root_count = np.float32(max(starts[word + 1] - starts[word], 1) ** 0.5)
            vector = vectors[word, dims]
            result = guesses[word, dims]
            for dim in range(len(vector)):
                result[dim] = (guess[dim] - self_weight * vector[dim]) / root_count
