"""How often a model's intervals hold filled cells that training did not see.

A count's interval is the one given that it is not zero: nearly every plain one is `[0, 0]`.
A whole number on an interval's end counts in part, by the part of its probability that the
interval needs. So a true model scores the level however coarse the values are.
"""

from typing import Any

import numpy as np

from trainer.predict.predictive import Predictive, tails

LEVELS = (0.5, 0.8, 0.9, 0.99, 0.999)
BY_SIZE = "coverage_by_size"
Coverage = list[dict[str, Any]]
"""For each `group` of cells: its number of `cells`, its `lowest` and `highest` predicted median,
and the share that is `covered`, by level."""

_LARGEST = 1000
_FEWEST_FOR_TENTHS = 200


def coverage(predictive: Predictive, cells: np.ndarray, level: float) -> float:
    """The share of the cells inside their central intervals."""
    return float(_inside(*_place(predictive, cells), level).mean())


def coverage_table(predictive: Predictive, cells: np.ndarray) -> Coverage:
    """Of all the cells, of each tenth by predicted size, and of the very largest."""
    start, end = _place(predictive, cells)
    inside = {f"{level:g}": _inside(start, end, level) for level in LEVELS}
    order = np.argsort(predictive.sizes(cells["row"], cells["column"]), kind="stable")
    groups = {"all": order}
    if len(cells) >= _FEWEST_FOR_TENTHS:
        groups |= {f"tenth {n}": own for n, own in enumerate(np.array_split(order, 10), 1)}
    if len(cells) > 10 * _LARGEST:
        groups[f"largest {_LARGEST:,}"] = order[-_LARGEST:]
    ends = cells[np.concatenate([own[[0, -1]] for own in groups.values()])]
    twin = predictive.twin(predictive.cells(ends["row"], ends["column"]))
    medians = twin.inverse_survival(0.5 * _filled_chance(predictive, twin)).reshape(-1, 2).tolist()
    return [
        {"group": name, "cells": len(own), "lowest": lowest, "highest": highest}
        | {"covered": {level: float(x[own].mean()) for level, x in inside.items()}}
        for (name, own), (lowest, highest) in zip(groups.items(), medians, strict=True)
    ]


def _place(predictive: Predictive, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability below each cell's value, and that with the value's own."""
    start, end = np.empty((2, len(cells)))
    for part, batch in predictive.batches(cells["row"], cells["column"]):
        values, filled = cells["value"][part].copy(), _filled_chance(predictive, batch)
        start[part] = 1 - batch.at_least(values) / filled
        end[part] = 1 - batch.survival(np.ceil(values) if batch.discrete else values) / filled
    return start, end


def _filled_chance(predictive: Predictive, twin: Any) -> Any:
    if not predictive.kind.absent_is_zero:
        return 1.0
    return np.maximum(twin.survival(0.0), np.finfo(float).tiny)


def _inside(start: np.ndarray, end: np.ndarray, level: float) -> np.ndarray:
    lower, upper = tails(level)
    inside = np.clip(end, lower, upper) - np.clip(start, lower, upper)
    on_point = ((lower <= end) & (end <= upper)).astype(float)
    return np.divide(inside, end - start, out=on_point, where=end > start)
