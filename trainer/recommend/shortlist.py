"""Finds one visitor's best columns among those that are allowed."""

import numpy as np

from trainer.recommend.index.search import DEPTH, Index
from trainer.recommend.ranker import Query
from trainer.recommend.ranking import best_places

# A filter that lets a smaller share through is scored as quickly without an index.
_NARROW_SHARE = 0.01


class Allowed:
    """The columns that a filter lets through.

    Attributes:
        mask: `[columns]`, whether it lets each through.
        columns: the positions of those.
    """

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        self.columns = np.flatnonzero(mask)


Shortlist = tuple[np.ndarray, np.ndarray]
"""The positions of some columns and their scores, best first. Ties go by position."""


def exact_shortlist(
    query: Query, count: int, allowed: Allowed | None, excluded: np.ndarray
) -> Shortlist:
    """The `count` best columns that are `allowed`, and not among the `excluded` positions."""
    left_out = np.concatenate([query.left_out, excluded])
    if allowed:
        return _best_among(query, allowed.columns, left_out, count)
    scores = query.scores()
    scores[left_out] = -np.inf
    best = best_places(scores, count)
    return best, scores[best]


def indexed_shortlist(
    index: Index, query: Query, count: int, allowed: Allowed | None, excluded: np.ndarray
) -> Shortlist:
    """Like `exact_shortlist`, from the index if the visitor's `DEPTH` best columns fill the list.

    Otherwise the list is exact, so neither a filter nor a long past can make it short or poor.
    """
    is_narrow = allowed is not None and len(allowed.columns) < _NARROW_SHARE * len(allowed.mask)
    if count > DEPTH or is_narrow:
        return exact_shortlist(query, count, allowed, excluded)
    candidates = index.candidates(query)
    scores = query.scores(candidates)
    best = best_places(scores, DEPTH)
    columns, scores = candidates[best], scores[best]
    is_kept = ~np.isin(columns, np.concatenate([query.left_out, excluded]), kind="sort")
    if allowed:
        is_kept &= allowed.mask[columns]
    kept = np.flatnonzero(is_kept)[:count]
    if len(kept) < count:
        return exact_shortlist(query, count, allowed, excluded)
    return columns[kept], scores[kept]


def _best_among(
    query: Query, candidates: np.ndarray, left_out: np.ndarray, count: int
) -> Shortlist:
    """The best of some sorted, distinct candidates."""
    if not len(candidates):
        return candidates, np.empty(0, np.float32)
    scores = query.scores(candidates)
    places = np.minimum(candidates.searchsorted(left_out), len(candidates) - 1)
    scores[places[candidates[places] == left_out]] = -np.inf
    best = best_places(scores, count)
    return candidates[best], scores[best]
