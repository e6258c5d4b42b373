"""How well a model predicts and ranks filled cells that training did not see."""

import numpy as np

from trainer.model.factorization import Factorization, Lists, listed_cells
from trainer.query.predictive import Predictive, tails
from trainer.query.ranking import rank


def log_probs(predictive: Predictive, cells: np.ndarray) -> np.ndarray:
    """The log-probability of each of some `trainer.data.cells.CELL` records."""
    batches = predictive.batches(cells["row"], cells["column"])
    return np.concatenate([batch.log_prob(cells["value"][part]) for part, batch in batches])


def coverage(predictive: Predictive, cells: np.ndarray, level: float) -> float:
    """The share of the cells inside their central intervals.

    A count's interval is the one given that it is not zero: nearly every plain one is `[0, 0]`.
    A whole number on an interval's end counts in part, by the part of its probability that the
    interval needs. So a true model scores `level` however coarse the counts are.
    """
    lower, upper = tails(level)
    covered = 0.0
    for part, batch in predictive.batches(cells["row"], cells["column"]):
        values = cells["value"][part]
        ends = np.stack([np.ceil(values) - 1, np.ceil(values)]) if batch.discrete else values[None]
        above = batch.survival(ends)
        if predictive.kind.absent_is_zero:
            above = above / np.maximum(batch.survival(0.0), np.finfo(float).tiny)
        start, end = 1 - above[0], 1 - above[-1]
        inside = np.clip(end, lower, upper) - np.clip(start, lower, upper)
        on_point = ((lower <= end) & (end <= upper)).astype(float)
        covered += np.divide(inside, end - start, out=on_point, where=end > start).sum()
    return float(covered / len(cells))


def ranking_metrics(
    model: Factorization, seen: Lists, wanted: Lists, queries: np.ndarray, top: int
) -> dict[str, float]:
    """Mean NDCG and recall over the rows at `queries`, each of which has a wanted column.

    A wanted column of -1 is one that the model does not know, and so is missed.
    """
    owners, targets = listed_cells(wanted, queries)
    width = len(model.columns) + 1
    codes = np.unique(queries[owners] * np.int64(width) + targets + 1)
    gains, hits = np.zeros((2, len(model.rows)))
    for ranked in rank(model, queries, top, seen):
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
