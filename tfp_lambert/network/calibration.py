"""Corrects a network's outputs by rows that it did not train on.

Training makes scales too small, and lets each output vary a little more than the truth does. So
each output gets a shift, and a factor on its distance from its mean.
"""

import functools
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import optimize

from tfp_lambert.network.likelihood import Likelihood

# A normal prior of this deviation keeps a few rows from making large corrections.
_PRIOR_DEVIATION = 0.5
_FACTOR_BOUNDS = (0.0, 2.0)
_MAX_ITERATIONS = 40


class Calibration(NamedTuple):
    """`[p]` arrays: `center + shift + factor (output - center)` replaces each output."""

    center: np.ndarray
    shift: np.ndarray
    factor: np.ndarray

    def __call__(self, outputs: tf.Tensor) -> tf.Tensor:
        return self.center + self.shift + self.factor * (outputs - self.center)


def calibrate(
    likelihood: Likelihood, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[Calibration, float]:
    """The best calibration, and the mean negative log-likelihood after it, in standard units.

    Args:
        outputs: `[rows, p]`, each from a member that has not seen its row.
        targets: `[rows, 7]`.
        weights: `[rows]`, with a mean of 1.
    """
    data = [tf.constant(np.asarray(array, np.float64)) for array in (outputs, targets, weights)]
    center, size = outputs.mean(axis=0, dtype=np.float64), outputs.shape[1]
    start = np.repeat([0.0, 1.0], size)
    precision = 1.0 / (len(outputs) * _PRIOR_DEVIATION**2)
    loss_and_gradient = _objective(likelihood)

    def penalized(theta: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = loss_and_gradient(tf.constant(theta), tf.constant(center), *data)
        change = theta - start
        penalty = 0.5 * precision * change @ change
        return float(loss) + penalty, gradient.numpy() + precision * change

    bounds = [(None, None)] * size + [_FACTOR_BOUNDS] * size
    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-6}
    best = optimize.minimize(penalized, start, jac=True, bounds=bounds, options=options)
    return Calibration(center, *np.split(best.x, 2)), float(best.fun)


@functools.lru_cache(1)  # so that all links share one graph
def _objective(likelihood: Likelihood) -> tf.types.experimental.PolymorphicFunction:
    @tf.function(autograph=False)
    def loss_and_gradient(
        theta: tf.Tensor,
        center: tf.Tensor,
        outputs: tf.Tensor,
        targets: tf.Tensor,
        weights: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(theta)
            calibrated = Calibration(center, *tf.split(theta, 2))(outputs)
            loss = -tf.reduce_mean(weights * likelihood.log_prob(targets, calibrated))
        return loss, tape.gradient(loss, theta)

    return loss_and_gradient
