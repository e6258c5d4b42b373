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


@dataclasses.dataclass(frozen=True)
class Axes:
    """The `[dim]` mean context, and the `[dim, axes]` map from vectors to uses."""

    centre: np.ndarray
    basis: np.ndarray

    def contexts(self, words: Side, positions: Any = slice(None)) -> np.ndarray:
        """`[positions, axes]`: what each of these words adds to a use next to it."""
        centred = sphere.unit(words.vectors[positions]) - self.centre
        return centred @ self.basis * words.lexicon.context_weights[positions, None]
