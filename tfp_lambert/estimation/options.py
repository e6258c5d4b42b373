"""What to fit, and how."""

import dataclasses
import math
import reprlib

from tfp_lambert.distributions.links import LINKS
from tfp_lambert.estimation.arguments import one_number
from tfp_lambert.estimation.bases import Normal, StudentT
from tfp_lambert.estimation.likelihood import Likelihood
from tfp_lambert.estimation.transforms import KINDS

_BASES = ("normal", "student-t")
_CHOICES = {
    "kind": (*KINDS, "auto"),
    "method": ("mle", "igmm"),
    "base": _BASES,
    "link": ("auto", *LINKS),
}


@dataclasses.dataclass(frozen=True)
class FitOptions:
    """The arguments of `fit`, checked.

    Under the kind "auto", no `base` and no `link` mean any. Else they mean the normal, and the
    identity.
    """

    kind: str = "auto"
    method: str = "mle"
    base: str | None = None
    df: float | None = None
    max_iterations: int = 1000
    link: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            is_left_open = value is None and name in ("base", "link")
            if is_left_open or (isinstance(value, str) and value in choices):
                continue
            is_several = isinstance(value, list | tuple | set) and name in ("kind", "base")
            raise ValueError(
                f"`{name}` must be one of {', '.join(choices)}, not {reprlib.repr(value)}."
                + (' To choose among several, use kind="auto".' if is_several else "")
            )
        if not one_number("max_iterations", self.max_iterations) >= 1:
            raise ValueError(f"`max_iterations` must be at least 1, not {self.max_iterations}.")
        if self.df is None:
            return
        object.__setattr__(self, "df", one_number("df", self.df))
        if self.base != "student-t":
            raise ValueError("`df` applies only to the base student-t.")
        lowest = min(map(self._lowest_df, KINDS if self.kind == "auto" else [self.kind]))
        if not lowest < self.df < math.inf:
            raise ValueError(
                f"`df` must be finite and above {lowest} for {self.method}, not {self.df:g}."
            )

    @property
    def candidates(self) -> list["FitOptions"]:
        """The families that these options allow, each with one kind and one base."""
        if self.kind != "auto":
            return [self]
        # The exponential of a bent Student-t has absurd far quantiles.
        usual = _BASES[:1] if self.link in LINKS[1:] else _BASES
        bases = [self.base] if self.base else usual
        kinds = [kind for kind in KINDS if self.df is None or self.df > self._lowest_df(kind)]
        return [dataclasses.replace(self, kind=kind, base=base) for base in bases for kind in kinds]

    def links(self, possible: tuple[str, ...]) -> tuple[str, ...]:
        """Those to try, given the `possible` ones for the data."""
        if self.link is None:
            return possible if self.kind == "auto" and self.method == "mle" else possible[:1]
        return possible if self.link == "auto" else (self.link,)

    @property
    def family(self) -> tuple[str, str]:
        """A candidate's kind and base."""
        return self.kind, self.base or "normal"

    @property
    def highest_moment(self) -> int:
        """The order of the highest moment that IGMM matches for a candidate."""
        return max(KINDS[self.kind].powers)

    @property
    def likelihood(self) -> Likelihood:
        """A candidate's likelihood."""
        base = StudentT(self.df) if self.base == "student-t" else Normal()
        return Likelihood(KINDS[self.kind], base)

    def _lowest_df(self, kind: str) -> int:
        """`df` must exceed this, for the base to have the moments that the method matches."""
        return max(KINDS[kind].powers) if self.method == "igmm" else 0
