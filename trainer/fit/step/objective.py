"""The likelihood's loss on a shard, as operations."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from trainer.counting.shards.dataset import Shard, cell_places
from trainer.fit.step import fused, kernels, sparse
from trainer.fit.step.form import LossForm
from trainer.fit.step.gradients import Parameters, ShardLoss
from trainer.fit.step.programs import as_program, with_gradient

# Fewer factors are padded with zeros, which costs little, so that they share a program.
_FEWEST_FACTORS = 16


class Objective:
    """The costly operation of a step. It holds no weights, so models of one form share it."""

    def __init__(self, form: LossForm) -> None:
        self._form = form
        self._filled = fused if form.device.is_accelerator else sparse
        self._loss_program = as_program(self._loss)
        self._gradient_program = as_program(self._loss_and_gradient)
        self._between_kernels_program = as_program(self._between_kernels)
        self._products_program = as_program(self._filled.paired_products)
        self._products_gradient_program = as_program(self._filled.add_gradients)

    def training_loss(self, shard: Shard, parameters: Parameters, by_kernels: bool) -> tf.Tensor:
        """The shard's summed loss. One program finds its gradient too, which a tape then uses.

        Args:
            shard: as `ShardLoss` takes it.
            parameters: those of the shard's two blocks.
            by_kernels: whether compiled loops multiply the filled cells of a sampled shard.
        """
        differentiate = self._by_kernels if by_kernels else self._gradient_program

        def forward(parameters: Parameters) -> tuple[tf.Tensor, Callable[[Any], Parameters]]:
            loss, gradient = differentiate(shard, parameters)
            return loss, lambda upstream: _scaled(gradient, upstream)

        return with_gradient(forward, _padded(parameters))

    def test_loss(self, shard: Shard, parameters: Parameters) -> tf.Tensor:
        """The same loss, by a program that leaves the gradient until a tape asks for it."""

        def forward(parameters: Parameters) -> tuple[tf.Tensor, Callable[[Any], Parameters]]:
            def backward(upstream: tf.Tensor) -> Parameters:
                _, gradient = self._gradient_program(shard, parameters)
                return _scaled(gradient, upstream)

            return self._loss_program(shard, parameters), backward

        return with_gradient(forward, _padded(parameters))

    def filled_products(self, shard: Shard, factors: list[tf.Tensor]) -> tf.Tensor:
        """`[cells]` θ·β of the filled cells. A graph that does not use them does not run this."""
        places = cell_places(shard)

        def forward(factors: list[tf.Tensor]) -> tuple[tf.Tensor, Callable[[Any], Any]]:
            def backward(upstream: tf.Tensor) -> list[tf.Tensor]:
                zeros = [tf.zeros_like(side) for side in factors]
                return self._products_gradient_program(zeros, upstream, factors, places)

            return self._products_program(factors, places), backward

        return with_gradient(forward, factors)

    def _loss(self, shard: Shard, parameters: Parameters) -> tf.Tensor:
        loss, _ = self._loss_and_gradient(shard, parameters)  # XLA drops the gradient
        return loss

    def _loss_and_gradient(
        self, shard: Shard, parameters: Parameters
    ) -> tuple[tf.Tensor, Parameters]:
        shard_loss = ShardLoss(self._form, shard, parameters)
        if "draws" not in shard["rows"]:
            return shard_loss.dense()
        factors, places = parameters.factors, cell_places(shard)
        products = self._filled.paired_products(factors, places)
        loss, gradient, in_products = shard_loss.sampled(products)
        in_factors = self._filled.add_gradients(gradient.factors, in_products, factors, places)
        return loss, gradient._replace(factors=in_factors)

    def _by_kernels(self, shard: Shard, parameters: Parameters) -> tuple[tf.Tensor, Parameters]:
        factors, places = parameters.factors, cell_places(shard)
        products = kernels.paired_products(factors, places)
        loss, gradient, in_products = self._between_kernels_program(shard, parameters, products)
        in_factors = kernels.add_gradients(gradient.factors, in_products, factors, places)
        return loss, gradient._replace(factors=in_factors)

    def _between_kernels(
        self, shard: Shard, parameters: Parameters, products: tf.Tensor
    ) -> tuple[tf.Tensor, Parameters, tf.Tensor]:
        return ShardLoss(self._form, shard, parameters).sampled(products)


@functools.cache
def objective_for(form: LossForm) -> Objective:
    """The objective that all models of this form share."""
    return Objective(form)


def _padded(parameters: Parameters) -> Parameters:
    missing = _FEWEST_FACTORS - parameters.factors[0].shape[1]
    if missing <= 0:
        return parameters
    factors = [tf.pad(side, [[0, 0], [0, missing]]) for side in parameters.factors]
    return parameters._replace(factors=factors)


def _scaled(gradient: Parameters, factor: tf.Tensor) -> Parameters:
    if tf.get_static_value(factor) == 1:  # as it is unless a subclass scales the loss
        return gradient
    return tf.nest.map_structure(lambda tensor: factor * tensor, gradient)
