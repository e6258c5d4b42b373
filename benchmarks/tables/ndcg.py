"""Scores every recommender by the same lines, which share nothing with any of them."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy.sparse

from trainer import Model

TOP = 10


def ndcg(lists: Sequence[Sequence[int]], test: scipy.sparse.csr_array, rows: np.ndarray) -> float:
    """The mean NDCG of a list of columns for each of `rows`. Every test cell has a gain of 1."""
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    scores = []
    for row, columns in zip(rows, lists, strict=True):
        wanted = test.indices[test.indptr[row] : test.indptr[row + 1]]
        scores.append(discounts @ np.isin(columns, wanted) / discounts[: len(wanted)].sum())
    return float(np.mean(scores))


def testable(training: scipy.sparse.csr_array, test: scipy.sparse.csr_array) -> np.ndarray:
    """The rows that have cells on both sides of the split."""
    return np.flatnonzero((np.diff(training.indptr) > 0) & (np.diff(test.indptr) > 0))


def ours(model: Model, rows: np.ndarray) -> list[list[int]]:
    """The lists of a model whose identifiers are positions."""
    return [[int(key) for key, _ in model.recommend(str(row), TOP)] for row in rows]


def most_popular(training: scipy.sparse.csr_array, rows: np.ndarray) -> list[np.ndarray]:
    """For each of `rows`, the columns with the most cells that it does not have."""
    order = np.argsort(-np.bincount(training.indices), kind="stable")
    lists = []
    for row in rows:
        seen = training.indices[training.indptr[row] : training.indptr[row + 1]]
        head = order[: TOP + len(seen)]
        lists.append(head[~np.isin(head, seen)][:TOP])
    return lists


def of_lists(
    lists: Mapping[str, Sequence[str]], wanted: Mapping[str, set[str]], top: int = TOP
) -> tuple[float, float]:
    """The mean NDCG and recall over the rows that want something."""
    discounts = 1 / np.log2(np.arange(top) + 2)
    scores = []
    for row, columns in wanted.items():
        if columns:
            hits = np.array([key in columns for key in lists[row]])
            gain = discounts[: len(hits)] @ hits
            scores.append([gain / discounts[: len(columns)].sum(), hits.sum() / len(columns)])
    return tuple(np.mean(scores, axis=0).tolist())
