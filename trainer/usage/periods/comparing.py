"""Compares two periods of a model's text: measures each word's change, and tests it."""

import itertools
import logging

import numpy as np

from trainer.counting.cells import Array
from trainer.model.factorization import Factorization
from trainer.usage.options import UseOptions
from trainer.usage.periods.comparison import Comparison, Comparisons, Pair
from trainer.usage.periods.distances import beyond_usual, distances
from trainer.usage.periods.permutation import PermutationTest, probed_words
from trainer.usage.periods.queries import timeline_of
from trainer.usage.transcript import FEWEST_DOCUMENTS, Calendar, Transcript

# With at most so many periods, training also compares each with the next: twice the text's work.
_MAX_CHAINED_PERIODS = 10
# Comparing more words than this takes seconds, which a query of a few words does not wait for.
_MAX_WORDS_IN_A_QUERY = 6000

logger = logging.getLogger(__name__)


class Comparer:
    """Compares the periods of one model.

    Raises:
        MissingDataError: if the model's text is not at hand.
    """

    def __init__(self, model: Factorization) -> None:
        text = model.part(Transcript)
        assert text is not None
        self._words = model.rows
        self._text = text
        self._timeline = timeline_of(model)
        are_named = model.config[UseOptions].document is not None
        self._test = PermutationTest(model.rows, text, are_named)

    def compare(self, pair: Pair, is_wanted: Array | None = None) -> Comparison:
        """The comparison of all words, or of those in a `[words]` mask with one another."""
        if is_wanted is None:
            is_wanted = np.ones(len(self._words), bool)
        frequencies = self._timeline.frequencies[list(pair)]
        p_values, documents, gap = self._test.run(pair, frequencies, is_wanted)
        is_tested = ~np.isnan(p_values)

        changes = np.zeros(len(p_values), np.float32)
        q_values = np.full(len(p_values), np.nan)
        if is_tested.any():
            tested = np.flatnonzero(is_tested)
            q_values[tested] = _q_values(p_values[tested])
            moved = distances(self._words, self._text, self._timeline, pair, tested)
            # A distance counts as far as the test bears it out, so that noise does not lead.
            changes[tested] = beyond_usual(moved * (1 - q_values[tested]), tested)
        return Comparison(changes, p_values, q_values, documents.astype(np.int32), gap)

    def sample_with(self, pair: Pair, positions: Array) -> Array | None:
        """A mask of these words and a sample of the others, or `None` if all are soon compared."""
        frequencies = self._timeline.frequencies[list(pair)]
        if np.sum(frequencies.min(axis=0) >= FEWEST_DOCUMENTS) <= _MAX_WORDS_IN_A_QUERY:
            return None
        is_sampled = probed_words(frequencies)
        is_sampled[positions] = True
        return is_sampled


def with_comparisons(model: Factorization) -> Factorization:
    """A model of periods with the comparisons that are most asked for."""
    documents = model.config[Calendar].period_documents
    pairs = {(0, len(documents) - 1)}
    if len(documents) <= _MAX_CHAINED_PERIODS:
        pairs.update(itertools.pairwise(range(len(documents))))
    testable = [
        (first, second)
        for first, second in sorted(pairs)
        if min(documents[first], documents[second]) >= FEWEST_DOCUMENTS
    ]
    if not testable:
        return model
    logger.info("Comparing the words' uses between periods.")
    comparer = Comparer(model)
    return model.with_parts(Comparisons.of({pair: comparer.compare(pair) for pair in testable}))


def _q_values(p_values: Array) -> Array:
    """Benjamini and Hochberg's. Importing `scipy.stats` for them would double a query's time."""
    falling = np.argsort(-p_values)
    ranks = np.arange(len(p_values), 0, -1)
    q_values = np.empty_like(p_values)
    q_values[falling] = np.minimum.accumulate(p_values[falling] * len(p_values) / ranks)
    return q_values
