"""The blend: which signals a score holds beside μ, and their weights, as a manifest has them."""

import dataclasses
import math
from typing import Any, Literal

from trainer.component import SomeModel
from trainer.model import ops
from trainer.model.factorization import Factorization

Weights = dict[str, dict[str, float]]
"""Weights by group of cells, and then by signal.

A cell is `own` if its row has had its column, `new` if no row has, and else `other`. A cell of a
group without weights is scored as `other`.
"""

# A basket has no μ, and these two come to about the same.
_PLAIN_BASKETS = {"match": 1.0, "demand": 1.0}


@dataclasses.dataclass(frozen=True)
class RateLink:
    """Turns a score into the log rate of a filled cell. It rises, and so changes no ranking.

    A score gives only the mean of a cell's rate: even the most regular customer may stay away. If
    the rate has a gamma distribution about that mean, then

    ```none
    P(filled) = 1 - (1 + dispersion exp(shift + slope score)) ^ (-1 / dispersion)
    ```
    """

    shift: float = 0.0
    slope: float = 1.0
    dispersion: float = 0.0

    def log_rate(self, scores: Any) -> Any:
        """The log of `-log(1 - P(filled))`, for an array or a tensor."""
        log_mean = self.shift + self.slope * scores
        if not self.dispersion:
            return log_mean
        log_dispersion = math.log(self.dispersion)
        return ops.log(ops.softplus(log_mean + log_dispersion)) - log_dispersion


@dataclasses.dataclass(frozen=True)
class Blend:
    """The settings of a model's score. Times are in days. Without `rows`, the score is μ.

    Attributes:
        rows: the weights for a row, trained or folded in.
        baskets: those for a few columns that belong to no known row.
        reach: what the links of each kind are multiplied by, before their logarithm is taken.
        half_life: of a row's past.
        trend_half_life: of a column's demand.
        horizon: the span after `now` that the score predicts.
        now: the end of the log, in seconds since 1970.
        rate_link: from a row's score to the probability of a filled cell.
        time_step: the least span to which an event's age is rounded. Version 2 kept it exact.
    """

    rows: Weights = dataclasses.field(default_factory=dict)
    baskets: Weights = dataclasses.field(default_factory=lambda: {"other": dict(_PLAIN_BASKETS)})
    reach: dict[str, float] = dataclasses.field(default_factory=dict)
    half_life: float | None = None
    trend_half_life: float | None = None
    horizon: float | None = None
    now: float | None = None
    rate_link: RateLink = dataclasses.field(default_factory=RateLink)
    time_step: float | None = None

    @property
    def summary(self) -> str:
        """What it adds to μ, in words."""
        parts = ["neighbours"]
        if "kinship" in self.reach:
            parts.append("features")
        if self.half_life:
            parts += [
                f"repeats, a past with a half-life of {self.half_life:.3g} days",
                f"demand with one of {self.trend_half_life:.3g}",
            ]
        return ", ".join(parts)


@dataclasses.dataclass(frozen=True)
class NextBlend:
    """The settings of the score of a column as the very next event.

    Attributes:
        weights: by the kind of visitor, and then by signal. A `row` comes alone, a `basket` is
            anonymous, and in a `visit` a known row has a basket.
        repeats: whether a column that a row has had may come again.
        repeats_in_visit: whether it may do so within one visit.
        line_order: what the log's lines say of the order within a moment.
    """

    weights: dict[str, dict[str, float]] = dataclasses.field(default_factory=dict)
    repeats: bool = True
    repeats_in_visit: bool = True
    line_order: Literal["as read", "reversed", "none"] = "as read"


BLENDED = "lmf"
"""The model whose μ is the log rate of a filled cell, which is what the signals are fitted to."""


@dataclasses.dataclass(frozen=True)
class Blending:
    """The component's entry in a model's manifest, and in a checkpoint's."""

    blend: Blend = dataclasses.field(default_factory=Blend)
    next_blend: NextBlend | None = None


def blend_of(model: Factorization) -> Blend:
    """A model's blend. That of a model without signals has no `rows`."""
    return model.specification.state[Blending].blend


def with_blend(model: SomeModel, blend: Blend) -> SomeModel:
    """The model with another blend, and with its signals as they are."""
    return model.with_state(Blending, blend=blend)
