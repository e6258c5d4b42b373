"""Splits one word's uses into senses, as many as held-out documents support.

The likeliest mixture of two would often cut a common meaning by topic, and miss the other. So EM
finds more clusters than senses, and a sense is a group of those.
"""

from typing import NamedTuple, Self

import numpy as np

from trainer.counting.cells import Array
from trainer.usage.senses import em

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
# A first centre is drawn by this power of its squared distance from the earlier ones.
_SEEDING_POWER = 4
# The most steps of EM: first on the training uses, then on all.
_TRAINING_STEPS = 20
_REFINING_STEPS = 6
# One start of EM misses a rare meaning now and then. A word that was split, and has so many uses,
# gets so many more starts.
_USES_FOR_RESTARTS = 500
_RESTARTS = 3
# No sense may have a smaller share of the uses.
_MIN_SHARE = 0.03
# Groups that are more alike differ in topic, and not in meaning. The limit rises with a word's
# uses, as each meaning then spans more topics. On 160 model-labelled words of Wikipedia, it is near
# the median likeness of those that were split by topic, and above that of most with meanings.
_LIMIT_USES = (100, 1000)
_MAX_LIKENESS = (0.18, 0.34)
# At least this share of a mean's squared length is taken for signal, so that cosines stay finite.
_MIN_SIGNAL = 0.25
# A cut's score is its distance times its shares to this power, or an odd phrase would often win.
_EVENNESS = 0.15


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


class _Products(NamedTuple):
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
        """From `[uses, width]` vectors, and their `[uses, clusters]` probabilities."""
        sums = probabilities.T @ vectors
        whole = sums @ sums.T
        return cls(whole, whole - probabilities.T * np.vecdot(vectors, vectors) @ probabilities)

    def scaled(self, groups: Array) -> Array:
        """`[..., clusters]` groups, scaled so that their products under `signal` are cosines."""
        whole, signal = (np.einsum("...i,...i", groups @ products, groups) for products in self)
        squared_lengths = np.maximum(np.maximum(signal, _MIN_SIGNAL * whole), 1e-12)
        return groups / np.sqrt(squared_lengths)[..., None]

    def cosines(self, parts: Array, others: Array) -> tuple[Array, Array]:
        """The cosines of the means of groups.

        Args:
            parts, others: `[2, cuts, clusters]` and `[n, clusters]` groups.

        Returns:
            `[cuts]` between the two parts, and `[2, cuts, n]` between those and the others.
        """
        parts = self.scaled(parts)
        products = parts @ self.signal
        return np.einsum("ij,ij->i", products[0], parts[1]), products @ self.scaled(others).T


class _Attempt(NamedTuple):
    """The senses from one start of EM, and the summed scores of the cuts between them."""

    senses: WordSenses
    score: float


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
    ranks = random.permutation(documents.max() + 1)
    is_held_out = ranks[documents] < _HELD_OUT_SHARE * documents.max()
    if len(np.unique(documents[is_held_out])) < _MIN_HELD_OUT_DOCUMENTS:
        return single_sense(uses)

    uses = uses._replace(documents=documents)
    attempts = [_attempt(uses, is_held_out, max_senses, precision, random)]
    if attempts[0].score > 0 and len(uses.points) >= _USES_FOR_RESTARTS:
        for _ in range(_RESTARTS):
            attempts.append(_attempt(uses, is_held_out, max_senses, precision, random))
    best = max(attempts, key=lambda attempt: attempt.score).senses
    order = np.argsort(-best.shares, kind="stable")
    return WordSenses(best.shares[order], best.centres[order], best.details[order])


def _attempt(
    uses: WordUses,
    is_held_out: Array,
    max_senses: int,
    precision: np.float32,
    random: np.random.Generator,
) -> _Attempt:
    """Finds clusters, and cuts them into more groups while the held-out uses gain by that."""
    training = uses.points[~is_held_out]
    test = uses.points[is_held_out]

    affordable = len(uses.points) // _USES_PER_CLUSTER
    clusters = max(max_senses, min(max_senses + _EXTRA_CLUSTERS, affordable, _MAX_CLUSTERS))
    in_training, in_all = _cluster(training, uses.points, clusters, precision, random)
    sizes = in_all.sum(axis=0)
    detail_sums = in_all.T @ uses.details
    contexts, adjacent = _Products.of(uses.details, in_all), _Products.of(uses.adjacent, in_all)

    best = _Attempt(single_sense(uses), 0.0)
    groups = np.ones((1, clusters), np.float32)
    centre = training.mean(axis=0, keepdims=True)
    _, best_fit = em.expect(test, best.senses.shares, centre, precision)
    while len(groups) < max_senses:
        groups, score = _cut_a_group(groups, sizes, contexts, adjacent)
        if not score:
            break
        _, fit = em.expect(test, *em.maximize(training, in_training @ groups.T), precision)
        if not _is_significant(fit - best_fit, uses.documents[is_held_out]):
            break
        shares, centres = em.maximize(uses.points, in_all @ groups.T)
        details = groups @ detail_sums / (groups @ sizes)[:, None]
        best, best_fit = _Attempt(WordSenses(shares, centres, details), best.score + score), fit
    return best


