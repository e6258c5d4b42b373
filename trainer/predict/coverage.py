"""How often a model's intervals hold filled cells that training did not see.

A count's interval is the one given that it is not zero, as nearly every plain one is `[0, 0]`.
A whole number on an interval's end counts in part, by the share of its probability that the
interval needs. So a true model scores the level however coarse the values are.
"""

from typing import Any

import numpy as np

from trainer.predict.predictive import Predictive, tails

LEVELS = (0.5, 0.8, 0.9, 0.99, 0.999)
"""The levels of the intervals in a `coverage_table`."""

BY_SIZE = "coverage_by_size"
"""The name of that table among a model's metrics."""

Coverage = list[dict[str, Any]]
"""For each `group` of cells: its number of `cells`, its `lowest` and `highest` predicted median,
and the share that is `covered`, by level."""

# With fewer cells, the table has no tenths.
_FEWEST_FOR_TENTHS = 200
# This many of the largest predictions are a group too, if a tenth is more.
_LARGEST_CELLS = 1000


def coverage(predictive: Predictive, cells: np.ndarray, level: float) -> float:
    """The share of the cells that lie inside their central intervals."""
    below, up_to = _cumulative_probabilities(predictive, cells)
    return float(_share_inside(below, up_to, level).mean())


def shares_inside(
    predictive: Predictive, twin: Any, values: np.ndarray, level: float
) -> np.ndarray:
    """How far each value lies inside the central interval of its distribution: from 0 to 1."""
    return _share_inside(*_below_and_up_to(predictive, twin, values), level)


def coverage_table(predictive: Predictive, cells: np.ndarray) -> Coverage:
    """The coverage of all the cells, of each tenth by predicted size, and of the very largest."""
    below, up_to = _cumulative_probabilities(predictive, cells)
    inside = {f"{level:g}": _share_inside(below, up_to, level) for level in LEVELS}
    groups = _groups_by_size(predictive.sizes(cells["row"], cells["column"]))
    group_ends = np.concatenate([members[[0, -1]] for members in groups.values()])
    median_ranges = _medians(predictive, cells[group_ends]).reshape(-1, 2).tolist()

    table = []
    for (name, members), (lowest, highest) in zip(groups.items(), median_ranges, strict=True):
        covered = {level: float(shares[members].mean()) for level, shares in inside.items()}
        table.append(
            {
                "group": name,
                "cells": len(members),
                "lowest": lowest,
                "highest": highest,
                "covered": covered,
            }
        )
    return table


def _groups_by_size(sizes: np.ndarray) -> dict[str, np.ndarray]:
    """The indices of each group's cells, from the smallest prediction to the largest."""
    order = np.argsort(sizes, kind="stable")
    groups = {"all": order}
    if len(sizes) >= _FEWEST_FOR_TENTHS:
        for number, tenth in enumerate(np.array_split(order, 10), start=1):
            groups[f"tenth {number}"] = tenth
    if len(sizes) > 10 * _LARGEST_CELLS:
        groups[f"largest {_LARGEST_CELLS:,}"] = order[-_LARGEST_CELLS:]
    return groups


def _medians(predictive: Predictive, cells: np.ndarray) -> np.ndarray:
    """Each cell's predicted median, given that it is filled."""
    twin = predictive.twin(predictive.cells(cells["row"], cells["column"]))
    return twin.inverse_survival(0.5 * _filled_probability(predictive, twin))


def _cumulative_probabilities(
    predictive: Predictive, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`P(X < value)` and `P(X <= value)` for each cell, given that it is filled."""
    below = np.empty(len(cells))
    up_to = np.empty(len(cells))
    for batch, twin in predictive.batches(cells["row"], cells["column"]):
        values = cells["value"][batch].copy()
        below[batch], up_to[batch] = _below_and_up_to(predictive, twin, values)
    return below, up_to


def _below_and_up_to(
    predictive: Predictive, twin: Any, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    filled = _filled_probability(predictive, twin)
    below = 1 - twin.at_least(values) / filled
    up_to = 1 - twin.survival(np.ceil(values) if twin.discrete else values) / filled
    return below, up_to


def _filled_probability(predictive: Predictive, twin: Any) -> Any:
    """The probability that a count is not 0, which is safe to divide by; 1 for real values."""
    if not predictive.kind.absent_is_zero:
        return 1.0
    return np.maximum(twin.survival(0.0), np.finfo(float).tiny)


def _share_inside(below: np.ndarray, up_to: np.ndarray, level: float) -> np.ndarray:
    """The share of each value's probability mass that lies inside the central interval.

    A continuous value has no mass, and gets 0 or 1.
    """
    lower, upper = tails(level)
    mass = up_to - below
    mass_inside = np.clip(up_to, lower, upper) - np.clip(below, lower, upper)
    is_point_inside = (lower <= up_to) & (up_to <= upper)
    return np.divide(mass_inside, mass, out=is_point_inside.astype(float), where=up_to > below)
