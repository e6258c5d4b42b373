"""A permutation test of whether each word's uses differ between two periods.

A document's uses of a word are averaged. The statistic is the squared distance between the two
periods' means without any document's product with itself, which is unbiased. Its first three
moments over all permutations of the documents are known exactly (Mielke, Berry and Johnson 1976),
and a gamma distribution with those moments gives the p-value. No permutation need be drawn.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.model.side import Side
from trainer.usage.discriminants import find_axes
from trainer.usage.periods.comparison import Pair
from trainer.usage.periods.runs import ADJOINING, Runs, Spacing
from trainer.usage.sampling import Uses, sample_documents, uniform_hash
from trainer.usage.transcript import FEWEST_DOCUMENTS, Transcript
from trainer.usage.use_vectors import document_means, dot, for_all_words

_MAX_AXES = 100
# A word that is in more documents of a period is tested on a sample of about so many.
_MAX_DOCUMENTS = 2000
# Many documents are averaged in groups of one size, which are as exchangeable as they are.
# Grouping leaves each period at least and at most so many.
_MIN_GROUPS = 40
_MAX_GROUPS = 200
# The gamma distribution needs a positive skewness. At this one it is all but normal.
_MIN_SKEWNESS = 0.01
# A sample of so many words at most stands for all, as in choosing the length of runs.
_MAX_PROBED_WORDS = 2000


class Outcome(NamedTuple):
    """The test of every word.

    Attributes:
        p_values: `[words]`, or NaN for a word that is too rare, or was not wanted.
        documents: `[2, words]`, how many were compared in each period.
        gap: the words between two runs, or 0 if the stored documents were not joined.
    """

    p_values: Array
    documents: Array
    gap: int


class PermutationTest:
    """The test on one text, for any two of its periods.

    Args:
        are_named: whether the user said what the documents are. If not, they may be joined.
    """

    def __init__(self, words: Side, text: Transcript, are_named: bool) -> None:
        self._text = text
        self._are_named = are_named
        self._contexts = find_axes(words, text, _MAX_AXES).contexts(words)

    def run(self, pair: Pair, frequencies: Array, is_wanted: Array) -> Outcome:
        """Tests some words. A word's result does not depend on which the others are.

        Args:
            frequencies: `[2, words]`, in these periods.
            is_wanted: a `[words]` mask, which holds at least the `probed_words`.
        """
        text = self._text
        max_documents = np.clip(frequencies, 1, np.bincount(text.periods)[list(pair), None])
        uses = sample_documents(text, pair, is_wanted * _MAX_DOCUMENTS / max_documents)
        is_second = text.periods == pair[1]
        if self._are_named:
            return self._test(uses, is_second, np.zeros(len(is_second), np.int64), ADJOINING)

        runs = Runs.of(text, pair)
        probe = uses.only(np.repeat(probed_words(frequencies), np.diff(uses.starts)))

        def test(some_uses: Uses, spacing: Spacing) -> Outcome:
            return self._test(runs.join(some_uses, spacing.gap), is_second, runs.offsets, spacing)

        return test(uses, runs.choose_spacing(lambda spacing: test(probe, spacing).p_values))

    def _test(self, uses: Uses, is_second: Array, offsets: Array, spacing: Spacing) -> Outcome:
        words = len(uses.starts) - 1
        documents = np.zeros((2, words), np.int64)
        groups = np.zeros((2, words))
        statistics = np.zeros((3, words))
        text = self._text.tokens, uses.starts, uses.places, uses.documents
        layout = is_second, offsets, spacing.reach

        def test(first: int, end: int) -> None:
            _test_words(first, end, *text, *layout, self._contexts, documents, groups, statistics)

        for_all_words(test, words, "Testing")
        is_tested = documents.min(axis=0) >= FEWEST_DOCUMENTS
        p_values = np.full(words, np.nan)
        p_values[is_tested] = upper_tail(*statistics[:, is_tested], *groups[:, is_tested])
        return Outcome(p_values, documents, spacing.gap)


def probed_words(frequencies: Array) -> Array:
    """The `[words]` mask of some at evenly spaced ranks, among those that may be tested.

    Args:
        frequencies: `[2, words]`, in the two periods.
    """
    candidates = np.flatnonzero(frequencies.min(axis=0) >= FEWEST_DOCUMENTS)
    is_probed = np.zeros(frequencies.shape[1], bool)
    is_probed[candidates[:: 1 + len(candidates) // _MAX_PROBED_WORDS]] = True
    return is_probed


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
def moments(products: Array, first: int) -> tuple[float, float, float]:
    """The statistic of the `first` points against the rest, and its moments over permutations.

    Args:
        products: the points' `centred_products`.

    Returns:
        The statistic, its variance and its third moment. Its mean is 0.
    """
    size = len(products)
    second = size - first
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
def centred_products(points: Array) -> Array:
    """The `[n, n]` dot products of `[n, axes]` float32 points, as `moments` takes them."""
    size = len(points)
    products = np.zeros((size, size), np.float32)
    for row in range(size):
        for column in range(row):
            products[row, column] = products[column, row] = dot(points[row], points[column])
    _centre(products)
    return products


@compiled(fastmath=True, error_model="numpy")
def _centre(products: Array) -> None:
    """Shifts `[n, n]` products with a zero diagonal so that each row adds up to 0.

    That leaves the statistic as it is, and makes it a multiple of their sum within the first part.
    """
    size = len(products)
    row_means = products.sum(axis=1) / (size - 2)
    grand_mean = row_means.sum() / (size - 1)
    for row in range(size):
        for column in range(size):
            products[row, column] += grand_mean - row_means[row] - row_means[column]
        products[row, row] = 0


@compiled(fastmath=True)
def _ignore_neighbours(products: Array, start: int, offsets: Array, reach: int) -> None:
    """Makes the centred products of runs that lie within `reach` words of each other count as none.

    Args:
        start: the row of a period's first run.
        offsets: `[runs]`, where that period's runs begin.
    """
    for row in range(len(offsets)):
        for column in range(len(offsets)):
            if abs(offsets[row] - offsets[column]) < reach:
                products[start + row, start + column] = 0


@compiled(fastmath=True, error_model="numpy")
def _test_words(
    first_word: int,
    end_word: int,
    tokens: Array,
    starts: Array,
    places: Array,
    documents: Array,
    is_second: Array,
    offsets: Array,
    reach: int,
    contexts: Array,
    document_counts: Array,
    group_counts: Array,
    statistics: Array,
) -> None:
    """Fills these words' columns of the last three arrays.

    Args:
        starts, places, documents: those of the sampled `Uses`.
        is_second: whether each document lies in the second period.
        offsets, reach: those of `Runs` and of their `Spacing`.
        document_counts, group_counts: `[2, words]`, for each period.
        statistics: `[3, words]`, for what `moments` gives.
    """
    for word in range(first_word, end_word):
        uses = slice(starts[word], starts[word + 1])
        means, owners = document_means(tokens, places[uses], documents[uses], contexts)
        shuffled = np.argsort(np.array([uniform_hash(word, owner) for owner in owners]))
        in_second = is_second[owners[shuffled]]
        members = shuffled[~in_second], shuffled[in_second]
        for side in range(2):
            document_counts[side, word] = len(members[side])
        if min(len(members[0]), len(members[1])) < FEWEST_DOCUMENTS:
            continue
        points, first_groups = _group_means(means, members)
        group_counts[0, word] = first_groups
        group_counts[1, word] = len(points) - first_groups
        products = centred_products(points)
        if reach:  # such long runs are too few to be grouped, so each point is one run
            first_runs = owners[members[0][:first_groups]]
            second_runs = owners[members[1][: len(points) - first_groups]]
            _ignore_neighbours(products, 0, offsets[first_runs], reach)
            _ignore_neighbours(products, first_groups, offsets[second_runs], reach)
            _centre(products)
        for index, statistic in enumerate(moments(products, first_groups)):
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