def _cluster(
    training: Array,
    points: Array,
    clusters: int,
    precision: np.float32,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """Fits clusters to the `training` points, and then refines them on all `points`.

    Returns:
        The `[n, clusters]` probabilities of the first before refining, and of the second after.
        None is 0, so that no cluster is empty.
    """
    shares = np.full(clusters, 1 / clusters, np.float32)
    centres = _spread_centres(training, clusters, random)
    shares, centres = em.improve(training, shares, centres, precision, _TRAINING_STEPS)
    in_training, _ = em.expect(training, shares, centres, precision)
    shares, centres = em.improve(points, shares, centres, precision, _REFINING_STEPS)
    in_all, _ = em.expect(points, shares, centres, precision)
    return in_training + 1e-9, in_all + 1e-9


def _spread_centres(points: Array, count: int, random: np.random.Generator) -> Array:
    """`count` of the unit `points`, far apart as in k-means++, so that a rare meaning gets one."""
    chosen = [random.integers(len(points))]
    distances = np.full(len(points), np.inf, np.float32)
    for draw in random.random(count - 1):
        distances = np.minimum(distances, np.abs(1 - points @ points[chosen[-1]]))
        totals = np.cumsum(distances**_SEEDING_POWER)
        chosen.append(np.searchsorted(totals, draw * totals[-1]))
    return points[chosen]


def _cut_a_group(
    groups: Array, sizes: Array, contexts: _Products, adjacent: _Products
) -> tuple[Array, float]:
    """Cuts one of the groups in two, where the contexts of its parts differ most.

    Another topic changes a word's wider context, but it takes another meaning to change the words
    next to it too. So the likeness of two groups, which has a limit, is the mean of both cosines.

    Args:
        groups: `[senses, clusters]`, 1 where a sense has a cluster and 0 elsewhere.
        sizes: `[clusters]` numbers of uses.

    Returns:
        `[senses + 1, clusters]` groups and the cut's score; or, if no cut is allowed, the same
        groups and 0.
    """
    limit = np.interp(np.log(sizes.sum()), np.log(_LIMIT_USES), _MAX_LIKENESS)
    best_groups, best_score = groups, 0.0
    for index, group in enumerate(groups):
        others = np.delete(groups, index, axis=0)
        parts = _all_cuts(group)
        shares = parts @ sizes / sizes.sum()
        cosines, to_others = contexts.cosines(parts, others)
        adjacent_cosines, adjacent_to_others = adjacent.cosines(parts, others)
        nearest_other = (to_others + adjacent_to_others).max(axis=(0, 2), initial=-2)
        likeness = np.maximum(cosines + adjacent_cosines, nearest_other) / 2
        is_allowed = (likeness <= limit) & (shares.min(axis=0) >= _MIN_SHARE)
        scores = is_allowed * (1 - cosines) * shares.prod(axis=0) ** _EVENNESS
        if scores.max(initial=0) > best_score:
            best_score = scores.max()
            best_groups = np.concatenate([others, parts[:, scores.argmax()]])
    return best_groups, best_score


def _all_cuts(group: Array) -> Array:
    """`[2, cuts, clusters]`: both parts of every way to cut a group in two."""
    members = np.flatnonzero(group)
    codes = np.arange(1, 2 ** (len(members) - 1))  # a bit for each member, set in the first part
    parts = np.zeros((2, len(codes), len(group)), np.float32)
    parts[0][:, members] = (codes[:, None] >> np.arange(len(members))) & 1
    parts[1] = group - parts[0]
    return parts


def _is_significant(gains: Array, documents: Array) -> bool:
    """Whether these uses' gains are beyond noise. A document repeats itself, so it counts once."""
    sizes = np.bincount(documents)
    is_present = sizes > 0
    means = np.bincount(documents, gains)[is_present] / sizes[is_present]
    standard_error = means.std(ddof=1) / len(means) ** 0.5
    return means.mean() > _MIN_GAIN + _MIN_STANDARD_ERRORS * standard_error
