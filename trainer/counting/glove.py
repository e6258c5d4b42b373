"""Imports the counts that Stanford GloVe's `vocab_count` and `cooccur` wrote."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from trainer.config import Config
from trainer.config.counting import CountOptions
from trainer.counting.cells import make_cells
from trainer.counting.counts import Counts, Keys, shard_name
from trainer.counting.kinds import Kind
from trainer.counting.writing import SHARD_CELLS, creating
from trainer.errors import InputError
from trainer.reading.cooccur import read_glove_counts
from trainer.reading.tokens import WordRules
from trainer.store import PathLike


def count_glove(paths: Sequence[PathLike], out: PathLike | None, kept: CountOptions) -> Counts:
    """`paths` is `cooccurrence.bin` and `vocab.txt`. One-sided counts are made symmetric."""
    if len(paths) != 2:
        raise InputError("--input glove takes two files: cooccurrence.bin, then vocab.txt.")
    with creating(out) as new:
        words, frequencies, chunks = read_glove_counts(paths[0], paths[1], encoding=kept.encoding)
        order = np.argsort(-frequencies, kind="stable")
        order = order[frequencies[order] >= (kept.min_count or 0)][: kept.max_vocab]
        numbers = np.full(len(words), -1, np.int32)
        numbers[order] = np.arange(len(order))
        triangle = scipy.sparse.csr_array((len(order), len(order)))
        for rows, columns, values in chunks:
            low, high = np.sort([numbers[rows], numbers[columns]], axis=0)
            halves = np.where(low == high, values, values / 2)
            inside = low >= 0
            triangle += scipy.sparse.csr_array(
                (halves[inside], (high[inside], low[inside])), shape=triangle.shape
            )
        if not triangle.nnz:
            raise InputError(
                f"No pair of words is kept: the highest count is {frequencies.max()}. "
                "Lower --min-count."
            )
        # A stored shard holds whole rows.
        starts = np.unique(triangle.indptr[:-1] // SHARD_CELLS, return_index=True)[1]
        for index, (start, stop) in enumerate(zip(starts, [*starts[1:], len(order)], strict=True)):
            part = triangle[start:stop].tocoo()
            np.save(
                new.folder / shard_name(index), make_cells(part.row + start, part.col, part.data)
            )
        keys = Keys([words[i] for i in order], frequencies[order].astype(np.float64))
        new.finish(Kind.TEXT, keys, keys, len(starts), Config.of(kept, WordRules()))
    return new.open()
