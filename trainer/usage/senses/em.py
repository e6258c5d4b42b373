"""Expectation-maximization for a mixture of spherical normal distributions of one precision.

All arrays are float32: `[axes, n]` points, `[components]` shares, `[components, axes]` centres and
`[components, n]` probabilities. A point is a column, so that the inner loops are long.
"""

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.usage.use_vectors import dot

# Keeps the centre of a component without points finite.
_PSEUDOCOUNT = 1e-6
# EM stops when a step adds less to the mean log-likelihood.
_TOLERANCE = 1e-4
# A first centre is drawn by this power of its squared distance from the earlier ones.
_SEEDING_POWER = 4


@compiled(fastmath=True, error_model="numpy")
def expect(points: Array, shares: Array, centres: Array, precision: float) -> tuple[Array, Array]:
    """The E-step: the probabilities, and `[n]` log-likelihoods less a constant."""
    size = points.shape[1]
    logits = np.empty((len(shares), size), np.float32)
    highest = np.full(size, -1e30, np.float32)
    for component in range(len(shares)):
        row, centre = logits[component], centres[component]
        _project(points, centre, row)
        intercept = np.float32(np.log(shares[component]) - precision * dot(centre, centre) / 2)
        for point in range(size):
            row[point] = precision * row[point] + intercept
            highest[point] = max(highest[point], row[point])

    probabilities = logits  # in place
    totals = np.zeros(size, np.float32)
    for component in range(len(shares)):
        row = probabilities[component]
        for point in range(size):
            row[point] = np.exp(row[point] - highest[point])
            totals[point] += row[point]
    for component in range(len(shares)):
        row = probabilities[component]
        for point in range(size):
            row[point] /= totals[point]
    return probabilities, highest + np.log(totals)


@compiled(fastmath=True, error_model="numpy")
def maximize(points: Array, probabilities: Array) -> tuple[Array, Array]:
    """The M-step: the shares and the centres that the probabilities give."""
    sizes = np.empty(len(probabilities), np.float32)
    centres = np.empty((len(probabilities), len(points)), np.float32)
    for component in range(len(probabilities)):
        row = probabilities[component]
        sizes[component] = row.sum() + _PSEUDOCOUNT
        for axis in range(len(points)):
            centres[component, axis] = dot(row, points[axis]) / sizes[component]
    return sizes / sizes.sum(), centres


@compiled(fastmath=True, error_model="numpy")
def improve(
    points: Array, shares: Array, centres: Array, precision: float, max_steps: int
) -> tuple[Array, Array, Array]:
    """The shares, the centres and their probabilities after steps of EM, until they gain little."""
    probabilities, log_likelihoods = expect(points, shares, centres, precision)
    for _ in range(max_steps):
        previous = log_likelihoods.mean()
        shares, centres = maximize(points, probabilities)
        probabilities, log_likelihoods = expect(points, shares, centres, precision)
        if log_likelihoods.mean() - previous < _TOLERANCE:
            break
    return shares, centres, probabilities


@compiled(fastmath=True, error_model="numpy")
def spread_centres(points: Array, draws: Array) -> Array:
    """Some of the unit `points`, far apart as in k-means++, so that a small cluster gets one.

    Args:
        draws: `[components]` uniform numbers from 0 to 1, one to choose each centre.
    """
    size = points.shape[1]
    centres = np.empty((len(draws), len(points)), np.float32)
    weights = np.full(size, 2.0**_SEEDING_POWER)  # that of opposite points
    cosines = np.empty(size, np.float32)
    for component, draw in enumerate(draws):
        chosen, remaining = 0, draw * weights.sum()
        while chosen < size - 1 and remaining >= weights[chosen]:
            remaining -= weights[chosen]
            chosen += 1
        for axis in range(len(points)):
            centres[component, axis] = points[axis, chosen]
        _project(points, centres[component], cosines)
        for point in range(size):
            weights[point] = min(weights[point], (1 - cosines[point]) ** _SEEDING_POWER)
    return centres


@compiled(fastmath=True)
def _project(points: Array, vector: Array, out: Array) -> None:
    """Writes `vector @ points` to `out`."""
    out[:] = 0
    for axis in range(len(points)):
        weight, coordinates = vector[axis], points[axis]
        for point in range(len(out)):
            out[point] += weight * coordinates[point]
