"""A word's senses, and how likely each is in a sentence. `usage.graph` has it for tensors."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trainer.errors import InputError
from trainer.model import neighbours
from trainer.model.factorization import Factorization
from trainer.model.keys import listed, paired
from trainer.model.side import Side
from trainer.usage.options import UseOptions
from trainer.usage.senses.evidence import UNCALIBRATED
from trainer.usage.senses.judgement import (
    Judgement,
    Verdict,
    WordMixture,
    calibration_of,
    known_tokens,
)
from trainer.usage.senses.mixtures import (
    FEWEST_USES,
    SENSE_WEIGHT,
    TOPIC_WEIGHT,
    Examples,
    Mixtures,
)

_MESSAGES = {
    Verdict.SURE: "The sentence has sense {sense}.",
    Verdict.UNSURE: "The sentence leaves the sense in doubt. The likeliest is sense {sense}.",
    Verdict.MIXED: "{word!r} occurs more than once, in different senses.",
    Verdict.ONE_SENSE: "Only one sense of {word!r} was found, so its uses cannot be told apart.",
    Verdict.NO_FIT: "The sentence fits no sense of {word!r} that the model knows.",
    Verdict.NO_CONTEXT: "The sentence has no other known word to judge by.",
    Verdict.NO_WORD: "The sentence lacks the word {word!r}, in that form.",
}

logger = logging.getLogger(__name__)


class Sense(NamedTuple):
    """One sense of a word.

    Attributes:
        probability: in the given sentence, or NaN if that gives none or only one sense was found.
            Without a sentence, the share.
        neighbours: `(word, cosine)` pairs, nearest first.
        share: of the word's uses in training.
        vector: `[dim]`, in the space of the words' vectors.
        contexts: the words whose presence tells it from the word's other senses, best first.
        examples: passages of the training text, if they were asked for.
        occurrences: its probability at each of the word's places in the sentence.
    """

    probability: float
    neighbours: list[tuple[str, float]]
    share: float
    vector: np.ndarray
    contexts: list[str]
    examples: list[str]
    occurrences: list[float]


class Senses(list[Sense]):
    """A word's senses, most common first, and what a sentence says of them.

    Attributes:
        verdict: `None` without a sentence.
        message: the verdict in plain words.
    """

    verdict: Verdict | None = None
    message: str | None = None

    def __repr__(self) -> str:
        return f"Senses({super().__repr__()}, message={self.message!r})"


def senses(
    model: Factorization,
    word: str,
    sentence: str | None = None,
    top: int = 10,
    examples: bool = False,
) -> Senses:
    """A word's senses, most common first whatever the sentence. A word that was not split has one.

    Args:
        sentence: gives each sense its probability, and the result its `verdict`.
        top: the most neighbours, and context words, of each sense.
        examples: whether to give passages of the training text, which are in `MODEL.data`.
    """
    mixtures = mixtures_of(model)
    words = model.rows
    (position,) = words.locate([word])
    frequency = words.frequencies[position]
    if frequency < FEWEST_USES:
        message = "%r is too rare to judge: it occurs %d times, and finding senses takes %d."
        logger.warning(message, words.keys[position], frequency, FEWEST_USES)

    mixture = WordMixture(words, mixtures, position)
    found = Senses()
    probabilities, occurrences = mixture.shares, np.empty((0, len(mixture.shares)))
    if sentence is not None:
        found.verdict, probabilities, occurrences = mixture.judge(sentence)
        likeliest = probabilities.argmax() + 1
        found.message = _MESSAGES[found.verdict].format(word=words.keys[position], sense=likeliest)

    span = mixtures.of_word(position)
    contexts = np.empty(0) if mixtures.contexts is None else mixtures.contexts[span]
    passages = _examples_of(model).passages[span] if examples else np.empty(0)
    for index, vector in enumerate(mixture.vectors):
        cosines = neighbours.cosines(words, vector)
        sense = Sense(
            probability=float(probabilities[index]),
            neighbours=neighbours.best(words, cosines, top, np.array([position])),
            share=float(mixture.shares[index]),
            vector=np.array(vector),
            contexts=_keys(words, contexts[index])[:top] if len(contexts) else [],
            examples=_texts(words, passages[index]) if len(passages) else [],
            occurrences=occurrences[:, index].tolist(),
        )
        found.append(sense)
    return found


def judge(model: Factorization, word: str, sentence: str) -> Judgement:
    """What `senses` says of a sentence, without the search for neighbours."""
    (position,) = model.rows.locate([word])
    return WordMixture(model.rows, mixtures_of(model), position).judge(sentence)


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
    # A model that was stored without a calibration has none in its signature, and the two agree.
    calibration = calibration_of(mixtures, UNCALIBRATED)

    vectors = np.empty((len(keys), model.dim), np.float32)
    for index, position in enumerate(model.rows.locate(keys)):
        mixture = WordMixture(model.rows, mixtures, position)
        reading = mixture.read(known_tokens(model.rows, texts[index])[None])
        probabilities = mixture.shares
        if reading.uses.any():
            (probabilities,) = calibration.probabilities(mixture.weigh(reading))
        word_vector = model.rows.vectors[position]
        expected_sense = probabilities @ mixture.vectors
        vectors[index] = word_vector + SENSE_WEIGHT * (expected_sense - word_vector)
        vectors[index] += TOPIC_WEIGHT * model.rows.norms[position] * reading.topics[0]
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


def _examples_of(model: Factorization) -> Examples:
    examples = model.part(Examples)
    if examples is None:
        raise InputError("This model was stored without examples of its senses. Train it again.")
    return examples


def _keys(words: Side, positions: np.ndarray) -> list[str]:
    return [words.keys[position] for position in positions if position >= 0]


def _texts(words: Side, passages: np.ndarray) -> list[str]:
    return [" ".join(_keys(words, passage)) for passage in passages if passage.max() >= 0]
