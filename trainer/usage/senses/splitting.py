"""Splits one word's uses into senses, as many as held-out documents support.

The likeliest mixture of two would often cut a common meaning by topic, and miss the other. So EM
finds more clusters than senses, and a sense is a group of those.
"""

from typing import NamedTuple

import numpy as np

from trainer.counting.cells import Array
from trainer.usage.senses import em
from trainer.usage.senses.cuts import Cut, Products, best_cut

# The share of a word's documents that judge each split, and how many it takes to judge.
_HELD_OUT_SHARE = 0.3
_MIN_HELD_OUT_DOCUMENTS = 5
# One more sense must raise the held-out log-likelihood by this, plus so many standard errors.
_MIN_GAIN = 1e-3
_MIN_STANDARD_ERRORS = 2.0
# EM has so many more clusters than senses, if each then gets so many uses.
_EXTRA_CLUSTERS = 8
_USES_PER_CLUSTER = 25
# The cuts to compare double with each cluster.
_MAX_CLUSTERS = 13
# The most steps of EM: first on the training uses, then on all. On 188 model-labelled words of
# Wikipedia, 20 and 6 steps found no more meanings.
_TRAINING_STEPS = 8
_REFINING_STEPS = 3
# One start of EM often misses a meaning. So a word gets up to so many starts while it is not split,
# if a cut came so near to the limit of likeness. Tuned on the same words.
_STARTS_TO_SPLIT = 4
_NEAR_MISS = 0.06
# A word with so many uses may have a better split than the first, and gets so many starts.
_USES_TO_IMPROVE = 500
_STARTS_TO_IMPROVE = 3
# No sense may have a smaller share of the uses.
_MIN_SHARE = 0.03


class WordUses(NamedTuple):
    """The uses of one word.

    Attributes:
        points: `[uses, axes]`, on the few axes on which senses are told apart.
        details: `[uses, width]`, the same uses on the many axes that give senses their vectors.
        adjacent: `[uses, 2 * width]`, the word before each use and the word after it.
        documents, places: `[uses]`, each one's document, and where it stands in the text.
    """

    points: Array
    details: Array
    adjacent: Array
    documents: Array
    places: Array


class WordSenses(NamedTuple):
    """The senses of one word: `[senses]` shares, and the means of their points and details."""

    shares: Array
    centres: Array
    details: Array

    def moves(self, decoder: Array) -> Array:
        """`[senses, dim]` steps from the word's unit vector to those of its senses.

        A sense's vector departs from its word's as its mean use departs from the word's mean use.
        """
        return (self.details - self.shares @ self.details) @ decoder


def single_sense(uses: WordUses) -> WordSenses:
    """One sense that has all the uses."""
    centre = uses.points.mean(axis=0, keepdims=True)
    detail = uses.details.mean(axis=0, keepdims=True)
    return WordSenses(np.ones(1, np.float32), centre, detail)


def split_into_senses(
    uses: WordUses, max_senses: int, precision: np.float32, seed: int
) -> WordSenses:
    """A word's senses, by falling share.

    Args:
        precision: that of a sense's points about its centre.
        seed: chooses the held-out documents and the first centres.
    """
    random = np.random.default_rng(seed)
    _, documents = np.unique(uses.documents, return_inverse=True)
    if np.ceil(_HELD_OUT_SHARE * documents.max()) < _MIN_HELD_OUT_DOCUMENTS:
        return single_sense(uses)

    uses = uses._replace(documents=documents)
    attempts: list[_Attempt] = []
    while not attempts or _deserves_another(attempts, len(uses.points)):
        attempts.append(_Search(uses, max_senses, precision, random).attempt())
    best = max(attempts, key=lambda attempt: attempt.score)
    return _senses_of(uses, best.probabilities) if best.score else single_sense(uses)


class _Attempt(NamedTuple):
    """What one start of EM found.

    Attributes:
        probabilities: `[senses, uses]`.
        score: the sum of the scores of the cuts between the senses, or 0 for one sense.
        excess: that of the last `Cut` that was tried.
    """

    probabilities: Array
    score: float
    excess: float


