"""From trained factors to the vectors that are looked up."""

from typing import NamedTuple

import msgspec
import numpy as np

from trainer.config.training import VectorOptions
from trainer.counting.kinds import Kind
from trainer.fit.spelling import add_spelling
from trainer.model import alignment
from trainer.model.encoder import Encoded
from trainer.model.likelihoods.training_defaults import TrainingDefaults

_DEFAULT_SPELLING = 1.0


class Vectors(NamedTuple):
    """One side's `[keys, dim]` vectors and, under a posterior, their standard deviations."""

    means: np.ndarray
    deviations: np.ndarray | None


def resolve_vectors(
    options: VectorOptions, kind: Kind, defaults: TrainingDefaults
) -> VectorOptions:
    """The options with the model's defaults filled in. A table's sides cannot be mixed."""
    if not kind.symmetric:
        return options
    if options.vectors is None:  # a user who names a factor means it as it is
        power = defaults.power if options.power is None else options.power
        spelling = _DEFAULT_SPELLING if options.spelling is None else options.spelling
        options = msgspec.structs.replace(options, power=power, spelling=spelling)
    if options.vectors in ("word", "context"):
        return options
    context_weight = options.context_weight
    if context_weight is None:  # a user who asks for the sum means the plain one
        context_weight = 1.0 if options.vectors == "sum" else defaults.context_weight
    return msgspec.structs.replace(options, vectors="sum", context_weight=context_weight)


def table_vectors(rows: Encoded, columns: Encoded, options: VectorOptions) -> list[Vectors]:
    """The vectors of a table's rows and columns. Without `--power`, they are the factors."""
    if options.power is None:
        return [Vectors(side.factors, side.deviations) for side in (rows, columns)]
    row_map, column_map = rebalancing(rows.factors, columns.factors, options.power)
    return [_mapped(rows, row_map), _mapped(columns, column_map)]


def text_vectors(
    keys: list[str],
    rows: Encoded,
    columns: Encoded,
    options: VectorOptions,
    signs: np.ndarray | None,
) -> list[Vectors]:
    """The centred vectors of a text's words, which mix θ and β, and of its contexts.

    Args:
        options: as `resolve_vectors` gave them.
        signs: `[1, dim]`, such that `β = θ * signs`, or `None` if the sides are not tied.
    """
    row_map, column_map = _maps(rows.factors, columns.factors, options.power)
    word_weight, context_weight = _mix_weights(options)
    if signs is not None:  # θ and β are one random variable
        words = _mapped(rows, word_weight * row_map + context_weight * signs.T * column_map)
    else:
        means = _product(rows.factors, word_weight * row_map)
        means += _product(columns.factors, context_weight * column_map)
        deviations = None
        if rows.deviations is not None:
            from_rows = word_weight * _mapped_deviations(rows.deviations, row_map)
            from_columns = context_weight * _mapped_deviations(columns.deviations, column_map)
            deviations = np.hypot(from_rows, from_columns)
        words = Vectors(means, deviations)
    _centre(words.means)
    if options.spelling:  # before the contexts' vectors, as it needs as much room
        add_spelling(keys, words.means, options.spelling)

    contexts = _mapped(columns, column_map)
    _centre(contexts.means)
    return [words, contexts]


def tied_maps(factors: np.ndarray, signs: np.ndarray, options: VectorOptions) -> np.ndarray:
    """`[2, dim, dim]` maps from a move of θ to that of the word's vector, and of its context's.

    The arguments are those of `text_vectors`, for tied sides with these `[words, dim]` θ.
    """
    row_map, column_map = _maps(factors, factors * signs, options.power)
    word_weight, context_weight = _mix_weights(options)
    to_word = word_weight * row_map + context_weight * signs.T * column_map
    return np.stack([to_word, signs.T * column_map])


def rebalancing(rows: np.ndarray, columns: np.ndarray, power: float) -> list[np.ndarray]:
    """`[dim, dim]` maps from θ to `U S^power` and from β to `V S^power`, where `θ βᵀ = U S Vᵀ`.

    Both are then rotated back towards θ's own axes, which changes no cosine. The vectors of a
    warm-started model thus stay comparable with the earlier ones.
    """
    row_root, row_whitening = _gram_root(rows)
    column_root, column_whitening = _gram_root(columns)
    left, values, right = np.linalg.svd(row_root.T @ column_root)
    weights = np.where(values > 1e-8 * values[0], values**power, 0)
    row_map = row_whitening @ left * weights
    column_map = column_whitening @ right.T * weights

    outer, _, inner = np.linalg.svd(row_map)
    back = (outer @ inner).T
    return [(row_map @ back).astype(np.float32), (column_map @ back).astype(np.float32)]


def _gram_root(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R with `R Rᵀ = factorsᵀ factors`, and the map that makes the factors' columns orthonormal."""
    eigenvalues, axes = np.linalg.eigh((factors.T @ factors).astype(np.float64))
    lengths = np.sqrt(np.maximum(eigenvalues, 0))
    is_used = lengths > 1e-4 * lengths.max()
    return axes * lengths, axes / np.where(is_used, lengths, np.inf)


def _maps(rows: np.ndarray, columns: np.ndarray, power: float | None) -> list[np.ndarray]:
    """Those of `rebalancing`, or without a power the identity for each side."""
    if power is None:
        identity = np.eye(rows.shape[1], dtype=np.float32)
        return [identity, identity]
    return rebalancing(rows, columns, power)


def _mix_weights(options: VectorOptions) -> tuple[float, float]:
    """The multiples of θ and of β in a word's vector."""
    if options.vectors == "word":
        return 1.0, 0.0
    if options.vectors == "context":
        return 0.0, 1.0
    return 1.0, options.context_weight or 0.0


def _mapped(side: Encoded, linear_map: np.ndarray) -> Vectors:
    means = _product(side.factors, linear_map)
    if side.deviations is None:
        return Vectors(means, None)
    return Vectors(means, _mapped_deviations(side.deviations, linear_map))


def _product(factors: np.ndarray, linear_map: np.ndarray) -> np.ndarray:
    return np.matmul(factors, linear_map, out=alignment.empty(factors.shape))


def _mapped_deviations(deviations: np.ndarray, linear_map: np.ndarray) -> np.ndarray:
    """The standard deviations of `factors @ linear_map`, for independent factors."""
    return np.sqrt(deviations**2 @ linear_map**2)


def _centre(vectors: np.ndarray) -> None:
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
