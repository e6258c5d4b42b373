"""From a sentence to the probabilities of a word's senses. `usage.graph` has it for tensors.

A sentence speaks for a sense in two ways. Its use may be likely under the sense's part of the
mixture, which attends to the nearest words and to grammar. And its topic may point along the
sense's vector, which knows of words that never stood near this one. A `Calibration` weighs the two.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trainer.model import sphere
from trainer.model.side import Side
from trainer.usage.uses import TOPIC_REACH, UNPLACED, WINDOWS, Axes


class Reading(NamedTuple):
    """A word's `[n, axes]` uses and `[n, dim]` topics in `n` sentences, of length 1 or 0."""

    uses: np.ndarray
    topics: np.ndarray


class Evidence(NamedTuple):
    """What `n` sentences say of a word's senses. All arrays are `[n, senses]`.

    Attributes:
        log_shares: of the word's uses in training.
        fits: see `fits`.
        topics: see `topic_scores`.
    """

    log_shares: np.ndarray
    fits: np.ndarray
    topics: np.ndarray


class Calibration(NamedTuple):
    """Turns `Evidence` into probabilities. `merged_pairs` fits one to each model.

    Attributes:
        share_weight, fit_weight, topic_weight: of the three terms of a sense's logit.
        trust_intercept, trust_slope: give, from the best fit, the log-odds that those logits can
            be trusted. The rest of the probability is spread evenly over the senses.
        least_fit: a sentence whose best fit is lower fits no sense.
    """

    share_weight: float
    fit_weight: float
    topic_weight: float
    trust_intercept: float
    trust_slope: float
    least_fit: float

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        """The `[n, senses]` probabilities of the senses."""
        # In float32, the small steps of a numerical gradient would be lost.
        log_shares, fits, topics = np.array(evidence, np.float64)
        logits = self.share_weight * log_shares + self.fit_weight * fits
        logits += self.topic_weight * topics
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        best_fits = fits.max(axis=1, keepdims=True)
        trust = (1 + np.tanh((self.trust_intercept + self.trust_slope * best_fits) / 2)) / 2
        return trust * odds / odds.sum(axis=1, keepdims=True) + (1 - trust) / odds.shape[1]


DEFAULT_CALIBRATION = Calibration(0.15, 0.22, 0.5, 3.0, 0.27, -3.4)
"""For a model without its own. It is near that of Wikipedia at 300 dimensions."""

UNCALIBRATED = Calibration(1, 1, 0, np.inf, 0, -np.inf)
"""Gives the mixture's own probabilities."""


def read(words: Side, axes: Axes, tokens: np.ndarray, is_word: np.ndarray) -> Reading:
    """Reads sentences around all the places of a word. Where it has none, all tokens count alike.

    Args:
        tokens: `[n, length]` positions among the `words`, or -1 for no token.
        is_word: `[n, length]`, true at the word's places.
    """
    marks = np.pad(is_word.astype(np.float32), [(0, 0), (TOPIC_REACH, TOPIC_REACH + 1)])
    is_at_offset = sliding_window_view(marks, WINDOWS.shape[1], axis=1)[:, :-1, ::-1]
    has_word = np.any(is_word[..., None], axis=1, keepdims=True)
    weights = np.where(has_word, is_at_offset @ WINDOWS.T, UNPLACED)
    weights *= ((tokens >= 0) & ~is_word)[..., None]
    weights[..., 0] *= words.lexicon.context_weights[tokens]
    weights[..., -1] *= words.lexicon.weights[tokens]

    centred = words.vectors[tokens] / words.norms[tokens][..., None] - axes.centre
    sums = weights.mT @ centred  # [n, 4, dim]
    uses = np.tensordot(sums[:, :-1], axes.basis, axes=2)
    return Reading(sphere.unit(uses), sphere.unit(sums[:, -1]))


def fits(uses: np.ndarray, centres: np.ndarray, precision: np.float32) -> np.ndarray:
    """`[n, senses]` log-likelihood ratios of `[n, axes]` uses, under senses with these centres.

    Each is against a centre of 0, which stands for the use of any word at all.
    """
    return precision * (uses @ centres.T - np.vecdot(centres, centres) / 2)


def topic_scores(topics: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`[n, senses]` cosines of topics with senses' vectors, in units of a random cosine."""
    return topics @ sphere.unit(vectors).T * vectors.shape[1] ** 0.5


def passages(tokens: np.ndarray, places: np.ndarray, reach: int) -> np.ndarray:
    """The `[places, 2 * reach + 1]` tokens around these places, with -1 beyond a line's ends.

    Args:
        tokens: lines, with -1 before each and after the last.
    """
    around = np.take(tokens, places[:, None] + np.arange(-reach, reach + 1), mode="clip")
    for side in (around[:, reach:], around[:, reach::-1]):
        side[np.logical_or.accumulate(side < 0, axis=1)] = -1
    return around
