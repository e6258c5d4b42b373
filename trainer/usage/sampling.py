"""Finds each word's uses in a transcript, or a random sample of them."""

import dataclasses

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.usage.transcript import Transcript


@dataclasses.dataclass(frozen=True)
class Uses:
    """Some uses of every word, sorted by word.

    Attributes:
        starts: `[words + 1]`. Word `w` has the uses `starts[w]:starts[w + 1]`.
        places: `[uses]`, where each stands among the transcript's tokens.
        documents: `[uses]`, the document of each.
    """

    starts: Array
    places: Array
    documents: Array

    def of_word(self, word: int) -> slice:
        """Which entries of `places` and `documents` are this word's."""
        return slice(self.starts[word], self.starts[word + 1])

    def only(self, is_kept: Array) -> "Uses":
        """Those that a `[uses]` mask picks."""
        kept_before = np.append(0, np.cumsum(is_kept))
        return Uses(kept_before[self.starts], self.places[is_kept], self.documents[is_kept])


def sample_uses(text: Transcript, probabilities: Array) -> Uses:
    """Keeps each use independently, with its word's entry in `[words]` probabilities."""
    strata = np.zeros_like(text.periods)
    return _sample(text, strata, probabilities[None], by_document=False)


def sample_documents(text: Transcript, periods: tuple[int, int], probabilities: Array) -> Uses:
    """Keeps, for each word, all its uses in a sample of the documents of two periods.

    Args:
        probabilities: `[2, words]`, of keeping a document of each period for each word.
    """
    is_in_period = [text.periods == period for period in periods]
    strata = np.select(is_in_period, [0, 1], default=-1).astype(np.int32)
    return _sample(text, strata, probabilities, by_document=True)


@compiled(inline="always")
def uniform_hash(word: int, number: int) -> float:
    """A number between 0 and 1 that looks random, and depends on these two alone."""
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(word)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(mixed >> np.uint64(11)) / 2.0**53


def _sample(text: Transcript, strata: Array, probabilities: Array, by_document: bool) -> Uses:
    """Counts each word's sampled uses in one pass over the text, and stores them in a second.

    Args:
        strata: each document's row of `probabilities`, or -1 to leave it out.
        probabilities: `[strata, words]`.
        by_document: whether a word's uses in one document are kept or dropped together.
    """
    sample = text.tokens, text.documents, strata, probabilities, by_document
    sizes = np.zeros(probabilities.shape[1], np.int64)
    _visit(*sample, sizes, np.empty(0, np.int64), np.empty(0, np.int32))

    starts = np.append(0, np.cumsum(sizes))
    places = np.empty(starts[-1], np.int64)
    documents = np.empty(starts[-1], np.int32)
    _visit(*sample, starts[:-1].copy(), places, documents)
    return Uses(starts, places, documents)


@compiled
def _visit(
    tokens: Array,
    line_documents: Array,
    strata: Array,
    probabilities: Array,
    by_document: bool,
    cursors: Array,
    places: Array,
    documents: Array,
) -> None:
    """Advances a word's cursor at each sampled use, and stores the use if `places` has room."""
    line = -1
    for place, word in enumerate(tokens):
        if word < 0:
            line += 1
            continue
        document = line_documents[line]
        stratum = strata[document]
        sampling_unit = document if by_document else place
        if stratum >= 0 and uniform_hash(word, sampling_unit) < probabilities[stratum, word]:
            if len(places):
                places[cursors[word]] = place
                documents[cursors[word]] = document
            cursors[word] += 1
