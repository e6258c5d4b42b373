"""From a shard's rows of weights to the likelihood's parameters, with the prior's gradient."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from trainer.fit.step.form import EncodingForm
from trainer.fit.step.gradients import Parameters
from trainer.fit.step.programs import as_program, with_gradient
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


class Encoding:
    """The first operation of a step. It holds no weights, so models of one form share it."""

    def __init__(self, form: EncodingForm) -> None:
        self._form = form
        self._encode_program = as_program(self._encode)
        self._pull_back_program = as_program(self._pull_back)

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


@functools.cache
def encoding_for(form: EncodingForm) -> Encoding:
    """The encoding that all models of this form share."""
    return Encoding(form)


def _blocks(gathered: Gathered, fixed: Fixed) -> list[tf.Tensor]:
    """The weights of the rows' block and of the columns'."""
    if len(gathered.weights) == 2:
        return list(gathered.weights)
    return tf.split(gathered.weights[0], [constants.shape[0] for constants in fixed.constants])
