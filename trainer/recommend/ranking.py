"""Ranks columns for rows, by position."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trainer.config.options import whole
from trainer.model.factorization import Factorization, listed_cells
from trainer.model.side import Lists
from trainer.recommend.signals.scorer import grids

_GROUPS = 256


class Ranked(NamedTuple):
    """Some rows' best columns, as flat arrays of one length. Ranks start at 1."""

    rows: np.ndarray
    columns: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray


def rank(
    model: Factorization,
    queries: np.ndarray,
    top: int,
    seen: Lists | None,
    allowed: np.ndarray | None = None,
) -> Iterator[Ranked]:
    """The `top` columns by score, but for those `seen` or not `allowed`. Ties go by position."""
    top = whole("--top", top, 1)
    for own, cells in grids(model, queries, own=seen is None):
        scores = cells.score
        if allowed is not None and not allowed.all():
            scores += np.where(allowed, 0, -np.inf).astype(np.float32)
        ranked = best_of(own, scores, top, seen)
        yield ranked._replace(scores=model.specification.in_units(ranked.scores))


def best_of(rows: np.ndarray, scores: np.ndarray, top: int, seen: Lists | None) -> Ranked:
    """From these rows' `[rows, columns]` scores, which it changes."""
    if seen is not None:
        scores[listed_cells(seen, rows)] = -np.inf
    at, best, ranks = _best(scores, top)
    return Ranked(rows[at], best, ranks, scores[at, best])


def _best(scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and ranks of each row's `top` finite scores.

    The `top`-th largest of the groups' maxima is a floor that few scores pass, and finding it is
    several times faster than a partition of each row.
    """
    groups = min(scores.shape[1], max(_GROUPS, 4 * top))
    even = scores[:, : scores.shape[1] // groups * groups]
    maxima = even.reshape(len(scores), -1, groups).max(axis=1)
    floors = np.sort(maxima, axis=1)[:, -min(top, groups), None]
    passed = scores >= np.maximum(floors, np.finfo(np.float32).min)
    at, columns = np.divmod(np.flatnonzero(passed), scores.shape[1])
    order = np.lexsort((-scores[at, columns], at))
    at, columns = at[order], columns[order]
    ranks = np.arange(len(at)) - np.searchsorted(at, at) + 1
    kept = ranks <= top
    return at[kept], columns[kept], ranks[kept]
