"""A word's senses, and how likely each is in a sentence. `export.use_graph` has it for tensors."""

import logging
import reprlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trainer.errors import InputError
from trainer.model import neighbours, sphere
from trainer.model.factorization import Factorization
from trainer.model.keys import listed, paired
from trainer.reading.tokens import WordRules
from trainer.usage.options import UseOptions
from trainer.usage.senses.mixtures import FEWEST_USES, SENSE_WEIGHT, TOPIC_WEIGHT, Mixtures
from trainer.usage.uses import UNPLACED, WINDOWS, Axes

logger = logging.getLogger(__name__)


class Sense(NamedTuple):
    """`share` is of the word's uses in training, and `probability` is that in a given sentence."""

    probability: float
    neighbours: list[tuple[str, float]]
    share: float
    vector: np.ndarray


def senses(
    model: Factorization, word: str, sentence: str | None = None, top: int = 10
) -> list[Sense]:
    """Most common first, whatever the sentence. A word that was not split has one."""
    mixtures, words = mixtures_of(model), model.rows
    (at,) = words.locate([word])
    if (count := words.frequencies[at]) < FEWEST_USES:
        message = "%r is too rare to judge: it occurs %d times, and finding senses takes %d."
        logger.warning(message, words.keys[at], count, FEWEST_USES)
    use = None if sentence is None else _read(model, at, sentence)[0]
    if use is not None and not use.any():
        logger.warning("The sentence has no other known word, so the shares are all there is.")
    shares, chances, vectors = _weigh(model, mixtures, at, use)
    near = (
        neighbours.best(words, neighbours.cosines(words, x), top, np.array([at])) for x in vectors
    )
    return list(map(Sense, chances.tolist(), near, shares.tolist(), np.array(vectors)))


def probabilities(model: Factorization, word: str, sentence: str) -> np.ndarray:
    """Those of `senses`, without the search for neighbours."""
    (at,) = model.rows.locate([word])
    return _weigh(model, mixtures_of(model), at, _read(model, at, sentence)[0])[1]


def sense_vectors(
    model: Factorization, words: str | Iterable[str], sentences: str | Iterable[str]
) -> np.ndarray:
    """Each word's vector as it is used in its sentence: `[n, dim]`, or `[dim]` for two strings.

    The word's own is moved towards its senses, by their probabilities, and towards the topic.
    """
    mixtures, is_one = mixtures_of(model), isinstance(words, str) and isinstance(sentences, str)
    keys, texts = listed(words), listed(sentences)
    if len(keys) != len(texts) and 1 not in (len(keys), len(texts)):
        raise InputError(f"There are {len(keys)} words for {len(texts)} sentences. Give as many.")
    keys, texts = paired(keys, texts)
    out = np.empty((len(keys), model.dim), np.float32)
    for row, at, text in zip(out, model.rows.locate(keys), texts, strict=True):
        (use, topic), own = _read(model, at, text), model.rows.vectors[at]
        _, chances, vectors = _weigh(model, mixtures, at, use)
        row[:] = own + SENSE_WEIGHT * (chances @ vectors - own)
        row += TOPIC_WEIGHT * model.rows.norms[at] * topic
    return out[0] if is_one else out


def mixtures_of(model: Factorization) -> Mixtures:
    mixtures = model.part(Mixtures)
    if mixtures is None:
        if model.config[UseOptions].senses:
            raise InputError("Senses are those of all periods together. Ask the whole model.")
        raise InputError("This model has no senses. Train one with --senses N.")
    return mixtures


def _weigh(
    model: Factorization, mixtures: Mixtures, word: int, use: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shares, the probabilities and the vectors of a word's senses."""
    own = slice(*mixtures.starts[word : word + 2])
    if not len(shares := mixtures.shares[own]):
        return np.ones(1), np.ones(1), model.rows.vectors[word : word + 1]
    if use is None or not use.any():
        return shares, shares, mixtures.vectors[own]
    logits = (mixtures.slopes[own] @ use + mixtures.intercepts[own]).astype(np.float64)
    chances = np.exp(logits - logits.max())
    return shares, chances / chances.sum(), mixtures.vectors[own]


def _read(model: Factorization, word: int, sentence: str) -> tuple[np.ndarray, np.ndarray]:
    """The use and the topic at all the word's places. If it has none, all words count alike."""
    if not isinstance(sentence, str):
        raise InputError(f"A sentence must be a string, not {reprlib.repr(sentence)}.")
    words, mixtures = model.rows, mixtures_of(model)
    split = words.with_phrases((words.word_rules or WordRules()).split(sentence))
    tokens = np.array([words.positions[key] for key in split if key in words.positions], int)
    weights, reach = np.outer(UNPLACED, np.ones(len(tokens), np.float32)), WINDOWS.shape[1] // 2
    if (is_word := tokens == word).any():
        weights = np.array([np.convolve(is_word, x)[reach:-reach] * ~is_word for x in WINDOWS])
    contexts = Axes(mixtures.centre, mixtures.basis).contexts(words, tokens)
    centred = sphere.unit(words.vectors[tokens]) - mixtures.centre
    topic = weights[-1] * words.lexicon.weights[tokens] @ centred
    return sphere.unit(np.einsum("pt,pta->a", weights[:-1], contexts)), sphere.unit(topic)
