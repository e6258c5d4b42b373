"""The value of `--events`: a weight for each kind of event, as in `view=1,cart=3,buy=10`."""

import math
from collections.abc import Mapping
from typing import Any

from trainer.errors import InputError

_EXAMPLE = "view=1,cart=3,buy=10"


def normalize_kind(kind: str) -> str:
    """A kind's one spelling, in which case and the spaces around words make no difference."""
    return " ".join(kind.split()).casefold()


def spell_weights(weights: Any) -> Any:
    """A `Help.spell` that writes a mapping from kinds to weights as the flag takes it."""
    if not isinstance(weights, Mapping):
        return weights
    return ",".join(f"{kind}={weight}" for kind, weight in weights.items())


def parse_weights(text: str) -> dict[str, float]:
    """The weights by `normalize_kind`.

    Raises:
        InputError: unless the text gives each kind once, with a number that is 0 or more.
    """
    weights: dict[str, float] = {}
    for entry in filter(str.strip, text.split(",")):
        spelling, _, number = entry.rpartition("=")
        kind = normalize_kind(spelling)
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not kind or not math.isfinite(weight):
            raise InputError(
                f"--events takes each kind with a number, as in {_EXAMPLE}, not {entry.strip()!r}."
            )
        if weight < 0:
            raise InputError(f"--events gives {kind!r} a negative weight. Give 0 to ignore a kind.")
        if weights.setdefault(kind, weight) != weight:
            raise InputError(f"--events gives {kind!r} two weights. Keep one.")
    if not weights:
        raise InputError(f"--events is empty. Give each kind a weight, as in {_EXAMPLE}.")
    return weights
