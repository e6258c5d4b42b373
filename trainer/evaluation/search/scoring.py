"""Ranks the judged queries with search and with its baselines, and compares them."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from trainer.config.options import whole
from trainer.errors import InputError
from trainer.evaluation import bootstrap
from trainer.evaluation.search.judgements import read_judgements, relevant_grades
from trainer.model.factorization import Factorization
from trainer.reading.text.texts import TextsOptions
from trainer.store import PathLike
from trainer.text.embedding import words_of
from trainer.text.search import ranking, sources
from trainer.text.search.bm25 import Bm25, highest
from trainer.text.search.index import Index
from trainer.text.search.matches import prepared
from trainer.text.search.query import Query

Method = Callable[[Index, Query, np.ndarray, int], np.ndarray]
"""From a query and its vector, the positions of at most so many texts, best first."""

logger = logging.getLogger(__name__)


def evaluate_search(
    model: Factorization,
    texts: Any,
    top: int,
    queries: PathLike | Iterable[str] | None = None,
    qrels: PathLike | None = None,
    baselines: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The mean nDCG, recall and reciprocal rank of the first `top` matches.

    Args:
        texts, queries, **options: as for `Model.search`.
        qrels: a file of TREC judgements. A query without a relevant text is left out.
        baselines: whether to add the `baselines` by name, after the `model`, and a `verdict`.
    """
    side = words_of(model)
    top = whole("--top", top, 1)
    if texts is None or queries is None or qrels is None:
        raise InputError("To evaluate search, give a file of texts, --queries and --qrels.")
    judgements = read_judgements(qrels, TextsOptions.parse(options).encoding)
    asked, options = sources.read_queries(queries, texts, options)
    index = sources.as_index(side, texts, options)
    grades = relevant_grades(judgements, asked, set(index.documents.lines.tolist()))
    if not grades:
        raise InputError(f"{qrels} has no grade above 0, so no text is relevant to any query.")
    unjudged = sum(bool(query.strip()) for query in asked) - len(grades)
    if unjudged:
        logger.warning("Queries without a relevant text are left out: %s.", f"{unjudged:,}")

    judged = prepared(index, [asked[query - 1] for query in grades])

    def metrics_of(method: Method) -> np.ndarray:
        found = (index.documents.lines[method(index, *query, top)].tolist() for query in judged)
        return np.array([_metrics(*pair, top) for pair in zip(found, grades.values(), strict=True)])

    by_method = {"model": metrics_of(_search)}
    result = _means(by_method["model"], top) | {"queries": len(grades), "unjudged": unjudged}
    if baselines:
        by_method |= {name: metrics_of(method) for name, method in _BASELINES.items()}
        result |= _compared(by_method, top)
    return result


def _search(index: Index, query: Query, vector: np.ndarray, top: int) -> np.ndarray:
    return ranking.rank(index, query, vector, top).positions


def _bm25(index: Index, query: Query, vector: np.ndarray, top: int) -> np.ndarray:
    return highest(Bm25.of(index, query).scores, top)


def _smoothed_bm25(index: Index, query: Query, vector: np.ndarray, top: int) -> np.ndarray:
    """All of search but the model."""
    return _search(index, query, np.zeros_like(vector), top)


def _vectors(index: Index, query: Query, vector: np.ndarray, top: int) -> np.ndarray:
    cosines = np.vecdot(index.documents.vectors, vector)
    return highest(np.where(cosines == 0, 0, cosines + 1), top)  # 0 stands for no vector


_BASELINES: dict[str, Method] = {
    "BM25": _bm25,
    "smoothed BM25": _smoothed_bm25,
    "vectors": _vectors,
}


def _metrics(lines: list[int], grades: Mapping[int, float], top: int) -> list[float]:
    """One query's nDCG, recall and reciprocal rank. As in `trec_eval`, a text gains its grade."""
    gains = np.array([grades.get(line, 0.0) for line in lines])
    ideal_gains = np.array(sorted(grades.values(), reverse=True)[:top])
    ranks = np.flatnonzero(gains) + 1
    reciprocal_rank = 1 / ranks[0] if len(ranks) else 0.0
    return [_dcg(gains) / _dcg(ideal_gains), len(ranks) / len(grades), reciprocal_rank]


def _dcg(gains: np.ndarray) -> float:
    return float(np.sum(gains / np.log2(np.arange(len(gains)) + 2)))


def _means(metrics: np.ndarray, top: int) -> dict[str, Any]:
    names = [f"{name}@{top}" for name in ("ndcg", "recall", "mrr")]
    return dict(zip(names, metrics.mean(axis=0).tolist(), strict=True))


def _compared(by_method: dict[str, np.ndarray], top: int) -> dict[str, Any]:
    """The `baselines` and the `verdict`, from each method's `[queries, 3]` metrics."""
    results = {
        name: bootstrap.Result(metrics[:, 0], _means(metrics, top))
        for name, metrics in by_method.items()
    }
    count = len(by_method["model"])
    lines = bootstrap.with_intervals(results, np.arange(count))
    if count < bootstrap.FEWEST_GROUPS:
        verdict = f"There are too few queries to judge by: {count}."
    else:
        verdict = bootstrap.verdict(lines, "Search", f"nDCG@{top}")
    return {"baselines": lines, "verdict": verdict}
