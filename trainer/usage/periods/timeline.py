"""What a model of periods holds beside its shared words."""

import dataclasses

import numpy as np

from trainer.model.parts import Part
from trainer.model.side import Side


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Timeline(Part):
    """Each period's departure from the shared words.

    Attributes:
        offsets: `[periods, words, dim]` float32, added to θ.
        signs: `[dim]`, which turn θ into β.
        turns: `[2, dim, dim]` maps from an offset to the moves of a word's and a context's vector.
        biases: `[2, periods, words]` float32, of words and of contexts.
        frequencies: `[periods, words]` float64.
    """

    prefix = "timeline"

    offsets: np.ndarray
    signs: np.ndarray
    turns: np.ndarray
    biases: np.ndarray
    frequencies: np.ndarray

    def vectors(self, words: Side, period: int, positions: np.ndarray) -> np.ndarray:
        """The `[positions, dim]` vectors of some of the shared `words` in one period."""
        return words.vectors[positions] + self.offsets[period, positions] @ self.turns[0]

    def move(self, shared: Side, side: int, period: int) -> Side:
        """The words (side 0) or the contexts (side 1) as they are in one period."""
        offsets = self.offsets[period]
        return dataclasses.replace(
            shared,
            vectors=shared.vectors + offsets @ self.turns[side],
            factors=shared.factors + (offsets * self.signs if side else offsets),
            biases=self.biases[side, period],
            frequencies=self.frequencies[period],
            stored_norms=None,
        )
