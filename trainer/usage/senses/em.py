"""Expectation-maximization for a mixture of spherical normal distributions of one precision.

All arrays are float32: `[n, axes]` points, and `[components]` shares and `[components, axes]`
centres.
"""

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.usage.use_vectors import dot

# Keeps the centre of a component without points finite.
_PSEUDOCOUNT = 1e-6
# EM stops when a step adds less to the mean log-likelihood.
_TOLERANCE = 1e-4


@compiled(fastmath=True, error_model="numpy")
def expect(points: Array, shares: Array, centres: Array, precision: float) -> tuple[Array, Array]:
    """The E-step: `[n, components]` probabilities, and `[n]` log-likelihoods less a constant."""
    components = len(shares)
    intercepts = np.log(shares)
    for component in range(components):
        intercepts[component] -= precision * dot(centres[component], centres[component]) / 2

    probabilities = np.empty((len(points), components), np.float32)
    log_likelihoods = np.empty(len(points), np.float32)
    for point in range(len(points)):
        row = probabilities[point]
        highest = np.float32(-1e30)
        for component in range(components):
            similarity = dot(points[point], centres[component])
            row[component] = precision * similarity + intercepts[component]
            highest = max(highest, row[component])
        total = np.float32(0)
        for component in range(components):
            row[component] = np.exp(row[component] - highest)
            total += row[component]
        for component in range(components):
            row[component] /= total
        log_likelihoods[point] = highest + np.log(total)
    return probabilities, log_likelihoods


@compiled(fastmath=True, error_model="numpy")
def maximize(points: Array, probabilities: Array) -> tuple[Array, Array]:
    """The M-step: the shares and the centres that `[n, components]` probabilities give."""
    components = probabilities.shape[1]
    sizes = np.full(components, _PSEUDOCOUNT, np.float32)
    centres = np.zeros((components, points.shape[1]), np.float32)
    for index in range(len(points)):
        point = points[index]
        for component in range(components):
            probability = probabilities[index, component]
            centre = centres[component]
            sizes[component] += probability
            for axis in range(len(point)):
                centre[axis] += probability * point[axis]
    for component in range(components):
        centres[component] /= sizes[component]
    return sizes / sizes.sum(), centres


@compiled(fastmath=True, error_model="numpy")
def improve(
    points: Array, shares: Array, centres: Array, precision: float, max_steps: int
) -> tuple[Array, Array]:
    """The shares and the centres after steps of EM, until they gain little."""
    previous = -1e30
    for _ in range(max_steps):
        probabilities, log_likelihoods = expect(points, shares, centres, precision)
        shares, centres = maximize(points, probabilities)
        current = np.float64(log_likelihoods.mean())
        if current - previous < _TOLERANCE:
            break
        previous = current
    return shares, centres
