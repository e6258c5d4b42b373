"""Flattens a few vectors for a picture."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trainer.model import sphere


def project(vectors: np.ndarray) -> tuple[np.ndarray, float]:
    """The `[n, 2]` principal components of unit vectors, and the share of variance that they keep.

    Of all flat projections, this one best keeps the squared distances on the sphere.
    """
    centred = sphere.unit(vectors.astype(np.float64))
    centred -= centred.mean(axis=0)
    # With a row and a column of zeros, even one vector or one dimension gives two components.
    padded = np.pad(centred, [(0, 1), (0, 1)])
    directions, singular_values, _ = np.linalg.svd(padded, full_matrices=False)
    points = directions[:-1, :2] * singular_values[:2]
    # An axis's sign is arbitrary: put the first vector to the left and below, to keep it steady.
    points *= np.where(points[0] > 0, -1, 1)
    variances = singular_values**2
    kept = float(variances[:2].sum() / variances.sum()) if variances.any() else 1.0
    return points, kept


def picture(vectors: np.ndarray, entries: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What the page draws a map from: each of `n` entries at the place of its `[n, dim]` vector."""
    points, kept = project(vectors)
    placed = zip(entries, points.tolist(), strict=True)
    return {"points": [{**entry, "x": x, "y": y} for entry, (x, y) in placed], "kept": kept}
