"""Finds one visitor's best columns among those that are allowed."""

import functools

import numpy as np

from trainer.recommend.ranker import Query

# Gathering a column's factors costs about this many times what reading them in order does.
_COST_OF_GATHERING = 4
_LOWEST_SCORE = np.finfo(np.float32).min


class Allowed:
    """The columns that a filter lets through.

    Attributes:
        mask: `[columns]`, whether it lets each through.
        count: how many those are.
    """

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        self.count = np.count_nonzero(mask)

    @functools.cached_property
    def columns(self) -> np.ndarray:
        """Their positions."""
        return np.flatnonzero(self.mask)


def shortlist(
    query: Query, count: int, allowed: Allowed | None, excluded: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and the scores of the `count` best columns, best first. Ties go by position."""
    left_out = np.concatenate([query.left_out, excluded])
    if allowed and _COST_OF_GATHERING * allowed.count < len(allowed.mask):
        return best_among(query, allowed.columns, left_out, count)
    scores = query.scores()
    if allowed:
        scores = np.where(allowed.mask, scores, -np.inf)
    scores[left_out] = -np.inf
    best = best_places(scores, count)
    return best, scores[best]


def best_among(
    query: Query, candidates: np.ndarray, left_out: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Does `shortlist` for some sorted, distinct candidates."""
    if not len(candidates):
        return candidates, np.empty(0, np.float32)
    scores = query.scores(candidates)
    places = np.minimum(candidates.searchsorted(left_out), len(candidates) - 1)
    scores[places[candidates[places] == left_out]] = -np.inf
    best = best_places(scores, count)
    return candidates[best], scores[best]


def best_places(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` largest of `[n]` scores, best first, without any that is -inf."""
    floor = np.partition(scores, -count)[-count] if count < len(scores) else _LOWEST_SCORE
    (places,) = (scores >= max(_LOWEST_SCORE, floor)).nonzero()
    return places[(-scores[places]).argsort(kind="stable")[:count]]
