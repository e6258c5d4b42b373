"""The settings that several likelihoods have."""

from collections.abc import Mapping
from typing import Any, ClassVar

import msgspec

from trainer.model import ops
from trainer.model.scorer import NamedParameters


class Settings(msgspec.Struct, frozen=True):
    """A likelihood's fixed values. The fields are the keys of a manifest's `likelihood.settings`.

    A field that `LikelihoodOptions` has too is an option that the likelihood takes, with its
    default. Any other follows from the data.

    Attributes:
        measured: the fields that are numbers measured on the data. A loss gets them as tensors, so
            that tables in other units share its compiled program.
    """

    measured: ClassVar[tuple[str, ...]] = ()

    def to_dict(self) -> dict[str, Any]:
        """The settings by name, as a manifest stores them."""
        return msgspec.structs.asdict(self)

    def in_units(self, units: Mapping[str, Any]) -> dict[str, Any]:
        """The same, for a model that takes the weights of one with these `units`."""
        return self.to_dict() | dict(units)


class PmiSettings(Settings, frozen=True):
    """What the biases leave for θ·β to explain: the PMI, less `log shift`.

    Attributes:
        shift: the k in `PMI - log k`.
        smoothing: the power to which the columns' marginals are raised.
    """

    shift: float = 1.0
    smoothing: float = 1.0


class LearnedSkewness(Settings, frozen=True):
    """A skewness that is `max_skewness * tanh(raw_skewness)`, unless `skewness` fixes it."""

    skewness: float | None = None
    max_skewness: float = 0.2

    def initial_skewness(self) -> dict[str, float]:
        """The shared parameter that it needs, if any, with its starting value."""
        return {"raw_skewness": 0.0} if self.skewness is None else {}

    def skewness_at(self, shared: NamedParameters) -> Any:
        """The skewness γ, given the shared parameters."""
        if self.skewness is not None:
            return self.skewness
        return self.max_skewness * ops.tanh(shared["raw_skewness"])
