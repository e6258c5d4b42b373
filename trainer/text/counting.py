"""Adds a corpus's phrases to its keys, under `--phrases`."""

import dataclasses
import logging

import numpy as np
import pyarrow as pa

from trainer.counting.counts import Keys
from trainer.counting.text.pairs import Vocabulary
from trainer.counting.text.steps import Corpus, CountingStep
from trainer.counting.text.vocabulary import by_count, summed, word_table
from trainer.counting.workers import Workers
from trainer.reading.text.tokens import LONGEST_PHRASE
from trainer.text import phrases, trie

logger = logging.getLogger(__name__)


class FindPhrases(CountingStep):
    """Finds the phrases that occur `min_count` times or more, and has their pairs counted."""

    def __init__(self, min_count: int) -> None:
        self._min_count = min_count

    def add_keys(
        self, chosen: pa.Table, corpus: Corpus, known: Keys | None, workers: Workers
    ) -> pa.Table:
        """Adds the phrases. Known ones are counted however rare they are."""
        keys = chosen["word"].to_pylist()
        counts = phrases.find_phrases(corpus, chosen["count"].to_numpy(), self._min_count, workers)
        known_runs = list(_phrases_among(keys)) if known else []
        if known_runs:
            known_counts = phrases.count_phrases(corpus, known_runs, workers).tolist()
            counts.update(zip(known_runs, known_counts, strict=True))

        spelled = {}
        for run, count in counts.items():
            words = [keys[word] for word in run]
            # A list of tokens may have spaces in them, and then the spelling would be ambiguous.
            if not any(" " in word for word in words):
                spelled[" ".join(words)] = count
        if not spelled:
            logger.warning("No words stand together often enough to be a phrase.")
        found = word_table(list(spelled), np.array(list(spelled.values())))
        return by_count(summed([chosen, found]))

    def prepare(self, vocabulary: Vocabulary) -> Vocabulary:
        """Adds the trie of the phrases that were kept."""
        ids = _phrases_among(vocabulary.words.to_pylist())
        if not ids:
            return vocabulary
        return dataclasses.replace(vocabulary, phrases=trie.Phrases.of(ids, len(vocabulary.words)))


def _phrases_among(keys: list[str]) -> dict[trie.Run, int]:
    """The position of each key that is a few other keys with spaces, by those of its words."""
    positions = dict(zip(keys, range(len(keys)), strict=True))
    found = {}
    for position, key in enumerate(keys):
        words = key.split(" ")
        if 1 < len(words) <= LONGEST_PHRASE and all(word in positions for word in words):
            found[tuple(positions[word] for word in words)] = position
    return found
