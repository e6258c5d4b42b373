"""Finds collocations: runs of two to four words that stand together far more than by chance.

Runs are counted one length at a time, and only those whose shorter parts were frequent.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from trainer.counting.cells import Array
from trainer.counting.text import pairs
from trainer.counting.text.kernels import MARK_BITS, MARKED_WORD
from trainer.counting.text.steps import Corpus
from trainer.counting.text.words import Piece
from trainer.counting.workers import Workers
from trainer.reading.text.tokens import LONGEST_PHRASE
from trainer.text import trie
from trainer.text.runs import frequent_runs

# Rarer runs of rare words would pass any test of association by chance.
_LEAST_COUNT = 5
# Normalized pointwise mutual information: 0 is chance, and 1 is never apart.
_LEAST_ASSOCIATION = 0.5
# A run is only a fragment if this share of its occurrences lies in one longer phrase.
_FRAGMENT_SHARE = 0.8


def find_phrases(
    corpus: Corpus, frequencies: Array, min_count: int, workers: Workers
) -> dict[trie.Run, int]:
    """Finds the most frequent collocations, at most as many as there are words.

    Args:
        frequencies: `[words]`, the counts of the corpus's words.

    Returns:
        Each phrase's count, by the ids of its words, most frequent first.
    """
    words = len(frequencies)
    tokens = sum(corpus.sizes)
    min_count = max(min_count, _LEAST_COUNT)

    # The trie of the frequent runs. Node `words + i` has `node_codes[i]`.
    node_codes = np.empty(0, np.int64)
    node_counts = frequencies
    slots = trie.make_slots(node_codes, words)

    collocations: dict[trie.Run, int] = {}
    for length in range(2, LONGEST_PHRASE + 1):
        codes, counts = frequent_runs(corpus, length, slots, min_count, workers)
        if not len(codes):
            break
        node_codes = np.concatenate([node_codes, codes])
        node_counts = np.concatenate([node_counts, counts])
        slots = trie.make_slots(node_codes, words)

        runs = _words_of(codes, node_codes, words, length)
        is_strong = _association(runs, counts, node_counts, slots, tokens) >= _LEAST_ASSOCIATION
        strong_runs = map(tuple, runs[is_strong].tolist())
        collocations.update(zip(strong_runs, counts[is_strong].tolist(), strict=True))

    phrases = _without_fragments(collocations)
    by_count = sorted(phrases, key=lambda run: (-phrases[run], run))
    return {run: phrases[run] for run in by_count[:words]}


def count_phrases(corpus: Corpus, runs: Sequence[trie.Run], workers: Workers) -> Array:
    """`[runs]`: how often each of these runs occurs."""
    ids = {run: index for index, run in enumerate(runs)}
    marker = trie.Phrases.of(ids, len(corpus.words.words))
    vocabulary = dataclasses.replace(corpus.words, phrases=marker)
    calls = ((corpus.folder, pieces, vocabulary, len(runs)) for pieces in corpus.tasks)
    return sum(workers.map(_count_marks, calls), np.zeros(len(runs), np.int64))


def _count_marks(folder: str, pieces: range, vocabulary: pairs.Vocabulary, phrases: int) -> Array:
    """`[phrases]`: how often each is marked in some pieces."""
    counts = np.zeros(phrases, np.int64)
    for index in pieces:
        marked = pairs.numbered(Piece(folder, index), vocabulary)
        is_phrase = marked & MARKED_WORD != MARKED_WORD
        counts += np.bincount(marked[is_phrase] >> MARK_BITS, minlength=phrases)
    return counts


def _words_of(codes: Array, node_codes: Array, words: int, length: int) -> Array:
    """The `[runs, length]` word ids of the runs with these codes, read from the last word back."""
    runs = np.empty((len(codes), length), np.int64)
    for place in range(length - 1, 1, -1):
        parents, runs[:, place] = trie.split_codes(codes)
        codes = node_codes[parents - words]
    runs[:, 0], runs[:, 1] = trie.split_codes(codes)
    return runs


def _association(
    runs: Array, counts: Array, node_counts: Array, slots: Array, tokens: int
) -> Array:
    """Each run's normalized PMI (Bouma 2009), at the joint where it is weakest.

    Args:
        runs: `[runs, length]` word ids.
        counts: `[runs]`.
        node_counts: those of all the nodes of the trie `slots`.
        tokens: the length of the corpus.
    """

    def log_probability(parts: Array) -> Array:
        nodes = parts[:, 0].copy()
        for words in parts.T[1:]:
            nodes = trie.children(slots, nodes, words.copy())
        return np.log(node_counts[nodes] / tokens)

    if_independent = [
        log_probability(runs[:, :joint]) + log_probability(runs[:, joint:])
        for joint in range(1, runs.shape[1])
    ]
    return np.max(if_independent, axis=0) / np.log(counts / tokens) - 1


def _without_fragments(counts: dict[trie.Run, int]) -> dict[trie.Run, int]:
    """Leaves out such runs as "war ii", which hardly occurs but in "world war ii"."""
    fragments = set()
    for run, count in counts.items():
        for length in range(2, len(run)):
            for start in range(len(run) - length + 1):
                part = run[start : start + length]
                if part in counts and count >= _FRAGMENT_SHARE * counts[part]:
                    fragments.add(part)
    return {run: count for run, count in counts.items() if run not in fragments}
