"""The compiled loops of `embedding`. Each fills `out`, which starts as zeros, with unit vectors."""

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array

_FAST = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}


@compiled(**_FAST)
def add_guesses(
    bounds: Array,
    out: Array,
    ngrams: Array,
    starts: Array,
    positions: Array,
    scales: Array,
    least: float,
    vectors: Array,
    norms: Array,
) -> None:
    """Unseen word `u` has `ngrams[bounds[u]:bounds[u + 1]]` of the index."""
    shared, touched = np.zeros(len(scales), np.uint16), np.empty(len(scales) + 1, np.uint32)
    weights = np.empty(len(scales), np.float32)
    for unseen in range(len(out)):
        found, kept, best = 0, 0, np.float32(0)
        for ngram in ngrams[bounds[unseen] : bounds[unseen + 1]]:
            for word in positions[starts[ngram] : starts[ngram + 1]]:
                touched[found] = word
                found += shared[np.uint32(word)] == 0
                shared[np.uint32(word)] += 1
        for at in range(found):
            weights[at] = shared[touched[at]] * scales[touched[at]]
            best, shared[touched[at]] = max(best, weights[at]), 0
        floor = np.float32(least) * best
        for at in range(found):  # the next overwrites what is not wanted
            touched[kept], weights[kept] = touched[at], weights[at] - floor
            kept += weights[kept] > 0
        for at in range(kept):
            weights[at] *= weights[at] / norms[touched[at]]
        _add(out[unseen], weights[:kept], touched[:kept], vectors)
        _normalize(out[unseen])


@compiled(**_FAST)
def add_tokens(
    bounds: Array,
    out: Array,
    tokens: Array,
    weights: Array,
    vectors: Array,
    norms: Array,
    guesses: Array,
) -> None:
    """Text `t` has `tokens[bounds[t]:bounds[t + 1]]`: rows of `vectors`, then of unit `guesses`."""
    longest = np.diff(bounds).max()
    rows, shares = np.empty(longest, np.uint32), np.empty(longest, np.float32)
    for text in range(len(out)):
        known, total = 0, out[text]
        for token in tokens[bounds[text] : bounds[text + 1]]:
            if token < len(vectors):
                rows[known], shares[known] = token, weights[token] / norms[token]
                known += 1
            else:
                guess, share = guesses[token - len(vectors)], weights[-1]
                for dim in range(len(total)):
                    total[dim] += share * guess[dim]
        _add(total, shares[:known], rows[:known], vectors)
        _normalize(total)


@compiled(**_FAST)
def _add(total: Array, weights: Array, rows: Array, table: Array) -> None:
    """Four rows at once, as the time goes into waiting for them."""
    for at in range(0, len(rows) - 3, 4):
        a, b, c, d = table[rows[at]], table[rows[at + 1]], table[rows[at + 2]], table[rows[at + 3]]
        p, q, r, s = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for dim in range(len(total)):
            total[dim] += p * a[dim] + q * b[dim] + r * c[dim] + s * d[dim]
    for at in range(len(rows) // 4 * 4, len(rows)):
        a, p = table[rows[at]], weights[at]
        for dim in range(len(total)):
            total[dim] += p * a[dim]


@compiled(**_FAST)
def _normalize(vector: Array) -> None:
    square = np.float32(0)
    for dim in range(len(vector)):
        square += vector[dim] * vector[dim]
    scale = np.float32(1) / np.sqrt(square) if square else np.float32(0)
    for dim in range(len(vector)):
        vector[dim] *= scale
