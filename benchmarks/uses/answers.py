"""Scores answers about senses: how often they are right, and whether the sure ones are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trainer.usage.senses import queries
from trainer.usage.senses.evidence import UNCALIBRATED
from trainer.usage.senses.judgement import SURE, Verdict, WordMixture, known_tokens

COLUMNS = ["right", "sure", "right if sure", "no answer"]


class Answers(NamedTuple):
    """For each of some sentences: whether the likeliest sense is right, and its probability."""

    is_right: np.ndarray
    probabilities: np.ndarray


def calibrated(model: Any, word: str, sentence: str) -> np.ndarray:
    """The `[senses]` probabilities of `model.senses`, which may be NaN.

    A word that was not split answers with its one sense, but claims nothing for it: that is 0 here.
    """
    judgement = queries.judge(model, word, sentence)
    return np.zeros(1) if judgement.verdict == Verdict.ONE_SENSE else judgement.probabilities


def mixture_alone(model: Any, word: str, sentence: str) -> np.ndarray:
    """The mixture's own `[senses]` probabilities, without the topic or a calibration."""
    mixture = WordMixture(model.rows, queries.mixtures_of(model), model.rows.positions[word])
    reading = mixture.read(known_tokens(model.rows, sentence)[None])
    return UNCALIBRATED.probabilities(mixture.weigh(reading))[0]


def commonest(model: Any, word: str, sentence: str) -> np.ndarray:
    """The senses' shares, whatever the sentence."""
    return WordMixture(model.rows, queries.mixtures_of(model), model.rows.positions[word]).shares


METHODS: dict[str, Callable[[Any, str, str], np.ndarray]] = {
    "the commonest sense": commonest,
    "the mixture alone": mixture_alone,
    "senses": calibrated,
}


def marked(probabilities: np.ndarray, meanings: np.ndarray, truths: np.ndarray) -> Answers:
    """Marks `[n, senses]` probabilities, by `[senses]` meanings and the `[n]` true ones.

    A sentence that gets no answer counts as wrong.
    """
    highest = probabilities.max(axis=1)
    is_right = (meanings[probabilities.argmax(axis=1)] == truths) & ~np.isnan(highest)
    return Answers(is_right, highest)


def percentages(of_words: list[Answers]) -> list[float]:
    """The `COLUMNS`, in which each word weighs the same."""
    is_right, probabilities = np.hstack(of_words)
    sizes = [len(answers.is_right) for answers in of_words]
    weights = 100 / np.repeat(sizes, sizes) / len(sizes)
    is_sure = probabilities >= SURE
    sure = weights @ is_sure
    right_if_sure = 100 * (weights * is_sure) @ is_right / sure if sure else np.nan
    return [weights @ is_right, sure, right_if_sure, weights @ np.isnan(probabilities)]
