"""The second map, from pieces to spilled pair counts, and the reduce that merges the spills.

Both take and return only names and small arrays, and can be run again after a failure. A corpus
that fits in memory needs neither: threads share it, and each counts some rows into a shard.

A spill is a file of `kernels.ENTRY` in the order of their rows. Beside it, a file with the suffix
`.starts` says where each row starts.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TextOptions
from trainer.counting.cells import CELL, Array
from trainer.counting.npy import appending, write_array
from trainer.counting.text import kernels
from trainer.counting.text.words import Piece
from trainer.counting.workers import read_into
from trainer.reading.text.tokens import LONGEST_PHRASE

# In a stream, a word that is not in the vocabulary.
_DROPPED = -2
# Rows are counted and written in parts of about this many entries, which stay in the cache.
_BUFFER_ENTRIES = 2**16
# Harmonic weights are exact up to this distance, and within 2e-6 beyond it.
_EXACT_DISTANCE = 20


class Marker(Protocol):
    """Finds keys of several words in a stream."""

    def mark(self, stream: Array, kept: Array) -> Array:
        """The `kept` words of a stream, and those keys among them: see `kernels.MARK_BITS`."""


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The keys whose pairs are counted.

    Attributes:
        words: the keys by falling count. A key's id is its position.
        keep: `[keys]`, the probability that subsampling keeps an occurrence; `None` keeps all.
        phrases: finds the keys of several words, if there are any.
    """

    words: pa.Array
    keep: np.ndarray | None = None
    phrases: Marker | None = None

    def reach(self, window: int) -> int:
        """The most items of a stream that one side of a window can take in."""
        return LONGEST_PHRASE * (window + LONGEST_PHRASE + 1) if self.phrases else window


def window_weights(options: TextOptions) -> np.ndarray:
    """`[window]` int64: each distance's weight, in units of which the first holds one count."""
    if options.weighting == "flat":
        return np.ones(options.window, np.int64)
    unit = math.lcm(*range(1, min(options.window, _EXACT_DISTANCE) + 1))
    distances = np.arange(1, options.window + 1)
    return np.rint(unit / distances).astype(np.int64)


def units_in_a_count(options: TextOptions) -> float:
    """How many of the units of `window_weights` make a count of 1."""
    return float(window_weights(options)[0])


class Occurrences:
    """An index of where each key stands in a run of text.

    Attributes:
        frequencies: `[keys]`, how often each stands there, with the context.
    """

    def __init__(self, context: Array, streams: Iterable[Array], vocabulary: Vocabulary) -> None:
        """Indexes some consecutive `streams`, as `numbered` gives them.

        Args:
            context: the end of the stream before them. Pairs within it are not counted.
        """
        edge = np.array([kernels.BREAK], np.int32)
        joined = bytearray()  # it grows in place, and no part has to wait for the others
        for part in itertools.chain([edge, context], streams, [edge]):
            joined += part.data
        self._vocabulary = vocabulary
        # NumPy asks for huge pages, which make reading all over the stream quicker.
        self._stream = np.frombuffer(joined, np.int32).copy()
        del joined
        self._first_new = 1 + len(context)
        self._starts = np.zeros(len(vocabulary.words) + 2, np.int64)
        self._positions = np.empty(len(self._stream), np.int32)
        keys = self._stream >> kernels.MARK_BITS if vocabulary.phrases else self._stream
        kernels.index_occurrences(keys, self._starts, self._positions)
        self.frequencies = np.diff(self._starts[:-1])

    def most_cells(self, rows: range, window: int) -> Array:
        """A bound on each row's filled cells in the lower triangle."""
        neighbours = 2 * self._vocabulary.reach(window) * self.frequencies[rows.start : rows.stop]
        row_widths = np.arange(rows.start, rows.stop) + 1
        return np.minimum(row_widths, neighbours)

    def count(self, rows: range, options: TextOptions) -> Iterator[tuple[range, Array, Array]]:
        """Counts the lower triangle of these rows, in parts: see `kernels.count_rows`.

        Yields:
            Some rows, their lengths, and their entries, which the next part overwrites.
        """
        reach = self._vocabulary.reach(options.window) if self._vocabulary.phrases else None
        weights = window_weights(options)
        index = self._stream, self._first_new, self._starts, self._positions
        lengths = np.empty(len(rows), np.int64)
        entries = np.empty(_BUFFER_ENTRIES + 2 * len(self.frequencies), kernels.ENTRY)
        while rows:
            done, size = kernels.count_rows(*index, weights, reach, rows.start, lengths, entries)
            yield rows[:done], lengths[:done], entries[:size]
            rows, lengths = rows[done:], lengths[done:]


