"""What training minimizes: the likelihood's loss, less the prior's log-density."""

import functools
from typing import Any, NamedTuple

import tensorflow as tf

from trainer.counting.shards.dataset import SIDES, Shard
from trainer.fit.model_config import ModelConfig
from trainer.fit.step import kernels, sparse
from trainer.fit.step.gradients import ShardLoss, Slopes
from trainer.fit.step.optimizer import RowAdagrad
from trainer.model.encoder import Encoded
from trainer.model.prior import PRECISION, GaussianPrior


class Gathered(NamedTuple):
    """What a step reads of the model."""

    weights: list[tf.Tensor]  # the shard's rows of the row table, the column table and any shared
    constants: list[tf.Tensor]
    signs: tf.Tensor  # `[1, dim]`, which turn the column table's factors into β
    seed: tf.Tensor | None  # `[2]`, for a draw from the posterior; `None` takes its mean


class Objective:
    """The arithmetic of a step: one XLA program on tensors of fixed shapes.

    Each method gives `[loss, filled cells]` first.
    """

    def __init__(self, model_config: ModelConfig) -> None:
        self._model_config = model_config
        self.propose, self.loss = as_graph(self._propose, True), as_graph(self._loss, True)
        self._between_kernels = as_graph(self._all_but_filled, True)
        self.slopes = as_graph(self.gradients, True)

    def gradients(self, shard: Shard, read: Gathered) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Those of the whole objective, in the weights."""
        sides, shared = self._encode(read)
        loss = ShardLoss(self._model_config, shard, sides, shared)
        if "draws" not in shard["rows"]:
            return self._pull_back(shard, read, loss.dense())
        (theta, beta), (i, j) = (side.factors for side in sides), _places(shard)
        (total, of_empty, of_numbers), own = loss.sampled(sparse.paired_products(theta, beta, i, j))
        of_theta = sparse.add_weighted(of_empty[0], i, own, beta, j)
        of_beta = sparse.add_weighted(of_empty[1], j, own, theta, i)
        return self._pull_back(shard, read, (total, (of_theta, of_beta), of_numbers))

    def gradients_by_kernels(
        self, shard: Shard, read: Gathered
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The same for a sampled shard, if a key's factors stand in its weights as they are."""
        inputs = read.weights[:2], read.signs, _places(shard)
        products = kernels.paired_products(*inputs)
        totals, gradients, slopes = self._between_kernels(shard, read, products)
        return totals, [*kernels.add_slopes(gradients[:2], slopes, *inputs), *gradients[2:]]

    def _all_but_filled(self, shard: Shard, read: Gathered, products: tf.Tensor) -> Any:
        rest, own = ShardLoss(self._model_config, shard, *self._encode(read)).sampled(products)
        return *self._pull_back(shard, read, rest), shard["weight"] * own

    def _propose(self, shard: Shard, read: Gathered, squares: Any, rate: tf.Tensor) -> Any:
        totals, gradients = self.gradients(shard, read)
        return totals, [
            RowAdagrad.propose(*own, rate) for own in zip(gradients, squares, strict=True)
        ]

    def _loss(self, shard: Shard, read: Gathered) -> tf.Tensor:
        return self.gradients(shard, read)[0]  # XLA drops the gradients

    def _pull_back(self, shard: Shard, read: Gathered, slopes: Slopes) -> Any:
        """From the encoded sides to the weights, by autodiff, and then the prior."""
        with tf.GradientTape() as tape:
            tape.watch(read.weights)
            sides, shared = self._encode(read)
        outputs, of_outputs = [side.factors for side in sides], list(slopes[1])
        for numbers, of in zip(
            (sides[0].numbers, sides[1].numbers, shared), slopes[2], strict=True
        ):
            outputs += [numbers[name] for name in of]
            of_outputs += of.values()
        gradients = tape.gradient(outputs, read.weights, of_outputs)
        for side, encoder in enumerate(self._model_config.encoders):
            block, precision = shard[SIDES[side]], sides[side].numbers[PRECISION]
            prior = GaussianPrior(encoder).gradient(read.weights[side], precision)
            gradients[side] -= tf.where(block["ids"] > 0, block["share"], 0.0)[:, None] * prior
        filled = tf.reduce_sum(tf.cast(shard["rows"]["places"] > 0, tf.float32))
        weight = shard["weight"]
        return weight * tf.stack([slopes[0], filled]), [weight * own for own in gradients]

    def _encode(self, read: Gathered) -> tuple[list[Encoded], dict[str, tf.Tensor]]:
        sides = []
        for side, encoder in enumerate(self._model_config.encoders):
            noise = None
            if encoder.posterior and read.seed is not None:
                shape = read.weights[side].shape[0], encoder.dim
                noise = tf.random.stateless_normal(shape, read.seed * 2 + side)
            own = encoder.encode(read.weights[side], read.constants[side], noise)
            sides.append(Encoded(own.factors * read.signs, own.numbers) if side else own)
        names = self._model_config.shared
        return sides, {name: read.weights[2][0, at] for at, name in enumerate(names)}


def as_graph(method: Any, jit_compile: bool | None = None) -> Any:
    """A `tf.function`. Given a bare method, TensorFlow takes each new model for a retracing."""
    return tf.function(functools.partial(method), jit_compile=jit_compile, autograph=False)


def _places(shard: Shard) -> list[tf.Tensor]:
    return [shard[name]["places"] for name in SIDES]
