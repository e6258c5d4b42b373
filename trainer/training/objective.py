"""What training minimizes: the likelihood's loss, plus the priors."""

import dataclasses
from typing import Any

import tensorflow as tf

from trainer.likelihoods.base import Likelihood
from trainer.shards.dataset import Shard
from trainer.training.gradients import Block, shard_slopes

PRECISION = "prior_precision"


@dataclasses.dataclass(frozen=True, eq=False)
class Objective:
    """Reads rows of the model's tables as a likelihood's inputs.

    A key's row holds its `dim` factors, then the likelihood's terms, and for a posterior the logs
    of the factors' `dim` standard deviations.

    Attributes:
        constants: the names of the columns of the table of constants. `PRECISION` is among them.
        shared: the names of the columns of the likelihood's own one-row table.
        precision: of the operands of a dense shard's matrix products.
    """

    likelihood: Likelihood
    dim: int
    posterior: bool
    constants: tuple[str, ...]
    shared: tuple[str, ...]
    precision: str = "float32"

    def parts(self, rows: Any) -> tuple[Any, Any, Any]:
        """`(factors, terms, log deviations)` of an array or a tensor."""
        end = self.dim + len(self.likelihood.terms)
        return rows[:, : self.dim], rows[:, self.dim : end], rows[:, end:]

    def numbers(self, rows: Any, constants: Any) -> dict[str, Any]:
        """Each key's constants and learned terms, by name."""
        numbers = {name: constants[:, index] for index, name in enumerate(self.constants)}
        for index, name in enumerate(self.likelihood.terms):
            numbers[name] = numbers.get(name, 0.0) + rows[:, self.dim + index]
        return numbers

    def gradients(
        self,
        shard: Shard,
        rows: list[tf.Tensor],
        constants: list[tf.Tensor],
        signs: tf.Tensor,
        seed: tf.Tensor | None,
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The likelihood's loss on a shard, and the whole objective's gradients in `rows`.

        Args:
            rows: the gathered rows of the row table, the column table and any shared table.
            constants: the gathered constants of the rows and of the columns.
            signs: `[dim]`, which turn the column table's factors into β.
            seed: `[2]`, for a draw from the posterior; `None` takes its mean.
        """
        blocks, noises, flips = [], [], (1.0, signs)
        for side in range(2):
            factors, _, log_deviations = self.parts(rows[side])
            noise = 0.0
            if self.posterior and seed is not None:
                normal = tf.random.stateless_normal(factors.shape, seed * 2 + side)
                noise = tf.exp(log_deviations) * normal
            noises.append(noise)
            numbers = self.numbers(rows[side], constants[side])
            blocks.append(Block((factors + noise) * flips[side], numbers))
        shared = {name: rows[2][0, index] for index, name in enumerate(self.shared)}
        slopes = shard_slopes(self.likelihood, shard, blocks[0], blocks[1], shared, self.precision)

        gradients = []
        for side, own in enumerate((shard["rows"], shard["columns"])):
            factors, terms, log_deviations = self.parts(rows[side])
            share, precision = own["share"], blocks[side].numbers[PRECISION][:, None]
            slope = slopes.factors[side] * flips[side]
            parts = [slope + share * precision * factors]
            for index, (name, strength) in enumerate(self.likelihood.terms.items()):
                parts.append(
                    (slopes.terms[side][name] + share * strength * terms[:, index])[:, None]
                )
            if self.posterior:
                # The reparameterized draw's slope, and that of KL(posterior || prior).
                divergence = precision * tf.exp(2 * log_deviations) - 1
                real = tf.cast(own["ids"] > 0, tf.float32)[:, None]
                parts.append(slope * noises[side] + share * real * divergence)
            gradients.append(tf.concat(parts, axis=1))
        if self.shared:
            gradients.append(tf.stack([slopes.shared[name] for name in self.shared])[None])
        return shard["weight"] * slopes.loss, [shard["weight"] * g for g in gradients]
