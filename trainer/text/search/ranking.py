"""Ranks an index's texts for a query.

1. BM25 and the query's names pick the candidates.
2. Each gets its BM25 score, its neighbours' support and its cosine with the query, from 0 to 1 in
   all, and 1 more for each name that it has exactly.
3. If they are too few, texts that are only near in meaning follow, with scores below 0.
"""

from typing import NamedTuple

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.text.search import meaning, names
from trainer.text.search.bm25 import Bm25, highest
from trainer.text.search.index import Index
from trainer.text.search.query import Query

# These four were tuned together, on the judgements of Cranfield and CISI and on queries for known
# items, with models of the collection, of Wikipedia and of 30 lines.
_CANDIDATES = 50
# Only a neighbour that matches the query well counts for much,
_MATCH_POWER = 3
# and only a text that holds nearly all of the query can do without its neighbours.
_COVERAGE_POWER = 4
# That of the cosine beside BM25's 1, for a model that knows every word of the texts.
_COSINE_WEIGHT = 0.6

# No term's BM25 weight reaches this.
_WEIGHT_BOUND = 32


class Ranking(NamedTuple):
    """The `positions` of some texts, best first, with their `scores` and `cosines`."""

    positions: np.ndarray
    scores: np.ndarray
    cosines: np.ndarray


def rank(index: Index, query: Query, vector: np.ndarray, top: int) -> Ranking:
    """The best texts, of which there are at most `top`. Of two copies, the earlier is first.

    Args:
        vector: the query's `[dim]` unit vector. With zeros, the model plays no part.
    """
    top = min(top, len(index))
    bm25 = Bm25.of(index, query)
    exact = names.exact_matches(index, query, bm25)
    if not exact and names.is_code(query):
        return Ranking(np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, np.float32))

    found = _by_words(index, bm25, exact, vector, top)
    count = len(found.positions)
    # Among many texts, a query with few matches asks for something rare, and gets only those.
    is_rare = count > 0 and len(index) > meaning.MOST_TEXTS_TO_SCAN
    if count == top or is_rare or names.is_code(query):
        return found
    related = np.setdiff1d(meaning.related_texts(index, query, vector), found.positions)
    cosines = _cosines(related, index.documents.vectors, vector)
    order = highest(cosines, top - count)
    further = related[order], cosines[order] - 1, cosines[order]
    return Ranking(*map(np.concatenate, zip(found, further, strict=True)))


def _by_words(
    index: Index, bm25: Bm25, exact: list[np.ndarray], vector: np.ndarray, top: int
) -> Ranking:
    """Ranks the texts that share a term with the query, or are among the `exact` matches."""
    count = max(top, _CANDIDATES)
    if exact:
        candidates, name_counts = _exact_first(bm25, exact, count)
    else:
        candidates = highest(bm25.scores, count)
    cosines = _cosines(candidates, index.documents.vectors, vector)
    scores = _blend(
        candidates,
        bm25.coverage(candidates),
        cosines,
        _COSINE_WEIGHT * index.known_share,
        bm25.scores,
        index.neighbours.positions,
        index.neighbours.shares,
    )
    if exact:
        scores += name_counts
    order = highest(scores, top)
    return Ranking(candidates[order], scores[order], cosines[order])


def _exact_first(bm25: Bm25, exact: list[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The candidates, by how many names they have and then by BM25, and those numbers."""
    scores = bm25.scores  # raised and then restored, as a copy would take longer than the query
    step = np.float32(_WEIGHT_BOUND * (len(bm25.terms) + 1))
    named = np.concatenate(exact)
    earlier = scores[named]
    np.add.at(scores, named, step)
    candidates = highest(scores, count)
    name_counts = scores[candidates] // step
    scores[named] = earlier
    return candidates, name_counts


@compiled(error_model="numpy")
def _blend(
    candidates: Array,
    coverage: Array,
    cosines: Array,
    cosine_weight: float,
    bm25_scores: Array,
    neighbours: Array,
    shares: Array,
) -> Array:
    """The candidates' scores from 0 to 1, by their own match, their support and their cosines.

    Texts on the query's topic lie near each other, so a text's support is how well its neighbours
    match. But one that holds the whole query may be the only one wanted, and supports itself.

    Args:
        candidates, coverage, cosines: `[candidates]`.
        bm25_scores: `[texts]`.
        neighbours, shares: `[texts, neighbours]`.
    """
    best = 1e-30
    for text in candidates:
        best = max(best, bm25_scores[text])
    scores = np.empty(len(candidates), np.float32)
    for at, text in enumerate(candidates):
        match = bm25_scores[text] / best
        of_neighbours = 0.0
        for place in range(neighbours.shape[1]):
            neighbour_match = min(bm25_scores[neighbours[text, place]] / best, 1)
            of_neighbours += shares[text, place] * neighbour_match**_MATCH_POWER
        reliance = coverage[at] ** _COVERAGE_POWER
        support = reliance * match**_MATCH_POWER + (1 - reliance) * of_neighbours
        scores[at] = (match + support + cosine_weight * (cosines[at] + 1)) / (2 + 2 * cosine_weight)
    return scores


@compiled(fastmath={"contract", "reassoc"})
def _cosines(positions: Array, vectors: Array, query: Array) -> Array:
    """`vectors[positions] @ query`, with no copy, and equal for equal vectors."""
    out = np.empty(len(positions), np.float32)
    for at, text in enumerate(positions):
        vector = vectors[text]
        total = np.float32(0)
        for dim in range(len(query)):
            total += vector[dim] * query[dim]
        out[at] = min(max(float(total), -1.0), 1.0)
    return out
