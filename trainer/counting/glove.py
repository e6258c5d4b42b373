"""Imports the counts that Stanford GloVe's `vocab_count` and `cooccur` wrote."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import scipy.sparse

from trainer.config import Config
from trainer.config.counting import CountOptions
from trainer.counting.cells import make_cells
from trainer.counting.counts import Counts, shard_name
from trainer.counting.kinds import Kind
from trainer.counting.writing import SHARD_CELLS, creating, most_frequent
from trainer.errors import InputError
from trainer.reading.tables.cooccur import read_glove_counts
from trainer.reading.text.tokens import WordRules
from trainer.store import PathLike


def count_glove(paths: Sequence[PathLike], out: PathLike | None, options: CountOptions) -> Counts:
    """Stores GloVe's counts as counts of text. One-sided counts are made symmetric.

    Args:
        paths: `cooccurrence.bin` and `vocab.txt`.
        out: the folder to keep the counts in, if any.
    """
    if len(paths) != 2:
        raise InputError("--input glove takes two files: cooccurrence.bin, then vocab.txt.")
    with creating(out) as new:
        words, frequencies, chunks = read_glove_counts(
            paths[0], paths[1], encoding=options.encoding
        )
        keys, new_ids = most_frequent(words, frequencies, options)
        triangle = _lower_triangle(chunks, new_ids, len(keys))
        if not triangle.nnz:
            raise InputError(
                f"No pair of words is kept: the highest count is {frequencies.max()}. "
                "Lower --min-count."
            )
        shards = _write_shards(new.folder, triangle)
        new.finish(Kind.TEXT, keys, keys, shards, Config.of(options, WordRules()))
    return new.open()


def _lower_triangle(
    chunks: Iterable[Sequence[np.ndarray]], new_ids: np.ndarray, size: int
) -> scipy.sparse.csr_array:
    """The mean of the matrix and its transpose, from chunks of rows, columns and values."""
    triangle = scipy.sparse.csr_array((size, size))
    for rows, columns, values in chunks:
        low, high = np.sort([new_ids[rows], new_ids[columns]], axis=0)
        halves = np.where(low == high, values, values / 2)
        is_kept = low >= 0
        positions = high[is_kept], low[is_kept]
        triangle += scipy.sparse.csr_array((halves[is_kept], positions), shape=triangle.shape)
    return triangle


def _write_shards(folder: Path, triangle: scipy.sparse.csr_array) -> int:
    """Stores the cells in shards of whole rows. Returns the number of shards."""
    shard_of_row = triangle.indptr[:-1] // SHARD_CELLS
    _, starts = np.unique(shard_of_row, return_index=True)
    stops = [*starts[1:], triangle.shape[0]]
    for index, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        part = triangle[start:stop].tocoo()
        np.save(folder / shard_name(index), make_cells(part.row + start, part.col, part.data))
    return len(starts)
