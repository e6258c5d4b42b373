"""Turns a table's model onto the axes of an earlier one, so that their vectors are comparable."""

import dataclasses

import numpy as np

from trainer.model import alignment
from trainer.model.factorization import Factorization
from trainer.model.side import VECTOR_DEVIATIONS, Side

# So many of a side's most frequent keys are enough to find how two sets of axes relate.
_ANCHORS = 20_000


def rotated_onto(model: Factorization, earlier: Factorization) -> Factorization:
    """The model under the rotation that brings its vectors nearest to those of `earlier`.

    That is the orthogonal Procrustes problem. Both sides turn alike, so no score or cosine changes.
    A posterior's factors are independent only along their own axes, so its vectors turn alone.
    """
    of_rows = _cross_products(model.rows, earlier.rows)
    of_columns = _cross_products(model.columns, earlier.columns)
    left, _, right = np.linalg.svd(of_rows + of_columns)
    rotation = (left @ right).astype(np.float32)
    turn = _with_vectors_turned if model.has_posterior else _turned
    return dataclasses.replace(
        model, rows=turn(model.rows, rotation), columns=turn(model.columns, rotation)
    )


def _cross_products(side: Side, earlier: Side) -> np.ndarray:
    """`[dim, dim]`: the sum over shared keys of each new vector's outer product with the old."""
    sources = earlier.find(side.keys[:_ANCHORS])
    shared = np.flatnonzero(sources >= 0)
    return side.vectors[shared].T.astype(np.float64) @ earlier.vectors[sources[shared]]


def _turned(side: Side, rotation: np.ndarray) -> Side:
    factors = _product(side.factors, rotation)
    vectors = factors if side.vectors is side.factors else _product(side.vectors, rotation)
    return dataclasses.replace(side, factors=factors, vectors=vectors)


def _with_vectors_turned(side: Side, rotation: np.ndarray) -> Side:
    variances = side.extras[VECTOR_DEVIATIONS] ** 2 @ rotation**2
    extras = side.extras | {VECTOR_DEVIATIONS: np.sqrt(variances)}
    return dataclasses.replace(side, vectors=_product(side.vectors, rotation), extras=extras)


def _product(vectors: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    return np.matmul(vectors, rotation, out=alignment.empty(vectors.shape))
