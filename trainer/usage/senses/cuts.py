"""Cuts a group of a word's clusters in two, where that parts meanings and not just topics."""

import functools
from typing import NamedTuple, Self

import numpy as np

from trainer.counting.cells import Array

# Groups that are more alike differ in topic, and not in meaning. The limit rises with a word's
# uses, as each meaning then spans more topics. On 160 model-labelled words of Wikipedia, it is near
# the median likeness of those that were split by topic, and above that of most with meanings.
_LIMIT_USES = (100, 1000)
_MAX_LIKENESS = (0.18, 0.34)
# At least this share of a mean's squared length is taken for signal, so that cosines stay finite.
_MIN_SIGNAL = 0.25
# A cut's score is its distance times its shares to this power, or an odd phrase would often win.
_EVENNESS = 0.15


class Products(NamedTuple):
    """The `[clusters, clusters]` dot products of the clusters' sums of some vectors.

    Attributes:
        whole: as they are.
        signal: without each vector's product with itself, which would make any small group seem
            unlike the rest.
    """

    whole: Array
    signal: Array

    @classmethod
    def of(cls, vectors: Array, probabilities: Array) -> Self:
        """From `[uses, width]` vectors, and their `[clusters, uses]` probabilities."""
        sums = probabilities @ vectors
        whole = sums @ sums.T
        return cls(whole, whole - probabilities * np.vecdot(vectors, vectors) @ probabilities.T)

    def cosines(self, first: Array, second: Array) -> Array:
        """Those of the means of two `[..., clusters]` arrays of groups, which broadcast."""
        squared_lengths = self._squared_lengths(first) * self._squared_lengths(second)
        return _products(first, self.signal, second) / np.sqrt(squared_lengths)

    def _squared_lengths(self, groups: Array) -> Array:
        whole, signal = (_products(groups, matrix, groups) for matrix in self)
        return np.maximum(np.maximum(signal, _MIN_SIGNAL * whole), 1e-12)


class Cut(NamedTuple):
    """The best cut of any group.

    Attributes:
        groups: `[senses + 1, clusters]`, or the groups as they were if no cut is allowed.
        score: how far it sets its parts apart, or 0 if no cut is allowed.
        excess: by how much the least likeness of any cut's parts lies above the limit.
    """

    groups: Array
    score: float
    excess: float


def best_cut(
    groups: Array, sizes: Array, contexts: Products, adjacent: Products, min_share: float
) -> Cut:
    """Cuts one of the groups in two, where the contexts of its parts differ most.

    Another topic changes a word's wider context, but it takes another meaning to change the words
    next to it too. So the likeness of two groups, which has a limit, is the mean of both cosines.

    Args:
        groups: `[senses, clusters]`, 1 where a sense has a cluster and 0 elsewhere.
        sizes: `[clusters]` numbers of uses.
        min_share: the least share of all uses that a part may have.
    """
    limit = np.interp(np.log(sizes.sum()), np.log(_LIMIT_USES), _MAX_LIKENESS)
    best_groups, best_score, excess = groups, 0.0, np.inf
    for index, group in enumerate(groups):
        others = np.delete(groups, index, axis=0)
        parts = _all_cuts(tuple(group.tolist()))
        shares = parts @ sizes / sizes.sum()
        cosines = contexts.cosines(*parts)
        likeness = (cosines + adjacent.cosines(*parts)) / 2
        for other in others:
            to_other = (contexts.cosines(parts, other) + adjacent.cosines(parts, other)) / 2
            likeness = np.maximum(likeness, to_other.max(axis=0))
        likeness[shares.min(axis=0) < min_share] = np.inf
        excess = min(excess, likeness.min(initial=np.inf) - limit)
        scores = (likeness <= limit) * (1 - cosines) * shares.prod(axis=0) ** _EVENNESS
        if scores.max(initial=0) > best_score:
            best_score = scores.max()
            best_groups = np.concatenate([others, parts[:, scores.argmax()]])
    return Cut(best_groups, best_score, excess)


@functools.lru_cache(maxsize=32)
def _all_cuts(group: tuple[float, ...]) -> Array:
    """`[2, cuts, clusters]`: both parts of every way to cut a group in two."""
    members = np.flatnonzero(group)
    codes = np.arange(1, 2 ** (len(members) - 1))  # a bit for each member, set in the first part
    parts = np.zeros((2, len(codes), len(group)), np.float32)
    parts[0][:, members] = (codes[:, None] >> np.arange(len(members))) & 1
    parts[1] = group - parts[0]
    return parts


def _products(first: Array, matrix: Array, second: Array) -> Array:
    return np.einsum("...i,...i", first @ matrix, second)
