"""Similarity of words or sentences: the correlation of cosines with people's ratings."""

import dataclasses
import warnings

import numpy as np

from trainer.evaluation.words.benchmarks import SentencePairs, WordPairs
from trainer.evaluation.words.embedding import Embedding
from trainer.evaluation.words.options import EvaluationOptions
from trainer.evaluation.words.results import Score
from trainer.text.embedding import embed_texts

_RESAMPLED_AT_ONCE = 2**20


def score_similarity(embedding: Embedding, pairs: WordPairs, options: EvaluationOptions) -> Score:
    """Spearman's correlation on the pairs whose words are both known, or with `guess` on all."""
    positions = embedding.find(pairs.words)
    units = embedding.units(positions)
    if options.guess:
        unseen = [pairs.words[pair][index] for pair, index in np.argwhere(positions < 0)]
        units[positions < 0] = embed_texts(embedding.side, unseen)
        return _correlate("similarity", units, pairs.ratings, options)
    covered = positions.min(axis=1) >= 0
    score = _correlate("similarity", units[covered], pairs.ratings[covered], options)
    return dataclasses.replace(score, covered=int(covered.sum()), total=len(covered))


def score_sentences(
    embedding: Embedding, pairs: SentencePairs, options: EvaluationOptions
) -> Score:
    """Spearman's correlation on all pairs of sentences, which get the vectors of `Model.embed`."""
    units = [embed_texts(embedding.side, texts) for texts in zip(*pairs.words, strict=True)]
    return _correlate("sentences", np.stack(units, axis=1), pairs.ratings, options)


def _correlate(
    task: str, units: np.ndarray, ratings: np.ndarray, options: EvaluationOptions
) -> Score:
    """`units` are `[pairs, 2, dim]`. A pair with zeros is not covered, and has the cosine 0."""
    from scipy import stats  # It takes most of a second to import.

    first, second = units[:, 0], units[:, 1]
    total = len(units)
    cosines = np.vecdot(first, second).astype(np.float64)
    is_covered = first.any(axis=1) & second.any(axis=1)
    cosines[is_covered & (first == second).all(axis=1)] = 1  # Rounding would break these ties.
    covered = int(is_covered.sum())
    if total < 2 or np.ptp(cosines) == 0 or np.ptp(ratings) == 0:
        return Score(task, None, None, None, covered, total)
    spearman = float(_spearman(cosines, ratings))
    pearson = float(stats.pearsonr(cosines, ratings).statistic)
    lower, upper = options.interval(_bootstrap(cosines, ratings, options))
    return Score(task, spearman, lower, upper, covered, total, pearson)


def _bootstrap(cosines: np.ndarray, ratings: np.ndarray, options: EvaluationOptions) -> list[float]:
    """Spearman's correlation in each resample of the pairs in which it is defined."""
    random = np.random.default_rng(options.seed)
    size = len(cosines)
    step = max(_RESAMPLED_AT_ONCE // size, 1)
    correlations = []
    for start in range(0, options.resamples, step):
        count = min(step, options.resamples - start)
        chosen = random.integers(size, size=(count, size))
        values = _spearman(cosines[chosen], ratings[chosen])
        correlations += values[np.isfinite(values)].tolist()
    return correlations


def _spearman(cosines: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """Along the last axis of two `[..., pairs]` arrays."""
    from scipy import stats

    ranks = stats.rankdata(cosines, axis=-1), stats.rankdata(ratings, axis=-1)
    with warnings.catch_warnings(action="ignore"):  # a tiny resample can be constant
        return stats.pearsonr(*ranks, axis=-1).statistic
