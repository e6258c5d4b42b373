"""The arrays that a model with signals stores."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.parts import Part, flattened, grouped


class Links(NamedTuple):
    """Column `j` leads to `columns[starts[j]:starts[j + 1]]`, with those `weights`."""

    starts: Any
    columns: Any
    weights: Any


@dataclasses.dataclass(frozen=True)
class StoredLinks(Part):
    """A model's links between columns, by their kind: `neighbours`, and perhaps `kinship`."""

    prefix = "links"
    keeps_with_new_rows = True

    by_kind: dict[str, Links]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return flattened(self.by_kind)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(grouped(arrays, Links))


@dataclasses.dataclass(frozen=True)
class StoredPast(Part):
    """What a model knows of each cell in `seen`: its `weight` and, in a log, its repeat signals."""

    prefix = "past"

    by_name: dict[str, np.ndarray]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.by_name

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(dict(arrays))


def links_of(model: Factorization) -> dict[str, Links]:
    """A model's links by their kind. A model without signals has none."""
    stored = model.part(StoredLinks)
    return stored.by_kind if stored else {}


def past_values(model: Factorization) -> dict[str, np.ndarray]:
    """The `[filled cells]` arrays of a model's `StoredPast`. A model without signals has none."""
    stored = model.part(StoredPast)
    return stored.by_name if stored else {}