def count_shard(text: Occurrences, rows: range, path: Path, options: TextOptions) -> int:
    """Counts these rows of a whole corpus into a shard. Returns its number of cells."""
    size = 0
    with appending(path, CELL) as append:
        for part, lengths, entries in text.count(rows, options):
            cells = np.empty(len(entries), CELL)
            kernels.as_cells(entries, lengths, part.start, units_in_a_count(options), cells)
            append(cells)
            size += len(cells)
    return size


def count_pairs(
    folder: str, pieces: range, vocabulary: Vocabulary, first_row: int, options: TextOptions
) -> tuple[str, np.ndarray]:
    """Counts the rows from `first_row` on, in consecutive pieces, into a spill.

    Returns:
        The spill's name, and the `[keys]` lengths of its rows.
    """
    context = _context(folder, pieces.start, vocabulary, vocabulary.reach(options.window))
    streams = (numbered(Piece(folder, index), vocabulary) for index in pieces)
    text = Occurrences(context, streams, vocabulary)

    name = f"{folder}/spill-{first_row}-{pieces.start}"
    lengths = np.zeros(len(vocabulary.words), np.int64)
    with fsspec.open(name, "wb") as file:
        for part, part_lengths, entries in text.count(range(first_row, len(lengths)), options):
            lengths[part.start : part.stop] = part_lengths
            file.write(entries.view(np.uint8).data)
    write_starts(name, lengths)
    return name, lengths


def write_starts(spill: str, lengths: Array) -> None:
    """Records where each row starts in a spill, from the rows' `lengths`."""
    with fsspec.open(f"{spill}.starts", "wb") as file:
        file.write(np.concatenate([[0], np.cumsum(lengths)]).tobytes())


def merge_spills(spills: Sequence[str], rows: range, name: str, options: TextOptions) -> int:
    """Sums these rows of every spill into the shard `name`. Returns its number of cells."""
    bounds = np.empty((len(spills), len(rows) + 1), np.int64)
    for spill, spill_bounds in zip(spills, bounds, strict=True):
        read_into(f"{spill}.starts", rows.start, spill_bounds)

    # Each spill's entries of these rows are read into one array, and the bounds moved to match.
    sizes = bounds[:, -1] - bounds[:, 0]
    offsets = np.cumsum(sizes) - sizes
    entries = np.empty(sizes.sum(), kernels.ENTRY)
    for spill, start, offset, size in zip(spills, bounds[:, 0], offsets, sizes, strict=True):
        read_into(spill, start, entries[offset : offset + size])
    bounds += (offsets - bounds[:, 0])[:, None]

    cells = np.empty(len(entries), CELL)
    size = kernels.merge_rows(entries, bounds, rows.start, units_in_a_count(options), cells)
    with fsspec.open(name, "wb") as file:
        write_array(file, cells[:size])
    return size


def word_ids(piece: Piece, words: pa.Array) -> np.ndarray:
    """A piece's stream as positions in `words`. Any other word, and a line's end, is negative."""
    piece_words, stream = piece.read()
    # A piece has fewer words than a large vocabulary, so they make the quicker hash table.
    places = pc.index_in(words, piece_words).fill_null(kernels.BREAK).to_numpy()
    ids = np.full(len(piece_words) + 1, _DROPPED, np.int32)
    ids[places] = np.arange(len(words), dtype=np.int32)
    ids[kernels.BREAK] = kernels.BREAK  # it is -1, and so takes the last place
    return ids.take(stream)


def numbered(piece: Piece, vocabulary: Vocabulary) -> np.ndarray:
    """The stream of ids whose pairs are counted. Windows close over the words left out."""
    stream = word_ids(piece, vocabulary.words)
    random = np.random.default_rng(piece.index)
    kept = stream != _DROPPED
    if vocabulary.keep is not None:
        probabilities = np.append(vocabulary.keep, [1.0, 1.0])  # for the two negative ids
        kept &= random.random(len(stream)) < probabilities[stream]
    if vocabulary.phrases is None:
        return stream[kept]

    marked = vocabulary.phrases.mark(stream, kept)
    if vocabulary.keep is None:
        return marked
    phrase_places = np.flatnonzero(marked & kernels.MARKED_WORD != kernels.MARKED_WORD)
    probabilities = vocabulary.keep[marked[phrase_places] >> kernels.MARK_BITS]
    is_dropped = random.random(len(phrase_places)) >= probabilities
    return np.delete(marked, phrase_places[is_dropped])


def _context(folder: str, index: int, vocabulary: Vocabulary, length: int) -> np.ndarray:
    """The last kept words before a piece, since its first line may have begun earlier."""
    context = np.empty(0, np.int32)
    while index > 0 and len(context) < length:
        index -= 1
        ending = numbered(Piece(folder, index), vocabulary)[-length:]
        context = np.concatenate([ending, context])
    return context
