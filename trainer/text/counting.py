"""Adds a corpus's phrases to its keys, under `--phrases`."""

import logging

import numpy as np
import pyarrow as pa

from trainer.counting.counts import Keys
from trainer.counting.text.steps import Corpus, CountingStep
from trainer.counting.text.vocabulary import by_count, summed, word_table
from trainer.counting.text.workers import Workers
from trainer.reading.tokens import phrases_among
from trainer.text import phrases

logger = logging.getLogger(__name__)


class FindPhrases(CountingStep):
    """Finds the phrases that occur `min_count` times or more."""

    adds_phrases = True

    def __init__(self, min_count: int) -> None:
        self._min_count = min_count

    def add_keys(
        self, chosen: pa.Table, corpus: Corpus, known: Keys | None, workers: Workers
    ) -> pa.Table:
        """Known phrases are counted however rare they are."""
        keys = chosen["word"].to_pylist()
        counts = phrases.find_phrases(corpus, chosen["count"].to_numpy(), self._min_count, workers)
        if known and (runs := list(phrases_among(keys))):
            counts |= zip(runs, phrases.count_phrases(corpus, runs, workers).tolist(), strict=True)
        # A list of tokens may have spaces in them, and then a phrase's spelling would be ambiguous.
        counts = {run: n for run, n in counts.items() if not any(" " in keys[word] for word in run)}
        spelled = [" ".join(keys[word] for word in run) for run in counts]
        if not counts:
            logger.warning("No words stand together often enough to be a phrase.")
        return by_count(summed([chosen, word_table(spelled, np.array(list(counts.values())))]))
