"""The tables of a model of periods: a key's weights there are the shared ones plus an offset."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.counting.shards.dataset import SIDES, Shard
from trainer.fit.model_config import ModelConfig
from trainer.fit.step.gradients import Parameters
from trainer.fit.step.optimizer import RowAdagrad
from trainer.fit.step.programs import as_program, with_gradient
from trainer.fit.step.rows import read_rows
from trainer.fit.step.weights import Weights
from trainer.model.factorization import Factorization
from trainer.usage.periods.prior import OffsetPrior
from trainer.usage.periods.start import period_start, with_periods
from trainer.usage.transcript import Calendar


class PeriodWeights(Weights):
    """Each period has offsets and constants of its own, one period's rows after another's.

    The objective sees only the sums of shared weights and offsets, and so is that of any other
    model. The offsets also have a prior of their own. The sides are tied.
    """

    # The rows' block is updated before the columns'. Stored checkpoints resume only in this order.
    update_turns = 2

    def __init__(self, model_config: ModelConfig) -> None:
        super().__init__(model_config)
        is_ordered = model_config.feature_config[Calendar].period_order
        self._prior = OffsetPrior(model_config.periods, is_ordered)
        self._rows_per_period, width = self.rows.shape
        rows = model_config.periods * self._rows_per_period
        self.offsets = self._add_table("offsets", rows, width)
        self.period_constants = [
            self._add_constants(f"period_{constants.name}", rows, constants.shape[1])
            for _, constants in self.sides
        ]
        self.precision = self._add_constants("period_prior", 1, 1)
        self._pull_back_program = as_program(self._pull_back)

    @classmethod
    def learned_rows(cls, model_config: ModelConfig) -> int:
        """Each period adds a row for each key."""
        return super().learned_rows(model_config) + model_config.periods * model_config.shape[0]

    def epochs_needed(self, epochs: float) -> float:
        """Fewer, since the shared weights learn from the shards of every period."""
        return max(1, epochs / math.sqrt(min(self._prior.periods, 4)))

    def starting_values(self, counts: Counts) -> dict[str, np.ndarray]:
        """A value for each variable, by its name."""
        return super().starting_values(counts) | period_start(counts, self._model_config)

    def add_parts(self, model: Factorization, counts: Counts) -> Factorization:
        """The trained `model` of the shared weights, with its timeline."""
        return with_periods(model, counts, self, self._model_config)

    def add_inertia(self, optimizer: RowAdagrad, squares: np.ndarray) -> None:
        """Gives a key's offsets in every period the inertia of its shared weights."""
        super().add_inertia(optimizer, squares)
        optimizer.add_inertia(self.offsets, np.tile(squares, self._prior.periods))

    def read(self, shard: Shard, seed: tf.Tensor | None = None) -> tuple[Parameters, tf.Tensor]:
        """The parameters in the shard's period, and the term of both priors."""
        gathered, fixed = self._gather(shard), self._fixed(shard, seed)
        ids = tf.concat([shard[side]["ids"] for side in SIDES], 0)
        shares = tf.concat(fixed.prior_shares, 0)
        offsets, offsets_prior = self._read_offsets(ids, shard["period"], shares)
        gathered = gathered._replace(weights=[gathered.weights[0] + offsets])
        parameters, prior = self.encoding.encode(gathered, fixed)
        return parameters, prior + offsets_prior

    def _constants(self, shard: Shard) -> list[tf.Tensor]:
        return [
            read_rows(constants, self._in_period(shard[side]["ids"], shard["period"]))
            for constants, side in zip(self.period_constants, SIDES, strict=True)
        ]

    def _in_period(self, ids: tf.Tensor, period: tf.Tensor) -> tf.Tensor:
        """The keys' rows in the tables of all periods. Padding stays in row 0."""
        return tf.where(ids > 0, ids + period * self._rows_per_period, 0)

    def _read_offsets(
        self, ids: tf.Tensor, period: tf.Tensor, shares: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Some keys' offsets in a period, and their prior's term, as in `Objective.encode`.

        Args:
            ids: `[n]` rows of the shared table.
            period: the shard's.
            shares: `[n]`, the part of each key's prior over all periods that the shard carries.
        """

        def forward(offsets: tf.Tensor) -> tuple[object, Callable[..., tf.Tensor]]:
            def backward(upstream: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
                in_offsets, in_prior = upstream
                # Only this period's shards carry the prior of these offsets.
                precision = read_rows(self.precision, tf.constant([0])) * self._prior.periods
                strength = in_prior * precision * shares[:, None]
                adjacent = self._read_adjacent(ids, period)
                return self._pull_back_program(in_offsets, strength, offsets, adjacent)

            return (offsets, tf.zeros([])), backward

        offsets = self._read_learned(self.offsets, self._in_period(ids, period))
        return with_gradient(forward, offsets)

    def _read_adjacent(self, ids: tf.Tensor, period: tf.Tensor) -> list[tf.Tensor]:
        """The offsets in the periods before and after, if the prior links them."""
        if not self._prior.ordered:
            return []
        before = tf.maximum(period - 1, 0)
        after = tf.minimum(period + 1, self._prior.periods - 1)
        return [read_rows(self.offsets, self._in_period(ids, other)) for other in (before, after)]

    def _pull_back(
        self,
        in_offsets: tf.Tensor,
        strength: tf.Tensor,
        offsets: tf.Tensor,
        adjacent: list[tf.Tensor],
    ) -> tf.Tensor:
        return in_offsets - strength * self._prior.gradient(offsets, adjacent)
