"""Finds each word's senses, as many as held-out documents support.

The likeliest mixture of two would often cut a common meaning by topic, and miss the other. So EM
finds more clusters than senses, and a sense is a group of those.
"""

import logging
from typing import NamedTuple

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.counts import Counts
from trainer.model import sphere
from trainer.model.factorization import Factorization
from trainer.usage.options import UseOptions
from trainer.usage.sampling import dot, draw_uses, find_axes, for_all_words, use_vectors
from trainer.usage.senses.mixtures import FEWEST_USES, Mixtures
from trainer.usage.transcript import Transcript

_MOST_USES = 1000
# Senses are told apart on few axes, as more only add noise. Their vectors need many.
_MOST_AXES, _MOST_VECTOR_AXES = 60, 200
# A sense's variance, in units of the usual variance of a word's uses. One sense varies more in
# some directions than in others, and with less room a word would be cut up along those.
_BREADTH = 1.5
_LEAST_PRECISION = 8.0
_LEAST_SHARE, _FEWEST_DOCUMENTS = 0.03, 5
# Two groups whose mean contexts have a higher cosine differ in wording, and not in meaning.
_MOST_ALIKE = 0.4
_HELD_OUT, _LONGEST_LINE = 0.3, 2000
# By how many standard errors one more sense must raise the held-out log-likelihood.
_SURENESS = 2.0
_MORE_CLUSTERS, _USES_A_CLUSTER = 5, 25
_FIRST_STEPS, _LAST_STEPS = 20, 6
# A cut's score is its distance times its shares to this power, or an odd phrase would often win.
_EVENNESS = 0.15

logger = logging.getLogger(__name__)


class _Senses(NamedTuple):
    """One word's: the mixture, and each sense's mean use on the axes for vectors."""

    shares: Array
    centres: Array
    means: Array


