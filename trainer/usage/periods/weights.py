"""The tables of a model of periods: a key's weights there are the shared ones plus an offset."""

import numpy as np
import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.counting.shards.dataset import SIDES, Shard
from trainer.fit.model_config import ModelConfig
from trainer.fit.step.objective import Gathered, as_graph
from trainer.fit.step.optimizer import RowAdagrad, read_rows
from trainer.fit.step.weights import Weights
from trainer.model.factorization import Factorization
from trainer.usage.periods.prior import OffsetPrior
from trainer.usage.periods.start import period_start, with_periods
from trainer.usage.transcript import Calendar


class PeriodWeights(Weights):
    """Each period has offsets and constants of its own, one period's rows after another's.

    The objective sees only the sums, and so is that of any other model. Its gradient goes to both
    parts, and the offsets also get their prior's. The sides are tied.
    """

    def __init__(self, model_config: ModelConfig) -> None:
        super().__init__(model_config)
        self._height, self._prior = (
            self.rows.shape[0],
            OffsetPrior(model_config.periods, model_config.config[Calendar].period_order),
        )

        def add(name: str, width: int, trainable: bool = False) -> tf.Variable:
            shape = model_config.periods * self._height, width
            return self.add_weight(shape, "zeros", name=name, trainable=trainable)

        self.offsets = add("offsets", self.rows.shape[1], trainable=True)
        self.period_constants = [add(f"period_{own.name}", own.shape[1]) for _, own in self.sides]
        self.precision = self.add_weight((1, 1), "zeros", name="period_prior", trainable=False)
        self._pull = as_graph(self._with_prior, True)

    def starting_values(self, counts: Counts) -> dict[str, np.ndarray]:
        return super().starting_values(counts) | period_start(counts, self._model_config)

    def add_inertia(self, optimizer: RowAdagrad, squares: np.ndarray) -> None:
        super().add_inertia(optimizer, squares)
        optimizer.add_inertia(self.offsets, np.tile(squares, self._model_config.periods))

    def add_parts(self, model: Factorization, counts: Counts) -> Factorization:
        return with_periods(model, counts, self, self._model_config)

    def learn(
        self, optimizer: RowAdagrad, shard: Shard, rate: tf.Tensor, step: tf.Tensor
    ) -> tf.Tensor:
        read, period, touched = self._read(shard), shard["period"], self._touched(shard)
        by_kernels = self._has_kernels and "for_kernels" in shard
        differentiate = self.objective.gradients_by_kernels if by_kernels else self.objective.slopes
        totals, gradients = differentiate(shard, read)
        near = [period]
        if self._prior.ordered:
            near += [tf.maximum(period - 1, 0), tf.minimum(period + 1, self._prior.periods - 1)]
        precision = read_rows(self.precision, tf.constant([0])) * self._prior.periods
        for side, block in enumerate(shard[name] for name in SIDES):
            offsets = [read_rows(self.offsets, block["ids"] + at * self._height) for at in near]
            share = shard["weight"] * block["share"] * precision
            touched.append((self.offsets, block["ids"] + period * self._height))
            gradients = [*gradients, self._pull(gradients[side], offsets, share)]
        for own, gradient in zip(touched, gradients, strict=True):
            if by_kernels:
                optimizer.apply_rows(*own, gradient, rate)
            else:
                optimizer.commit(
                    *own, *optimizer.propose(gradient, optimizer.read_squares(*own), rate)
                )
        return totals

    def _with_prior(
        self, gradient: tf.Tensor, offsets: list[tf.Tensor], share: tf.Tensor
    ) -> tf.Tensor:
        return gradient - share * self._prior.gradient(offsets[0], offsets[1:])

    def _read(self, shard: Shard, seed: tf.Tensor | None = None) -> Gathered:
        shared = super()._read(shard, seed)
        ids = [shard[name]["ids"] + shard["period"] * self._height for name in SIDES]
        sums = [shared.weights[side] + read_rows(self.offsets, ids[side]) for side in (0, 1)]
        constants = [read_rows(*own) for own in zip(self.period_constants, ids, strict=True)]
        return shared._replace(weights=[*sums, *shared.weights[2:]], constants=constants)
