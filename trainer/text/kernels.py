"""The compiled loops of `embedding`. Two fill `out`, which starts as zeros, with unit vectors.

In those, `vectors` divided by `norms` are the known keys' unit vectors.
"""

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.model.keys.ngrams import HASH_FACTOR, LENGTHS

_FAST = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}
_SHORTEST, _LONGEST = LENGTHS[0], LENGTHS[-1]


@compiled
def find_ngrams(letters: Array, lengths: Array, hashes: Array) -> tuple[Array, Array]:
    """`bounds` and `ngrams`: word `w` has `ngrams[bounds[w]:bounds[w + 1]]` of the index.

    Args:
        letters, lengths: the words, each with a space at either end.
        hashes: the index's, as `hashed_ngrams` gives them.
    """
    bounds = np.zeros(len(lengths) + 1, np.int64)
    ngrams = np.empty(len(letters) * (_LONGEST - _SHORTEST + 1), np.int64)
    wanted = np.empty(len(ngrams), np.int64)
    found = end = 0
    for word, length in enumerate(lengths):
        end += length
        count = 0
        for first in range(end - length, end):
            value = np.int64(0)
            for last in range(first, min(first + _LONGEST, end)):
                value = value * HASH_FACTOR + np.int64(letters[last])
                wanted[count] = value
                count += last - first + 1 >= _SHORTEST

        # All the binary searches go in step, so that none waits for memory.
        lows = np.zeros(count, np.int64)
        span = len(hashes)
        while span > 1:
            half = span // 2
            for at in range(count):
                lows[at] += half * (hashes[lows[at] + half] <= wanted[at])
            span -= half
        for at in range(count):
            ngrams[found] = lows[at]
            found += hashes[lows[at]] == wanted[at]
        bounds[word + 1] = found
    return bounds, ngrams[:found]


@compiled(**_FAST)
def add_guesses(
    bounds: Array,
    out: Array,
    ngrams: Array,
    starts: Array,
    positions: Array,
    scales: Array,
    least_score: float,
    vectors: Array,
    norms: Array,
) -> None:
    """Guesses the vectors of unseen words from the known words that share their n-grams.

    Args:
        bounds: unseen word `u` has the indexed n-grams `ngrams[bounds[u]:bounds[u + 1]]`.
        out: `[unseen words, dim]`.
        starts: n-gram `n` is in the known words `positions[starts[n]:starts[n + 1]]`.
        scales: each known word's score for one shared n-gram.
        least_score: see `lexicon.LEAST_SCORE`.
    """
    shared = np.zeros(len(scales), np.uint16)
    similar = np.empty(len(scales) + 1, np.uint32)
    weights = np.empty(len(scales), np.float32)
    for unseen in range(len(out)):
        # Count the n-grams that each known word shares with it.
        found = 0
        for ngram in ngrams[bounds[unseen] : bounds[unseen + 1]]:
            for word in positions[starts[ngram] : starts[ngram + 1]]:
                similar[found] = word
                found += shared[np.uint32(word)] == 0
                shared[np.uint32(word)] += 1

        # Score those words, and clear the counts for the next round.
        best = np.float32(0)
        for at in range(found):
            weights[at] = shared[similar[at]] * scales[similar[at]]
            best = max(best, weights[at])
            shared[similar[at]] = 0

        # Keep those above the floor. The next overwrites what is not wanted.
        floor = np.float32(least_score) * best
        kept = 0
        for at in range(found):
            excess = weights[at] - floor
            similar[kept] = similar[at]
            weights[kept] = excess
            kept += weights[kept] > 0

        for at in range(kept):
            weights[at] *= weights[at] / norms[similar[at]]
        _add_rows(out[unseen], weights[:kept], similar[:kept], vectors)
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
    """Gives each text the direction of the weighted sum of its tokens' unit vectors.

    Args:
        bounds: text `t` has `tokens[bounds[t]:bounds[t + 1]]`.
        out: `[texts, dim]`.
        tokens: rows of `vectors`, or beyond those, of `guesses`.
        weights: `[keys + 1]`. The last is that of every unseen word.
        guesses: `[unseen words, dim]` unit vectors.
    """
    longest = np.diff(bounds).max()
    rows = np.empty(longest, np.uint32)
    row_weights = np.empty(longest, np.float32)
    for text in range(len(out)):
        total = out[text]
        known = 0
        for token in tokens[bounds[text] : bounds[text + 1]]:
            if token < len(vectors):
                rows[known] = token
                row_weights[known] = weights[token] / norms[token]
                known += 1
            else:
                guess = guesses[token - len(vectors)]
                weight = weights[-1]
                for dim in range(len(total)):
                    total[dim] += weight * guess[dim]
        _add_rows(total, row_weights[:known], rows[:known], vectors)
        _normalize(total)


@compiled(**_FAST)
def _add_rows(total: Array, weights: Array, rows: Array, table: Array) -> None:
    """`total += weights @ table[rows]`, four rows at once, as the time goes into fetching them."""
    for at in range(0, len(rows) - 3, 4):
        x0, w0 = table[rows[at]], weights[at]
        x1, w1 = table[rows[at + 1]], weights[at + 1]
        x2, w2 = table[rows[at + 2]], weights[at + 2]
        x3, w3 = table[rows[at + 3]], weights[at + 3]
        for dim in range(len(total)):
            total[dim] += w0 * x0[dim] + w1 * x1[dim] + w2 * x2[dim] + w3 * x3[dim]
    for at in range(len(rows) // 4 * 4, len(rows)):
        x0, w0 = table[rows[at]], weights[at]
        for dim in range(len(total)):
            total[dim] += w0 * x0[dim]


@compiled(**_FAST)
def _normalize(vector: Array) -> None:
    squared_norm = np.float32(0)
    for dim in range(len(vector)):
        squared_norm += vector[dim] * vector[dim]
    scale = np.float32(1) / np.sqrt(squared_norm) if squared_norm else np.float32(0)
    for dim in range(len(vector)):
        vector[dim] *= scale
