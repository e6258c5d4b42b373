"""The context words that a word gains and loses between two periods."""

from typing import NamedTuple

import numpy as np

from trainer.model.side import Side
from trainer.usage.sampling import Uses, sample_documents
from trainer.usage.transcript import Transcript
from trainer.usage.uses import USE_REACH

# A context is listed if it is in so many documents, and so many standard errors from its share.
_MIN_DOCUMENTS = 3
_MIN_Z_SCORE = 1.0
# A word that is in more documents is read in a sample of about so many.
_MAX_DOCUMENTS = 10_000


class ContextChange(NamedTuple):
    """The contexts that a word has more often, and less often, in the second period."""

    gained: list[str]
    lost: list[str]


def changed_contexts(
    words: Side, text: Transcript, positions: np.ndarray, periods: tuple[int, int], top: int
) -> list[ContextChange]:
    """For the word at each position, the `top` contexts whose share of documents moved most."""
    max_documents = words.frequencies[positions].clip(1, len(text.periods))
    probabilities = np.zeros((2, len(words)))
    probabilities[:, positions] = _MAX_DOCUMENTS / max_documents
    uses = sample_documents(text, periods, probabilities)

    changes = []
    for word in positions:
        documents, contexts = _documents_and_contexts(text, uses, word, len(words))
        is_second = text.periods[documents] == periods[1]
        before = np.bincount(contexts[~is_second], minlength=len(words))
        after = np.bincount(contexts[is_second], minlength=len(words))
        changes.append(_rank(words, before, after, top))
    return changes


def _documents_and_contexts(
    text: Transcript, uses: Uses, word: int, vocabulary: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs of a document and a word that stands near `word` in it."""
    places = uses.places[uses.of_word(word)]
    documents = uses.documents[uses.of_word(word)]
    offsets = np.outer([-1, 1], np.arange(1, USE_REACH + 1))
    nearby = text.tokens.take(places[:, None, None] + offsets, mode="clip")
    is_in_line = np.logical_and.accumulate(nearby >= 0, axis=2)
    codes = documents[:, None, None] * np.int64(vocabulary) + nearby
    return np.divmod(np.unique(codes[is_in_line & (nearby != word)]), vocabulary)


def _rank(words: Side, before: np.ndarray, after: np.ndarray, top: int) -> ContextChange:
    """Ranks contexts by a z-score, from their `[words]` numbers of documents in each period."""
    if not (before.any() and after.any()):
        return ContextChange([], [])
    totals = before + after
    share = after.sum() / totals.sum()
    z_scores = (after - share * totals) / np.sqrt(np.maximum(totals, 1) * share * (1 - share))
    # A common word follows the style of a period more than the meaning of its neighbour.
    strengths = (np.abs(z_scores) - _MIN_Z_SCORE) * np.sqrt(words.lexicon.weights[:-1])

    def strongest(is_listed: np.ndarray) -> list[str]:
        listed = np.flatnonzero(is_listed)
        order = np.argsort(-strengths[listed], kind="stable")
        return [words.keys[context] for context in listed[order[:top]]]

    return ContextChange(
        gained=strongest((z_scores >= _MIN_Z_SCORE) & (after >= _MIN_DOCUMENTS)),
        lost=strongest((z_scores <= -_MIN_Z_SCORE) & (before >= _MIN_DOCUMENTS)),
    )
