"""Turns the weights of keys into the factors and parameters that the scorer reads."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from trainer.model import ops


@dataclasses.dataclass(frozen=True)
class Encoded:
    """Some keys of one side, as arrays or as tensors.

    Attributes:
        factors: `[n, dim]`, θ or β.
        parameters: the `[n]` parameters by name, such as `bias`.
        deviations: the `[n, dim]` standard deviations of the factors, if there is a posterior.
    """

    factors: Any
    parameters: Mapping[str, Any]
    deviations: Any = None


@dataclasses.dataclass(frozen=True)
class TableEncoder:
    """Gives each key a row of learned weights and a row of constants.

    A row of weights holds the factors, then the offsets, and for a posterior the logarithms of the
    factors' standard deviations. A parameter is the sum of its constant and its offset, and it may
    lack either.

    Attributes:
        dim: the number of factors.
        offsets: the names of the learned parameters, with the precisions of their priors.
        constants: the names of the columns of constants.
        posterior: whether the factors have standard deviations.
    """

    dim: int
    offsets: Mapping[str, float]
    constants: tuple[str, ...]
    posterior: bool = False

    @property
    def width(self) -> int:
        """The number of weights of a key."""
        deviations = self.dim if self.posterior else 0
        return self.dim + len(self.offsets) + deviations

    def split(self, weights: Any) -> tuple[Any, Any, Any]:
        """The factors, the offsets and the log deviations in `[n, width]` weights."""
        offsets_end = self.dim + len(self.offsets)
        factors = weights[:, : self.dim]
        offsets = weights[:, self.dim : offsets_end]
        log_deviations = weights[:, offsets_end:]
        return factors, offsets, log_deviations

    def encode(self, weights: Any, constants: Any, noise: Any = None) -> Encoded:
        """The factors and parameters of `n` keys.

        Args:
            weights: `[n, width]`.
            constants: `[n, len(self.constants)]`.
            noise: `[n, dim]` standard normal values. With them, the factors are a draw from the
                posterior, and not its mean.
        """
        factors, offsets, log_deviations = self.split(weights)
        parameters = {name: constants[:, index] for index, name in enumerate(self.constants)}
        for index, name in enumerate(self.offsets):
            parameters[name] = parameters.get(name, 0.0) + offsets[:, index]
        deviations = ops.exp(log_deviations) if self.posterior else None
        if noise is not None:
            factors = factors + deviations * noise
        return Encoded(factors, parameters, deviations)
