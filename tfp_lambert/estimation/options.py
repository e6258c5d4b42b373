"""What to fit, and how."""

import dataclasses
import math

from tfp_lambert.estimation.bases import Normal, StudentT
from tfp_lambert.estimation.likelihood import Likelihood
from tfp_lambert.estimation.transforms import KINDS

_CHOICES = {"kind": tuple(KINDS), "method": ("mle", "igmm"), "base": ("normal", "student-t")}


@dataclasses.dataclass(frozen=True)
class FitOptions:
    """The arguments of `fit`, checked."""

    kind: str = "s"
    method: str = "mle"
    base: str = "normal"
    df: float | None = None
    max_iterations: int = 1000

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"`{name}` must be one of {', '.join(choices)}, not {value!r}.")
        if self.max_iterations < 1:
            raise ValueError(f"`max_iterations` must be at least 1, not {self.max_iterations}.")
        if self.df is None:
            return
        if self.base != "student-t":
            raise ValueError("`df` applies only to the base student-t.")
        lowest = self.highest_moment if self.method == "igmm" else 0
        if not lowest < self.df < math.inf:
            raise ValueError(
                f"`df` must be finite and above {lowest} for {self.method}, not {self.df}."
            )

    @property
    def highest_moment(self) -> int:
        """The order of the highest moment that IGMM matches, which the base must have."""
        return max(KINDS[self.kind].powers)

    @property
    def likelihood(self) -> Likelihood:
        return Likelihood(
            KINDS[self.kind], Normal() if self.base == "normal" else StudentT(self.df)
        )
