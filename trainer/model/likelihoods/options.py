"""Options of the likelihoods. Each model says which of them it takes, and their defaults."""

import dataclasses
import math
from typing import Any

from trainer.errors import InputError
from trainer.model.range import Range
from trainer.options import Options, option


@dataclasses.dataclass(frozen=True)
class LikelihoodOptions(Options):
    """`None` leaves an option to the model."""

    skewness: float | None = option(None, "lmf, real: fix the skewness γ", minimum=-1, maximum=1)
    max_skewness: float | None = option(
        None, "lmf on tables, real: the bound on a learned skewness", minimum=0.001, maximum=10
    )
    base: str | None = option(None, "real: the base distribution", choices=("normal", "student-t"))
    range: str | None = option(
        None, "real: the ends of a bounded scale, such as 1,5 for ratings", metavar="LOW,HIGH"
    )
    discrete: bool | None = option(
        None, "lmf on tables: a probability mass, not a density (default: if all counts are whole)"
    )
    scale_floor: float | None = option(None, "lmf on text: the least scale τ", minimum=0)
    literal: bool | None = option(None, "lmf on text: the paper's equation 6 as printed")
    shift: float | None = option(
        None, "k in PMI - log k; for sgns, the negative samples; 0 is svd of log counts", minimum=0
    )
    smoothing: float | None = option(
        None, "raise the contexts' marginals to this power", minimum=0, maximum=1
    )
    x_max: float | None = option(None, "glove: the count from which weights are 1", minimum=1e-6)

    def __post_init__(self) -> None:
        if self.range is not None:  # one spelling, for manifests and checkpoints
            object.__setattr__(self, "range", str(Range(*read_range(self.range))))
        super().__post_init__()

    def given(self) -> dict[str, Any]:
        """The options that are set."""
        return {name: x for name, x in dataclasses.asdict(self).items() if x is not None}


def read_range(given: Any) -> tuple[float, float]:
    """From `LOW,HIGH`, or from a pair of numbers."""
    try:
        low, high = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(
            f"--range takes the lowest and the highest value, as in 1,5, not {given!r}."
        )
    return low, high
