"""How far a word's use has moved between two periods.

Two measures are multiplied, since each alone is misled by frequency:

- The cosine distance of the word's mean uses, with the part that sampling explains taken out.
  It is large for common words, whose mean use is little but the style of the time.
- The cosine distance of its two period vectors. It is large for rare words, which are noisy.

With `m` the mean over a period's documents, less that of all words, `n` its sampling variance, and
`a = max(|m|² - n, 0)`, the first is

    (|m₁ - m₂|² - n₁ - n₂) / (a₁ + a₂ + 3 (n₁ + n₂) + floor).

A plain distance between the means would favour words with formulaic contexts, whose means are long.
"""

from typing import NamedTuple

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.model import sphere
from trainer.model.side import Side
from trainer.usage.periods.comparison import Pair
from trainer.usage.periods.timeline import Timeline
from trainer.usage.sampling import sample_documents, sample_uses
from trainer.usage.transcript import Transcript
from trainer.usage.use_vectors import document_means, dot, for_all_words, use_vectors

# The 3 above, which holds back words with few documents. The form and this number were the best of
# about 70 on SemEval-2020's English and Swedish words and on planted changes.
_NOISE_WEIGHT = 3
# The floor, as a share of the mean `a₁ + a₂`. It holds back words such as "the", which fit any
# context, so that their means have no direction to speak of. Tuned on the State of the Union.
_FLOOR_SHARE = 0.1
# A word that is in more documents of a period is measured on a sample of about so many.
_MAX_DOCUMENTS = 500
# A period's mean use is taken over about so many uses.
_USES_OF_A_PERIOD = 50_000
# The usual distance is a median over a band of frequencies. Smaller bands would add noise.
_MIN_BAND_WORDS = 200
_MAX_BANDS = 20
_TINY = 1e-7


class _Means(NamedTuple):
    """Some words' `[2, words, dim]` mean uses, and the `[2, words]` sampling variances of those."""

    vectors: Array
    noises: Array


def distances(
    words: Side, text: Transcript, timeline: Timeline, pair: Pair, positions: Array
) -> Array:
    """The product of the two measures, for words that are in several documents of each period."""
    of_uses = _distances_of_uses(words, text, pair, timeline.frequencies[list(pair)], positions)
    before, after = (timeline.vectors(words, period, positions) for period in pair)
    return of_uses * _distances_of_vectors(before, after)


def beyond_usual(values: Array, positions: Array) -> Array:
    """Each of some words' values, less the median of those about as frequent.

    Args:
        positions: the words' rising positions among the keys, which are in order of frequency.
    """
    bands = int(np.clip(len(values) // _MIN_BAND_WORDS, 1, _MAX_BANDS))
    middles = [np.median(band) for band in np.array_split(positions, bands)]
    medians = [np.median(band) for band in np.array_split(values, bands)]
    return values - np.interp(positions, middles, medians)


def _distances_of_vectors(before: Array, after: Array) -> Array:
    """Cosine distances of `[words, dim]` vectors, halved for those of the mean length.

    The shorter a vector, the less its distance counts, since a small offset turns it far.
    """
    lengths = sphere.norms(before) * sphere.norms(after)
    return (lengths - np.vecdot(before, after)) / (lengths + lengths.mean())


def _distances_of_uses(
    words: Side, text: Transcript, pair: Pair, frequencies: Array, positions: Array
) -> Array:
    """The formula above, given the words' `[2, words]` frequencies in the two periods."""
    contexts = _contexts(words)
    means, noises = _mean_uses(text, pair, frequencies, contexts, positions)
    means -= _period_means(text, pair, frequencies, contexts)[:, None]

    noise = noises.sum(axis=0)
    difference = means[0] - means[1]
    squared_distance = np.vecdot(difference, difference) - noise
    squared_lengths = np.maximum(np.vecdot(means, means) - noises, 0).sum(axis=0)
    floor = max(_FLOOR_SHARE * squared_lengths.mean(), _TINY)
    return squared_distance / (squared_lengths + _NOISE_WEIGHT * noise + floor)


def _contexts(words: Side) -> Array:
    """`[1, words, dim]`: the unit vectors, centred, with the weights that `embed` gives them."""
    units = sphere.unit(words.vectors)
    weights = words.lexicon.weights[:-1]
    shares = words.frequencies * weights
    centre = (shares / shares.sum()).astype(np.float32) @ units
    return ((units - centre) * weights[:, None])[None]


def _period_means(text: Transcript, pair: Pair, frequencies: Array, contexts: Array) -> Array:
    """The `[2, dim]` mean uses of all words, with each word as often in one period as in the other.

    That is what the periods' style and topics add to every word.
    """
    shared = frequencies.min(axis=0)
    wanted = shared * min(1, _USES_OF_A_PERIOD / shared.sum())
    means = []
    for period, counts in zip(pair, frequencies, strict=True):
        uses = sample_uses(text, wanted / np.maximum(counts, 1))
        places = uses.places[text.periods[uses.documents] == period]
        vectors, _ = use_vectors(text.tokens, places, contexts)
        means.append(vectors.sum(axis=0, dtype=float) / max(len(vectors), 1))
    return np.array(means, np.float32)


def _mean_uses(
    text: Transcript, pair: Pair, frequencies: Array, contexts: Array, positions: Array
) -> _Means:
    """Those of the words at these positions. Every document that has a word counts alike."""
    max_documents = np.clip(frequencies, 1, np.bincount(text.periods)[list(pair), None])
    probabilities = np.zeros_like(frequencies)
    probabilities[:, positions] = _MAX_DOCUMENTS / max_documents[:, positions]
    uses = sample_documents(text, pair, probabilities)
    is_second = text.periods == pair[1]
    means = np.zeros((2, len(positions), contexts.shape[2]), np.float32)
    noises = np.zeros((2, len(positions)), np.float32)

    def measure(first: int, end: int) -> None:
        for index in range(first, end):
            span = uses.of_word(positions[index])
            points, owners = document_means(
                text.tokens, uses.places[span], uses.documents[span], contexts
            )
            _summarize(points, is_second[owners], means[:, index], noises[:, index])

    for_all_words(measure, len(positions), "Measuring")
    return _Means(means, noises)


@compiled(fastmath=True)
def _summarize(points: Array, is_second: Array, means: Array, noises: Array) -> None:
    """Fills the `[2, dim]` means of each period's `[n, dim]` points, and their `[2]` variances."""
    for side in range(2):
        members = points[is_second == side]
        size = len(members)
        if size < 2:
            continue
        mean = members.sum(axis=0) / np.float32(size)
        means[side] = mean
        for member in members:
            member -= mean
            noises[side] += dot(member, member) / (size * (size - 1))
