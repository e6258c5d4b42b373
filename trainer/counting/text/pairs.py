"""The second map, from pieces to spilled pair counts, and the reduce that merges the spills.

Both take and return only names and small arrays, and can be run again after a failure. A corpus
that fits in memory needs neither: threads share it, and each counts some rows into a shard.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TextOptions
from trainer.counting.cells import CELL, Array
from trainer.counting.npy import write_array
from trainer.counting.text import kernels
from trainer.counting.text.trie import Phrases
from trainer.counting.text.words import Piece
from trainer.reading.tokens import LONGEST_PHRASE

_DROPPED = -2
_BUFFER_ENTRIES = 2**20


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The kept keys by falling count, and the chance that subsampling keeps each occurrence."""

    words: pa.Array
    keep: np.ndarray | None = None
    phrases: Phrases | None = None  # those among the keys

    def reach(self, window: int) -> int:
        """The most items of a stream that one side of a window can take in."""
        return LONGEST_PHRASE * (window + LONGEST_PHRASE + 1) if self.phrases else window


def window_weights(options: TextOptions) -> np.ndarray:
    """Each distance's weight, in units of which the first holds one count."""
    if options.weighting == "flat":
        return np.ones(options.window, np.int64)
    # Exact up to a distance of 20, and within 2e-6 beyond it.
    unit = math.lcm(*range(1, min(options.window, 20) + 1))
    return np.rint(unit / np.arange(1, options.window + 1)).astype(np.int64)


class Occurrences:
    """Where each word stands in a run of text, which follows on `context`."""

    def __init__(self, context: Array, streams: Iterable[Array], vocabulary: Vocabulary) -> None:
        edge = np.array([kernels.BREAK], np.int32)
        joined = bytearray()  # it grows in place, and no part has to wait for the others
        for part in itertools.chain([edge, context], streams, [edge]):
            joined += part.data
        stream = np.frombuffer(joined, np.int32)
        starts = np.zeros(len(vocabulary.words) + 2, np.int64)
        positions = np.empty(len(stream), np.int32)
        keys = stream >> kernels.MARK_BITS if vocabulary.phrases else stream
        kernels.index_occurrences(keys, starts, positions)
        self._vocabulary = vocabulary
        self.frequencies = np.diff(starts[:-1])
        self._index = stream, 1 + len(context), starts, positions

    def most_cells(self, rows: range, window: int) -> Array:
        """A bound on each row's filled cells in the lower triangle."""
        own = self.frequencies[rows.start : rows.stop]
        most = 2 * self._vocabulary.reach(window) * own
        return np.minimum(np.arange(rows.start, rows.stop) + 1, most)

    def count(self, first_row: int, options: TextOptions, lengths: Array, out: Array) -> Any:
        """See `kernels.count_rows`."""
        reach = self._vocabulary.reach(options.window) if self._vocabulary.phrases else None
        weights = window_weights(options)
        return kernels.count_rows(*self._index, weights, reach, first_row, lengths, out)


def count_shard(text: Occurrences, rows: range, path: Path, options: TextOptions) -> int:
    """Count these rows of a whole corpus into a shard. Returns its number of cells."""
    bounds = np.zeros((1, len(rows) + 1), np.int64)
    entries = np.empty(text.most_cells(rows, options.window).sum(), kernels.ENTRY)
    _, size = text.count(rows.start, options, bounds[0, 1:], entries)
    with path.open("wb") as file:
        return _write_shard(entries[:size], bounds.cumsum(axis=1), rows, file, options)


