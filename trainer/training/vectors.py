"""From trained factors to what a saved model holds."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.saved.factors import Factors, Side
from trainer.training.options import VectorOptions
from trainer.training.spelling import add_spelling

_SPELLING = 0.5
# The multiples of θ and of β.
_MIXES = {"word": (1.0, 0.0), "context": (0.0, 1.0)}


@dataclasses.dataclass(frozen=True)
class Learned:
    """One side's `[keys, dim]` factors, its `[keys]` numbers by name, and any posterior's width."""

    factors: np.ndarray
    numbers: Mapping[str, np.ndarray]
    deviations: np.ndarray | None = None


def resolve_vectors(
    options: VectorOptions, kind: str, context_weight: float, power: float | None = None
) -> VectorOptions:
    """Fill in the model's defaults. A table's rows and columns cannot be mixed."""
    if kind != "text":
        if options.vectors or options.context_weight is not None or options.spelling is not None:
            raise InputError("--vectors, --context-weight and --spelling apply to text only.")
        return options
    if options.vectors is None:  # a user who names a factor means it as it is
        defaults: dict[str, Any] = {"power": power, "spelling": _SPELLING}
        unset = {name: x for name, x in defaults.items() if getattr(options, name) is None}
        options = dataclasses.replace(options, **unset)
    if options.vectors in ("word", "context") or options.context_weight is not None:
        return dataclasses.replace(options, vectors=options.vectors or "sum")
    # A user who asks for the sum means the plain one.
    weight = 1.0 if options.vectors == "sum" else context_weight
    return dataclasses.replace(options, vectors="sum", context_weight=weight)


def assemble(
    counts: Counts,
    sides: tuple[Learned, Learned],
    options: VectorOptions,
    description: Mapping[str, Any],
    signs: np.ndarray | None = None,
) -> Factors:
    """The model to save.

    Args:
        options: as `resolve_vectors` returns them.
        description: the manifest's entries; the counts' and the vectors' options are added.
        signs: `[1, dim]`; if the sides are tied, `β = θ * signs`.
    """
    rows, columns = sides
    turns = [np.eye(rows.factors.shape[1], dtype=np.float32)] * 2
    vectors = [rows.factors, columns.factors]
    if options.power is not None:
        turns = rebalancing(rows.factors, columns.factors, options.power)
        vectors = [own @ turn for own, turn in zip(vectors, turns, strict=True)]
    deviations = [_deviations(own, turn) for own, turn in zip(sides, turns, strict=True)]
    if counts.symmetric:
        word, context = _MIXES.get(options.vectors or "", (1.0, options.context_weight or 0.0))
        vectors = [word * vectors[0] + context * vectors[1], vectors[1].copy()]
        for own in vectors:
            own -= own.mean(axis=0, dtype=np.float64).astype(np.float32)
        if options.spelling:
            add_spelling(counts.rows.keys, vectors[0], options.spelling)
        if signs is not None:  # θ and β are one random variable
            deviations[0] = _deviations(rows, word * turns[0] + context * signs.T * turns[1])
        elif deviations[0] is not None and deviations[1] is not None:
            deviations[0] = np.hypot(word * deviations[0], context * deviations[1])

    saved = []
    for keys, side, own, width in zip(
        (counts.rows, counts.columns), sides, vectors, deviations, strict=True
    ):
        extras = {name: array for name, array in side.numbers.items() if name != "bias"}
        if side.deviations is not None and width is not None:
            extras |= {"deviations": side.deviations, "vector_deviations": width}
        saved.append(
            Side(keys.keys, own, side.factors, side.numbers["bias"], keys.frequencies, extras)
        )
    settings = {**counts.options, **description["options"], **dataclasses.asdict(options)}
    manifest = {**description, "kind": counts.kind, "options": settings}
    return Factors(saved[0], saved[1], manifest, None if counts.symmetric else _seen(counts))


def _deviations(side: Learned, turn: np.ndarray) -> np.ndarray | None:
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


def _seen(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The columns that each row has, held out or not. Stored cells are in order of rows."""
    whole = dataclasses.replace(counts, selection=None)
    starts = np.concatenate([[0], np.cumsum(whole.marginals[0].cells)]).astype(np.int64)
    return starts, np.concatenate([cells["column"].copy() for cells in whole.parts()])
