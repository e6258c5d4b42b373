"""A permutation test of whether each word's uses differ between two periods.

A document's uses of a word are averaged. The statistic is the squared distance between the two
periods' means without any document's product with itself, which is unbiased. Its first three
moments over all permutations of the documents are known exactly (Mielke, Berry and Johnson 1976),
and a gamma distribution with those moments gives the p-value. No permutation need be drawn.
"""

import functools
import logging
from typing import NamedTuple

import numpy as np
from scipy import special

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.model.side import Side
from trainer.usage.discriminants import find_axes
from trainer.usage.periods.runs import Runs
from trainer.usage.sampling import Uses, sample_documents, uniform_hash
from trainer.usage.transcript import FEWEST_DOCUMENTS, Transcript
from trainer.usage.use_vectors import dot, for_all_words, use_vectors

_MAX_AXES = 100
# A word that is in more documents of a period is tested on a sample of about so many.
_MAX_DOCUMENTS = 2000
# Many documents are averaged in groups of one size, which are as exchangeable as they are.
# Grouping leaves each period at least and at most so many.
_MIN_GROUPS = 40
_MAX_GROUPS = 200
# The gamma distribution needs a positive skewness. At this one it is all but normal.
_MIN_SKEWNESS = 0.01
# The length of runs is chosen on at most so many words.
_MAX_PROBED_WORDS = 2000

logger = logging.getLogger(__name__)


class Differences(NamedTuple):
    """The test of every word.

    Attributes:
        distances: `[words]`, the statistic, or NaN.
        p_values: `[words]`, or NaN for a word that is too rare.
        documents: `[2, words]`, how many were compared in each period.
    """

    distances: Array
    p_values: Array
    documents: Array


def compare(
    words: Side, text: Transcript, periods: tuple[int, int], frequencies: Array, are_named: bool
) -> Differences:
    """Tests every word.

    Args:
        frequencies: `[2, words]`, in these periods.
        are_named: whether the user said what the documents are. If not, they may be joined.
    """
    contexts = find_axes(words, text, _MAX_AXES).contexts(words)
    period_sizes = np.bincount(text.periods)[list(periods), None]
    uses = sample_documents(text, periods, _MAX_DOCUMENTS / np.clip(frequencies, 1, period_sizes))
    test = functools.partial(_test_uses, text.tokens, text.periods == periods[1], contexts)
    if are_named:
        return test(uses)

    runs = Runs.of(text, periods)
    gap = runs.choose_gap(_probe(uses, frequencies), lambda probe: test(probe).p_values)
    if gap:
        message = "A word's uses count as one document until %s words lie between them."
        logger.info(message, f"{gap:,}")
    return test(runs.join(uses, gap))


