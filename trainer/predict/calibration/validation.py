"""Cells that a model has not seen, and how those of several models are pooled."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from trainer.counting.cells import make_cells
from trainer.model.factorization import Factorization
from trainer.model.side import HELD_OUT, Side


@dataclasses.dataclass(frozen=True)
class Validation:
    """A model, and filled `cells` that it has not seen."""

    model: Factorization
    cells: np.ndarray


@dataclasses.dataclass(frozen=True)
class Fold:
    """A split of a table.

    Attributes:
        validation: the model of one part, with the cells of the other.
        training: the cells that the model has seen.
        is_dated: whether the split is by time, so that the unseen cells are sums over a horizon.
    """

    validation: Validation
    training: np.ndarray
    is_dated: bool = False


def pooled(validations: Sequence[Validation]) -> Validation:
    """All their cells, in order, with one model that predicts each as its own model does.

    The keys of the models stand one after another. The shared parameters are their means.
    """
    rows, row_positions = _stacked([(each.model.rows, each.cells["row"]) for each in validations])
    columns, column_positions = _stacked(
        [(each.model.columns, each.cells["column"]) for each in validations]
    )
    values = np.concatenate([each.cells["value"] for each in validations])

    states = [each.model.specification.likelihood for each in validations]
    shared = {
        name: float(np.mean([state.shared[name] for state in states])) for name in states[0].shared
    }
    model = Factorization(rows, columns, validations[0].model.specification)
    model = model.specified(likelihood=dataclasses.replace(states[0], shared=shared))
    return Validation(model, make_cells(row_positions, column_positions, values))


def numbered_side(
    factors: np.ndarray, biases: np.ndarray, cells: np.ndarray, extras: dict[str, np.ndarray]
) -> Side:
    """A side whose keys no one will look up, and which were fitted to so many `cells`."""
    return Side(list(map(str, range(len(cells)))), factors, factors, biases, cells, extras)


def some_keys(side: Side, positions: np.ndarray) -> Side:
    """The keys of a side at these positions."""
    extras = {name: array[positions] for name, array in side.extras.items() if name != HELD_OUT}
    cells = side.trained_cells(positions)
    return numbered_side(side.factors[positions], side.biases[positions], cells, extras)


def _stacked(uses: Sequence[tuple[Side, np.ndarray]]) -> tuple[Side, np.ndarray]:
    """One side of the keys at some positions of several, and those positions in it."""
    sides: list[Side] = []
    positions = []
    for side, old_positions in uses:
        used, inverse = np.unique_inverse(old_positions)
        positions.append(sum(map(len, sides)) + inverse)
        sides.append(some_keys(side, used))
    stacked = numbered_side(
        np.concatenate([side.factors for side in sides]),
        np.concatenate([side.biases for side in sides]),
        np.concatenate([side.frequencies for side in sides]),
        {name: np.concatenate([side.extras[name] for side in sides]) for name in sides[0].extras},
    )
    return stacked, np.concatenate(positions)
