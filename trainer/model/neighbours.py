"""Ranks one side's keys by their cosines with a query, or by the two rules for analogies.

The rules, 3CosAdd and 3CosMul, are from Levy and Goldberg (2014).
"""

import numpy as np

from trainer.config.options import whole
from trainer.errors import InputError
from trainer.model import sphere
from trainer.model.side import Side

METHODS = ("3cosadd", "3cosmul")

# About this many values of a table stay in the processor's cache.
_CACHED_VALUES = 600_000
# It keeps 3CosMul from dividing by 0. The value is gensim's.
_EPSILON = 1e-6


def checked_method(method: str) -> str:
    """The name of one of `METHODS`, in lower case."""
    if method.lower() not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {method!r}.")
    return method.lower()


def analogy_terms(cosines: np.ndarray, method: str) -> np.ndarray:
    """Terms `t` such that the best candidate has the highest `t[b] - t[a] + t[c]`.

    3CosMul multiplies cosines that are moved to [0, 1], so its terms are their logarithms.
    """
    if method == "3cosadd":
        return cosines
    return np.log(np.maximum(cosines + 1, 0) / 2 + _EPSILON)


def cosines(side: Side, vector: np.ndarray) -> np.ndarray:
    """The `[n]` cosines of a side's vectors with one `[dim]` vector."""
    query = sphere.unit(vector).astype(np.float32)
    return np.clip(side.products(query) / side.norms, -1, 1)


def cosines_with_each(side: Side, vectors: np.ndarray) -> np.ndarray:
    """The `[k, n]` cosines of a side's vectors with a few `[k, dim]` vectors."""
    # The time goes into reading the table, which a matrix product would also copy. Here each
    # block is read from memory once, and for the other vectors from the processor's cache.
    queries = sphere.unit(vectors)
    block_size = max(_CACHED_VALUES // vectors.shape[1], 1)
    products = np.empty((len(queries), len(side)), np.float32)
    for start in range(0, len(side), block_size):
        block = slice(start, start + block_size)
        for query, query_products in zip(queries, products, strict=True):
            query_products[block] = side.products(query, block)
    products /= side.norms
    return products


def best(side: Side, scores: np.ndarray, top: int, without: np.ndarray) -> list[tuple[str, float]]:
    """The `top` keys with their scores, best first. Of two that tie, the more frequent is first.

    Args:
        scores: `[n]`, one for each key of the side.
        without: the positions of keys to leave out.
    """
    top = whole("--top", top, 1)
    # Only the few that can be among the best are sorted.
    threshold_rank = max(len(scores) - top - len(without), 0)
    threshold = np.partition(scores, threshold_rank)[threshold_rank]
    candidates = np.flatnonzero(scores >= threshold)
    candidates = candidates[~np.isin(candidates, without)]
    order = np.argsort(-scores[candidates], kind="stable")
    return [(side.keys[position], float(scores[position])) for position in candidates[order[:top]]]
