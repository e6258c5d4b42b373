"""Moves each word's vector a little towards those of words that are spelled like it.

A word's letter n-grams each stand for the mean direction of the other words that have them. Their
sum is a guess at the word's own direction, which a regression scales: where spelling says nothing
about use, as with product codes, the slope is near 0 and so is the move.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from trainer.model import sphere

_LENGTHS = range(3, 7)
# An n-gram's mean is shrunk as if this many more words had it, with no direction in common.
_PSEUDOWORDS = 3
_DIMS_AT_ONCE = 32
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def add_spelling(words: Sequence[str], vectors: np.ndarray, weight: float) -> None:
    """Add `weight` times the scaled guess to the `[words, dim]` centred vectors, in place."""
    has = _shared_ngrams(words)
    sharers = has.sum(axis=0)
    averages = scipy.sparse.csr_array(has * (1 / (sharers - 1 + _PSEUDOWORDS)).astype(np.float32))
    own_share = averages.sum(axis=1)[:, None]
    spread = np.sqrt(np.maximum(has.sum(axis=1), 1))[:, None]
    norms = sphere.norms(vectors)[:, None]

    guesses, agreement, size = np.empty_like(vectors), 0.0, 0.0
    for start in range(0, vectors.shape[1], _DIMS_AT_ONCE):
        part = slice(start, start + _DIMS_AT_ONCE)
        units = vectors[:, part] / norms
        guess = (averages @ (has.T @ units) - own_share * units) / spread
        agreement += float(np.vdot(guess, units))
        size += float(np.vdot(guess, guess))
        guesses[:, part] = guess
    if agreement > 0:
        guesses *= weight * agreement / size * norms
        vectors += guesses


def _shared_ngrams(words: Sequence[str]) -> scipy.sparse.csr_array:
    """`[words, n-grams]` ones, for the n-grams in two words or more. A space marks each end."""
    text = "".join(f" {word} " for word in words)
    letters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.repeat(np.arange(len(words), dtype=np.int32), [len(word) + 2 for word in words])
    hashes, blocks = letters.astype(np.uint64), []
    for length in range(2, _LENGTHS.stop):
        hashes = hashes[:-1] * _HASH_FACTOR + letters[length - 1 :]
        if length in _LENGTHS:
            inside = owners[: len(hashes)] == owners[length - 1 :]
            distinct, numbers = np.unique(hashes[inside], return_inverse=True)
            cells = np.ones(len(numbers), bool), (owners[: len(hashes)][inside], numbers)
            block = scipy.sparse.csc_array(cells, shape=(len(words), len(distinct)))
            blocks.append(block[:, np.diff(block.indptr) > 1])
    return scipy.sparse.hstack(blocks, format="csr", dtype=np.float32)
