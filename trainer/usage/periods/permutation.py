"""Tests whether each word's uses differ between two periods, by dealing its documents anew.

A document's uses of a word are averaged. The statistic is the squared distance between the two
periods' means without any document's product with itself, which is unbiased. Its first three
moments over all deals are known exactly (Mielke, Berry and Johnson 1976), and a gamma distribution
with those moments gives the p-value. No deal need be drawn.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.model.side import Side
from trainer.usage.sampling import dot, draw_documents, find_axes, for_all_words, lot, use_vectors
from trainer.usage.transcript import FEWEST_DOCUMENTS, Transcript

_MOST_AXES, _MOST_DOCUMENTS = 100, 2000
# Many documents are averaged in groups of one size, which are as exchangeable as they are.
_FEWEST_GROUPS, _MOST_GROUPS = 40, 200


class Differences(NamedTuple):
    """For each word: the statistic and its p-value, or NaN, and `[2, words]` documents compared."""

    distances: Array
    p_values: Array
    documents: Array


def compare(
    words: Side, text: Transcript, periods: tuple[int, int], frequencies: Array
) -> Differences:
    """`frequencies` is `[2, words]`, in these periods."""
    contexts = find_axes(words, text, _MOST_AXES).contexts(words)
    sizes = np.bincount(text.periods)[list(periods), None]
    uses = draw_documents(text, periods, _MOST_DOCUMENTS / np.clip(frequencies, 1, sizes))
    is_second, out = text.periods == periods[1], np.zeros((len(words), 7))

    def test(first: int, end: int) -> None:
        _test_words(text.tokens, *uses.arrays, is_second, contexts, first, end, out)

    for_all_words(test, len(words), "Testing")
    documents, (one, other, distances, variances, thirds) = out[:, :2].T.astype(int), out[:, 2:].T
    distances[documents.min(axis=0) < 2] = np.nan
    tested = documents.min(axis=0) >= FEWEST_DOCUMENTS
    p_values = np.full(len(words), np.nan)
    p_values[tested] = upper_tail(*(x[tested] for x in (distances, variances, thirds, one, other)))
    return Differences(distances, p_values, documents)


def upper_tail(values: Array, variances: Array, thirds: Array, one: Array, other: Array) -> Array:
    """The chance of so large a value, by these moments, of `one` against `other` groups."""
    varies = variances > 1e-18  # if not, every deal gives the same
    deviations = np.sqrt(np.where(varies, variances, 1))
    shapes = 4 / np.maximum(thirds / deviations**3, 0.01) ** 2
    tails = special.gammaincc(shapes, np.maximum(shapes + values / deviations * shapes**0.5, 0))
    deals = special.binom(one + other, one) / np.where(one == other, 2, 1)
    return np.where(varies, np.maximum(tails, 1 / deals), 1)


@compiled(fastmath=True, error_model="numpy")
def moments(points: Array, one: int) -> tuple[float, float, float]:
    """The statistic of the first `one` points against the rest, and its 2nd and 3rd moments."""
    size = len(points)
    other = size - one
    products = np.zeros((size, size), np.float32)
    for row in range(size):
        for column in range(row):
            products[row, column] = products[column, row] = dot(points[row], points[column])
    # With rows that add up to 0, the statistic is a multiple of the sum within the first part.
    means = products.sum(axis=1) / (size - 2)
    middle = means.sum() / (size - 1)
    for row in range(size):
        for column in range(size):
            products[row, column] += middle - means[row] - means[column]
        products[row, row] = 0
    within = squares = cubes = triangles = 0.0
    for row in range(size):
        for column in range(row):
            own = np.float64(products[row, column])
            within += 2 * own * (row < one)
            squares, cubes = squares + 2 * own**2, cubes + 2 * own**3
            triangles += 6 * own * dot(products[row, :column], products[column, :column])
    # The chance that so many given points all fall into the first part.
    p = np.ones(7)
    for count in range(min(6, size)):
        p[count + 1] = p[count] * (one - count) / (size - count)
    p[size + 1 :] = 0
    second = 2 * squares * (p[2] - 2 * p[3] + p[4])
    third = 8 * triangles * (p[3] - 3 * p[4] + 3 * p[5] - p[6])
    third += 4 * cubes * (p[2] - 6 * p[3] + 13 * p[4] - 12 * p[5] + 4 * p[6])
    scale = 1 / (one * (one - 1)) + 1 / (other * (other - 1)) + 2 / (one * other)
    return scale * within, scale**2 * second, scale**3 * third


@compiled(fastmath=True, error_model="numpy")
def _test_words(
    tokens: Array,
    starts: Array,
    places: Array,
    documents: Array,
    is_second: Array,
    contexts: Array,
    first: int,
    end: int,
    out: Array,
) -> None:
    """A word's row of `out` gets each period's documents, each one's groups, and the `moments`."""
    for word in range(first, end):
        own = slice(starts[word], starts[word + 1])
        means, owners = _document_means(tokens, places[own], documents[own], contexts)
        order = np.argsort(np.array([lot(word, owner) for owner in owners]))
        sides = order[~is_second[owners[order]]], order[is_second[owners[order]]]
        out[word, 0], out[word, 1] = len(sides[0]), len(sides[1])
        fewest = min(len(sides[0]), len(sides[1]))
        if fewest < 2:
            continue
        each = max(1, fewest // _FEWEST_GROUPS)
        groups = min(len(sides[0]) // each, _MOST_GROUPS), min(len(sides[1]) // each, _MOST_GROUPS)
        points = np.zeros((groups[0] + groups[1], contexts.shape[2]), np.float32)
        for side in range(2):
            for at in range(groups[side] * each):
                point, mean = points[side * groups[0] + at // each], means[sides[side][at]]
                for axis in range(len(point)):
                    point[axis] += mean[axis] / np.float32(each)
        for axis in range(points.shape[1]):  # it changes nothing but the rounding
            points[:, axis] -= points[:, axis].mean()
        out[word, 2], out[word, 3] = groups
        out[word, 4], out[word, 5], out[word, 6] = moments(points, groups[0])


@compiled(fastmath=True)
def _document_means(
    tokens: Array, places: Array, documents: Array, contexts: Array
) -> tuple[Array, Array]:
    """The mean use in each document that has one, and those documents."""
    order = np.argsort(documents, kind="mergesort")
    places, documents = places[order], documents[order]
    most = 1 + np.count_nonzero(documents[1:] != documents[:-1])
    means, owners = np.zeros((most, contexts.shape[2]), np.float32), np.empty(most, np.int32)
    size = start = 0
    for end in range(1, len(places) + 1):
        if end < len(places) and documents[end] == documents[start]:
            continue
        uses = use_vectors(tokens, places[start:end], contexts)[0]
        mean, share = means[size], np.float32(1 / max(len(uses), 1))
        for use in uses:
            for axis in range(len(mean)):
                mean[axis] += share * use[axis]
        owners[size] = documents[start]
        size, start = size + (len(uses) > 0), end
    return means[:size], owners[:size]
