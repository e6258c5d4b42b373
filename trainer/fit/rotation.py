"""Turns a model onto the axes of an earlier one, so that their vectors are comparable."""

import dataclasses
from collections.abc import Callable

import numpy as np

from trainer.counting import paging
from trainer.model import alignment
from trainer.model.derived import Flipped
from trainer.model.factorization import Factorization
from trainer.model.side import VECTOR_DEVIATIONS, Side

# So many of a side's most frequent keys are enough to find how two sets of axes relate.
_ANCHORS = 20_000
# So many words show whether, and by which signs, a model's sides are tied.
_SIGN_WITNESSES = 1000
# The pull towards no rotation, relative to the size of the shared keys' cross products.
_INERTIA = 1e-3


def rotated_onto(model: Factorization, earlier: Factorization) -> Factorization:
    """The model under the rotation that brings its vectors nearest to those of `earlier`.

    That is the orthogonal Procrustes problem. Both sides turn alike, so no score or cosine changes.
    A posterior's factors are independent only along their own axes, so its vectors turn alone.
    """
    overlap = _cross_products(model, earlier, lambda side: side.vectors)
    if model.has_posterior:
        return _both_sides(model, _with_vectors_turned, _nearest_rotation(overlap))
    signs, earlier_signs = tied_signs(model), tied_signs(earlier)
    if signs is None or earlier_signs is None:
        return _both_sides(model, _turned, _nearest_rotation(overlap))

    # `β = θ * signs` survives only a rotation that keeps the axes of each sign apart.
    new_signs = _nearest_signs(earlier_signs, np.linalg.norm(overlap, axis=0), signs)
    rotation = np.zeros(overlap.shape, np.float32)
    for sign in np.unique(signs):
        block = np.ix_(signs == sign, new_signs == sign)
        rotation[block] = _nearest_rotation(overlap[block])
    turned = _both_sides(model, _turned, rotation)
    tied_factors = alignment.copy(turned.rows.factors * new_signs)
    columns = dataclasses.replace(turned.columns, factors=tied_factors)
    return dataclasses.replace(turned, columns=columns)


def turned_like(side: Side, other: Side) -> Side:
    """A posterior's `side`, with its vectors turned from its factors as those of `other` are."""
    if np.array_equal(other.vectors[:_ANCHORS], other.factors[:_ANCHORS]):
        return side
    cross_products = other.factors[:_ANCHORS].T.astype(np.float64) @ other.vectors[:_ANCHORS]
    return _with_vectors_turned(side, _nearest_rotation(cross_products))


def factor_rotation(earlier: Factorization, model: Factorization) -> np.ndarray:
    """The `[dim, dim]` rotation that brings the factors of `earlier` nearest to the model's.

    A direction in which the shared keys have no extent stays as it is.
    """
    overlap = _cross_products(model, earlier, lambda side: side.factors).T
    return _nearest_rotation(overlap + _INERTIA * np.linalg.norm(overlap) * np.eye(model.dim))


def tied_signs(model: Factorization) -> np.ndarray | None:
    """`[dim]` signs such that the model's β is its θ times them, or `None` if there are none."""
    if not model.specification.kind.symmetric:
        return None
    theta = model.rows.factors[:_SIGN_WITNESSES]
    beta = model.columns.factors[:_SIGN_WITNESSES]
    flipped = Flipped.find(theta, beta)
    return flipped.signs if flipped else None


def _cross_products(
    model: Factorization, earlier: Factorization, array_of: Callable[[Side], np.ndarray]
) -> np.ndarray:
    """`[dim, dim]`: the sum over shared keys of each new vector's outer product with the old."""
    total = np.zeros((model.dim, model.dim))
    for side, old in ((model.rows, earlier.rows), (model.columns, earlier.columns)):
        sources = old.find(side.keys[:_ANCHORS])
        shared = np.flatnonzero(sources >= 0)
        old_vectors = paging.take(array_of(old), sources[shared])
        total += array_of(side)[shared].T.astype(np.float64) @ old_vectors
    return total


def _nearest_rotation(cross_products: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(cross_products)
    return (left @ right).astype(np.float32)


def _nearest_signs(earlier: np.ndarray, strengths: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The `earlier` signs, with the weakest flipped until as many are negative as in `signs`."""
    surplus = np.count_nonzero(earlier < 0) - np.count_nonzero(signs < 0)
    candidates = np.flatnonzero(earlier == -np.sign(surplus))
    weakest = candidates[np.argsort(strengths[candidates])[: abs(surplus)]]
    nearest = earlier.copy()
    nearest[weakest] *= -1
    return nearest


def _both_sides(
    model: Factorization, turn: Callable[[Side, np.ndarray], Side], rotation: np.ndarray
) -> Factorization:
    return dataclasses.replace(
        model, rows=turn(model.rows, rotation), columns=turn(model.columns, rotation)
    )


def _turned(side: Side, rotation: np.ndarray) -> Side:
    factors = _product(side.factors, rotation)
    vectors = factors if side.vectors is side.factors else _product(side.vectors, rotation)
    return dataclasses.replace(side, factors=factors, vectors=vectors)


def _with_vectors_turned(side: Side, rotation: np.ndarray) -> Side:
    variances = side.extras[VECTOR_DEVIATIONS] ** 2 @ rotation**2
    extras = side.extras | {VECTOR_DEVIATIONS: np.sqrt(variances)}
    return dataclasses.replace(side, vectors=_product(side.vectors, rotation), extras=extras)


def _product(vectors: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    return alignment.aligned(paging.transformed(lambda part: part @ rotation, vectors))
