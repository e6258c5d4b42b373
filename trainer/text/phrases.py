"""Finds collocations: runs of two to four words that stand together far more than by chance.

Runs are counted exactly, one length at a time, and only those whose shorter parts were frequent.
For each length a map spills the counts of some pieces, and a reduce sums one range of all spills.
"""

import dataclasses
from collections.abc import Sequence

import fsspec
import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.text import pairs, trie
from trainer.counting.text.kernels import MARK_BITS, MARKED_WORD
from trainer.counting.text.steps import Corpus
from trainer.counting.text.words import Piece
from trainer.counting.text.workers import Workers
from trainer.reading.tokens import LONGEST_PHRASE

# Rarer runs of rare words would pass any test of association by chance.
_LEAST_COUNT = 5
# Normalized pointwise mutual information: 0 is chance, and 1 is never apart.
_LEAST_ASSOCIATION = 0.5
# A run is only a fragment if this share of its occurrences lies in one longer phrase.
_FRAGMENT_SHARE = 0.8
_MOST_RUNS_A_LENGTH = 2**20
_TOKENS_A_REDUCE = 2**21

_COUNTED = np.dtype([("scrambled", "<u8"), ("count", "<i8")])
# Multiplying by an odd number loses nothing, and spreads the codes evenly over the reduces.
_SCRAMBLE = 0x9E3779B97F4A7C15
_UNSCRAMBLE = pow(_SCRAMBLE, -1, 2**64)


def find_phrases(
    corpus: Corpus, frequencies: Array, min_count: int, workers: Workers
) -> dict[trie.Run, int]:
    """The count of each phrase, by the numbers of its words, which have these `frequencies`."""
    words, least = len(frequencies), max(min_count, _LEAST_COUNT)
    codes, counts = np.empty(0, np.int64), frequencies
    levels = []
    for length in range(2, LONGEST_PHRASE + 1):
        new, own = _frequent_runs(corpus, length, trie.make_slots(codes, words), least, workers)
        if not len(new):
            break
        first = len(counts)
        codes, counts = np.concatenate([codes, new]), np.concatenate([counts, own])
        runs = _spelled_out(new, codes, words, length)
        slots = trie.make_slots(codes, words)
        strong = _association(runs, own, counts, slots, sum(corpus.sizes)) >= _LEAST_ASSOCIATION
        levels.append(zip(map(tuple, runs[strong].tolist()), counts[first:][strong], strict=True))
    found = _without_fragments({run: int(count) for level in levels for run, count in level})
    return dict(sorted(found.items(), key=lambda item: (-item[1], item[0]))[:words])


def count_phrases(corpus: Corpus, runs: Sequence[trie.Run], workers: Workers) -> Array:
    """How often each of these runs occurs."""
    known = trie.Phrases.of({run: at for at, run in enumerate(runs)}, len(corpus.words.words))
    marking = dataclasses.replace(corpus.words, phrases=known)
    calls = ((corpus.folder, pieces, marking, len(runs)) for pieces in corpus.tasks)
    return sum(workers.map(_occurrences, calls), np.zeros(len(runs), np.int64))


def _occurrences(folder: str, pieces: range, vocabulary: pairs.Vocabulary, phrases: int) -> Array:
    counts = np.zeros(phrases, np.int64)
    for index in pieces:
        marked = pairs.numbered(Piece(folder, index), vocabulary)
        numbers = marked[marked & MARKED_WORD != MARKED_WORD] >> MARK_BITS
        counts += np.bincount(numbers, minlength=phrases)
    return counts


