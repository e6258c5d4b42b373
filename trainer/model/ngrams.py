"""Which words have which runs of letters. An unseen word's vector is guessed from those."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

LENGTHS = range(3, 7)
HASH_FACTOR = np.int64(0x9E3779B97F4A7C15 - 2**64)

# Only the most frequent words are indexed. A letter starts four n-grams at most, and one costs 16
# bytes at most, so no index exceeds 64 MiB.
_MOST_LETTERS = 2**20
# An n-gram in more words than this says little about any of them, and would take long to follow.
_MOST_WORDS = 200


def hashed_ngrams(words: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each length, its n-grams' words and int64 hashes. A space marks each end of a word."""
    text = "".join(f" {word} " for word in words)
    letters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.repeat(np.arange(len(words), dtype=np.int32), [len(word) + 2 for word in words])
    hashes = letters.astype(np.int64)
    for length in range(2, LENGTHS.stop):
        hashes = hashes[:-1] * HASH_FACTOR + letters[length - 1 :]
        if length in LENGTHS:
            inside = owners[: len(hashes)] == owners[length - 1 :]
            yield owners[: len(hashes)][inside], hashes[inside]


@dataclasses.dataclass(frozen=True)
class NgramIndex:
    """The n-gram with `hashes[g]` is in the keys at `positions[starts[g]:starts[g + 1]]`."""

    hashes: np.ndarray
    starts: np.ndarray
    positions: np.ndarray

    @classmethod
    def of(cls, keys: Sequence[str]) -> "NgramIndex":
        """Of keys by falling frequency, without the phrases."""
        chosen = np.flatnonzero([" " not in key for key in keys[:_MOST_LETTERS]])
        chosen = chosen[np.cumsum([len(keys[at]) for at in chosen]) <= _MOST_LETTERS]
        parts = zip(*hashed_ngrams([keys[at] for at in chosen]), strict=True)
        owners, hashes = map(np.concatenate, parts)
        order = np.argsort(hashes)
        distinct, sizes = np.unique(hashes, return_counts=True)
        kept = sizes <= _MOST_WORDS
        starts = np.concatenate([[0], np.cumsum(sizes[kept])]).astype(np.int32)
        positions = chosen.astype(np.int32)[owners[order[np.repeat(kept, sizes)]]]
        return cls(distinct[kept], starts, positions)
