"""XLA programs as operations with gradients of their own.

A tape differentiates through one as through any layer, and traces none of its insides. TensorFlow
keeps every program that it has compiled until the process ends, at tens of megabytes each, and
finds one again only through the same `tf.function`. So models share their programs where they can.
"""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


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
