"""The marginals of a symmetric matrix. Text has many cells, and has numba imported already."""

import numpy as np

from trainer.compiled import compiled


@compiled
def add_marginals(cells: np.ndarray, sums: np.ndarray, filled: np.ndarray) -> None:
    """Adds cells of the lower triangle, and their mirror images, to each row's totals."""
    for cell in cells:
        sums[cell["row"]] += cell["value"]
        filled[cell["row"]] += 1
        if cell["row"] != cell["column"]:
            sums[cell["column"]] += cell["value"]
            filled[cell["column"]] += 1
