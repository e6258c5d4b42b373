"""Follows the links from many rows' columns at once, in a compiled loop."""

import numpy as np

from trainer import threads
from trainer.compiled import compiled
from trainer.recommend.signals.stored import Links


def follow_links(
    owners: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    links: Links,
    shape: tuple[int, int],
) -> np.ndarray:
    """What `ops.sparse_product` gives for arrays, without building a sparse result first.

    Args:
        owners, columns, weights: the `[n]` cells of some rows.
        shape: the number of those rows, and of all columns.

    Returns:
        `[rows, columns]` float32: for each cell, the weighted sum of the links that lead to it.
    """
    sums = np.zeros(shape, np.float32)
    cells = owners.astype(np.int64), columns.astype(np.int64), weights.astype(np.float32)
    parts = threads.cores()
    threads.run_all(_add_links, [(sums, *cells, *links, part, parts) for part in range(parts)])
    return sums


@compiled
def _add_links(
    sums: np.ndarray,
    owners: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    strengths: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Each thread takes every `parts`-th row, so the result does not depend on their number."""
    for cell in range(len(owners)):
        if owners[cell] % parts != part:
            continue
        row, weight = sums[owners[cell]], weights[cell]
        # Unsigned indices spare the check for negative ones.
        for link in range(np.uint64(starts[columns[cell]]), np.uint64(starts[columns[cell] + 1])):
            row[np.uint64(targets[link])] += weight * strengths[link]
