"""Turns keys into the factors and numbers that the scorer reads."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from trainer.model import ops


@dataclasses.dataclass(frozen=True)
class Encoded:
    """Some keys: `[n, dim]` factors, `[n]` numbers by name, and a posterior's `deviations`."""

    factors: Any
    numbers: Mapping[str, Any]
    deviations: Any = None


@dataclasses.dataclass(frozen=True)
class TableEncoder:
    """Each key has a row of weights and a row of constants, as arrays or as tensors.

    The weights are `dim` factors, then the offsets, and for a posterior the logs of the factors'
    `dim` standard deviations. A number is its constant, if it has one, plus its offset.
    """

    dim: int
    offsets: Mapping[str, float]  # by name, with their priors' precisions
    constants: tuple[str, ...]
    posterior: bool = False

    @property
    def width(self) -> int:
        return self.dim * (1 + self.posterior) + len(self.offsets)

    def split(self, weights: Any) -> tuple[Any, Any, Any]:
        """`(factors, offsets, log deviations)` of `[n, width]` weights."""
        end = self.dim + len(self.offsets)
        return weights[:, : self.dim], weights[:, self.dim : end], weights[:, end:]

    def encode(self, weights: Any, constants: Any, noise: Any = None) -> Encoded:
        """`[n, dim]` standard normal `noise` draws from the posterior, in place of its mean."""
        factors, offsets, log_deviations = self.split(weights)
        numbers = {name: constants[:, index] for index, name in enumerate(self.constants)}
        for index, name in enumerate(self.offsets):
            numbers[name] = numbers.get(name, 0.0) + offsets[:, index]
        deviations = ops.exp(log_deviations) if self.posterior else None
        drawn = factors if noise is None else factors + deviations * noise
        return Encoded(drawn, numbers, deviations)
