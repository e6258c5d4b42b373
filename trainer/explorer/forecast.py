"""The predicted distribution of one cell, as a histogram."""

from typing import Any

import numpy as np

from trainer.model.probabilities import is_probabilistic
from trainer.model.range import Range
from trainer.predict.predictive import Predictive
from trainer.queries import Model

_BINS = 36
# The probabilities of a value above the median, and above the ends of the 90% interval.
_ABOVE_SUMMARY = np.array([0.5, 0.95, 0.05])
# The probabilities of a value above the ends of the histogram.
_ABOVE_HISTOGRAM = np.array([0.995, 0.005])
# A count is taken to be 0 for certain if any other has a smaller probability than this.
_RAREST = 1e-10
# A logarithmic axis stays between this and its inverse.
_TINY = 1e-100


def forecast(model: Model, row: str, column: str, value: float | None = None) -> dict[str, Any]:
    """The `median`, the `lower` and `upper` end of a 90% interval, `bins`, and a `note` on them.

    A count also has `nonzero`, the probability that it is not 0, and the same summary `if_nonzero`.
    Where there are no bins, the note says why. An observed `value` gets its `tails`.
    """
    specification = model.specification
    if not is_probabilistic(specification):
        return {"note": f"The {specification.model} model gives scores, but no probabilities."}
    predictive = Predictive(model)
    cells = predictive.cells(model.rows.locate([row]), model.columns.locate([column]))
    distribution = predictive.twin(cells)
    scale = predictive.likelihood.range
    if scale:
        histogram = _of_bounded_value(distribution, scale)
    elif specification.kind.absent_is_zero:
        histogram = _of_count(distribution)
    else:
        histogram = _of_real_value(distribution, specification.likelihood.value_scale.link)
    if value is not None:
        histogram["tails"] = _tails(distribution, value, histogram.get("nonzero"))
    return _summary(distribution) | histogram


def _tails(distribution: Any, value: float, nonzero: float | None) -> dict[str, float]:
    """The chances of a value as far `above` and as far `below` as this one.

    A count that is not 0 is judged among such counts, as nearly every cell is unlikely to have one.

    Args:
        nonzero: for a count, the chance that it is not 0.
    """
    given = max(nonzero, _RAREST) if nonzero is not None and value > 0 else 1.0
    at_least, more = distribution.at_least(value)[0], distribution.survival(value)[0]
    return {"above": float(at_least / given), "below": float(1 - more / given)}


def _summary(distribution: Any, upper_share: float = 1.0) -> dict[str, Any]:
    """The median and the interval of the highest `upper_share` of a distribution."""
    median, lower, upper = distribution.inverse_survival(_ABOVE_SUMMARY * upper_share).tolist()
    return {"median": median, "lower": lower, "upper": upper}


def _of_real_value(distribution: Any, link: str) -> dict[str, Any]:
    """A value may have a probability of exactly 0. That is in the note, and not in a bin."""
    nonzero = float(1 - (distribution.at_least(0.0) - distribution.survival(0.0))[0])
    if nonzero < _RAREST:
        return {"note": "The value is all but certain to be 0."}
    low, high = distribution.inverse_survival(_ABOVE_HISTOGRAM * nonzero).tolist()
    note = "The chance of each range, over the central 99%."
    if nonzero < _ABOVE_HISTOGRAM[0]:
        note = f"The chance of exactly 0 is {1 - nonzero:.0%}. Those of the other values are shown."
    if link == "log":
        note += " The axis is logarithmic."
        edges = np.geomspace(max(low, _TINY), min(high, 1 / _TINY), _BINS + 1)
    else:
        edges = np.linspace(low, high, _BINS + 1)
    probabilities = -np.diff(distribution.survival(edges))
    return {"bins": as_bins(edges[:-1], edges[1:], probabilities), "note": note}


def _of_bounded_value(distribution: Any, scale: Range) -> dict[str, Any]:
    """A bin for each step of the scale, or for each run of steps. Its ends belong to it."""
    count = _BINS
    if scale.step:
        steps = round((scale.high - scale.low) / scale.step)
        count = min(steps + 1, _BINS)
    edges = np.linspace(scale.low, scale.high + scale.step, count + 1)
    lowers = scale.nearest(edges[:-1])
    uppers = np.append(scale.nearest(lowers[1:] - scale.step), scale.high)
    probabilities = -np.diff(distribution.at_least(lowers), append=0.0)
    return {
        "bins": as_bins(lowers, uppers, probabilities),
        "note": "The chance of each part of the scale.",
    }


def _of_count(distribution: Any) -> dict[str, Any]:
    """Most cells are empty, and a bar for 0 would flatten all the others, so it is left out."""
    nonzero = float(distribution.survival(0.0)[0])
    result = {"nonzero": nonzero, "if_nonzero": _summary(distribution, max(nonzero, _RAREST))}
    if nonzero < _RAREST:
        return result | {"note": "The count is all but certain to be 0."}

    low, high = distribution.inverse_survival(_ABOVE_HISTOGRAM * nonzero).tolist()
    note = "If the count is not 0: the chance of each range, over the central 99%."
    if distribution.discrete and high - low <= _BINS:
        edges = np.arange(low - 1, high + 1)
    else:
        note += " The axis is logarithmic, and a bar's area is its chance."
        if distribution.discrete:
            edges = np.unique([low - 1, *np.geomspace(low, high, _BINS).round()])
        else:
            edges = np.geomspace(low, high, _BINS + 1)
    probabilities = -np.diff(distribution.survival(edges)) / nonzero
    # A bin of whole numbers includes both its ends.
    lowers = edges[:-1] + 1 if distribution.discrete else edges[:-1]
    return result | {"bins": as_bins(lowers, edges[1:], probabilities), "note": note}


def as_bins(
    lowers: np.ndarray, uppers: np.ndarray, probabilities: np.ndarray
) -> list[dict[str, float]]:
    """A histogram as the page draws it, from three `[bins]` arrays."""
    return [
        {"lower": float(lower), "upper": float(upper), "probability": max(float(probability), 0.0)}
        for lower, upper, probability in zip(lowers, uppers, probabilities, strict=True)
    ]
