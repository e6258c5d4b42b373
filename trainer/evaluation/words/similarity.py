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
        unseen = [pairs.words[pair][at] for pair, at in np.argwhere(positions < 0)]
        units[positions < 0] = embed_texts(embedding.side, unseen)
        return _of_all("similarity", units, pairs.ratings, options)
    covered = positions.min(axis=1) >= 0
    score = _of_all("similarity", units[covered], pairs.ratings[covered], options)
    return dataclasses.replace(score, covered=int(covered.sum()), total=len(covered))


def score_sentences(
    embedding: Embedding, pairs: SentencePairs, options: EvaluationOptions
) -> Score:
    units = [embed_texts(embedding.side, own) for own in zip(*pairs.words, strict=True)]
    return _of_all("sentences", np.stack(units, axis=1), pairs.ratings, options)


def _of_all(task: str, units: np.ndarray, ratings: np.ndarray, options: EvaluationOptions) -> Score:
    """`units` are `[pairs, 2, dim]`. A pair with zeros is not covered, and has the cosine 0."""
    from scipy import stats  # It takes most of a second to import.

    first, second, n = units[:, 0], units[:, 1], len(units)
    cosines = np.vecdot(first, second).astype(np.float64)
    covered = first.any(axis=1) & second.any(axis=1)
    cosines[covered & (first == second).all(axis=1)] = 1  # Rounding would break these ties.
    if n < 2 or np.ptp(cosines) == 0 or np.ptp(ratings) == 0:
        return Score(task, None, None, None, int(covered.sum()), n)

    def spearman(chosen: np.ndarray) -> np.ndarray:
        ranks = [stats.rankdata(values[chosen], axis=-1) for values in (cosines, ratings)]
        with warnings.catch_warnings(action="ignore"):  # a tiny resample can be constant
            return stats.pearsonr(*ranks, axis=-1).statistic

    random, step = np.random.default_rng(options.seed), max(_RESAMPLED_AT_ONCE // n, 1)
    resampled = [
        value
        for start in range(0, options.resamples, step)
        for value in spearman(random.integers(n, size=(min(step, options.resamples - start), n)))
        if np.isfinite(value)
    ]
    tails = [(1 - options.level) / 2, (1 + options.level) / 2]
    lower, upper = np.quantile(resampled, tails).tolist() if resampled else (None, None)
    score, pearson = float(spearman(np.arange(n))), float(stats.pearsonr(cosines, ratings)[0])
    return Score(task, score, lower, upper, int(covered.sum()), n, pearson)
