"""Ranks columns for rows, by position."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trainer.model.factorization import Factorization, Lists, listed_cells
from trainer.options import whole

_SCORES_AT_ONCE = 2**23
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
    """The `top` columns by μ, but for those `seen` or not `allowed`. Ties go by position."""
    top = whole("--top", top, 1)
    specification, columns = model.specification, model.columns.encode(slice(None))
    batch = max(1, _SCORES_AT_ONCE // len(model.columns))
    for start in range(0, len(queries), batch):
        own = queries[start : start + batch]
        shared = specification.likelihood.shared
        scores = specification.scorer.grid(model.rows.encode(own), columns, shared).score
        if allowed is not None and not allowed.all():
            scores += np.where(allowed, 0, -np.inf).astype(np.float32)
        if seen is not None:
            scores[listed_cells(seen, own)] = -np.inf
        at, best, ranks = _best(scores, top)
        yield Ranked(own[at], best, ranks, specification.in_units(scores[at, best]))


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
