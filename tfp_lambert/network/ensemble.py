"""Several small networks that train as one Keras model, each without its own fold of the rows.

Together they learn from every row, and yet each row has a member that has not seen it. Those
predictions stop the training, choose the link and calibrate. The members' mean is what is served.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfp_lambert.network.features import Encoded
from tfp_lambert.network.likelihood import PACES, Likelihood

MEMBERS = 8
_EMBEDDING_WIDTH = 8
_RAMPS = 8
_SOFT_LIMIT = 3.0
# Adam moves every weight at one pace, so these factors set what is learned first. They were tuned
# by the out-of-fold loss on wages, house prices and flight delays.
_SHORTCUT_PACE = 0.3
_BIAS_PACE = 3.0
# The kernels' prior is a standard normal. With fewer rows than this it narrows, or they would be
# learned by heart before the first validation.
_FEW_ROWS = 1000


class Weights(NamedTuple):
    """The weights of all `m` members, which have `h` hidden units and `p` outputs.

    Attributes:
        embeddings: `[codes, m, width]`, for the codes of all columns in turn.
        first, second: The hidden layers' kernels, `[m, inputs, h]` and `[m, h, h]`.
        last: `[m, h + inputs, p]`. It also sees the inputs, so that a line is easy to learn.
        first_bias, second_bias, last_bias: `[m, 1, h]`, `[m, 1, h]` and `[m, 1, p]`.
    """

    embeddings: Any
    first: Any
    second: Any
    last: Any
    first_bias: Any
    second_bias: Any
    last_bias: Any


@dataclasses.dataclass(frozen=True)
class Architecture:
    """The shape of each member, and the function that its weights define.

    A number enters as itself, as a mark of whether it is missing, and as ramps that each rise
    between two of its quantiles. With the ramps, a bend or a step in its effect is linear.

    Attributes:
        ramp_numbers, ramp_starts, ramp_widths: `[ramps]`: which number each is of, and where.
    """

    numbers: int
    code_counts: tuple[int, ...]
    units: int
    ramp_numbers: np.ndarray
    ramp_starts: np.ndarray
    ramp_widths: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray, code_counts: Sequence[int], units: int) -> "Architecture":
        """For a sample's `[rows, n]` encoded numbers, and the codes of each column of text."""
        ramps = []
        for position, values in enumerate(numbers.T):
            levels = np.linspace(0.0, 1.0, _RAMPS + 1)
            knots = np.unique(np.nanquantile(values, levels, method="nearest").astype(np.float32))
            if len(knots) > 2:
                ramps += [(position, *ramp) for ramp in zip(knots, np.diff(knots), strict=False)]
        positions, starts, widths = np.array(ramps, np.float32).reshape(-1, 3).T
        return cls(
            numbers.shape[1], tuple(code_counts), units, positions.astype(int), starts, widths
        )

    def first_weights(self, start: np.ndarray, random: np.random.Generator) -> Weights:
        """Random hidden layers. Every row's outputs begin as the `[p]` of `start`."""
        inputs = (
            2 * self.numbers + len(self.ramp_numbers) + _EMBEDDING_WIDTH * len(self.code_counts)
        )

        def kernel(rows: int) -> np.ndarray:
            return random.normal(0.0, rows**-0.5, (MEMBERS, rows, self.units))

        return Weights(
            embeddings=np.zeros((sum(self.code_counts), MEMBERS, _EMBEDDING_WIDTH)),
            first=kernel(inputs),
            second=kernel(self.units),
            last=np.zeros((MEMBERS, self.units + inputs, len(start))),
            first_bias=np.zeros((MEMBERS, 1, self.units)),
            second_bias=np.zeros((MEMBERS, 1, self.units)),
            last_bias=np.tile(start / _BIAS_PACE, (MEMBERS, 1, 1)),
        )

    def __call__(self, weights: Weights, encoded: Encoded) -> tf.Tensor:
        """Each member's outputs for each row, `[members, rows, p]` in float32."""
        inputs = tf.tile(self._expand(encoded.numbers)[tf.newaxis], [MEMBERS, 1, 1])
        if self.code_counts:
            offsets = np.cumsum([0, *self.code_counts[:-1]], dtype=np.int32)
            vectors = tf.gather(weights.embeddings, encoded.codes + offsets)
            by_member = tf.transpose(vectors, [2, 0, 1, 3])
            width = len(self.code_counts) * _EMBEDDING_WIDTH
            inputs = tf.concat([inputs, tf.reshape(by_member, [MEMBERS, -1, width])], axis=2)
        hidden = tf.nn.silu(tf.matmul(inputs, weights.first) + weights.first_bias)
        hidden = tf.nn.silu(tf.matmul(hidden, weights.second) + weights.second_bias)
        varying = tf.matmul(tf.concat([hidden, inputs * _SHORTCUT_PACE], axis=2), weights.last)
        return PACES * varying + _BIAS_PACE * weights.last_bias

    def _expand(self, numbers: tf.Tensor) -> tf.Tensor:
        is_gap = tf.math.is_nan(numbers)
        filled = tf.where(is_gap, tf.zeros_like(numbers), numbers)
        softened = tf.cast(soften(filled), tf.float32)
        repeated = tf.cast(tf.gather(filled, self.ramp_numbers, axis=1), tf.float32)
        ramps = tf.clip_by_value((repeated - self.ramp_starts) / self.ramp_widths, 0.0, 1.0)
        at_center = np.clip(-self.ramp_starts / self.ramp_widths, 0.0, 1.0)
        return tf.concat([softened, tf.cast(is_gap, tf.float32), ramps - at_center], axis=1)


