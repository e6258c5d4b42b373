"""Writes a transcript's tokens. It holds one piece in memory at a time, and a number a line."""

import dataclasses
from pathlib import Path
from typing import BinaryIO

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.text import pairs
from trainer.counting.text.kernels import BREAK, MARK_BITS, MARKED_WORD
from trainer.counting.text.steps import Corpus
from trainer.counting.text.words import Piece


def write_tokens(corpus: Corpus, path: Path) -> Array:
    """Writes `Transcript.tokens` as a `.npy` file, and returns each line's number of tokens."""
    edge = np.array([BREAK], np.int32)
    size = 2  # the edges
    line_lengths = []
    unfinished = 0  # the tokens so far of a line that may go on in the next piece
    with path.open("wb") as file:
        _write_header(file, size)
        file.write(edge.data)
        for index in range(len(corpus.sizes)):
            tokens = all_keys(Piece(corpus.folder, index), corpus.words)
            if corpus.words.phrases:
                tokens = tokens[: _join_phrases(tokens)]
            file.write(tokens.data)
            size += len(tokens)
            lengths = np.diff(np.flatnonzero(tokens == BREAK), prepend=-1, append=len(tokens)) - 1
            lengths[0] += unfinished
            line_lengths.append(lengths[:-1])
            unfinished = lengths[-1]
        file.write(edge.data)
        file.seek(0)
        _write_header(file, size)
    return np.concatenate([*line_lengths, [unfinished]])


def all_keys(piece: Piece, vocabulary: pairs.Vocabulary) -> Array:
    """A piece's stream of keys, without subsampling. With phrases, it is marked."""
    return pairs.numbered(piece, dataclasses.replace(vocabulary, keep=None))


def _write_header(file: BinaryIO, size: int) -> None:
    """NumPy leaves room in a header for any size, so one can be written over another."""
    header = {"descr": "<i4", "fortran_order": False, "shape": (size,)}
    np.lib.format.write_array_header_1_0(file, header)


@compiled
def _join_phrases(marked: Array) -> int:
    """Turns a marked stream into its tokens, in place, as `embed` splits a text.

    Returns:
        The number of tokens.
    """
    size = 0
    covered = 0  # how many words from here on lie within the last token
    longest = 1  # the words in the longest key that starts at the next word
    phrase = 0
    for item in marked:
        if item & MARKED_WORD != MARKED_WORD:  # of those that start at a word, the longest is last
            longest = item & MARKED_WORD
            phrase = item >> MARK_BITS
            continue
        if longest > covered:
            marked[size] = phrase if longest > 1 else item >> MARK_BITS
            size += 1
            covered = longest
        covered -= 1
        longest = 1
    return size
