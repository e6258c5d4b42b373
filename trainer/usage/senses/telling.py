"""What shows a reader what a sense is: the words that tell of it, and passages of the text."""

from typing import NamedTuple

import numpy as np

from trainer.counting.cells import Array
from trainer.usage.senses.evidence import fits, passages
from trainer.usage.senses.sample import Sample
from trainer.usage.senses.splitting import WordSenses, WordUses

CONTEXTS = 10
"""The most context words that a sense has."""
EXAMPLES = 3
"""The most passages that it has."""
REACH = 7
"""How many words on each side of a use belong to either."""

# Context words are shipped with the model. Each has stood by the sense in so many documents, so
# that they tell nothing of any one.
_FEWEST_DOCUMENTS = 3
# Examples are chosen among so many of a sense's uses.
_CANDIDATES = 40
# One that has a larger share of its words from an earlier one is a near copy.
_MAX_OVERLAP = 0.6


class Telling(NamedTuple):
    """A word's `[senses, CONTEXTS]` context words, and `[senses, EXAMPLES, length]` passages.

    Both are positions of words, the most telling first, padded with -1.
    """

    contexts: Array
    examples: Array


def tell_apart(sample: Sample, uses: WordUses, senses: WordSenses) -> Telling:
    """What is typical of each of a word's senses, and not of its others."""
    logits = fits(uses.points, senses.centres, sample.precision) + np.log(senses.shares)
    likeliest = logits.argmax(axis=1)
    around = passages(sample.tokens, uses.places, REACH)

    examples = np.full((len(senses.shares), EXAMPLES, around.shape[1]), -1, np.int32)
    # The most typical come first, but a heading is a poor example however typical it is.
    order = np.lexsort((-logits.max(axis=1), np.sum(around >= 0, axis=1) <= REACH + 1))
    for sense, of_sense in enumerate(examples):
        candidates = order[likeliest[order] == sense][:_CANDIDATES]
        chosen = _distinct(candidates, around, uses.documents)
        of_sense[: len(chosen)] = around[chosen]
    contexts = _context_words(sample, around, uses.documents, likeliest, len(senses.shares))
    return Telling(contexts, examples)


def _distinct(candidates: Array, around: Array, documents: Array) -> list[int]:
    """The first `EXAMPLES` uses that share no document, and are no near copies."""
    chosen: list[int] = []
    while len(candidates) and len(chosen) < EXAMPLES:
        first = candidates[0]
        chosen.append(first)
        is_token = around[candidates] >= 0
        is_repeated = (around[candidates, :, None] == around[first]).any(axis=2)
        is_fresh = (is_repeated & is_token).sum(axis=1) <= _MAX_OVERLAP * is_token.sum(axis=1)
        candidates = candidates[is_fresh & (documents[candidates] != documents[first])]
    return chosen


def _context_words(
    sample: Sample, around: Array, documents: Array, senses: Array, count: int
) -> Array:
    """`[count, CONTEXTS]` words, by how much more often they stand by a sense than expected.

    Args:
        around: `[uses, length]` passages.
        documents, senses: `[uses]`, those of each passage.
    """
    words = sample.words
    use_indices, offsets = np.nonzero((around >= 0) & (around != around[:, REACH, None]))
    # A document repeats itself, so it counts once for each sense and word.
    cells = around[use_indices, offsets].astype(np.int64) * count + senses[use_indices]
    span = int(documents.max()) + 1
    in_documents = np.sort(cells * span + documents[use_indices])  # `np.unique` is far slower
    cells = in_documents[np.diff(in_documents, prepend=-1) > 0] // span
    seen, columns = np.unique(cells // count, return_inverse=True)
    counts = np.bincount(columns * count + cells % count, minlength=len(seen) * count)
    counts = counts.reshape(-1, count).T

    totals = counts.sum(axis=1, keepdims=True)
    rates_in_others = (counts.sum(axis=0) - counts) / np.maximum(totals.sum() - totals, 1)
    rates_in_text = words.frequencies[seen] / words.frequencies.sum()
    expected = totals * np.maximum(rates_in_others, rates_in_text)
    scores = counts * np.log((counts + 1) / (expected + 1)) * np.sqrt(words.lexicon.weights[seen])
    scores[counts < _FEWEST_DOCUMENTS] = 0

    contexts = np.full((count, CONTEXTS), -1, np.int32)
    for of_sense, sense_scores in zip(contexts, scores, strict=True):
        best = np.argsort(-sense_scores, kind="stable")[: min(CONTEXTS, np.sum(sense_scores > 0))]
        of_sense[: len(best)] = seen[best]
    return contexts
