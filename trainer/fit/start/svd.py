"""The start that is the whole of `--model svd`."""

import numpy as np
import scipy.sparse

from trainer.config.training import ModelOptions
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.fit.start.krylov import truncated_svd

# The solver's search space, as a multiple of `--dim`.
_DEPTHS = {"fast": 1.5, "balanced": 2.5, "best": 4.0}


def svd_start(
    counts: Counts, row_biases: np.ndarray, column_biases: np.ndarray, options: ModelOptions
) -> list[np.ndarray]:
    """`θ = U √S` and `β = V √S` of `max(log x - biases, 0)`. The preset sets how exact they are."""
    matrix = _clipped_matrix(counts, row_biases, column_biases)
    if not matrix.nnz and row_biases.any():
        raise InputError(
            "No PMI is above the log of the shift, so every vector would be 0. Lower --shift."
        )
    if not matrix.nnz:
        raise InputError("No count is above 1, so every vector would be 0. Use --shift 1.")
    depth = _DEPTHS[options.preset]
    left, values, right = truncated_svd(matrix, options.dim, depth, options.seed)
    return [left * np.sqrt(values), right * np.sqrt(values)]


def _clipped_matrix(
    counts: Counts, row_biases: np.ndarray, column_biases: np.ndarray
) -> scipy.sparse.csr_array:
    """`max(log x - biases, 0)`, in float32."""
    parts = []
    for rows, columns, values in counts.both_triangles():
        shifted = (np.log(values) - row_biases[rows] - column_biases[columns]).astype(np.float32)
        kept = shifted > 0
        parts.append((shifted[kept], rows[kept], columns[kept]))
    # In this order each row's cells are sorted already.
    values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    del parts
    return scipy.sparse.csr_array((values, (rows, columns)), shape=counts.shape)
