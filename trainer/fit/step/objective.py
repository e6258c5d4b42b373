"""What training minimizes, the likelihood's loss less the prior's log-density, as operations.

Each operation runs XLA programs on tensors of fixed shapes, and has a gradient of its own. A tape
therefore differentiates through them as through any layer, and traces none of their insides.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from trainer.counting.shards.dataset import Shard, cell_places
from trainer.fit.step import kernels, sparse
from trainer.fit.step.form import StepForm
from trainer.fit.step.gradients import Parameters, ShardLoss
from trainer.model.prior import PRECISION, GaussianPrior


class Gathered(NamedTuple):
    """The rows that a shard reads of the model's variables."""

    # The rows' block and the columns', each `[block size, width]`. Tied sides are rows of one
    # variable, so their blocks come as one tensor.
    weights: list[tf.Tensor]
    shared: list[tf.Tensor]  # the `[1, n]` shared numbers, or nothing if the model has none


class Fixed(NamedTuple):
    """What else decides a shard's parameters and prior. Nothing in it is learned."""

    constants: list[tf.Tensor]  # of the rows' block and of the columns'
    signs: tf.Tensor  # `[1, dim]`, which turn the column table's factors into β
    prior_shares: list[tf.Tensor]  # `[block size]` each: the part of a key's prior in this shard
    seed: tf.Tensor | None  # `[2]`, for a draw from the posterior; `None` takes its mean


class Objective:
    """The arithmetic of a step. It holds no weights, so models of one form can share it."""

    def __init__(self, form: StepForm) -> None:
        self._form = form
        self._encode_program = as_program(self._encode)
        self._pull_back_program = as_program(self._pull_back)
        self._loss_program = as_program(self._loss)
        self._gradient_program = as_program(self._loss_and_gradient)
        self._between_kernels_program = as_program(self._between_kernels)
        self._products_program = as_program(sparse.paired_products)
        self._products_gradient_program = as_program(sparse.add_gradients)

    def encode(self, gathered: Gathered, fixed: Fixed) -> tuple[Parameters, tf.Tensor]:
        """Turns gathered weights into the likelihood's parameters.

        Returns:
            The parameters, and the prior's term of the objective. That is a scalar whose gradient
            is that of minus the log-density. Its value is 0: no step needs it, and it would cost a
            pass over the weights.
        """

        def forward(gathered: Gathered) -> tuple[Any, Callable[[Any], Gathered]]:
            def backward(upstream: tuple[Parameters, tf.Tensor]) -> Gathered:
                return self._pull_back_program(gathered, fixed, *upstream)

            return (self._encode_program(gathered, fixed), tf.zeros([])), backward

        return with_gradient(forward, gathered)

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

        return with_gradient(forward, parameters)

    def test_loss(self, shard: Shard, parameters: Parameters) -> tf.Tensor:
        """The same loss, by a program that leaves the gradient until a tape asks for it."""

        def forward(parameters: Parameters) -> tuple[tf.Tensor, Callable[[Any], Parameters]]:
            def backward(upstream: tf.Tensor) -> Parameters:
                _, gradient = self._gradient_program(shard, parameters)
                return _scaled(gradient, upstream)

            return self._loss_program(shard, parameters), backward

        return with_gradient(forward, parameters)

    def filled_products(self, shard: Shard, factors: list[tf.Tensor]) -> tf.Tensor:
        """`[cells]` θ·β of the filled cells. A graph that does not use them does not run this."""
        places = cell_places(shard)

        def forward(factors: list[tf.Tensor]) -> tuple[tf.Tensor, Callable[[Any], Any]]:
            def backward(upstream: tf.Tensor) -> list[tf.Tensor]:
                zeros = [tf.zeros_like(side) for side in factors]
                return self._products_gradient_program(zeros, upstream, factors, places)

            return self._products_program(factors, places), backward

        return with_gradient(forward, factors)

    def _encode(self, gathered: Gathered, fixed: Fixed) -> Parameters:
        return self._parameters(_blocks(gathered, fixed), gathered.shared, fixed)

    def _parameters(
        self, blocks: list[tf.Tensor], shared: list[tf.Tensor], fixed: Fixed
    ) -> Parameters:
        sides = []
        for side, encoder in enumerate(self._form.encoders):
            noise = None
            if encoder.posterior and fixed.seed is not None:
                shape = blocks[side].shape[0], encoder.dim
                noise = tf.random.stateless_normal(shape, fixed.seed * 2 + side)
            sides.append(encoder.encode(blocks[side], fixed.constants[side], noise))
        rows, columns = sides
        return Parameters(
            [rows.factors, columns.factors * fixed.signs],
            [dict(rows.parameters), dict(columns.parameters)],
            {name: shared[0][0, index] for index, name in enumerate(self._form.shared)},
        )

    def _pull_back(
        self, gathered: Gathered, fixed: Fixed, in_parameters: Parameters, in_prior: tf.Tensor
    ) -> Gathered:
        """The gradient in the weights, from those in the parameters and in the prior's term."""
        blocks = _blocks(gathered, fixed)
        with tf.GradientTape() as tape:
            tape.watch((blocks, gathered.shared))
            parameters = self._parameters(blocks, gathered.shared, fixed)
        in_blocks, in_shared = tape.gradient(parameters, (blocks, gathered.shared), in_parameters)

        for side, encoder in enumerate(self._form.encoders):
            precision = parameters.per_key[side][PRECISION]
            of_log_density = GaussianPrior(encoder).gradient(blocks[side], precision)
            in_blocks[side] -= in_prior * fixed.prior_shares[side][:, None] * of_log_density
        is_tied = len(gathered.weights) == 1
        return Gathered([tf.concat(in_blocks, 0)] if is_tied else in_blocks, in_shared)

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
        loss, gradient, in_products = shard_loss.sampled(sparse.paired_products(factors, places))
        in_factors = sparse.add_gradients(gradient.factors, in_products, factors, places)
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


