"""Finds the axes on which uses are compared: Fisher's discriminants of words by their uses.

They know nothing of periods, and so cannot bias the test of change.
"""

import numpy as np
import scipy.linalg

from trainer.counting.cells import Array
from trainer.model import sphere
from trainer.model.side import Side
from trainer.usage.sampling import sample_uses
from trainer.usage.transcript import Transcript
from trainer.usage.use_vectors import use_vectors
from trainer.usage.uses import Axes

# The axes are estimated from about so many uses of each of so many words.
_USES_PER_WORD = 40
_SAMPLED_WORDS = 2500
# Added to the scatter within words, whose mean variance is 1.
_RIDGE = 1e-3
# The words beside a use are few, and would otherwise give axes that single ones rule.
_GRAMMAR_RIDGE = 0.5
# With grammar, each of the three parts enters on at most so many principal axes.
_MAX_PRINCIPAL_AXES = 150
# However few dimensions the vectors have, so many axes are kept if there are that many.
_MIN_KEPT_AXES = 32


def find_axes(words: Side, text: Transcript, max_axes: int) -> Axes:
    """Axes of one part: all the words near a use."""
    dim = words.vectors.shape[1]
    principal = _principal_axes(words, parts=1, axes_per_part=dim)
    return _discriminate(words, text, principal, _RIDGE, max_axes)


def find_axes_with_grammar(words: Side, text: Transcript, max_axes: int) -> Axes:
    """Axes of three parts: all the words near a use, the word before it, and the word after it."""
    principal = _principal_axes(words, parts=3, axes_per_part=_MAX_PRINCIPAL_AXES)
    return _discriminate(words, text, principal, _GRAMMAR_RIDGE, max_axes)


def _principal_axes(words: Side, parts: int, axes_per_part: int) -> Axes:
    """The unit vectors' leading axes, with a copy for each part side by side."""
    units = sphere.unit(words.vectors)
    weights = words.frequencies * words.lexicon.context_weights
    centre = (weights / weights.sum()).astype(np.float32) @ units
    leading = np.linalg.eigh(units.T @ units).eigenvectors[:, -axes_per_part:]
    basis = scipy.linalg.block_diag(*[leading] * parts).reshape(parts, len(leading), -1)
    return Axes(centre, basis.astype(np.float32))


def _discriminate(
    words: Side, text: Transcript, principal: Axes, ridge: float, max_axes: int
) -> Axes:
    """The combinations of the `principal` axes that best tell words apart."""
    _, dim, width = principal.basis.shape
    between, within = _scatter_matrices(words, text, principal.contexts(words))
    within = within / max(np.trace(within), 1e-9) * width + ridge * np.eye(width)
    _, discriminants = scipy.linalg.eigh(between, within)
    # The last third is mostly noise, which the scaling would make as loud as the rest.
    kept = min(max_axes, max(2 * dim // 3, _MIN_KEPT_AXES))
    basis = principal.basis @ discriminants[:, ::-1][:, :kept]
    return Axes(principal.centre, basis.astype(np.float32))


def _scatter_matrices(words: Side, text: Transcript, contexts: Array) -> tuple[Array, Array]:
    """The `[axes, axes]` scatter of a sample of uses between words, and within words."""
    sampled_words = _sample_words(words)
    probabilities = np.zeros(len(words))
    probabilities[sampled_words] = _USES_PER_WORD / np.maximum(words.frequencies[sampled_words], 1)
    uses = sample_uses(text, probabilities)

    width = contexts.shape[2]
    within = np.zeros((width, width))
    weighted_means = []
    for word in sampled_words:
        vectors, _ = use_vectors(text.tokens, uses.places[uses.of_word(word)], contexts)
        if len(vectors):
            mean = vectors.mean(axis=0)
            weighted_means.append(mean * len(vectors) ** 0.5)
            vectors -= mean
            within += vectors.T @ vectors
    means = np.reshape(weighted_means, (-1, width))
    return means.T @ means, within


def _sample_words(words: Side) -> Array:
    """Evenly spaced ranks, among the words that have enough uses if there are enough of those."""
    frequent = int(np.sum(words.frequencies >= _USES_PER_WORD))
    candidates = max(frequent, min(len(words), _SAMPLED_WORDS))
    return np.unique(np.linspace(0, candidates - 1, _SAMPLED_WORDS).astype(int))
