"""A skewness that is `max_skewness * tanh(raw)`, unless the user has fixed it."""

from collections.abc import Mapping
from typing import Any

from trainer.model import ops


def start(settings: Mapping[str, Any]) -> dict[str, float]:
    """What it adds to a likelihood's shared numbers."""
    return {"raw_skewness": 0.0} if settings["skewness"] is None else {}


def bounded(settings: Mapping[str, Any], shared: Mapping[str, Any]) -> Any:
    """The skewness γ."""
    if settings["skewness"] is not None:
        return float(settings["skewness"])
    return settings["max_skewness"] * ops.tanh(shared["raw_skewness"])