def soften(numbers: tf.Tensor) -> tf.Tensor:
    """A value far outside the sample keeps its direction, but cannot swamp the others."""
    return _SOFT_LIMIT * tf.asinh(numbers / _SOFT_LIMIT)


class Ensemble(keras.Model):
    """Maps `(numbers, codes)` to `[rows, members, p]` outputs.

    Its targets are those of `Scaling.targets`. Its sample weights are `[rows, members]`, and 0
    where a member must not see a row.
    """

    def __init__(self, architecture: Architecture, likelihood: Likelihood) -> None:
        super().__init__()
        self.architecture = architecture
        self.likelihood = likelihood
        shapes = architecture.first_weights(np.zeros(len(PACES)), np.random.default_rng(0))
        self.parts = [self.add_weight(np.shape(array), "zeros") for array in shapes]
        self.penalty = self.add_weight((), "zeros", trainable=False)
        self.built = True

    def restart(self, weights: Weights, training_rows: int) -> None:
        """Takes new first weights, so that one compiled program serves several trainings."""
        for variable, array in zip(self.parts, weights, strict=True):
            variable.assign(array)
        self.penalty.assign(max(1.0, _FEW_ROWS / training_rows) / training_rows)

    def snapshot(self) -> Weights:
        """The present weights, as arrays."""
        return Weights(*(variable.numpy() for variable in self.parts))

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        weights = Weights(*(variable.value for variable in self.parts))
        return tf.transpose(self.architecture(weights, Encoded(*inputs)), [1, 0, 2])

    @tf.autograph.experimental.do_not_convert
    def compute_loss(
        self, x: Any, y: tf.Tensor, y_pred: tf.Tensor, sample_weight: tf.Tensor, training: bool
    ) -> tf.Tensor:
        """The mean negative log-likelihood, and in training a normal prior on kernels."""
        log_prob = self.likelihood.log_prob(y[:, tf.newaxis], y_pred)
        loss = -tf.reduce_mean(tf.reduce_sum(sample_weight * log_prob, axis=1))
        if not training:
            return loss
        weights = Weights(*(variable.value for variable in self.parts))
        kernels = weights.embeddings, weights.first, weights.second, weights.last
        return loss + self.penalty * tf.add_n([tf.nn.l2_loss(kernel) for kernel in kernels])