def with_senses(model: Factorization, counts: Counts, cores: int | None = None) -> Factorization:
    """The model with its words' mixtures, from counts that were made with `--senses`."""
    options = counts.config[UseOptions]
    most = options.senses or 1
    words, text = model.rows, Transcript.of(counts)
    axes = find_axes(words, text, min(_MOST_AXES, model.dim // 2 + 1), grammar=True)
    contexts, fine = axes.contexts(words), find_axes(words, text, _MOST_VECTOR_AXES).contexts(words)
    width = fine.shape[2]
    precision = np.float32(max(contexts.shape[2] / _BREADTH, _LEAST_PRECISION))
    is_tried = words.frequencies >= min(FEWEST_USES, np.median(words.frequencies[: 4 * width]))
    uses = draw_uses(text, is_tried * _MOST_USES / np.maximum(words.frequencies, 1))
    documents = uses.documents
    if options.document is None:  # a whole corpus may be one line
        documents = documents + uses.places // _LONGEST_LINE
    found: dict[int, _Senses] = {}

    def fit(first: int, end: int) -> None:
        for word in range(first, end):
            own = slice(*uses.starts[word : word + 2])
            points, kept = use_vectors(text.tokens, uses.places[own], contexts)
            details, described = use_vectors(text.tokens, uses.places[own][kept], fine)
            if len(described):
                limit = most if len(described) >= FEWEST_USES else 1
                given = points[described], details, documents[own][kept][described]
                found[word] = _choose(*given, word, limit, precision)

    for_all_words(fit, int(np.flatnonzero(is_tried)[-1]) + 1, "Senses", cores)
    tried = sorted(found)
    means = np.reshape([found[word].shares @ found[word].means for word in tried], (-1, width))
    decoder = _regress(means, sphere.unit(words.vectors[tried]))
    sizes = np.zeros(len(words), np.int64)
    sizes[tried] = [len(found[word].shares) for word in tried]
    sizes[sizes == 1] = 0
    split, owners = np.flatnonzero(sizes).tolist(), np.repeat(np.arange(len(words)), sizes)
    none = (np.empty((0, *shape), np.float32) for shape in ((), contexts.shape[2:], (width,)))
    shares, centres, details = map(np.concatenate, zip(none, *map(found.get, split), strict=True))
    moves = (details - means[np.searchsorted(tried, owners)]) @ decoder
    message = "%s words have several senses, of the %s that occur %s times or more."
    common = np.count_nonzero(words.frequencies >= FEWEST_USES)
    logger.info(message, f"{len(split):,}", f"{common:,}", FEWEST_USES)
    mixtures = Mixtures(
        np.append(0, np.cumsum(sizes)),
        shares,
        (words.vectors[owners] + words.norms[owners, None] * moves).astype("f4"),
        precision * centres,
        np.log(shares) - precision * np.vecdot(centres, centres) / 2,
        axes.centre,
        axes.basis,
    )
    return model.with_parts(mixtures)


def _regress(means: Array, vectors: Array) -> Array:
    """The map that best gives a word's vector from its mean use (Arora et al. 2018)."""
    gram = (means.T @ means).astype(np.float64)
    ridge = (1e-2 * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, means.T @ vectors).astype(np.float32)


def _choose(
    uses: Array, details: Array, documents: Array, word: int, most: int, precision: np.float32
) -> _Senses:
    """By falling share. `details` are the same uses on the axes for vectors."""
    one = _Senses(np.ones(1, np.float32), *(x.mean(axis=0, keepdims=True) for x in (uses, details)))
    if most == 1:
        return one
    documents = np.unique(documents, return_inverse=True)[1]
    random = np.random.default_rng(word)
    is_held = (random.permutation(documents.max() + 1) < _HELD_OUT * documents.max())[documents]
    training, test = uses[~is_held], uses[is_held]
    if len(np.unique(documents[is_held])) < _FEWEST_DOCUMENTS:
        return one
    count = max(most, min(most + _MORE_CLUSTERS, len(uses) // _USES_A_CLUSTER))
    start = np.full(count, 1 / count, "f4"), training[random.choice(len(training), count)]
    clusters = _improve(training, *start, precision, _FIRST_STEPS)
    trained = _expect(training, *clusters, precision)[0] + 1e-9
    clusters = _improve(uses, *clusters, precision, _LAST_STEPS)
    chances = _expect(uses, *clusters, precision)[0] + 1e-9
    sizes, sums = chances.sum(axis=0), chances.T @ details
    best, groups = one, np.ones((1, count), np.float32)
    fit = _expect(test, one[0], training.mean(axis=0, keepdims=True), precision)[1]
    while len(groups) < most and (finer := _divide(groups, sizes, sums)) is not None:
        groups = finer
        better = _expect(test, *_moments(trained @ groups.T, training), precision)[1]
        if not _is_gain(better - fit, documents[is_held]):
            break
        means = groups @ sums / (groups @ sizes)[:, None]
        best, fit = _Senses(*_moments(chances @ groups.T, uses), means), better
    order = np.argsort(-best.shares, kind="stable")
    return _Senses(*(own[order] for own in best))


def _moments(chances: Array, uses: Array) -> tuple[Array, Array]:
    """The shares and centres that `[uses, senses]` probabilities give."""
    return chances.mean(axis=0), chances.T @ uses / chances.sum(axis=0)[:, None]


def _divide(groups: Array, sizes: Array, sums: Array) -> Array | None:
    """Cut one of the `[senses, clusters]` 0/1 `groups` where its parts differ most, if any may be.

    `sizes` and `sums` are those of each cluster's uses.
    """
    # The cuts double with each cluster. Their cosines are the same on an axis for each cluster.
    sums = np.linalg.qr(sums.T).R.T
    best, found = 0.0, None
    for at, group in enumerate(groups):
        members, rest = np.flatnonzero(group), np.delete(groups, at, axis=0)
        codes = np.arange(1, 2 ** (len(members) - 1))
        parts = np.zeros((2, len(codes), len(group)), np.float32)
        parts[0][:, members] = codes[:, None] >> np.arange(len(members)) & 1
        parts[1] = group - parts[0]
        shares, directions = parts @ sizes / sizes.sum(), sphere.unit(parts @ sums)
        cosines = np.vecdot(*directions)
        others = (directions @ sphere.unit(rest @ sums).T).max(axis=(0, 2), initial=-1)
        allowed = np.maximum(cosines, others) <= _MOST_ALIKE
        allowed &= shares.min(axis=0) >= _LEAST_SHARE
        scores = allowed * (1 - cosines) * shares.prod(axis=0) ** _EVENNESS
        if scores.max(initial=0) > best:
            best, found = scores.max(), np.concatenate([rest, parts[:, scores.argmax()]])
    return found


def _is_gain(gains: Array, documents: Array) -> bool:
    """Whether these uses' gains are beyond chance. A document repeats itself, so it counts once."""
    sizes = np.bincount(documents)
    gains = np.bincount(documents, gains)[sizes > 0] / sizes[sizes > 0]
    return gains.mean() > 1e-3 + _SURENESS * gains.std(ddof=1) / len(gains) ** 0.5


@compiled(fastmath=True, error_model="numpy")
def _expect(uses: Array, shares: Array, centres: Array, precision: float) -> tuple[Array, Array]:
    """`[uses, senses]` probabilities, and each use's log-likelihood, less a constant."""
    chances, fits = np.empty((len(uses), len(shares)), np.float32), np.empty(len(uses), np.float32)
    intercepts = np.log(shares)
    for sense in range(len(shares)):
        intercepts[sense] -= precision * dot(centres[sense], centres[sense]) / 2
    for use in range(len(uses)):
        own, highest, total = chances[use], np.float32(-1e30), np.float32(0)
        for sense in range(len(own)):
            own[sense] = precision * dot(uses[use], centres[sense]) + intercepts[sense]
            highest = max(highest, own[sense])
        for sense in range(len(own)):
            own[sense] = np.exp(own[sense] - highest)
            total += own[sense]
        for sense in range(len(own)):
            own[sense] /= total
        fits[use] = highest + np.log(total)
    return chances, fits


@compiled(fastmath=True, error_model="numpy")
def _improve(
    uses: Array, shares: Array, centres: Array, precision: float, steps: int
) -> tuple[Array, Array]:
    """Steps of EM, until they gain little."""
    fit = -1e30
    for _ in range(steps):
        chances, fits = _expect(uses, shares, centres, precision)
        shares, centres = np.full_like(shares, 1e-6), np.zeros_like(centres)
        for use in range(len(uses)):
            for sense in range(len(shares)):
                chance, centre, own = chances[use, sense], centres[sense], uses[use]
                shares[sense] += chance
                for axis in range(len(own)):
                    centre[axis] += chance * own[axis]
        for sense in range(len(shares)):
            centres[sense] /= shares[sense]
        shares /= shares.sum()
        gain, fit = fits.mean() - fit, np.float64(fits.mean())
        if gain < 1e-4:
            break
    return shares, centres
