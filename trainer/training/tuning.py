"""Chooses a table's settings on a validation split."""

from typing import Any

from trainer.counting.counts import Counts
from trainer.training.fitter import Fitter


def choose_settings(counts: Counts, fitter: Fitter) -> dict[str, Any]:
    """The model options, and `epochs`, that the user left open. Text needs no trials."""
    return {}
