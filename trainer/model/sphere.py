"""Distances between unit vectors, and how near the nearest one comes if they are random.

After Klumpp, "Neural Word Embeddings as Matrix Factorization" (2020).
"""

import numpy as np
from numpy.typing import ArrayLike

from trainer.errors import InputError

# Each grows with the angle, so all three rank neighbours alike.
_DISTANCE_OF_ANGLE = {
    "cosine": lambda angle: 2 * np.sin(angle / 2) ** 2,  # 1 - cos, exact for small angles
    "angular": lambda angle: angle,
    "euclidean": lambda angle: 2 * np.sin(angle / 2),
}
METRICS = tuple(_DISTANCE_OF_ANGLE)

# The number of angles in each of the two grids that the expected distance is integrated over.
_GRID_POINTS = 20_000


def norms(vectors: np.ndarray) -> np.ndarray:
    """The lengths of `[..., dim]` vectors; 1 for a zero vector, whose cosines are then 0."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.where(lengths == 0, 1, lengths)


def unit(vectors: np.ndarray) -> np.ndarray:
    """`[..., dim]` vectors scaled to length 1."""
    return vectors / norms(vectors)[..., None]


def distance(cosine: ArrayLike, metric: str = "cosine") -> np.ndarray:
    """The distance between unit vectors with this cosine: `1 - cos`, the angle, or the chord."""
    clipped = np.clip(np.asarray(cosine, np.float64), -1, 1)
    return _distance_of_angle(np.arccos(clipped), metric)


def expected_nearest_distance(n: int, dim: int, metric: str = "cosine") -> float:
    """The mean distance from a point to the nearest of `n` uniformly random unit vectors.

    The angle to one of them has a density proportional to `sin(φ)^(dim - 2)`. With `F` its
    distribution function, the mean is the integral of `(1 - F(φ))^n` over the distance.
    """
    if n < 1 or dim < 1:
        raise InputError(f"n and dim must be at least 1, not {n} and {dim}.")
    if dim == 1:  # The sphere is two points, and the distance is 0 unless all are on the far one.
        return float(_distance_of_angle(np.array(np.pi), metric)) * 0.5**n

    # In few dimensions the nearest angle is tiny; in many it is sharply just under a right angle.
    tiny_angles = np.geomspace(1e-14, 3, _GRID_POINTS)
    even_angles = np.linspace(0, np.pi, _GRID_POINTS)
    angles = np.sort(np.concatenate([tiny_angles, even_angles]))

    midpoints = (angles[1:] + angles[:-1]) / 2
    masses = np.sin(midpoints) ** (dim - 2) * np.diff(angles)
    cumulative = np.concatenate([[0], np.cumsum(masses)])
    cdf = cumulative / cumulative[-1]
    with np.errstate(divide="ignore"):
        none_is_nearer = np.exp(n * np.log1p(-cdf))
    return float(np.trapezoid(none_is_nearer, _distance_of_angle(angles, metric)))


def _distance_of_angle(angle: np.ndarray, metric: str) -> np.ndarray:
    if metric not in METRICS:
        raise InputError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    return _DISTANCE_OF_ANGLE[metric](angle)
