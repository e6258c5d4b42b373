"""Draws the rows or columns of a block that stand in for all of them on the empty cells."""

import numpy as np

# Between uniform and proportional: frequent keys hold most of the rate, rare ones most surprises.
_POWER = 0.75


class Sampler:
    """Systematic sampling without replacement, with weights that make any sum unbiased."""

    def __init__(self, sizes: np.ndarray, draws: int) -> None:
        """`sizes` is `[block size]`: each key's importance, and 0 for padding."""
        self._draws = draws
        self._probabilities = _inclusion(sizes**_POWER, draws)
        self._edges = np.cumsum(self._probabilities)

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """`[draws]` places in the block, and their inverse probabilities. Spare ones are 0."""
        points = random.random() + np.arange(self._draws)
        places = np.searchsorted(self._edges, points, "right")
        drawn = places < len(self._edges)
        places = np.where(drawn, places, 0)
        weights = np.divide(1, self._probabilities[places], out=np.zeros(self._draws), where=drawn)
        return places.astype(np.int32), weights.astype(np.float32)


def _inclusion(sizes: np.ndarray, draws: int) -> np.ndarray:
    """Probabilities in proportion to `sizes` but at most 1, that add up to `draws` if they can."""
    if np.count_nonzero(sizes) <= draws:
        return (sizes > 0).astype(np.float64)
    certain = np.zeros(len(sizes), bool)
    while True:
        probabilities = sizes * (draws - certain.sum()) / sizes[~certain].sum()
        if not (probabilities[~certain] > 1).any():
            return np.where(certain, 1.0, probabilities)
        certain |= probabilities > 1
