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
from trainer.model.ngrams import hashed_ngrams
from trainer.process import release_memory

# An n-gram's mean is shrunk as if this many more words had it, with no direction in common.
_PSEUDOWORDS = 3
_DIMS_AT_ONCE = 64


def add_spelling(words: Sequence[str], vectors: np.ndarray, weight: float) -> None:
    """Add `weight` times the scaled guess to the `[words, dim]` centred vectors, in place."""
    has = _shared_ngrams(words)
    shares = (1 / (np.bincount(has.indices, minlength=has.shape[1]) - 1 + _PSEUDOWORDS)).astype(
        np.float32
    )
    starts, ngrams = has.indptr, has.indices
    del has
    release_memory()
    norms, guesses = sphere.norms(vectors), np.empty_like(vectors)
    _guess(starts, ngrams, shares, vectors, norms, guesses)
    agreement = (np.vecdot(guesses, vectors) / norms).sum(dtype=np.float64)
    if agreement > 0:
        size = np.vecdot(guesses, guesses).sum(dtype=np.float64)
        guesses *= float(weight * agreement / size) * norms[:, None]
        vectors += guesses


@compiled(error_model="numpy")
def _guess(
    starts: Array, ngrams: Array, shares: Array, vectors: Array, norms: Array, out: Array
) -> None:
    """Word `w` has `ngrams[starts[w]:starts[w + 1]]`, in whose means a word has these `shares`."""
    width = _DIMS_AT_ONCE
    sums = np.empty((len(shares), width), np.float32)
    unit, guess = np.zeros(width, np.float32), np.empty(width, np.float32)
    for first in range(0, vectors.shape[1], width):
        dims = slice(first, first + width)
        sums.fill(0)
        for word in range(len(vectors)):
            part = vectors[word, dims]
            for dim in range(len(part)):
                unit[dim] = part[dim] / norms[word]
            for at in range(starts[word], starts[word + 1]):
                ngram = ngrams[at]
                for dim in range(width):
                    sums[ngram, dim] += unit[dim]
        for word in range(len(vectors)):
            own_share, size = np.float32(0), max(starts[word + 1] - starts[word], 1)
            guess.fill(0)
            for at in range(starts[word], starts[word + 1]):
                ngram, share = ngrams[at], shares[ngrams[at]]
                own_share += share
                for dim in range(width):
                    guess[dim] += share * sums[ngram, dim]
            own_share, spread = own_share / norms[word], np.float32(size**0.5)
            part, result = vectors[word, dims], out[word, dims]
            for dim in range(len(part)):
                result[dim] = (guess[dim] - own_share * part[dim]) / spread


def _shared_ngrams(words: Sequence[str]) -> scipy.sparse.csr_array:
    """`[words, n-grams]` ones, for the n-grams in two words or more."""
    blocks = [_shared(owners, hashes, len(words)) for owners, hashes in hashed_ngrams(words)]
    return scipy.sparse.hstack(blocks, format="csr")


def _shared(owners: Array, hashes: Array, words: int) -> scipy.sparse.csr_array:
    """The same for the n-grams of one length."""
    order = np.argsort(hashes).astype(owners.dtype if len(hashes) < 2**31 else int)
    hashes = hashes[order]
    starts = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1], True][: len(hashes) + 1])
    cells = np.ones(len(order), bool), owners[order], starts.astype(order.dtype)
    block = scipy.sparse.csc_array(cells, shape=(words, len(starts) - 1))
    block.sum_duplicates()
    return block[:, np.diff(block.indptr) > 1].tocsr()
