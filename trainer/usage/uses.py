"""A use of a word: the direction of the words around it. Change and senses are found among uses.

A context word counts by its rarity and by its nearness. The sum is taken on axes along which
different words' uses differ most, scaled so that one word's uses vary alike along all of them.
"""

import dataclasses
from typing import Any

import numpy as np

from trainer.model import sphere
from trainer.model.side import Side

NEARNESS = (np.arange(1, 11) ** -0.5).astype(np.float32)
"""The weight of a context word at each distance. Words without a vector take no room."""

_OFFSETS = np.arange(-30, 31)
_FADING = (_OFFSETS != 0) / np.sqrt(np.maximum(abs(_OFFSETS), 1))
WINDOWS = np.stack(
    [_FADING * (abs(_OFFSETS) <= len(NEARNESS)), _OFFSETS == -1, _OFFSETS == 1, _FADING]
).astype(np.float32)
"""By a context word's offset from the word, its weight in each part of `Axes`, and in the topic."""
UNPLACED = np.array([1, 0, 0, 1], np.float32)
"""The same for every word of a sentence that lacks the word."""


@dataclasses.dataclass(frozen=True)
class Axes:
    """The `[dim]` mean context, and `[parts, dim, axes]` maps from vectors to uses.

    The first part is for all words near by. Two more may be for the word just before and the one
    just after, which tell of grammar. There a small word counts in full.
    """

    centre: np.ndarray
    basis: np.ndarray

    def contexts(self, words: Side, positions: Any = slice(None)) -> np.ndarray:
        """`[parts, positions, axes]`: what each of these words adds to a use next to it."""
        contexts = (sphere.unit(words.vectors[positions]) - self.centre) @ self.basis
        contexts[0] *= words.lexicon.context_weights[positions, None]
        return contexts
