"""Counts the runs of words of one length in a corpus, exactly and in bounded memory.

A map spills the counts of some pieces, sorted by their scrambled codes. A reduce then sums one
range of those codes over all the spills.
"""

from collections.abc import Sequence

import fsspec
import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.text import pairs
from trainer.counting.text.steps import Corpus
from trainer.counting.text.words import Piece
from trainer.counting.workers import Workers, read_into
from trainer.text import trie

# These two bound the memory of the result, and of one reduce.
_MOST_RUNS = 2**20
_TOKENS_A_REDUCE = 2**21

_COUNTED = np.dtype([("scrambled", "<u8"), ("count", "<i8")])
# Multiplying by an odd number loses nothing, and spreads the codes evenly over the reduces.
_SCRAMBLE = 0x9E3779B97F4A7C15
_UNSCRAMBLE = pow(_SCRAMBLE, -1, 2**64)


def frequent_runs(
    corpus: Corpus, length: int, slots: Array, min_count: int, workers: Workers
) -> tuple[Array, Array]:
    """Finds the runs of `length` words that occur `min_count` times or more.

    Args:
        slots: the trie of the frequent shorter runs. Only runs that are made of those are counted.

    Returns:
        The runs' codes in that trie, and their counts.
    """
    reduces = max(workers.slots, -(-sum(corpus.sizes) // _TOKENS_A_REDUCE))
    spills = [f"{corpus.folder}/runs-{pieces.start}" for pieces in corpus.tasks]
    map_calls = (
        (corpus.folder, pieces, corpus.tokens(pieces), corpus.words, length, slots, reduces, spill)
        for pieces, spill in zip(corpus.tasks, spills, strict=True)
    )
    bounds = np.array(list(workers.map(_spill_runs, map_calls)))

    reduce_calls = ((spills, bounds[:, index : index + 2], min_count) for index in range(reduces))
    runs = np.empty(0, _COUNTED)
    for more_runs in workers.map(_sum_runs, reduce_calls):
        runs = np.concatenate([runs, more_runs])
        if len(runs) > _MOST_RUNS:
            most_frequent = np.argsort(-runs["count"], kind="stable")[:_MOST_RUNS]
            runs = runs[np.sort(most_frequent)]
    codes = (runs["scrambled"] * np.uint64(_UNSCRAMBLE)).view(np.int64)
    return codes, runs["count"]


def _spill_runs(
    folder: str,
    pieces: range,
    tokens: int,
    vocabulary: pairs.Vocabulary,
    length: int,
    slots: Array,
    reduces: int,
    spill: str,
) -> Array:
    """Counts the runs of some pieces into a spill. Returns the `[reduces + 1]` bounds in it."""
    codes = np.empty(tokens + 1, np.int64)
    size = 0
    for index in pieces:
        stream = pairs.word_ids(Piece(folder, index), vocabulary.words)
        size += trie.candidates(stream, length, slots, codes[size:])

    scrambled = codes[:size].view(np.uint64)
    scrambled *= np.uint64(_SCRAMBLE)
    scrambled.sort()
    runs = np.empty(size, _COUNTED)
    distinct = _tally(scrambled, runs)
    runs = runs[:distinct]
    with fsspec.open(spill, "wb") as file:
        file.write(runs.view(np.uint8).data)

    edges = np.array([2**64 * index // reduces for index in range(reduces)], np.uint64)
    return np.append(np.searchsorted(runs["scrambled"], edges), len(runs))


@compiled
def _tally(ordered: Array, out: Array) -> int:
    """Writes each distinct value with its count, and returns their number."""
    size = count = 0
    for at in range(len(ordered)):  # arithmetic, as a branch could not be predicted
        is_new = at == 0 or ordered[at] != ordered[at - 1]
        size += is_new
        count = count * (1 - is_new) + 1
        out[size - 1]["scrambled"] = ordered[at]
        out[size - 1]["count"] = count
    return size


def _sum_runs(spills: Sequence[str], bounds: Array, min_count: int) -> Array:
    """Sums `[spills, 2]` ranges of the spills, and keeps the frequent runs."""
    sizes = bounds[:, 1] - bounds[:, 0]
    runs = np.empty(sizes.sum(), _COUNTED)
    parts = np.split(runs, np.cumsum(sizes)[:-1])
    for spill, start, part in zip(spills, bounds[:, 0], parts, strict=True):
        read_into(spill, start, part)
    if not len(runs):
        return runs

    order = np.argsort(runs["scrambled"], kind="stable")  # it merges what is sorted already
    firsts = _firsts(runs["scrambled"][order])
    counts = np.add.reduceat(runs["count"][order], firsts)
    is_frequent = counts >= min_count
    frequent = runs[order[firsts[is_frequent]]]
    frequent["count"] = counts[is_frequent]
    return frequent


def _firsts(ordered: Array) -> Array:
    """Where each distinct value first stands, in a sorted array that is not empty."""
    is_new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    return np.flatnonzero(is_new)