@functools.lru_cache(16)
def objective_for(form: StepForm) -> Objective:
    """The objective that all models of this form share.

    TensorFlow keeps every program that it has compiled until the process ends, at tens of megabytes
    each. It finds one again only through the same `tf.function`.
    """
    return Objective(form)


def as_program(function: Callable[..., Any]) -> Any:
    """A `tf.function` that XLA compiles."""
    # Given a bare method, TensorFlow takes each new model for a retracing, and warns.
    return tf.function(functools.partial(function), jit_compile=True, autograph=False)


def with_gradient(forward: Callable[[Any], tuple[Any, Callable[[Any], Any]]], inputs: Any) -> Any:
    """Applies `forward` as a `tf.custom_gradient` whose inputs and outputs are nested tensors.

    Args:
        forward: takes the inputs. It returns the outputs, and the function that turns a gradient
            in those into one in the inputs.
        inputs: any nest of tensors.
    """
    outputs = None

    @tf.custom_gradient
    def operation(*flat_inputs: tf.Tensor) -> Any:
        nonlocal outputs
        # A tape that saw the inputs would have each program keep all its intermediate values.
        hidden = [tf.stop_gradient(tensor) for tensor in flat_inputs]
        outputs, backward = forward(tf.nest.pack_sequence_as(inputs, hidden))

        def flat_backward(*upstream: Any) -> list[tf.Tensor]:
            dense = [tf.convert_to_tensor(gradient) for gradient in upstream]
            return tf.nest.flatten(backward(tf.nest.pack_sequence_as(outputs, dense)))

        return tf.nest.flatten(outputs), flat_backward

    flat_outputs = operation(*tf.nest.flatten(inputs))
    return tf.nest.pack_sequence_as(outputs, flat_outputs)


def _blocks(gathered: Gathered, fixed: Fixed) -> list[tf.Tensor]:
    """The weights of the rows' block and of the columns'."""
    if len(gathered.weights) == 2:
        return list(gathered.weights)
    return tf.split(gathered.weights[0], [constants.shape[0] for constants in fixed.constants])


def _scaled(gradient: Parameters, factor: tf.Tensor) -> Parameters:
    if tf.get_static_value(factor) == 1:  # as it is unless a subclass scales the loss
        return gradient
    return tf.nest.map_structure(lambda tensor: factor * tensor, gradient)
