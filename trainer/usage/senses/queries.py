"""A word's senses, and how likely each is in a sentence. `usage.graph` has it for tensors."""

import logging
import reprlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trainer.errors import InputError
from trainer.model import neighbours, sphere
from trainer.model.factorization import Factorization
from trainer.model.keys import listed, paired
from trainer.usage.options import UseOptions
from trainer.usage.senses.mixtures import FEWEST_USES, SENSE_WEIGHT, TOPIC_WEIGHT, Mixtures
from trainer.usage.uses import TOPIC_REACH, UNPLACED, WINDOWS, Axes

logger = logging.getLogger(__name__)


class Sense(NamedTuple):
    """One sense of a word.

    Attributes:
        probability: in the given sentence, or else its share.
        neighbours: `(word, cosine)` pairs, nearest first.
        share: of the word's uses in training.
        vector: `[dim]`, in the space of the words' vectors.
    """

    probability: float
    neighbours: list[tuple[str, float]]
    share: float
    vector: np.ndarray


class _Posterior(NamedTuple):
    """One word's `[senses]` shares and probabilities, and its `[senses, dim]` vectors."""

    shares: np.ndarray
    probabilities: np.ndarray
    vectors: np.ndarray


def senses(
    model: Factorization, word: str, sentence: str | None = None, top: int = 10
) -> list[Sense]:
    """A word's senses, most common first whatever the sentence. A word that was not split has one.

    Args:
        sentence: gives each sense its probability.
        top: the number of neighbours of each sense.
    """
    mixtures = mixtures_of(model)
    words = model.rows
    (position,) = words.locate([word])
    frequency = words.frequencies[position]
    if frequency < FEWEST_USES:
        message = "%r is too rare to judge: it occurs %d times, and finding senses takes %d."
        logger.warning(message, words.keys[position], frequency, FEWEST_USES)

    use = None
    if sentence is not None:
        use, _ = _read_sentence(model, mixtures, position, sentence)
        if not use.any():
            logger.warning("The sentence has no other known word, so the shares are all there is.")

    found = []
    posterior = _posterior(model, mixtures, position, use)
    for share, probability, vector in zip(*posterior, strict=True):
        cosines = neighbours.cosines(words, vector)
        nearest = neighbours.best(words, cosines, top, np.array([position]))
        found.append(Sense(float(probability), nearest, float(share), np.array(vector)))
    return found


def probabilities(model: Factorization, word: str, sentence: str) -> np.ndarray:
    """The `[senses]` probabilities that `senses` gives, without the search for neighbours."""
    mixtures = mixtures_of(model)
    (position,) = model.rows.locate([word])
    use, _ = _read_sentence(model, mixtures, position, sentence)
    return _posterior(model, mixtures, position, use).probabilities


def sense_vectors(
    model: Factorization, words: str | Iterable[str], sentences: str | Iterable[str]
) -> np.ndarray:
    """Each word's vector as it is used in its sentence.

    The word's vector is moved towards its senses, by their probabilities, and towards the topic.
    A single word or sentence is paired with all of the other.

    Returns:
        `[n, dim]` vectors, or `[dim]` for two strings.
    """
    mixtures = mixtures_of(model)
    keys, texts = listed(words), listed(sentences)
    if len(keys) != len(texts) and 1 not in (len(keys), len(texts)):
        raise InputError(f"There are {len(keys)} words for {len(texts)} sentences. Give as many.")
    keys, texts = paired(keys, texts)

    vectors = np.empty((len(keys), model.dim), np.float32)
    for index, position in enumerate(model.rows.locate(keys)):
        use, topic = _read_sentence(model, mixtures, position, texts[index])
        posterior = _posterior(model, mixtures, position, use)
        word_vector = model.rows.vectors[position]
        expected_sense = posterior.probabilities @ posterior.vectors
        vectors[index] = word_vector + SENSE_WEIGHT * (expected_sense - word_vector)
        vectors[index] += TOPIC_WEIGHT * model.rows.norms[position] * topic
    is_single = isinstance(words, str) and isinstance(sentences, str)
    return vectors[0] if is_single else vectors


def mixtures_of(model: Factorization) -> Mixtures:
    """The model's senses. Raises `InputError` if it has none."""
    mixtures = model.part(Mixtures)
    if mixtures is None:
        if model.config[UseOptions].senses:
            raise InputError("Senses are those of all periods together. Ask the whole model.")
        raise InputError("This model has no senses. Train one with --senses N.")
    return mixtures


def _posterior(
    model: Factorization, mixtures: Mixtures, word: int, use: np.ndarray | None
) -> _Posterior:
    """The senses of the word at this position, given an `[axes]` use if there is one."""
    rows = slice(mixtures.starts[word], mixtures.starts[word + 1])
    shares = mixtures.shares[rows]
    if not len(shares):
        return _Posterior(np.ones(1), np.ones(1), model.rows.vectors[word : word + 1])
    if use is None or not use.any():
        return _Posterior(shares, shares, mixtures.vectors[rows])
    logits = (mixtures.slopes[rows] @ use + mixtures.intercepts[rows]).astype(np.float64)
    odds = np.exp(logits - logits.max())
    return _Posterior(shares, odds / odds.sum(), mixtures.vectors[rows])


def _read_sentence(
    model: Factorization, mixtures: Mixtures, word: int, sentence: str
) -> tuple[np.ndarray, np.ndarray]:
    """The `[axes]` use and the `[dim]` topic of a word in a sentence, of length 1 or 0."""
    if not isinstance(sentence, str):
        raise InputError(f"A sentence must be a string, not {reprlib.repr(sentence)}.")
    words = model.rows
    keys = words.with_phrases(*words.split([sentence]))
    tokens = np.array([words.positions[key] for key in keys if key in words.positions], int)
    weights = _window_weights(tokens == word)

    contexts = Axes(mixtures.centre, mixtures.basis).contexts(words, tokens)
    use = np.einsum("pt,pta->a", weights[:-1], contexts)
    centred = sphere.unit(words.vectors[tokens]) - mixtures.centre
    topic = (weights[-1] * words.lexicon.weights[tokens]) @ centred
    return sphere.unit(use), sphere.unit(topic)


def _window_weights(is_word: np.ndarray) -> np.ndarray:
    """`[4, tokens]` weights in the `WINDOWS` around all the word's places.

    If it has none, all tokens count alike.
    """
    if not is_word.any():
        return np.outer(UNPLACED, np.ones(len(is_word), np.float32))
    weights = np.array([np.convolve(is_word, window) for window in WINDOWS])
    return weights[:, TOPIC_REACH:-TOPIC_REACH] * ~is_word
