"""Ranks the rows for one column, some rows at a time, by the score that `recommend` gives them."""

import logging
from collections.abc import Iterator

import numpy as np

from trainer.config.options import whole
from trainer.counting import paging
from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.recommend.ranking import best_places
from trainer.recommend.signals.past import REPEAT_SIGNALS, Past, past_of
from trainer.recommend.signals.stored import Links, links_of

logger = logging.getLogger(__name__)


def audience(
    model: Factorization, column: str, top: int = 10, *, new: bool = False
) -> list[tuple[str, float]]:
    """Gives `(row, score)` pairs, best first: the rows that are likeliest to have a column next.

    Args:
        column: its key or its name. It may be a new one, which is known by its features alone.
        top: the most pairs to give.
        new: leave out the rows that have had the column.
    """
    model.specification.kind.require_table("An audience")
    assert model.seen is not None
    top = whole("--top", top, 1)
    position = model.columns.locate([str(column)])
    leads = {kind: _links_to(links, position.item()) for kind, links in links_of(model).items()}

    best_rows, best_scores = np.empty(0, np.int64), np.empty(0, np.float32)
    for batch in _batches(model, model.seen[0]):
        past = past_of(model, batch)
        scores = _scores(model, batch, position, past, leads)
        if new:
            scores[past.owners[past.columns == position]] = -np.inf
        rows, scores = np.append(best_rows, batch), np.append(best_scores, scores)
        best = best_places(scores, top)
        best_rows, best_scores = rows[best], scores[best]

    if not len(best_rows):
        logger.warning("The audience is empty, as every row has had %r.", column)
    keys = [model.rows.keys[row] for row in best_rows.tolist()]
    return list(zip(keys, model.specification.in_units(best_scores).tolist(), strict=True))


def _batches(model: Factorization, starts: np.ndarray) -> Iterator[np.ndarray]:
    """Yields runs of rows whose factors and whose cells both take little memory."""
    for run in paging.slices(model.rows.factors.shape):
        for rows in paging.row_ranges(starts[run.start : run.stop + 1] - starts[run.start]):
            yield np.arange(rows.start, rows.stop) + run.start


def _links_to(links: Links, column: int) -> np.ndarray:
    """`[columns]`: the weight of the link from each column to this one."""
    found = [
        run.start + np.flatnonzero(targets == column)
        for run, targets in paging.in_slices(links.columns)
    ]
    places = np.concatenate(found)
    weights = np.zeros(len(links.starts) - 1, np.float32)
    weights[np.searchsorted(links.starts, places, "right") - 1] = paging.take(links.weights, places)
    return weights


def _scores(
    model: Factorization,
    rows: np.ndarray,
    column: np.ndarray,
    past: Past,
    leads: dict[str, np.ndarray],
) -> np.ndarray:
    """The `[n]` scores of `[n]` rows with the `[1]` column.

    Args:
        past: that of the rows.
        leads: `_links_to` the column, by their kind.
    """
    signals = {}
    for kind, weights in leads.items():
        amounts = past.parameters["weight"] * weights[past.columns]
        signals[kind] = np.log1p(ops.sums_by(amounts, past.owners, past.count))
    for name in REPEAT_SIGNALS:
        if name in past.parameters:
            amounts = past.parameters[name] * (past.columns == column)
            signals[name] = ops.sums_by(amounts, past.owners, past.count)
    shared = model.specification.likelihood.shared
    cells = model.scorer.pairs(model.rows.encode(rows), model.columns.encode(column), shared)
    return cells.paired(signals).score
