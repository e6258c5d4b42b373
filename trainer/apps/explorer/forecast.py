"""The predicted distribution of one cell, as a histogram. Importing this imports TensorFlow."""

from typing import Any

import numpy as np

from trainer.model.distributions import is_whole
from trainer.query.model import StoredModel
from trainer.query.predictions import distribution
from trainer.query.predictive import is_probabilistic, prob_nonzero

_BINS = 36
_SUMMARY = np.array([0.5, 0.05, 0.95])
_SHOWN = np.array([0.005, 0.995])
# Below this, float64 cannot tell the CDF's values apart.
_RAREST = 1e-10


def forecast(model: StoredModel, row: str, column: str) -> dict[str, Any]:
    """The median, a 90% interval, and `bins`, or a `note` on why there are none."""
    name, has_zeros = model.specification.model, model.specification.kind.absent_is_zero
    if not is_probabilistic(model.specification):
        return {"note": f"The {name} model gives scores, but no probabilities."}
    cell = distribution(model, row, column)
    nonzero = float(prob_nonzero(cell)[0]) if has_zeros else 1.0
    # Most cells are empty, and a bar for 0 would flatten all the others.
    shown = 1 - (1 - _SHOWN) * max(nonzero, _RAREST)
    median, lower, upper, low, high = cell.quantile(np.r_[_SUMMARY, shown]).numpy().tolist()
    result: dict[str, Any] = {"median": median, "lower": lower, "upper": upper}
    if not has_zeros:
        edges = np.linspace(low, high, _BINS + 1)
        note = "The chance of each range, over the central 99%."
        return result | {"bins": _bins(edges, np.diff(cell.cdf(edges)), False), "note": note}

    result["nonzero"] = nonzero
    if nonzero < _RAREST:
        return result | {"note": "The count is all but certain to be 0."}
    whole = is_whole(cell)
    note = "If the count is not 0: the chance of each range, over the central 99%."
    if whole and high - low <= _BINS:
        edges = np.arange(low - 1, high + 1)
    elif whole:
        edges = np.unique(np.r_[low - 1, np.geomspace(low, high, _BINS).round()])
    else:
        edges = np.geomspace(low, high, _BINS + 1)
    if not whole or high - low > _BINS:
        note += " The axis is logarithmic."
    return result | {"bins": _bins(edges, np.diff(cell.cdf(edges)) / nonzero, whole), "note": note}


def _bins(edges: np.ndarray, probabilities: np.ndarray, whole: bool) -> list[dict[str, float]]:
    """A bin of whole numbers includes both its ends."""
    return [
        {"lower": float(lower + whole), "upper": float(upper), "probability": max(float(share), 0)}
        for lower, upper, share in zip(edges[:-1], edges[1:], probabilities, strict=True)
    ]
