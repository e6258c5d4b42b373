"""Builds the index of a large catalogue, and keeps it only if it finds the exact lists.

It is an inverted file: k-means divides the columns into lists, and a search scans the most
promising ones. That builds in seconds where a graph takes minutes.
"""

import logging
import math
from typing import Any

import numpy as np

from trainer import threads
from trainer.counting import paging
from trainer.model.factorization import Factorization
from trainer.recommend.index.search import DEPTH, Index
from trainer.recommend.index.stored import IndexArrays, StoredIndexes
from trainer.recommend.ranker import Query, Ranker, Visitor
from trainer.recommend.rankers import rankers_of
from trainer.recommend.ranking import best_places

FEWEST_COLUMNS = 100_000
"""A smaller catalogue is scored whole, in a few milliseconds."""

# The check draws this many visitors of each kind, whose baskets have up to `_LARGEST_BASKET`.
_VISITORS = 64
_LARGEST_BASKET = 8
# For each kind, an index must find this share of the ten best columns, and of the `DEPTH` best.
_LEAST_RECALL = 0.98
# The shares of the catalogue that a search may scan. Beyond them it would gain too little.
_SCANNED_SHARES = 2.0 ** np.arange(-7, -1.5, 0.5)
# k-means sees this many columns for each list.
_SAMPLE_PER_LIST = 40
_K_MEANS_STEPS = 8
# faiss scans fastest if the dimensions are a multiple of this.
_LANES = 16

logger = logging.getLogger(__name__)


def with_indexes(model: Factorization) -> Factorization:
    """The model with an index for each ranker, if its catalogue is large and the index is good."""
    if len(model.columns) < FEWEST_COLUMNS:
        return model
    logger.info("Indexing the %s columns.", f"{len(model.columns):,}")
    visitors = _draw_visitors(model)
    by_ranker = {}
    for ranker in rankers_of(model):
        kinds = [[ranker.query(visitor, False) for visitor in kind] for kind in visitors]
        checked = _checked(_build(ranker, kinds), kinds, ranker)
        if checked:
            by_ranker[ranker.name] = checked
    paging.release_if_large(model.columns.factors)
    return model.with_parts(StoredIndexes(by_ranker)) if by_ranker else model


def _draw_visitors(model: Factorization) -> list[list[Visitor]]:
    """Some rows, some baskets of other rows' columns, and the two together."""
    assert model.seen is not None
    starts, _ = model.seen
    random = np.random.default_rng(0)
    rows, shoppers = random.choice(np.flatnonzero(np.diff(starts)), (2, _VISITORS)).tolist()
    baskets = []
    for row in shoppers:
        size = random.integers(1, _LARGEST_BASKET + 1)
        basket = random.permutation(model.seen_columns(row))[:size]
        baskets.append(Visitor(None, basket.astype(np.int64), np.ones(len(basket), np.float32)))
    in_mid_visit = [basket._replace(row=row) for row, basket in zip(rows, baskets, strict=True)]
    return [[*map(Visitor, rows)], baskets, in_mid_visit]


def _build(ranker: Ranker, kinds: list[list[Query]]) -> IndexArrays:
    """An index of the ranker's points, on axes that suit these queries. It scans nothing yet."""
    import faiss  # slow to import

    faiss.omp_set_num_threads(threads.cores())
    count = len(ranker.model.columns)
    directions = np.concatenate([query.directions() for kind in kinds for query in kind])
    to_points, to_queries = _axes(directions)
    runs = paging.slices((count, len(to_points)))
    points = paging.joined((ranker.points(run) @ to_points).astype(np.float32) for run in runs)
    lists = _inverted_file(points)
    popular = _trusted(ranker.query(Visitor(None), False))
    return IndexArrays(faiss.serialize_index(lists), to_queries[:, :-1], popular, np.zeros(1, int))


def _axes(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two `[k, width]` maps, for points and for directions, that keep their products.

    They whiten the `[n, k]` directions, so that two points are close if their scores are. At least
    the last of the `width` coordinates is 0.
    """
    moments = directions.T.astype(float) @ directions / len(directions)
    # So few directions may miss some axes, which must not be lost.
    diagonal = moments.diagonal() + 1e-6 * np.median(moments.diagonal()) + 1e-12
    root = np.linalg.cholesky((moments + np.diag(diagonal)) / 2)
    padding = (0, 0), (0, _LANES - len(root) % _LANES)
    return np.pad(root, padding), np.pad(np.linalg.inv(root).T, padding).astype(np.float32)


def _inverted_file(points: np.ndarray) -> Any:
    """A faiss index of `[n, width]` points, whose last coordinate is 0.

    In a list's centre, that coordinate is the list's spread, by which a search favours wide lists.
    """
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    count, width = points.shape
    list_count = math.isqrt(count)
    k_means = faiss.Kmeans(width, list_count, niter=_K_MEANS_STEPS, min_points_per_centroid=1)
    k_means.train(paging.sample(points, _SAMPLE_PER_LIST * list_count))
    assigned = [k_means.assign(part) for _, part in paging.in_slices(points)]
    squares, nearest = map(np.concatenate, zip(*assigned, strict=True))
    sizes = np.maximum(np.bincount(nearest, minlength=list_count), 1)
    centres = np.array(k_means.centroids)
    centres[:, -1] = np.sqrt(np.bincount(nearest, squares.clip(0), list_count) / sizes / width)

    router = faiss.IndexFlatIP(width)
    router.add(centres)
    byte, product = faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
    lists = faiss.IndexIVFScalarQuantizer(router, width, list_count, byte, product, False)
    extremes = [(part.min(axis=0), part.max(axis=0)) for _, part in paging.in_slices(points)]
    lists.train(np.concatenate(extremes))
    for run, part in paging.in_slices(points):
        add_preassigned(lists, part, nearest[run])
    return lists


def _checked(arrays: IndexArrays, kinds: list[list[Query]], ranker: Ranker) -> IndexArrays | None:
    """The index with the shortest scan that has `_LEAST_RECALL`, or `None` if none has."""
    exact = [[*map(_trusted, kind)] for kind in kinds]
    for share in _SCANNED_SHARES:
        trial = arrays._replace(scanned=np.array([math.ceil(share * len(ranker.model.columns))]))
        index = Index(trial)
        recall = min(_recall(index, *pair) for pair in zip(kinds, exact, strict=True))
        if recall >= _LEAST_RECALL:
            message = "The %s index scans %.1f%% of the columns, and finds %.1f%% of the best."
            logger.info(message, ranker.name, 100 * share, 100 * recall)
            return trial
    message = "The %s index finds only %.0f%% of the best columns, so every one will be scored."
    logger.warning(message, ranker.name, 100 * recall)
    return None


def _trusted(query: Query) -> np.ndarray:
    """The exact list, as far down as a request would trust an index for it."""
    best = best_places(query.scores(), DEPTH)
    return best[~np.isin(best, query.left_out)]


def _recall(index: Index, queries: list[Query], exact: list[np.ndarray]) -> float:
    """The share of the `exact` lists that is found, or of their first ten if that is less."""
    found = [np.isin(best, index.candidates(x)) for x, best in zip(queries, exact, strict=True)]
    by_depth = [np.concatenate([hits[:depth] for hits in found]) for depth in (10, DEPTH)]
    return min(hits.sum() / max(len(hits), 1) for hits in by_depth)
