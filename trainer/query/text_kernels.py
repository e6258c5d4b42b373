"""The compiled loops of `embedding`. Each adds to `out`, which starts as zeros."""

import numpy as np

from trainer.compiled import compiled
from trainer.data.cells import Array

_FAST = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}


@compiled(**_FAST)
def add_guesses(
    bounds: Array,
    ngrams: Array,
    shares: Array,
    starts: Array,
    positions: Array,
    scales: Array,
    least: float,
    vectors: Array,
    norms: Array,
    out: Array,
) -> None:
    """Unseen word `u` has `ngrams[bounds[u]:bounds[u + 1]]` of the index, with these `shares`."""
    scores, touched = np.zeros(len(scales), np.float32), np.empty(len(scales) + 1, np.uint32)
    for unseen in range(len(out)):
        found, best = 0, np.float32(0)
        for at in range(bounds[unseen], bounds[unseen + 1]):
            for word in positions[starts[ngrams[at]] : starts[ngrams[at] + 1]]:
                touched[found] = word
                found += scores[word] == 0
                scores[word] += shares[at]
        for word in touched[:found]:
            scores[word] *= scales[word]
            best = max(best, scores[word])
        for word in touched[:found]:
            if (excess := scores[word] / best - least) > 0:
                _add(out[unseen], np.float32(excess**2 / norms[word]), vectors[word])
            scores[word] = 0


@compiled(**_FAST)
def add_tokens(
    bounds: Array,
    tokens: Array,
    weights: Array,
    vectors: Array,
    norms: Array,
    guesses: Array,
    out: Array,
) -> None:
    """Text `t` has `tokens[bounds[t]:bounds[t + 1]]`: rows of `vectors`, then of unit `guesses`."""
    for text in range(len(out)):
        for token in tokens[bounds[text] : bounds[text + 1]]:
            if token < len(vectors):
                _add(out[text], weights[token] / norms[token], vectors[token])
            else:
                _add(out[text], weights[-1], guesses[token - len(vectors)])


@compiled(inline="always")
def _add(total: Array, weight: float, vector: Array) -> None:
    for dim in range(len(total)):
        total[dim] += weight * vector[dim]
