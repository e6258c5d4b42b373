"""From trained factors to what a saved model holds."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from trainer.config.training import VectorOptions
from trainer.counting.counts import Counts, Keys
from trainer.counting.kinds import Kind
from trainer.fit.spelling import add_spelling
from trainer.model import alignment
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization, Record, Strongest
from trainer.model.prior import PRECISION
from trainer.model.side import Lists, Side
from trainer.model.specification import Specification
from trainer.process import release_memory

_SPELLING = 0.7
_STRONGEST, _SAMPLED = 250_000, 200_000
# The multiples of θ and of β.
_MIXES = {"word": (1.0, 0.0), "context": (0.0, 1.0)}


def resolve_vectors(
    options: VectorOptions, kind: Kind, context_weight: float, power: float | None = None
) -> VectorOptions:
    """Fill in the model's defaults. A table's rows and columns cannot be mixed."""
    if not kind.symmetric:
        return options
    if options.vectors is None:  # a user who names a factor means it as it is
        defaults: dict[str, Any] = {"power": power, "spelling": _SPELLING}
        unset = {name: x for name, x in defaults.items() if getattr(options, name) is None}
        options = msgspec.structs.replace(options, **unset)
    if options.vectors in ("word", "context") or options.context_weight is not None:
        return msgspec.structs.replace(options, vectors=options.vectors or "sum")
    # A user who asks for the sum means the plain one.
    weight = 1.0 if options.vectors == "sum" else context_weight
    return msgspec.structs.replace(options, vectors="sum", context_weight=weight)


def assemble(
    counts: Counts,
    sides: Sequence[Encoded],
    options: VectorOptions,
    specification: Specification,
    signs: np.ndarray | None,
) -> Factorization:
    """The model to save, by resolved `options`. If the sides are tied, `β = θ * signs`."""
    release_memory()
    sides = [dataclasses.replace(own, factors=alignment.copy(own.factors)) for own in sides]
    rows, columns = sides
    turns = [np.eye(rows.factors.shape[1], dtype=np.float32)] * 2
    if options.power is not None:
        turns = rebalancing(rows.factors, columns.factors, options.power)
    deviations = [_deviations(own, turn) for own, turn in zip(sides, turns, strict=True)]
    if counts.symmetric:
        word, context = _MIXES.get(options.vectors or "", (1.0, options.context_weight or 0.0))
        if signs is not None:  # θ and β are one random variable
            turn = word * turns[0] + context * signs.T * turns[1]
            mixed, deviations[0] = _turned(rows, turn), _deviations(rows, turn)
        else:
            mixed = _turned(rows, word * turns[0])
            mixed += _turned(columns, context * turns[1])
            if deviations[0] is not None and deviations[1] is not None:
                deviations[0] = np.hypot(word * deviations[0], context * deviations[1])
        _centre(mixed)
        if options.spelling:  # before the columns' vectors, as it needs as much room
            add_spelling(counts.rows.keys, mixed, options.spelling)
        vectors = [mixed, _turned(columns, turns[1])]
        _centre(vectors[1])
    elif options.power is not None:
        vectors = list(map(_turned, sides, turns))
    else:
        vectors = [rows.factors, columns.factors]

    # Only a table's new rows are fitted against the prior later.
    dropped = ("bias", PRECISION) if counts.symmetric else ("bias",)

    def finish(at: int, keys: Keys) -> Side:
        side, names = sides[at], (counts.kind.nouns[at], specification.word_rules)
        extras = {name: array for name, array in side.numbers.items() if name not in dropped}
        if side.deviations is not None:
            extras |= {"deviations": side.deviations, "vector_deviations": deviations[at]}
        arrays = vectors[at], side.factors, side.numbers["bias"], keys.frequencies
        return Side(keys.keys, *arrays, extras, *names, names=keys.names)

    parts = finish(0, counts.rows), finish(1, counts.columns), specification
    if counts.symmetric:
        return Factorization(*parts, strongest=_strongest(counts))
    return Factorization(*parts, *_cells(counts))


def tied_turns(factors: np.ndarray, signs: np.ndarray, options: VectorOptions) -> np.ndarray:
    """`[2, dim, dim]` maps from a move of θ to that of the word's vector, and of its context's."""
    turns = [np.eye(factors.shape[1], dtype=np.float32)] * 2
    if options.power is not None:
        turns = rebalancing(factors, factors * signs, options.power)
    word, context = _MIXES.get(options.vectors or "", (1.0, options.context_weight or 0.0))
    return np.stack([word * turns[0] + context * signs.T * turns[1], signs.T * turns[1]])


def _turned(side: Encoded, turn: np.ndarray) -> np.ndarray:
    return np.matmul(side.factors, turn, out=alignment.empty(side.factors.shape))


def _centre(vectors: np.ndarray) -> None:
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)


def _deviations(side: Encoded, turn: np.ndarray) -> Any:
    """The standard deviations of `side.factors @ turn`."""
    return None if side.deviations is None else np.sqrt(side.deviations**2 @ turn**2)


def rebalancing(rows: np.ndarray, columns: np.ndarray, power: float) -> list[np.ndarray]:
    """`[dim, dim]` maps from θ to `U S^power` and from β to `V S^power`, where `θ βᵀ = U S Vᵀ`.

    Both are then rotated back towards θ's own axes, which changes no cosine. The vectors of a
    warm-started model thus stay comparable with the earlier ones.
    """
    roots, inverses = [], []
    for factors in (rows, columns):
        values, axes = np.linalg.eigh((factors.T @ factors).astype(np.float64))
        root = np.sqrt(np.maximum(values, 0))
        roots.append(axes * root)
        inverses.append(axes / np.where(root > 1e-4 * root.max(), root, np.inf))
    left, singular, right = np.linalg.svd(roots[0].T @ roots[1])
    weights = np.where(singular > 1e-8 * singular[0], singular**power, 0)
    turns = inverses[0] @ left * weights, inverses[1] @ right.T * weights
    outer, _, inner = np.linalg.svd(turns[0])
    return [(turn @ (outer @ inner).T).astype(np.float32) for turn in turns]


def _cells(counts: Counts) -> tuple[Lists, Record]:
    """The cells that each row has, held out or not. Stored cells are in order of rows."""
    whole = counts.whole()
    starts = np.concatenate([[0], np.cumsum(whole.marginals[0].cells)]).astype(np.int64)
    columns, values = (
        np.concatenate([own[x] for own in whole.parts()]) for x in ("column", "value")
    )
    return (starts, columns), Record(values, whole.events)


def _strongest(counts: Counts) -> Strongest:
    """About `_STRONGEST` of a text's cells, held out or not, or all if there are no more."""
    whole, floor = counts.whole(), 0.0
    if (stored := whole.stored_cells) > _STRONGEST:
        some = [own["value"][:: 1 + stored // _SAMPLED].copy() for own in whole.parts()]
        floor = np.quantile(np.concatenate(some), 1 - _STRONGEST / stored)
    cells = np.concatenate([own[own["value"] > floor] for own in whole.parts()])
    return Strongest(cells, np.array([floor]))
