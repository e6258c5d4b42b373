"""Finds texts that lack the query's words, but are near it in meaning.

Some text always has the highest cosine, even if none is on the subject. So a text must have one of
the words nearest to the query, or be as near to it as those words are.
"""

import functools
import string

import numpy as np

from trainer.model import neighbours, ops, sphere
from trainer.model.keys.suggestions import edits
from trainer.model.side import Side
from trainer.text.search import words
from trainer.text.search.index import NO_TERM, Index
from trainer.text.search.query import Query

MOST_TEXTS_TO_SCAN = 10_000
"""Up to this many, comparing a query with every text takes about a millisecond."""

# These four were set with a model of Wikipedia, on two dozen queries that were or were not on the
# subject of some texts. The latter came no nearer than 2.5% of the model's words.
_NEAREST_SHARE = 0.01
_NEAREST_WORDS = 50
_LEAST_WORD_COSINE = 0.4
_LEAST_TEXT_COSINE = 0.2
# An unknown word of these lengths that is one edit from a known one is taken for a typing error.
_MISTYPED_LENGTHS = range(5, 30)


def related_texts(index: Index, query: Query, vector: np.ndarray) -> np.ndarray:
    """The positions of the texts that are near the query's `[dim]` unit vector."""
    asked = [word for word, term in zip(query.words, query.terms, strict=True) if term != NO_TERM]
    # Any run of letters gets a guess at a vector, which alone means nothing.
    if not (vector.any() and any(_is_nearly_known(word, index.side) for word in asked)):
        return np.zeros(0, np.int64)

    word_cosines = neighbours.cosines(index.side, vector)
    positions = _texts_with(index, _nearest_words(index.side, word_cosines))
    vectors = index.documents.vectors
    if len(index) <= MOST_TEXTS_TO_SCAN:
        least = np.quantile(word_cosines, 1 - _NEAREST_SHARE)
        positions = np.union1d(positions, np.flatnonzero(vectors @ vector >= least))
    return positions[vectors[positions] @ vector >= _LEAST_TEXT_COSINE]


def _texts_with(index: Index, some_words: list[str]) -> np.ndarray:
    terms = np.array([term for term in map(index.term_of, some_words) if term >= 0], np.int64)
    _, entries = ops.spans(index.postings.starts, terms)
    return np.unique(index.postings.texts[entries]).astype(np.int64)


def _nearest_words(side: Side, cosines: np.ndarray) -> list[str]:
    """In lower case, and only those that are nearer than any would be by chance."""
    least = max(_LEAST_WORD_COSINE, _highest_cosine_by_chance(*side.vectors.shape))
    nearest = neighbours.best(side, cosines, _NEAREST_WORDS, without=np.zeros(0, np.int64))
    return [words.word_of(key) for key, cosine in nearest if cosine >= least]


@functools.cache
def _highest_cosine_by_chance(word_count: int, dim: int) -> float:
    return 1 - sphere.expected_nearest_distance(word_count, dim, "cosine")


def _is_nearly_known(word: str, side: Side) -> bool:
    if word in side:
        return True
    if len(word) not in _MISTYPED_LENGTHS or not word.isalpha():
        return False
    return not side.positions.keys().isdisjoint(edits(word, set(string.ascii_lowercase + word)))
