"""A query's BM25 scores, from the weights that the library gave when the texts were indexed.

The library's own quick search is compiled anew in each process, which takes seconds.
"""

from typing import NamedTuple, Self

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.text.search.index import Index, Postings
from trainer.text.search.query import Query

_BLOCK = 128
# For more results than this, a sort is quicker than inserting each.
_MOST_INSERTED = 500


class Bm25(NamedTuple):
    """The `[texts]` float32 `scores` for a query with these `terms`."""

    postings: Postings
    terms: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, index: Index, query: Query) -> Self:
        """Scores every text."""
        postings = index.postings
        terms = np.array([term for term in query.terms if term >= 0], np.int64)
        scores = _sums(terms, postings.starts, postings.texts, postings.weights, len(index))
        return cls(postings, terms, scores)

    def coverage(self, positions: np.ndarray) -> np.ndarray:
        """The share of the query that each of these texts holds. A rarer term counts for more."""
        postings = self.postings
        return _coverage(positions, self.terms, postings.starts, postings.texts, len(self.scores))


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest float32 values above 0. Of a tie, the first ones."""
    if count <= _MOST_INSERTED:
        return _few_highest(values, count)
    positive = np.flatnonzero(values > 0)
    return positive[np.argsort(-values[positive], kind="stable")[:count]]


@compiled
def _few_highest(values: Array, count: int) -> Array:
    # Such floats are in the order of their bits, and integers are compared many at once.
    bits = values.view(np.int32)
    block_keys = np.empty(-(-len(bits) // _BLOCK), np.int64)
    for block in range(len(block_keys)):
        block_bits = bits[block * _BLOCK : (block + 1) * _BLOCK]
        peak = np.int32(0)
        for at in range(len(block_bits)):
            peak = max(peak, block_bits[at])
        block_keys[block] = _key(peak, block)

    # The highest values lie in the blocks with the highest peaks, and reach the lowest of those.
    best_blocks = _largest(block_keys, count)
    floor = max(best_blocks[-1] >> 32, 1) if len(best_blocks) == count else 1
    keys = np.empty(len(best_blocks) * _BLOCK, np.int64)
    found = 0
    for block_key in best_blocks:
        start = _position(block_key) * _BLOCK
        block_bits = bits[start : start + _BLOCK]
        for at in range(len(block_bits)):
            if block_bits[at] >= floor:
                keys[found] = _key(block_bits[at], start + at)
                found += 1

    positions = _largest(keys[:found], count)
    for at, key in enumerate(positions):
        positions[at] = _position(key)
    return positions


@compiled(inline="always")
def _key(bits: np.int32, position: int) -> np.int64:
    """One integer that is larger for a higher value, and then for an earlier position."""
    return (np.int64(bits) << 32) + (2**32 - 1 - position)


@compiled(inline="always")
def _position(key: int) -> int:
    return 2**32 - 1 - (key & 2**32 - 1)


@compiled
def _largest(keys: Array, count: int) -> Array:
    """The `count` largest positive keys, in falling order."""
    out = np.zeros(min(count, len(keys)), np.int64)
    for filled, key in enumerate(keys):
        if key > out[-1]:
            place = min(filled, len(out) - 1)
            while place and out[place - 1] < key:
                out[place] = out[place - 1]
                place -= 1
            out[place] = key
    return out


@compiled
def _sums(terms: Array, starts: Array, texts: Array, weights: Array, text_count: int) -> Array:
    scores = np.zeros(text_count, np.float32)
    for term in terms:
        holders = texts[starts[term] : starts[term + 1]]
        term_weights = weights[starts[term] : starts[term + 1]]
        for at in range(len(holders)):
            scores[holders[at]] += term_weights[at]
    return scores


@compiled(error_model="numpy")
def _coverage(
    positions: Array, terms: Array, starts: Array, texts: Array, text_count: int
) -> Array:
    held = np.zeros(len(positions))
    total = 1e-30
    for term in terms:
        holders = texts[starts[term] : starts[term + 1]]
        rarity = np.log((text_count + 1) / (len(holders) + 0.5))
        total += rarity
        # All the binary searches go in step, so that none waits for memory or guesses a branch.
        lows = np.zeros(len(positions), np.uint32)
        length = np.uint32(len(holders))
        while length > 1:
            half = np.uint32(length // 2)
            for at in range(len(positions)):
                lows[at] += half * np.uint32(holders[lows[at] + half] <= positions[at])
            length -= half
        for at in range(len(positions)):
            held[at] += rarity * (holders[lows[at]] == positions[at])
    for at in range(len(held)):
        held[at] /= total
    return held