class _Search:
    """One start of EM, with its own held-out documents. The `uses` number theirs from 0."""

    def __init__(
        self, uses: WordUses, max_senses: int, precision: np.float32, random: np.random.Generator
    ) -> None:
        last = uses.documents.max()
        is_held_out = random.permutation(last + 1)[uses.documents] < _HELD_OUT_SHARE * last
        self._random = random
        self._uses = uses
        self._max_senses = max_senses
        self._precision = precision
        self._all, self._training, self._test = (
            np.ascontiguousarray(points.T)
            for points in (uses.points, uses.points[~is_held_out], uses.points[is_held_out])
        )
        self._test_documents = uses.documents[is_held_out]
        affordable = len(uses.points) // _USES_PER_CLUSTER
        wanted = min(max_senses + _EXTRA_CLUSTERS, affordable, _MAX_CLUSTERS)
        self._clusters = max(max_senses, wanted)

    def attempt(self) -> _Attempt:
        """Finds clusters, and cuts them into more groups while the held-out uses gain by that."""
        in_training, in_all = self._cluster()
        sizes = in_all.sum(axis=1)
        contexts = Products.of(self._uses.details, in_all)
        adjacent = Products.of(self._uses.adjacent, in_all)

        groups = np.ones((1, self._clusters), np.float32)
        score = excess = 0.0
        while len(groups) < self._max_senses:
            cut = best_cut(groups, sizes, contexts, adjacent, _MIN_SHARE)
            excess = cut.excess
            if cut.score and not self._holds(cut, groups, in_training):
                # An odd phrase of a few documents may have won, so try for a larger part.
                smallest_share = (cut.groups @ sizes).min() / sizes.sum()
                cut = best_cut(groups, sizes, contexts, adjacent, 2 * smallest_share)
                if cut.score and not self._holds(cut, groups, in_training):
                    break
            if not cut.score:
                break
            groups, score = cut.groups, score + cut.score
        return _Attempt(groups @ in_all, score, excess)

    def _holds(self, cut: Cut, groups: Array, in_training: Array) -> bool:
        """Whether the held-out uses fit clearly better after this cut of the `groups`."""
        gains = self._test_fit(cut.groups @ in_training) - self._test_fit(groups @ in_training)
        return _is_significant(gains, self._test_documents)

    def _cluster(self) -> tuple[Array, Array]:
        """Fits clusters to the training uses, and then refines them on all.

        Returns:
            The `[clusters, uses]` probabilities of the first before refining, and of the second
            after. None is 0, so that no cluster is empty.
        """
        shares = np.full(self._clusters, 1 / self._clusters, np.float32)
        centres = em.spread_centres(self._training, self._random.random(self._clusters))
        shares, centres, in_training = em.improve(
            self._training, shares, centres, self._precision, _TRAINING_STEPS
        )
        *_, in_all = em.improve(self._all, shares, centres, self._precision, _REFINING_STEPS)
        return in_training + 1e-9, in_all + 1e-9

    def _test_fit(self, in_training: Array) -> Array:
        """The held-out uses' log-likelihoods, given the training uses' `[senses, uses]` senses."""
        shares, centres = em.maximize(self._training, in_training)
        return em.expect(self._test, shares, centres, self._precision)[1]


def _deserves_another(attempts: list[_Attempt], uses: int) -> bool:
    """Whether another start of EM is likely to find a split, or a better one."""
    if any(attempt.score for attempt in attempts):
        return uses >= _USES_TO_IMPROVE and len(attempts) < _STARTS_TO_IMPROVE
    came_near = any(attempt.excess < _NEAR_MISS for attempt in attempts)
    return came_near and len(attempts) < _STARTS_TO_SPLIT


def _senses_of(uses: WordUses, probabilities: Array) -> WordSenses:
    """The senses that have these `[senses, uses]` probabilities, by falling share."""
    sizes = probabilities.sum(axis=1)
    order = np.argsort(-sizes, kind="stable")
    weights = probabilities[order] / sizes[order, None]
    return WordSenses(sizes[order] / sizes.sum(), weights @ uses.points, weights @ uses.details)


def _is_significant(gains: Array, documents: Array) -> bool:
    """Whether these uses' gains are beyond noise. A document repeats itself, so it counts once."""
    sizes = np.bincount(documents)
    is_present = sizes > 0
    means = np.bincount(documents, gains)[is_present] / sizes[is_present]
    standard_error = means.std(ddof=1) / len(means) ** 0.5
    return means.mean() > _MIN_GAIN + _MIN_STANDARD_ERRORS * standard_error