def _probe(uses: Uses, frequencies: Array) -> Uses:
    """The uses of some words at evenly spaced ranks, among those that may be tested."""
    candidates = np.flatnonzero(frequencies.min(axis=0) >= FEWEST_DOCUMENTS)
    is_probed = np.zeros(frequencies.shape[1], bool)
    is_probed[candidates[:: 1 + len(candidates) // _MAX_PROBED_WORDS]] = True
    return uses.only(np.repeat(is_probed, np.diff(uses.starts)))


def _test_uses(tokens: Array, is_second: Array, contexts: Array, uses: Uses) -> Differences:
    words = len(uses.starts) - 1
    documents = np.zeros((2, words), np.int64)
    groups = np.zeros((2, words))
    statistics = np.zeros((3, words))

    def test(first: int, end: int) -> None:
        inputs = tokens, uses.starts, uses.places, uses.documents, is_second, contexts
        _test_words(first, end, *inputs, documents, groups, statistics)

    for_all_words(test, words, "Testing")
    is_tested = documents.min(axis=0) >= FEWEST_DOCUMENTS
    p_values = np.full(words, np.nan)
    p_values[is_tested] = upper_tail(*statistics[:, is_tested], *groups[:, is_tested])
    distances = np.where(documents.min(axis=0) < 2, np.nan, statistics[0])
    return Differences(distances, p_values, documents)


def upper_tail(
    values: Array, variances: Array, third_moments: Array, first_sizes: Array, second_sizes: Array
) -> Array:
    """The probability of so large a statistic, and at least that of the rarest permutation.

    Args:
        values, variances, third_moments: what `moments` gives.
        first_sizes, second_sizes: the numbers of points in the two periods.
    """
    varies = variances > 1e-18  # if not, every permutation gives the same
    deviations = np.sqrt(np.where(varies, variances, 1))
    shapes = 4 / np.maximum(third_moments / deviations**3, _MIN_SKEWNESS) ** 2
    gamma_values = shapes + values / deviations * shapes**0.5
    tails = special.gammaincc(shapes, np.maximum(gamma_values, 0))
    # Two parts of one size can swap places, which gives the same statistic.
    symmetries = np.where(first_sizes == second_sizes, 2, 1)
    partitions = special.binom(first_sizes + second_sizes, first_sizes) / symmetries
    return np.where(varies, np.maximum(tails, 1 / partitions), 1)


@compiled(fastmath=True, error_model="numpy")
def moments(points: Array, first: int) -> tuple[float, float, float]:
    """The statistic of the `first` points against the rest, and its moments over permutations.

    Args:
        points: `[n, axes]` float32.

    Returns:
        The statistic, its variance and its third moment. Its mean is 0.
    """
    size = len(points)
    second = size - first
    products = _centred_products(points)
    within_first = squares = cubes = triangles = 0.0
    for row in range(size):
        for column in range(row):
            product = np.float64(products[row, column])
            within_first += 2 * product * (row < first)
            squares += 2 * product**2
            cubes += 2 * product**3
            triangles += 6 * product * dot(products[row, :column], products[column, :column])

    # `p[k]` is the probability that `k` given points all fall into the first part.
    p = np.zeros(7)
    p[0] = 1
    for count in range(min(6, size)):
        p[count + 1] = p[count] * (first - count) / (size - count)
    variance = 2 * squares * (p[2] - 2 * p[3] + p[4])
    third_moment = 8 * triangles * (p[3] - 3 * p[4] + 3 * p[5] - p[6])
    third_moment += 4 * cubes * (p[2] - 6 * p[3] + 13 * p[4] - 12 * p[5] + 4 * p[6])
    scale = 1 / (first * (first - 1)) + 1 / (second * (second - 1)) + 2 / (first * second)
    return scale * within_first, scale**2 * variance, scale**3 * third_moment


@compiled(fastmath=True, error_model="numpy")
def _centred_products(points: Array) -> Array:
    """`[n, n]` dot products with a zero diagonal, shifted so that each row adds up to 0.

    The statistic is then a multiple of their sum within the first part.
    """
    size = len(points)
    products = np.zeros((size, size), np.float32)
    for row in range(size):
        for column in range(row):
            products[row, column] = products[column, row] = dot(points[row], points[column])
    row_means = products.sum(axis=1) / (size - 2)
    grand_mean = row_means.sum() / (size - 1)
    for row in range(size):
        for column in range(size):
            products[row, column] += grand_mean - row_means[row] - row_means[column]
        products[row, row] = 0
    return products


@compiled(fastmath=True, error_model="numpy")
def _test_words(
    first_word: int,
    end_word: int,
    tokens: Array,
    starts: Array,
    places: Array,
    documents: Array,
    is_second: Array,
    contexts: Array,
    document_counts: Array,
    group_counts: Array,
    statistics: Array,
) -> None:
    """Fills these words' columns of the last three arrays.

    Args:
        starts, places, documents: those of the sampled `Uses`.
        is_second: whether each document lies in the second period.
        document_counts, group_counts: `[2, words]`, for each period.
        statistics: `[3, words]`, for what `moments` gives.
    """
    for word in range(first_word, end_word):
        uses = slice(starts[word], starts[word + 1])
        means, owners = _document_means(tokens, places[uses], documents[uses], contexts)
        shuffled = np.argsort(np.array([uniform_hash(word, owner) for owner in owners]))
        in_second = is_second[owners[shuffled]]
        members = shuffled[~in_second], shuffled[in_second]
        for side in range(2):
            document_counts[side, word] = len(members[side])
        if min(len(members[0]), len(members[1])) < 2:
            continue
        points, first_groups = _group_means(means, members)
        group_counts[0, word] = first_groups
        group_counts[1, word] = len(points) - first_groups
        for index, statistic in enumerate(moments(points, first_groups)):
            statistics[index, word] = statistic


@compiled(fastmath=True, error_model="numpy")
def _group_means(means: Array, members: tuple[Array, Array]) -> tuple[Array, int]:
    """Averages each period's `members` of the documents' `means`, in groups of one size.

    Returns:
        `[groups, axes]` points, and how many of them are the first period's. Those come first.
    """
    group_size = max(1, min(len(members[0]), len(members[1])) // _MIN_GROUPS)
    groups = (
        min(len(members[0]) // group_size, _MAX_GROUPS),
        min(len(members[1]) // group_size, _MAX_GROUPS),
    )
    points = np.zeros((groups[0] + groups[1], means.shape[1]), np.float32)
    for side in range(2):
        for index in range(groups[side] * group_size):
            point = points[side * groups[0] + index // group_size]
            mean = means[members[side][index]]
            for axis in range(len(point)):
                point[axis] += mean[axis] / np.float32(group_size)
    for axis in range(points.shape[1]):  # centring changes nothing but the rounding
        points[:, axis] -= points[:, axis].mean()
    return points, groups[0]


@compiled(fastmath=True)
def _document_means(
    tokens: Array, places: Array, documents: Array, contexts: Array
) -> tuple[Array, Array]:
    """The `[n, axes]` mean use in each document that has one, and those `[n]` documents."""
    order = np.argsort(documents, kind="mergesort")
    places = places[order]
    documents = documents[order]
    distinct = 1 + np.count_nonzero(documents[1:] != documents[:-1])
    means = np.zeros((distinct, contexts.shape[2]), np.float32)
    owners = np.empty(distinct, np.int32)
    size = start = 0
    for end in range(1, len(places) + 1):
        if end < len(places) and documents[end] == documents[start]:
            continue
        uses, _ = use_vectors(tokens, places[start:end], contexts)
        if len(uses):
            mean = means[size]
            share = np.float32(1 / len(uses))
            for use in uses:
                for axis in range(len(mean)):
                    mean[axis] += share * use[axis]
            owners[size] = documents[start]
            size += 1
        start = end
    return means[:size], owners[:size]
