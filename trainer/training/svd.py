"""The truncated SVD of shifted positive PMI (Levy and Goldberg, 2014), or of log counts."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse

from trainer.counting.counts import Counts
from trainer.counting.options import ResourceOptions
from trainer.errors import InputError
from trainer.likelihoods.base import log_expected
from trainer.likelihoods.options import LikelihoodOptions
from trainer.options import flag, split_options
from trainer.saved.factors import Factors
from trainer.training.krylov import truncated_svd
from trainer.training.memory import check_memory
from trainer.training.options import ModelOptions, VectorOptions
from trainer.training.vectors import Learned, assemble, resolve_vectors

_DEFAULTS = {"shift": 1.0, "smoothing": 0.75}
_CONTEXT_WEIGHT = 0.0
_DEPTHS = {"fast": 1.5, "balanced": 2.5, "best": 4.0}
_MODEL_OPTIONS = ("model", "dim", "preset", "seed")
_OPTIONS = (*_MODEL_OPTIONS, *_DEFAULTS, *(f.name for f in dataclasses.fields(VectorOptions)))


def factorize(counts: Counts, threads: int | None = None, **options: Any) -> Factors:
    """`θ = U √S` and `β = V √S` of `max(PMI - log k, 0)`, or for `k = 0` of `max(log x, 0)`.

    Both matrices are 0 on the empty cells, and so stay sparse.

    Args:
        **options: `dim`, `shift` (k), `smoothing`, `seed`, those of `VectorOptions`, and `preset`,
            which sets how exact the decomposition is.
    """
    for name in (name for name in options if name not in _OPTIONS):
        raise InputError(f"{flag(name)} does not apply to --model svd. Leave it out.")
    if counts.kind == "real":
        raise InputError("--model svd does not fit a table of real values. Use --model real.")
    model, given, vectors = split_options(
        {**options, "model": "svd"}, ModelOptions, LikelihoodOptions, VectorOptions
    )
    settings = given.resolve("svd", {"shift": 0.0} if given.shift == 0 else _DEFAULTS)
    vectors = resolve_vectors(vectors, counts.kind, _CONTEXT_WEIGHT)
    check_memory(sum(counts.shape), model.dim)

    biases = _biases(counts, **settings)
    matrix = _clipped_matrix(counts, *biases)
    if not matrix.nnz:
        raise InputError(
            f"No PMI is above log {settings['shift']:g}, so every vector would be 0. Lower --shift."
            if settings["shift"]
            else "No count is above 1, so every vector would be 0. Use --shift 1."
        )
    cores = ResourceOptions(threads=threads).cores
    left, values, right = truncated_svd(matrix, model.dim, _DEPTHS[model.preset], model.seed, cores)
    del matrix
    rows, columns = (
        Learned(side * np.sqrt(values), {"bias": bias.astype(np.float32)})
        for side, bias in zip((left, right), biases, strict=True)
    )
    description = {
        "model": "svd",
        "options": {**{name: getattr(model, name) for name in _MODEL_OPTIONS}, **settings},
        "likelihood": {"settings": settings, "shared": {}},
        "history": {},
        "holdout": {},
    }
    return assemble(counts, (rows, columns), vectors, description)


def _biases(counts: Counts, shift: float, smoothing: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """What a row and a column take off a log count. With them μ is a log count, as in any model."""
    if shift == 0:
        return np.zeros(counts.shape[0]), np.zeros(counts.shape[1])
    rows, columns = log_expected(counts.marginals[0].sums, counts.marginals[1].sums, smoothing)
    return rows + np.log(shift) / 2, columns + np.log(shift) / 2


def _clipped_matrix(
    counts: Counts, row_biases: np.ndarray, column_biases: np.ndarray
) -> scipy.sparse.csr_array:
    """`max(log x - biases, 0)`, in float32."""

    def positive(rows: np.ndarray, columns: np.ndarray, logs: np.ndarray) -> list[np.ndarray]:
        values = (logs - row_biases[rows] - column_biases[columns]).astype(np.float32)
        kept = values > 0
        return [values[kept], rows[kept], columns[kept]]

    stored, mirrored = [], []
    for cells in counts.parts():
        rows, columns, logs = cells["row"], cells["column"], np.log(cells["value"])
        stored.append(positive(rows, columns, logs))
        if counts.symmetric:
            mirrored.append(positive(columns, rows, np.where(rows == columns, -np.inf, logs)))
    # In this order each row's cells are sorted already.
    values, rows, columns = map(np.concatenate, zip(*stored, *mirrored, strict=True))
    del stored, mirrored
    return scipy.sparse.csr_array((values, (rows, columns)), shape=counts.shape)
