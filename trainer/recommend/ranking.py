"""Picks the best of many scores, by position. Its ranking of rows is exact."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trainer.config.options import whole
from trainer.model.factorization import Factorization, listed_cells
from trainer.model.side import Lists
from trainer.recommend.signals.scorer import all_scores, unseen_scores

# `_top_entries` divides a row's columns into at least this many groups.
_GROUPS = 256
_LOWEST_SCORE = np.finfo(np.float32).min


class Ranked(NamedTuple):
    """Some rows' best columns, as flat arrays of one length. Ranks start at 1."""

    rows: np.ndarray
    columns: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray


def rank(
    model: Factorization, queries: np.ndarray, top: int, seen: Lists | None
) -> Iterator[Ranked]:
    """Yields the `top` columns by score, for some rows at a time. Ties go by position.

    Args:
        queries: the positions of the rows.
        seen: the columns to leave out for each of the model's rows. They must include its own.
            With `None`, a row's own columns are ranked too.
    """
    top = whole("--top", top, 1)
    score_batches = all_scores if seen is None else unseen_scores
    for rows, scores in score_batches(model, queries):
        ranked = best_of(rows, scores, top, seen)
        yield ranked._replace(scores=model.specification.in_units(ranked.scores))


def best_of(rows: np.ndarray, scores: np.ndarray, top: int, seen: Lists | None) -> Ranked:
    """The `top` columns of some rows, without those that are `seen`.

    Args:
        rows: `[n]` positions.
        scores: their `[n, columns]` scores, which this overwrites.
    """
    if seen is not None:
        scores[listed_cells(seen, rows)] = -np.inf
    owners, columns, ranks = _top_entries(scores, top)
    return Ranked(rows[owners], columns, ranks, scores[owners, columns])


def _top_entries(scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and ranks of each row's `top` finite scores.

    The `top`-th largest of the groups' maxima is a floor that few scores pass, and finding it is
    several times faster than a partition of each row.
    """
    height, width = scores.shape
    groups = min(width, max(_GROUPS, 4 * top))
    grouped = scores[:, : width // groups * groups].reshape(height, -1, groups)
    floors = np.sort(grouped.max(axis=1), axis=1)[:, -min(top, groups), None]
    passes = scores >= np.maximum(floors, _LOWEST_SCORE)
    rows, columns = np.divmod(np.flatnonzero(passes), width)

    order = np.lexsort((-scores[rows, columns], rows))
    rows, columns = rows[order], columns[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1
    kept = ranks <= top
    return rows[kept], columns[kept], ranks[kept]


def best_places(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` largest of `[n]` scores, best first, without any that is -inf."""
    floor = np.partition(scores, -count)[-count] if count < len(scores) else _LOWEST_SCORE
    (places,) = (scores >= max(_LOWEST_SCORE, floor)).nonzero()
    return places[(-scores[places]).argsort(kind="stable")[:count]]