def count_pairs(
    folder: str, pieces: range, vocabulary: Vocabulary, options: TextOptions
) -> tuple[str, np.ndarray]:
    """Count consecutive pieces into a spill. Returns its name, and the length of each row."""
    words = len(vocabulary.words)
    context = _context(folder, pieces.start, vocabulary, vocabulary.reach(options.window))
    streams = (numbered(Piece(folder, index), vocabulary) for index in pieces)
    text = Occurrences(context, streams, vocabulary)

    name, lengths = f"{folder}/spill-{pieces.start}", np.zeros(words, np.int64)
    buffer = np.empty(_BUFFER_ENTRIES + 2 * words, kernels.ENTRY)
    with fsspec.open(name, "wb") as file:
        row = 0
        while row < words:
            done, size = text.count(row, options, lengths[row:], buffer)
            file.write(buffer[:size].view(np.uint8).data)
            row += done
    write_starts(name, lengths)
    return name, lengths


def write_starts(spill: str, lengths: Array) -> None:
    """Say where each row starts in a spill."""
    with fsspec.open(f"{spill}.starts", "wb") as file:
        file.write(np.concatenate([[0], np.cumsum(lengths)]).tobytes())


def merge_spills(spills: Sequence[str], rows: range, name: str, options: TextOptions) -> int:
    """Sum these rows of every spill into the shard `name`. Returns its number of cells."""
    bounds = np.empty((len(spills), len(rows) + 1), np.int64)
    for spill, out in zip(spills, bounds, strict=True):
        read_into(f"{spill}.starts", rows.start, out)
    sizes = bounds[:, -1] - bounds[:, 0]
    firsts = np.cumsum(sizes) - sizes
    entries = np.empty(sizes.sum(), kernels.ENTRY)
    for spill, start, first, size in zip(spills, bounds[:, 0], firsts, sizes, strict=True):
        read_into(spill, start, entries[first : first + size])
    bounds += (firsts - bounds[:, 0])[:, None]
    with fsspec.open(name, "wb") as file:
        return _write_shard(entries, bounds, rows, file, options)


def _write_shard(
    entries: Array, bounds: Array, rows: range, file: Any, options: TextOptions
) -> int:
    cells = np.empty(len(entries), CELL)
    unit = float(window_weights(options)[0])
    cells = cells[: kernels.merge_rows(entries, bounds, rows.start, unit, cells)]
    write_array(file, cells)
    return len(cells)


def word_numbers(piece: Piece, words: pa.Array) -> np.ndarray:
    """A piece's stream in the numbers of `words`. Any other word has a negative one."""
    own, stream = piece.read()
    numbers = pc.index_in(own, words).fill_null(_DROPPED).to_numpy()
    return np.append(numbers, np.int32(kernels.BREAK)).take(stream)


def numbered(piece: Piece, vocabulary: Vocabulary) -> np.ndarray:
    """The stream whose pairs are counted. Windows close over the words left out."""
    stream, random = word_numbers(piece, vocabulary.words), np.random.default_rng(piece.index)
    kept = stream != _DROPPED
    if vocabulary.keep is not None:
        kept &= random.random(len(stream)) < np.append(vocabulary.keep, [1.0, 1.0])[stream]
    if vocabulary.phrases is None:
        return stream[kept]
    marked = vocabulary.phrases.mark(stream, kept)
    if vocabulary.keep is None:
        return marked
    phrases = np.flatnonzero(marked & kernels.MARKED_WORD != kernels.MARKED_WORD)
    chance = vocabulary.keep[marked[phrases] >> kernels.MARK_BITS]
    return np.delete(marked, phrases[random.random(len(phrases)) >= chance])


def _context(folder: str, index: int, vocabulary: Vocabulary, window: int) -> np.ndarray:
    """The last kept words before a piece, since its first line may have begun earlier."""
    context = np.empty(0, np.int32)
    while index > 0 and len(context) < window:
        index -= 1
        context = np.concatenate([numbered(Piece(folder, index), vocabulary)[-window:], context])
    return context


def read_into(name: str, start: int, out: np.ndarray) -> None:
    """Fill `out` from a spill of such items, from item `start` on."""
    with fsspec.open(name, "rb") as file:
        file.seek(int(start) * out.itemsize)
        if file.readinto(out.view(np.uint8).data) != out.nbytes:
            raise OSError(f"The spill {name} is cut off. Is the scratch folder's disk full?")
