"""A trained model's cells, by position, with all that their score reads."""

from collections.abc import Iterator

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells

_SCORES_AT_ONCE = 2**23
# A blend passes over its grids many times, so they should stay in the cache.
_BLENDED_AT_ONCE = 2**21


def grids(
    model: Factorization, rows: np.ndarray, own: bool = True
) -> Iterator[tuple[np.ndarray, Cells]]:
    """Some of `rows` at a time, with every column. Without `own`, seen cells are not told apart."""
    specification, columns = model.specification, model.columns.encode(slice(None))
    scorer, shared = specification.scorer, specification.likelihood.shared
    for part in _batches(model, len(rows)):
        cells = scorer.grid(model.rows.encode(rows[part]), columns, shared)
        yield rows[part], cells.paired(_signals(model, rows[part], own) if scorer.weights else {})


def pairs(
    model: Factorization, rows: np.ndarray, columns: np.ndarray, dtype: type = np.float32
) -> Cells:
    """`[n]` cells."""
    sides = model.rows.encode(rows, dtype), model.columns.encode(columns, dtype)
    cells = model.specification.scorer.pairs(*sides, model.specification.likelihood.shared)
    return cells.paired(pair_signals(model, rows, columns) if cells.scorer.weights else {})


def pair_signals(
    model: Factorization, rows: np.ndarray, columns: np.ndarray
) -> dict[str, np.ndarray]:
    """The `Cells.pair` of `[n]` cells."""
    distinct, owners = np.unique_inverse(rows)
    order = np.argsort(owners, kind="stable")
    ordered = owners[order]
    found: dict[str, np.ndarray] = {}
    for part in _batches(model, len(distinct)):
        at = order[slice(*np.searchsorted(ordered, [part.start, part.stop]))]
        for name, grid in _signals(model, distinct[part], own=True).items():
            found.setdefault(name, np.zeros(len(rows), np.float32))
            found[name][at] = grid[owners[at] - part.start, columns[at]]
    return found


def _signals(model: Factorization, rows: np.ndarray, own: bool) -> dict[str, np.ndarray]:
    return model.past_of(rows, own).signals(model.links, len(model.columns))


def _batches(model: Factorization, count: int) -> Iterator[slice]:
    step = max(1, (_BLENDED_AT_ONCE if model.past else _SCORES_AT_ONCE) // len(model.columns))
    return (slice(start, start + step) for start in range(0, count, step))
