"""Runs models through benchmarks."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from trainer.evaluation.words.analogies import score_analogies
from trainer.evaluation.words.benchmarks import Analogies, SentencePairs, WordPairs, read_benchmarks
from trainer.evaluation.words.embedding import Embedding, as_embedding
from trainer.evaluation.words.options import EvaluationOptions
from trainer.evaluation.words.results import Report, Score
from trainer.evaluation.words.similarity import score_sentences, score_similarity
from trainer.store import PathLike

__all__ = ["Report", "Score", "compare", "evaluate"]

Paths = PathLike | Iterable[PathLike]

_SCORERS: dict[type, Callable[..., Score]] = {
    WordPairs: score_similarity,
    SentencePairs: score_sentences,
    Analogies: score_analogies,
}


def evaluate(model: Any, benchmarks: Paths = (), **options: Any) -> Report:
    """Scores one model: `evaluate("saved_models/wiki", "sets/")["SimLex-999"].score`.

    Args:
        model: a loaded model, the path of one or of a word2vec or GloVe file, gensim's
            `KeyedVectors`, or a tuple of `n` words and `[n, dim]` vectors.
        benchmarks: files or folders; by default the three sets in gensim's wheel.
        **options: the benchmark options of `lambert evaluate`, such as `method`.
    """
    return compare({"model": model}, benchmarks, **options)["model"]


def compare(models: Mapping[str, Any], benchmarks: Paths = (), **options: Any) -> dict[str, Report]:
    """Scores several models on the same benchmarks.

    Args:
        models: by any label, each as `evaluate` takes it.
        benchmarks: as for `evaluate`.
        **options: as for `evaluate`.

    Returns:
        Each model's report, by its label.
    """
    settings = EvaluationOptions.parse(options)
    paths = [benchmarks] if isinstance(benchmarks, str | os.PathLike) else benchmarks
    tasks = read_benchmarks(paths, settings.encoding)
    # One model is in memory at a time, unless their vocabularies must be intersected.
    embeddings: Iterable[Embedding] = (as_embedding(model, settings) for model in models.values())
    if settings.shared_vocab:
        embeddings = list(embeddings)
        shared = set.intersection(*(set(embedding.positions) for embedding in embeddings))
        embeddings = (embedding.restricted(shared) for embedding in embeddings)
    reports = {}
    for label, embedding in zip(models, embeddings, strict=True):
        reports[label] = Report()
        for name, task in tasks.items():
            score = _SCORERS[type(task)]
            reports[label][name] = score(embedding, task, settings)
    return reports
