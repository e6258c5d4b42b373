"""The results of comparing two periods, and those of them that a model keeps."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from trainer.model.parts import Part

Pair = tuple[int, int]
"""The indices of two periods."""


class Comparison(NamedTuple):
    """Every word's change between two periods, and its test.

    Attributes:
        changes: `[words]` float32, 0 for a word that was not tested.
        p_values, q_values: `[words]` float64, NaN for such a word.
        documents: `[2, words]` int32, how many were compared in each period.
        gap: how many words lie between the runs that were documents, or 0 for the stored ones.
    """

    changes: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray
    documents: np.ndarray
    gap: int

    @property
    def is_tested(self) -> np.ndarray:
        """The `[words]` mask of those that have a p-value."""
        return ~np.isnan(self.p_values)

    def ranking(self) -> np.ndarray:
        """The positions of the tested words by falling change, and then those of the others."""
        return np.lexsort([-self.changes, ~self.is_tested])


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Part):
    """Those that were made in training. Each array stacks one field of `Comparison`.

    Attributes:
        pairs: `[pairs, 2]`, the periods of each, with the earlier first.
    """

    prefix = "comparisons"

    pairs: np.ndarray
    changes: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray
    documents: np.ndarray
    gaps: np.ndarray

    @classmethod
    def of(cls, by_pair: Mapping[Pair, Comparison]) -> Self:
        """Stacks one comparison or more."""
        fields = zip(*by_pair.values(), strict=True)
        return cls(np.array(list(by_pair)), *map(np.array, fields))

    def by_pair(self) -> dict[Pair, Comparison]:
        """The inverse of `of`."""
        fields = self.changes, self.p_values, self.q_values, self.documents, self.gaps.tolist()
        pairs = [(first, second) for first, second in self.pairs.tolist()]
        return dict(zip(pairs, map(Comparison, *fields), strict=True))
