"""Ranks one side's keys by their cosines with a query, or by the two rules for analogies.

Those are from Levy and Goldberg (2014).
"""

import numpy as np

from trainer.config.options import whole
from trainer.errors import InputError
from trainer.model import sphere
from trainer.model.side import Side

_CACHED_NUMBERS = 600_000


METHODS = ("3cosadd", "3cosmul")


def checked_method(method: str) -> str:
    """The method's name in lower case."""
    if method.lower() not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {method!r}.")
    return method.lower()


def analogy_terms(cosines: np.ndarray, method: str) -> np.ndarray:
    """Terms `t` such that the best candidate has the highest `t[b] - t[a] + t[c]`.

    3CosMul multiplies cosines moved to [0, 1], so its terms are their logarithms. The small
    constant is gensim's.
    """
    if method == "3cosadd":
        return cosines
    return np.log(np.maximum(cosines + 1, 0) / 2 + 1e-6)


def cosines(side: Side, vector: np.ndarray) -> np.ndarray:
    """`[n]` cosines with one `[dim]` vector."""
    return np.clip(side.vectors @ sphere.unit(vector).astype(np.float32) / side.norms, -1, 1)


def cosines_with_each(side: Side, vectors: np.ndarray) -> np.ndarray:
    """`[k, n]` cosines with a few `[k, dim]` vectors."""
    # The time goes into reading the table, which a matrix product would also copy. Here each
    # part is read from memory once, and for the other vectors from the processor's cache.
    units, step = sphere.unit(vectors), max(_CACHED_NUMBERS // vectors.shape[1], 1)
    products = np.empty((len(units), len(side)), np.float32)
    for start in range(0, len(side), step):
        part = slice(start, start + step)
        for unit, row in zip(units, products, strict=True):
            np.matmul(side.vectors[part], unit, out=row[part])
    products /= side.norms
    return products


def best(side: Side, scores: np.ndarray, top: int, without: np.ndarray) -> list[tuple[str, float]]:
    """The `top` keys by `[n]` scores, but for the positions `without`. Ties go by frequency."""
    top = whole("--top", top, 1)
    rank = max(len(scores) - top - len(without), 0)
    candidates = np.flatnonzero(scores >= np.partition(scores, rank)[rank])
    candidates = candidates[~np.isin(candidates, without)]
    chosen = candidates[np.argsort(-scores[candidates], kind="stable")[:top]]
    return [(side.keys[position], float(scores[position])) for position in chosen]
