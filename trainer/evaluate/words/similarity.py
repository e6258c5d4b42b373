"""Word similarity: the rank correlation of cosines with people's ratings."""

import warnings

import numpy as np

from trainer.evaluate.words.benchmarks import WordPairs
from trainer.evaluate.words.embedding import Embedding
from trainer.evaluate.words.options import EvaluationOptions
from trainer.evaluate.words.results import Score

_RESAMPLED_AT_ONCE = 2**20


def score_similarity(embedding: Embedding, pairs: WordPairs, options: EvaluationOptions) -> Score:
    """Spearman's correlation on the pairs whose words are both known."""
    from scipy import stats  # It takes most of a second to import.

    positions = embedding.find(pairs.words)
    covered = positions.min(axis=1) >= 0
    first, second = positions[covered].T
    cosines = np.vecdot(embedding.units(first), embedding.units(second)).astype(np.float64)
    cosines[first == second] = 1  # Rounding would break these ties at random.
    ratings, n = pairs.ratings[covered], int(covered.sum())
    if n < 2 or np.ptp(cosines) == 0 or np.ptp(ratings) == 0:
        return Score("similarity", None, None, None, n, len(covered))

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
    return Score("similarity", score, lower, upper, n, len(covered), pearson)
