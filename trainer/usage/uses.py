"""A use of a word: the direction of the words around it. Change and senses are found among uses.

A context word counts by its rarity and by its nearness. The sum is taken on axes along which
different words' uses differ most, scaled so that one word's uses vary alike along all of them.

`WINDOWS` is the one definition of a use's window. Training, the queries and the SavedModel all
read it. Words without a vector take no room in a window.
"""

import dataclasses

import numpy as np

from trainer.model import sphere
from trainer.model.side import Side

USE_REACH = 10
"""How many words on each side belong to a use."""
TOPIC_REACH = 30
"""How many words on each side belong to the topic."""


def _make_windows() -> np.ndarray:
    offsets = np.arange(-TOPIC_REACH, TOPIC_REACH + 1)
    distances = np.abs(offsets)
    topic = np.where(distances > 0, 1 / np.sqrt(np.maximum(distances, 1)), 0)
    nearby = np.where(distances <= USE_REACH, topic, 0)
    previous_word = offsets == -1
    next_word = offsets == 1
    return np.stack([nearby, previous_word, next_word, topic]).astype(np.float32)


WINDOWS = _make_windows()
"""`[4, offsets]` weights of context words, in the three parts of `Axes` and then in the topic.

The word itself stands at the column `TOPIC_REACH`.
"""
UNPLACED = np.array([1, 0, 0, 1], np.float32)
"""The four weights of every word in a sentence that lacks the word itself."""


@dataclasses.dataclass(frozen=True)
class Axes:
    """The space in which uses are compared.

    Its first part is for all words near by. Two more may be for the word just before and the one
    just after, which tell of grammar. There a common word counts in full.

    Attributes:
        centre: `[dim]`, the mean context.
        basis: `[parts, dim, axes]` maps from centred unit vectors to uses.
    """

    centre: np.ndarray
    basis: np.ndarray

    def contexts(self, words: Side, positions: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`[parts, positions, axes]`: what each of these words adds to a use next to it."""
        centred = sphere.unit(words.vectors[positions]) - self.centre
        contexts = centred @ self.basis
        contexts[0] *= words.lexicon.context_weights[positions, None]
        return contexts
