"""The arrays of a model's indexes."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.parts import Part, flattened, grouped


class IndexArrays(NamedTuple):
    """One ranker's index.

    Attributes:
        lists: the bytes of a faiss `IndexIVFScalarQuantizer` of `width` dimensions.
        turn: `[k, width - 1]`, from one of `Query.directions` to a vector to search that for.
        popular: the best columns for a visitor of whom nothing is known.
        scanned: `[1]`, how many columns a search must scan, by the check of its recall.
    """

    lists: np.ndarray
    turn: np.ndarray
    popular: np.ndarray
    scanned: np.ndarray


@dataclasses.dataclass(frozen=True)
class StoredIndexes(Part):
    """The index of each ranker that has one, by the ranker's name."""

    prefix = "index"
    keeps_with_new_rows = True

    by_ranker: dict[str, IndexArrays]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return flattened(self.by_ranker)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(grouped(arrays, IndexArrays))


def indexes_of(model: Factorization) -> dict[str, IndexArrays]:
    """A model's indexes by their rankers' names. One with a small catalogue has none."""
    stored = model.part(StoredIndexes)
    return stored.by_ranker if stored else {}
