"""Ranks columns for rows, by position, and scores such rankings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trainer.errors import InputError
from trainer.saved.factors import Side

# `(starts, columns)`: row `i` has `columns[starts[i]:starts[i + 1]]`.
Lists = tuple[np.ndarray, np.ndarray]

_SCORES_AT_ONCE = 2**23
_GROUPS = 256


class Ranked(NamedTuple):
    """Some rows' best columns, as flat arrays of one length. Ranks start at 1."""

    rows: np.ndarray
    columns: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray


def rank(
    rows: Side,
    columns: Side,
    queries: np.ndarray,
    top: int,
    seen: Lists | None,
    allowed: np.ndarray | None = None,
) -> Iterator[Ranked]:
    """The `top` columns by the score μ, for the rows at `queries`. Ties go by position.

    Args:
        seen: the columns to leave out, for each row.
        allowed: `[columns]` booleans, false for those to leave out for all rows.
    """
    if top < 1:
        raise InputError(f"--top must be at least 1, not {top}.")
    count = len(columns.keys)
    groups = min(count, max(_GROUPS, 4 * top))
    offsets = columns.biases if allowed is None else np.where(allowed, columns.biases, -np.inf)
    offsets = np.pad(offsets, (0, -count % groups), constant_values=-np.inf)
    batch = max(1, _SCORES_AT_ONCE // len(offsets))
    for start in range(0, len(queries), batch):
        own = queries[start : start + batch]
        scores = np.zeros((len(own), len(offsets)), np.float32)
        np.matmul(rows.factors[own], columns.factors.T, out=scores[:, :count])
        scores += offsets
        if seen is not None:
            scores[_cells_of(seen, own)] = -np.inf
        at, best, ranks = _best(scores, top, groups)
        yield Ranked(own[at], best, ranks, scores[at, best] + rows.biases[own[at]])


def ranking_figures(
    rows: Side, columns: Side, seen: Lists, wanted: Lists, queries: np.ndarray, top: int
) -> dict[str, float]:
    """Mean NDCG and recall over the rows at `queries`, each of which has a wanted column.

    A wanted column of -1 is one that the model does not know, and so is missed.
    """
    owners, targets = _cells_of(wanted, queries)
    width = len(columns.keys) + 1
    codes = np.unique(queries[owners] * np.int64(width) + targets + 1)
    gains, hits = np.zeros((2, len(rows.keys)))
    for ranked in rank(rows, columns, queries, top, seen):
        own = ranked.rows * np.int64(width) + ranked.columns + 1
        found = codes[np.minimum(np.searchsorted(codes, own), len(codes) - 1)] == own
        np.add.at(gains, ranked.rows[found], 1 / np.log2(ranked.ranks[found] + 1))
        np.add.at(hits, ranked.rows[found], 1)
    sizes = np.diff(wanted[0])[queries]
    ideal = np.cumsum(1 / np.log2(np.arange(min(top, sizes.max())) + 2))
    return {
        f"ndcg@{top}": float(np.mean(gains[queries] / ideal[np.minimum(sizes, len(ideal)) - 1])),
        f"recall@{top}": float(np.mean(hits[queries] / sizes)),
    }


def as_lists(rows: np.ndarray, columns: np.ndarray, count: int) -> Lists:
    """The columns of each of `count` rows, from cells in any order."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))])
    return starts, columns[np.argsort(rows, kind="stable")]


def _cells_of(lists: Lists, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each listed cell's place in `queries`, and its column."""
    starts, sizes = lists[0][queries], lists[0][queries + 1] - lists[0][queries]
    owners = np.repeat(np.arange(len(queries)), sizes)
    return owners, lists[1][np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners]]


def _best(scores: np.ndarray, top: int, groups: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and ranks of each row's `top` finite scores.

    The `top`-th largest of the groups' maxima is a floor that few scores pass, and finding it is
    several times faster than a partition of each row.
    """
    maxima = scores.reshape(len(scores), -1, groups).max(axis=1)
    floors = np.sort(maxima, axis=1)[:, -min(top, groups), None]
    passed = scores >= np.maximum(floors, np.finfo(np.float32).min)
    at, columns = np.divmod(np.flatnonzero(passed), scores.shape[1])
    order = np.lexsort((-scores[at, columns], at))
    at, columns = at[order], columns[order]
    ranks = np.arange(len(at)) - np.searchsorted(at, at) + 1
    kept = ranks <= top
    return at[kept], columns[kept], ranks[kept]
