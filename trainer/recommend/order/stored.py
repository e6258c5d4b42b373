"""What a model stores of the order of its events."""

import dataclasses
from collections.abc import Mapping
from typing import Self

import numpy as np

from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.parts import Part
from trainer.recommend.signals.blend import Blending, NextBlend, blend_of
from trainer.recommend.signals.stored import Links, StoredLinks


@dataclasses.dataclass(frozen=True)
class Transitions(Part):
    """What follows what.

    Attributes:
        links: by the kinds that `SIGNALS` name. Each but `chain` has a mean weight of 1.
        sources: `[columns, dim]` unit vectors, alike for columns that are had close together.
        targets: `[columns, dim]`, the unit sum of the `sources` of what comes before each column.
        levels: the `[columns]` signals that are the same for every visitor, by name.
    """

    prefix = "next"
    keeps_with_new_rows = True

    links: dict[str, Links]
    sources: np.ndarray
    targets: np.ndarray
    levels: dict[str, np.ndarray]

    def level_scores(self, weights: Mapping[str, Mapping[str, float]]) -> dict[str, np.ndarray]:
        """For each kind of visitor among a blend's weights, the weighted sum of the `levels`."""
        return {
            situation: np.sum([each[name] * level for name, level in self.levels.items()], axis=0)
            for situation, each in weights.items()
        }

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"sources": self.sources, "targets": self.targets}
        arrays |= {f"levels.{name}": level for name, level in self.levels.items()}
        return arrays | StoredLinks(self.links).by_full_name()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def under(prefix: str) -> dict[str, np.ndarray]:
            names = [name for name in arrays if name.startswith(prefix)]
            return {name.removeprefix(prefix): arrays[name] for name in names}

        links = StoredLinks.from_arrays(under("links.")).by_kind
        return cls(links, arrays["sources"], arrays["targets"], under("levels."))


@dataclasses.dataclass(frozen=True)
class LatestColumns(Part):
    """The ends of the rows' sequences, without which a model of sequences could not rank for them.

    A log's model has none: its events stay in `MODEL.data`.

    Attributes:
        starts: `[rows + 1]` offsets into `columns`.
        columns: those of each row's latest events, oldest first. See `context.LONGEST`.
    """

    prefix = "latest"

    starts: np.ndarray
    columns: np.ndarray

    def of_row(self, row: int) -> np.ndarray:
        """One row's columns."""
        return self.columns[self.starts[row] : self.starts[row + 1]]


def learned_by(model: Factorization) -> tuple[Transitions, NextBlend]:
    """The transitions and the blend of a model that has them."""
    transitions, blend = model.part(Transitions), model.specification.state[Blending].next_blend
    assert transitions is not None
    assert blend is not None
    return transitions, blend


def is_of_sequences(model: Factorization) -> bool:
    """Whether its table has an order and no times, so that it always ranks the next event."""
    return model.part(Transitions) is not None and blend_of(model).now is None


def without_order(model: Factorization) -> InputError:
    """The error for `--next` with a model whose table has no order."""
    return InputError(
        f"{model.label} knows no order of events. Train with --time or --input sequences, or leave "
        "out --next."
    )
