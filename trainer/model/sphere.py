"""Distances between unit vectors, and how near the nearest one comes by chance.

After Klumpp, "Neural Word Embeddings as Matrix Factorization" (2020).
"""

import numpy as np
from numpy.typing import ArrayLike

from trainer.errors import InputError

# Each grows with the angle, so all three rank neighbours alike.
_OF_ANGLE = {
    "cosine": lambda angle: 2 * np.sin(angle / 2) ** 2,  # 1 - cos, exact for small angles
    "angular": lambda angle: angle,
    "euclidean": lambda angle: 2 * np.sin(angle / 2),
}
METRICS = tuple(_OF_ANGLE)


def norms(vectors: np.ndarray) -> np.ndarray:
    """The lengths of `[..., dim]` vectors; 1 for a zero vector, whose cosines are then 0."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.where(lengths == 0, 1, lengths)


def unit(vectors: np.ndarray) -> np.ndarray:
    """`[..., dim]` vectors scaled to length 1."""
    return vectors / norms(vectors)[..., None]


def distance(cosine: ArrayLike, metric: str = "cosine") -> np.ndarray:
    """The distance between unit vectors with this cosine: `1 - cos`, the angle, or the chord."""
    return _of_angle(np.arccos(np.clip(np.asarray(cosine, np.float64), -1, 1)), metric)


def expected_nearest_distance(n: int, dim: int, metric: str = "cosine") -> float:
    """The mean distance from a point to the nearest of `n` uniformly random unit vectors.

    The angle to one of them has a density proportional to `sin(φ)^(dim - 2)`. With `F` its
    distribution function, the mean is the integral of `(1 - F(φ))^n` over the distance.
    """
    if n < 1 or dim < 1:
        raise InputError(f"n and dim must be at least 1, not {n} and {dim}.")
    if dim == 1:  # The sphere is two points.
        return float(_of_angle(np.array(np.pi), metric)) * 0.5**n
    # In few dimensions the nearest angle is tiny; in many it is sharply just under a right angle.
    angles = np.sort(np.r_[np.geomspace(1e-14, 3, 20_000), np.linspace(0, np.pi, 20_000)])
    density = np.sin((angles[1:] + angles[:-1]) / 2) ** (dim - 2)
    within = np.r_[0, np.cumsum(density * np.diff(angles))]
    with np.errstate(divide="ignore"):
        none_within = np.exp(n * np.log1p(-within / within[-1]))
    return float(np.trapezoid(none_within, _of_angle(angles, metric)))


def _of_angle(angle: np.ndarray, metric: str) -> np.ndarray:
    if metric not in METRICS:
        raise InputError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    return _OF_ANGLE[metric](angle)