def _frequent_runs(
    corpus: Corpus, length: int, slots: Array, least: int, workers: Workers
) -> tuple[Array, Array]:
    """The codes and counts of the runs of this length that occur `least` times or more."""
    parts = max(workers.slots, -(-sum(corpus.sizes) // _TOKENS_A_REDUCE))
    names = [f"{corpus.folder}/runs-{pieces.start}" for pieces in corpus.tasks]
    maps = (
        (corpus.folder, pieces, corpus.tokens(pieces), corpus.words, length, slots, parts, name)
        for pieces, name in zip(corpus.tasks, names, strict=True)
    )
    bounds = np.array(list(workers.map(_spill_runs, maps)))
    reduces = ((names, bounds[:, part : part + 2], least) for part in range(parts))
    runs = np.empty(0, _COUNTED)
    for more in workers.map(_sum_runs, reduces):
        runs = np.concatenate([runs, more])
        if len(runs) > _MOST_RUNS_A_LENGTH:
            runs = runs[np.sort(np.argsort(-runs["count"], kind="stable")[:_MOST_RUNS_A_LENGTH])]
    return (runs["scrambled"] * np.uint64(_UNSCRAMBLE)).view(np.int64), runs["count"]


def _spill_runs(
    folder: str,
    pieces: range,
    tokens: int,
    vocabulary: pairs.Vocabulary,
    length: int,
    slots: Array,
    parts: int,
    name: str,
) -> Array:
    """Count the runs of some pieces into the spill `name`. Returns where each part starts."""
    codes, size = np.empty(tokens + 1, np.int64), 0
    for index in pieces:
        stream = pairs.word_numbers(Piece(folder, index), vocabulary.words)
        size += trie.candidates(stream, length, slots, codes[size:])
    scrambled = codes[:size].view(np.uint64)
    scrambled *= np.uint64(_SCRAMBLE)
    scrambled.sort()
    runs = np.empty(size, _COUNTED)
    runs = runs[: _tally(scrambled, runs)]
    with fsspec.open(name, "wb") as file:
        file.write(runs.view(np.uint8).data)
    edges = np.array([2**64 * part // parts for part in range(parts)], np.uint64)
    return np.append(np.searchsorted(runs["scrambled"], edges), len(runs))


@compiled
def _tally(ordered: Array, out: Array) -> int:
    """Write each distinct value with its count, and return their number."""
    size, count = 0, 0
    for at in range(len(ordered)):  # a branch could not be predicted
        is_new = at == 0 or ordered[at] != ordered[at - 1]
        size, count = size + is_new, count * (1 - is_new) + 1
        out[size - 1]["scrambled"], out[size - 1]["count"] = ordered[at], count
    return size


def _sum_runs(spills: Sequence[str], bounds: Array, least: int) -> Array:
    """Sum `[spills, 2]` ranges of the spills, and keep the frequent runs."""
    sizes = bounds[:, 1] - bounds[:, 0]
    runs = np.empty(sizes.sum(), _COUNTED)
    parts = np.split(runs, np.cumsum(sizes)[:-1])
    for name, start, part in zip(spills, bounds[:, 0], parts, strict=True):
        pairs.read_into(name, start, part)
    if not len(runs):
        return runs
    order = np.argsort(runs["scrambled"], kind="stable")  # it merges what is sorted already
    firsts = _firsts(runs["scrambled"][order])
    counts = np.add.reduceat(runs["count"][order], firsts)
    frequent = runs[order[firsts[counts >= least]]]
    frequent["count"] = counts[counts >= least]
    return frequent


def _firsts(ordered: Array) -> Array:
    """Where each distinct value first stands."""
    return np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]][: len(ordered)])


def _spelled_out(own: Array, codes: Array, words: int, length: int) -> Array:
    """`[runs, length]` words of the runs with the codes `own`."""
    runs = np.empty((len(own), length), np.int64)
    for place in range(length - 1, 0, -1):
        runs[:, 0], runs[:, place] = trie.split_codes(own)
        own = codes[runs[:, 0] - words] if place > 1 else own
    return runs


def _association(runs: Array, own: Array, counts: Array, slots: Array, tokens: int) -> Array:
    """Each run's normalized PMI (Bouma 2009) at its weakest joint. `counts` are the nodes'."""

    def log_share(part: Array) -> Array:
        nodes = part[:, 0].copy()
        for words in part.T[1:]:
            nodes = trie.children(slots, nodes, words.copy())
        return np.log(counts[nodes] / tokens)

    joints = range(1, runs.shape[1])
    by_chance = np.max([log_share(runs[:, :at]) + log_share(runs[:, at:]) for at in joints], axis=0)
    return by_chance / np.log(own / tokens) - 1


def _without_fragments(counts: dict[trie.Run, int]) -> dict[trie.Run, int]:
    """Leave out such runs as "war ii", which hardly occurs but in "world war ii"."""
    fragments = {
        run[start:stop]
        for run, count in counts.items()
        for start in range(len(run) - 1)
        for stop in range(start + 2, len(run) + bool(start))
        if count >= _FRAGMENT_SHARE * counts.get(run[start:stop], np.inf)
    }
    return {run: count for run, count in counts.items() if run not in fragments}
