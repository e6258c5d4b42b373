"""Flattens a few vectors for a picture."""

import numpy as np

from trainer.model import sphere


def project(vectors: np.ndarray) -> tuple[np.ndarray, float]:
    """The `[n, 2]` principal components of unit vectors, and the share of variance that they keep.

    Of all flat projections, this one best keeps the squared distances on the sphere.
    """
    centred = sphere.unit(vectors.astype(np.float64))
    centred -= centred.mean(axis=0)
    directions, lengths, _ = np.linalg.svd(np.pad(centred, [(0, 1), (0, 1)]), full_matrices=False)
    points, variances = directions[:-1, :2] * lengths[:2], lengths**2
    # An axis's sign is arbitrary: put the first vector to the left and below, to keep it steady.
    points *= np.where(points[0] > 0, -1, 1)
    return points, float(variances[:2].sum() / variances.sum()) if variances.any() else 1.0
