"""The predicted distribution of one cell, as a histogram."""

from typing import Any

import numpy as np

from trainer.model.probabilities import is_probabilistic
from trainer.model.range import Range
from trainer.predict.predictive import Predictive
from trainer.queries import Model

_BINS = 36
# The chances of a value above the median, above an interval's ends, and above the picture's.
_SUMMARY = np.array([0.5, 0.95, 0.05])
_SHOWN = np.array([0.995, 0.005])
_RAREST = 1e-10


def forecast(model: Model, row: str, column: str) -> dict[str, Any]:
    """The median, a 90% interval, and `bins`, or a `note` on why there are none."""
    name, has_zeros = model.specification.model, model.specification.kind.absent_is_zero
    if not is_probabilistic(model.specification):
        return {"note": f"The {name} model gives scores, but no probabilities."}
    predictive, at = Predictive(model), (model.rows.locate([row]), model.columns.locate([column]))
    cell = predictive.twin(predictive.cells(*at))
    nonzero = float(cell.survival(0.0)[0]) if has_zeros else 1.0
    # Most cells are empty, and a bar for 0 would flatten all the others.
    shown = _SHOWN * max(nonzero, _RAREST)
    median, lower, upper, low, high = cell.inverse_survival(np.r_[_SUMMARY, shown]).tolist()
    result: dict[str, Any] = {"median": median, "lower": lower, "upper": upper}
    if scale := predictive.likelihood.range:
        return result | {
            "bins": _bins_on(scale, cell),
            "note": "The chance of each part of the scale.",
        }
    if not has_zeros:
        edges = np.linspace(low, high, _BINS + 1)
        note = "The chance of each range, over the central 99%."
        return result | {"bins": _bins(edges, -np.diff(cell.survival(edges)), False), "note": note}

    result["nonzero"] = nonzero
    ends = cell.inverse_survival(_SUMMARY * max(nonzero, _RAREST)).tolist()
    result["if_nonzero"] = dict(zip(("median", "lower", "upper"), ends, strict=True))
    if nonzero < _RAREST:
        return result | {"note": "The count is all but certain to be 0."}
    whole = cell.discrete
    note = "If the count is not 0: the chance of each range, over the central 99%."
    if whole and high - low <= _BINS:
        edges = np.arange(low - 1, high + 1)
    elif whole:
        edges = np.unique(np.r_[low - 1, np.geomspace(low, high, _BINS).round()])
    else:
        edges = np.geomspace(low, high, _BINS + 1)
    if not whole or high - low > _BINS:
        note += " The axis is logarithmic."
    bins = _bins(edges, -np.diff(cell.survival(edges)) / nonzero, whole)
    return result | {"bins": bins, "note": note}


def _bins_on(scale: Range, cell: Any) -> list[dict[str, float]]:
    """A bin for each step, or for each run of steps. Its ends belong to it."""
    steps = round((scale.high - scale.low) / scale.step) if scale.step else np.inf
    marks = np.linspace(scale.low, scale.high + scale.step, int(min(steps + 1, _BINS)) + 1)
    lowers = scale.nearest(marks[:-1])
    uppers = np.r_[scale.nearest(lowers[1:] - scale.step), scale.high]
    shares = -np.diff(cell.at_least(lowers), append=0.0)
    return [
        {"lower": lower, "upper": upper, "probability": max(share, 0.0)}
        for lower, upper, share in zip(*(x.tolist() for x in (lowers, uppers, shares)), strict=True)
    ]


def _bins(edges: np.ndarray, probabilities: np.ndarray, whole: bool) -> list[dict[str, float]]:
    """A bin of whole numbers includes both its ends."""
    return [
        {"lower": float(lower + whole), "upper": float(upper), "probability": max(float(share), 0)}
        for lower, upper, share in zip(edges[:-1], edges[1:], probabilities, strict=True)
    ]
