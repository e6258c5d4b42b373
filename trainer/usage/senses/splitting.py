"""Splits one word's uses into senses, as many as held-out documents support.

The likeliest mixture of two would often cut a common meaning by topic, and miss the other. So EM
finds more clusters than senses, and a sense is a group of those.
"""

from typing import NamedTuple

import numpy as np

from trainer.counting.cells import Array
from trainer.model import sphere
from trainer.usage.senses import em

# The share of a word's documents that judge each split, and how many it takes to judge.
_HELD_OUT_SHARE = 0.3
_MIN_HELD_OUT_DOCUMENTS = 5
# One more sense must raise the held-out log-likelihood by this, plus so many standard errors.
_MIN_GAIN = 1e-3
_MIN_STANDARD_ERRORS = 2.0
# EM has so many more clusters than senses, if each then gets so many uses.
_EXTRA_CLUSTERS = 5
_USES_PER_CLUSTER = 25
# The most steps of EM: first on the training uses, then on all.
_TRAINING_STEPS = 20
_REFINING_STEPS = 6
# No sense may have a smaller share of the uses.
_MIN_SHARE = 0.03
# Two groups whose mean contexts have a higher cosine differ in wording, and not in meaning.
_MAX_COSINE = 0.4
# A cut's score is its distance times its shares to this power, or an odd phrase would often win.
_EVENNESS = 0.15


class WordUses(NamedTuple):
    """The uses of one word.

    Attributes:
        points: `[uses, axes]`, on the few axes on which senses are told apart.
        details: `[uses, width]`, the same uses on the many axes that give senses their vectors.
        documents: `[uses]`.
    """

    points: Array
    details: Array
    documents: Array


class WordSenses(NamedTuple):
    """The senses of one word: `[senses]` shares, and the means of their points and details."""

    shares: Array
    centres: Array
    details: Array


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
    best = single_sense(uses)
    random = np.random.default_rng(seed)
    _, documents = np.unique(uses.documents, return_inverse=True)
    ranks = random.permutation(documents.max() + 1)
    is_held_out = ranks[documents] < _HELD_OUT_SHARE * documents.max()
    test_documents = documents[is_held_out]
    if len(np.unique(test_documents)) < _MIN_HELD_OUT_DOCUMENTS:
        return best
    training = uses.points[~is_held_out]
    test = uses.points[is_held_out]

    affordable = len(uses.points) // _USES_PER_CLUSTER
    clusters = max(max_senses, min(max_senses + _EXTRA_CLUSTERS, affordable))
    in_training, in_all = _cluster(training, uses.points, clusters, precision, random)
    sizes = in_all.sum(axis=0)
    detail_sums = in_all.T @ uses.details

    groups = np.ones((1, clusters), np.float32)
    _, best_fit = em.expect(test, best.shares, training.mean(axis=0, keepdims=True), precision)
    while len(groups) < max_senses:
        finer = _cut_a_group(groups, sizes, detail_sums)
        if finer is None:
            break
        _, fit = em.expect(test, *em.maximize(training, in_training @ finer.T), precision)
        if not _is_significant(fit - best_fit, test_documents):
            break
        groups, best_fit = finer, fit
        shares, centres = em.maximize(uses.points, in_all @ groups.T)
        best = WordSenses(shares, centres, groups @ detail_sums / (groups @ sizes)[:, None])
    order = np.argsort(-best.shares, kind="stable")
    return WordSenses(best.shares[order], best.centres[order], best.details[order])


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
    centres = training[random.choice(len(training), clusters)]
    shares, centres = em.improve(training, shares, centres, precision, _TRAINING_STEPS)
    in_training, _ = em.expect(training, shares, centres, precision)
    shares, centres = em.improve(points, shares, centres, precision, _REFINING_STEPS)
    in_all, _ = em.expect(points, shares, centres, precision)
    return in_training + 1e-9, in_all + 1e-9


def _cut_a_group(groups: Array, sizes: Array, sums: Array) -> Array | None:
    """Cuts one of the groups in two, where its parts differ most.

    Args:
        groups: `[senses, clusters]`, 1 where a sense has a cluster and 0 elsewhere.
        sizes: `[clusters]` numbers of uses.
        sums: `[clusters, width]` sums of those uses.

    Returns:
        `[senses + 1, clusters]` groups, or `None` if no cut is allowed.
    """
    # The cuts double with each cluster. Their cosines are the same on an axis for each cluster.
    sums = np.linalg.qr(sums.T).R.T
    best_score = 0.0
    best_groups = None
    for index, group in enumerate(groups):
        others = np.delete(groups, index, axis=0)
        parts = _all_cuts(group)
        shares = parts @ sizes / sizes.sum()
        directions = sphere.unit(parts @ sums)
        cosines = np.vecdot(directions[0], directions[1])
        to_others = directions @ sphere.unit(others @ sums).T
        highest_cosines = np.maximum(cosines, to_others.max(axis=(0, 2), initial=-1))
        is_allowed = (highest_cosines <= _MAX_COSINE) & (shares.min(axis=0) >= _MIN_SHARE)
        scores = is_allowed * (1 - cosines) * shares.prod(axis=0) ** _EVENNESS
        if scores.max(initial=0) > best_score:
            best_score = scores.max()
            best_groups = np.concatenate([others, parts[:, scores.argmax()]])
    return best_groups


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
