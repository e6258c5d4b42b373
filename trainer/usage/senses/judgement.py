"""Which sense of a word a sentence has, or why that cannot be told."""

import enum
import reprlib
from typing import NamedTuple

import numpy as np

from trainer.errors import InputError
from trainer.model.side import Side
from trainer.usage.senses import evidence
from trainer.usage.senses.evidence import DEFAULT_CALIBRATION, Calibration, Evidence, Reading
from trainer.usage.senses.mixtures import Mixtures, precision_on
from trainer.usage.uses import TOPIC_REACH

SURE = 0.9
"""The least probability of a sure answer."""

# A word's occurrences disagree if two senses each have this probability at one of them.
_LEANING = 2 / 3


class Verdict(enum.StrEnum):
    """What a sentence says of a word's senses. With the last four there is no probability."""

    SURE = "sure"
    UNSURE = "unsure"
    MIXED = "mixed"
    ONE_SENSE = "one_sense"
    NO_FIT = "no_fit"
    NO_CONTEXT = "no_context"
    NO_WORD = "no_word"


class Judgement(NamedTuple):
    """A verdict, with `[senses]` and `[occurrences, senses]` probabilities, which may be NaN."""

    verdict: Verdict
    probabilities: np.ndarray
    occurrences: np.ndarray


class WordMixture:
    """The senses of the word at one position. A word that was not split has one.

    Attributes:
        shares, vectors: `[senses]` and `[senses, dim]`.
    """

    def __init__(self, words: Side, mixtures: Mixtures, word: int) -> None:
        self._words = words
        self._mixtures = mixtures
        self._word = word
        self._calibration = calibration_of(mixtures, DEFAULT_CALIBRATION)
        span = mixtures.of_word(word)
        if span.start < span.stop:
            self.shares, self.vectors = mixtures.shares[span], mixtures.vectors[span]
            self._slopes = mixtures.slopes[span]
            self._intercepts = mixtures.intercepts[span] - np.log(self.shares)
            return
        self.shares, self.vectors = np.ones(1, np.float32), words.vectors[word : word + 1]
        centre = np.zeros((1, mixtures.basis.shape[2]), np.float32)  # fits any use
        if mixtures.mean_uses is not None and word < len(mixtures.mean_uses):
            centre[0] = mixtures.mean_uses[word]
        self._slopes = precision_on(mixtures.axes) * centre
        self._intercepts = -np.vecdot(self._slopes, centre) / 2

    def read(self, tokens: np.ndarray) -> Reading:
        """Reads `[n, length]` tokens, each row around all the word's places in it."""
        return evidence.read(self._words, self._mixtures.axes, tokens, tokens == self._word)

    def weigh(self, reading: Reading) -> Evidence:
        """What these sentences say of each sense."""
        fits = reading.uses @ self._slopes.T + self._intercepts
        topics = evidence.topic_scores(reading.topics, self.vectors)
        return Evidence(np.broadcast_to(np.log(self.shares), fits.shape), fits, topics)

    def judge(self, sentence: str) -> Judgement:
        """Judges the word's occurrences together, unless they disagree."""
        tokens = known_tokens(self._words, sentence)
        whole = self.read(tokens[None])
        (probabilities,) = self._probabilities(whole)
        alone = _each_alone(tokens, self._word)
        if len(alone) > 1:
            occurrences = self._probabilities(self.read(alone))
        else:
            occurrences = probabilities[None]

        if not len(alone) and not self._is_in_a_phrase(tokens):
            return Judgement(Verdict.NO_WORD, np.full_like(probabilities, np.nan), occurrences[:0])
        if np.sum(np.any(occurrences >= _LEANING, axis=0)) > 1:
            return Judgement(Verdict.MIXED, _mean_with_doubt(occurrences), occurrences)
        if not whole.uses.any():
            verdict = Verdict.NO_CONTEXT
        elif not self._is_fit(self.weigh(whole))[0]:
            verdict = Verdict.NO_FIT
        elif len(probabilities) == 1:
            verdict = Verdict.ONE_SENSE
        else:
            verdict = Verdict.SURE if probabilities.max() >= SURE else Verdict.UNSURE
        return Judgement(verdict, probabilities, occurrences)

    def _probabilities(self, reading: Reading) -> np.ndarray:
        """`[n, senses]`, which are NaN where a use has no context or fits no sense.

        A lone sense gets NaN too, as it may hide meanings that were not told apart.
        """
        found = self.weigh(reading)
        is_choice = reading.uses.any(axis=1) & self._is_fit(found) & (len(self.shares) > 1)
        return np.where(is_choice[:, None], self._calibration.probabilities(found), np.nan)

    def _is_fit(self, found: Evidence) -> np.ndarray:
        """`[n]`: whether each use fits any sense."""
        return found.fits.max(axis=1) >= self._calibration.least_fit

    def _is_in_a_phrase(self, tokens: np.ndarray) -> bool:
        keys = self._words.keys
        return any(f" {keys[self._word]} " in f" {keys[token]} " for token in tokens)


def calibration_of(mixtures: Mixtures, default: Calibration) -> Calibration:
    """The one that was fitted to this model, if any was."""
    stored = mixtures.calibration
    return default if stored is None else Calibration(*stored.tolist())


def known_tokens(words: Side, sentence: str) -> np.ndarray:
    """The positions of a sentence's known words and phrases."""
    if not isinstance(sentence, str):
        raise InputError(f"A sentence must be a string, not {reprlib.repr(sentence)}.")
    keys = words.with_phrases(*words.split([sentence]))
    return np.array([words.positions[key] for key in keys if key in words.positions], int)


def _each_alone(tokens: np.ndarray, word: int) -> np.ndarray:
    """A passage for each occurrence of the word, of the tokens that are nearest to that one."""
    places = np.flatnonzero(tokens == word)
    line = np.concatenate([[-1], tokens, [-1]])
    around = evidence.passages(line, places + 1, TOPIC_REACH)
    half_gaps = np.diff(places, prepend=-np.inf, append=np.inf)[:, None] / 2
    offsets = np.arange(-TOPIC_REACH, TOPIC_REACH + 1)
    return np.where((-half_gaps[:-1] <= offsets) & (offsets <= half_gaps[1:]), around, -1)


def _mean_with_doubt(occurrences: np.ndarray) -> np.ndarray:
    """The mean of `[occurrences, senses]` probabilities. One without any counts as even odds."""
    return np.nan_to_num(occurrences, nan=1 / occurrences.shape[1]).mean(axis=0)
