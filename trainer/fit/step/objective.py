"""What training minimizes: the likelihood's loss, less the prior's log-density."""

import tensorflow as tf

from trainer.batches.dataset import SIDES, Shard
from trainer.fit.blueprint import Blueprint
from trainer.fit.step.gradients import ShardLoss
from trainer.model.encoder import Encoded
from trainer.model.prior import PRECISION, GaussianPrior


def shard_gradients(
    blueprint: Blueprint,
    shard: Shard,
    weights: list[tf.Tensor],
    constants: list[tf.Tensor],
    signs: tf.Tensor,
    seed: tf.Tensor | None,
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """The likelihood's loss on a shard, and the whole objective's gradients in `weights`.

    Args:
        weights: the shard's rows of the row table, the column table and any shared table.
        constants: the same of the rows' and the columns' constants.
        signs: `[dim]`, which turn the column table's factors into β.
        seed: `[2]`, for a draw from the posterior; `None` takes its mean.
    """
    sides = []
    with tf.GradientTape() as tape:
        tape.watch(weights)
        for side, encoder in enumerate(blueprint.encoders):
            noise = None
            if encoder.posterior and seed is not None:
                shape = weights[side].shape[0], encoder.dim
                noise = tf.random.stateless_normal(shape, seed * 2 + side)
            own = encoder.encode(weights[side], constants[side], noise)
            sides.append(Encoded(own.factors * signs, own.numbers) if side else own)
        shared = {name: weights[2][0, index] for index, name in enumerate(blueprint.shared)}
    loss, of_factors, of_numbers = ShardLoss(blueprint, shard, sides, shared).slopes()

    # The chain rule through the encoders is left to autodiff.
    outputs, slopes = [side.factors for side in sides], list(of_factors)
    for numbers, of in zip((sides[0].numbers, sides[1].numbers, shared), of_numbers, strict=True):
        outputs += [numbers[name] for name in of]
        slopes += of.values()
    gradients = tape.gradient(outputs, weights, slopes)
    for side, encoder in enumerate(blueprint.encoders):
        block = shard[SIDES[side]]
        prior = GaussianPrior(encoder).gradient(weights[side], sides[side].numbers[PRECISION])
        gradients[side] -= tf.where(block["ids"] > 0, block["share"], 0.0)[:, None] * prior
    return shard["weight"] * loss, [shard["weight"] * own for own in gradients]
