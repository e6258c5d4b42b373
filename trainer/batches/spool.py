"""The filled cells sorted by shard, in one temporary file that is read a shard at a time."""

import contextlib
import os
import tempfile
import weakref
from typing import IO

import numpy as np

from trainer.batches.blocks import Layout
from trainer.compiled import compiled
from trainer.data.cells import Array
from trainer.data.counts import Counts
from trainer.store import scratch

PLACED = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f4")])


class Spool:
    """Each shard's cells, with their places in its blocks."""

    @scratch.explaining_full_disk()
    def __init__(self, counts: Counts, layout: Layout) -> None:
        grid = layout.rows.count, layout.columns.count, layout.symmetric
        self._column_blocks = layout.columns.count
        self.sizes = np.zeros(grid[0] * grid[1], np.int64)
        nowhere = np.empty(0, PLACED)
        for cells in counts.parts():
            _deal(cells, *grid, self.sizes, nowhere)
        self._starts = np.cumsum(self.sizes) - self.sizes
        # The file has no name, so the system frees it however the process ends.
        self._file = tempfile.TemporaryFile(dir=scratch.location())  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        written = self._starts.copy()
        for cells in counts.parts():
            sizes = np.zeros_like(self.sizes)
            _deal(cells, *grid, sizes, nowhere)
            ends, placed = np.cumsum(sizes) - sizes, np.empty(sizes.sum(), PLACED)
            _deal(cells, *grid, ends, placed)
            for shard in np.flatnonzero(sizes):
                self._file.seek(written[shard] * PLACED.itemsize)
                self._file.write(placed[ends[shard] - sizes[shard] : ends[shard]].data)
            written += sizes
        self._file.flush()

    def read(self, row_block: int, column_block: int) -> Array:
        shard = row_block * self._column_blocks + column_block
        size, start = (int(n[shard]) * PLACED.itemsize for n in (self.sizes, self._starts))
        return np.frombuffer(os.pread(self._file.fileno(), size, start), PLACED)


def _close(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # A write that met a full disk is tried again here.
        file.close()


@compiled
def _deal(
    cells: Array, row_blocks: int, column_blocks: int, symmetric: bool, cursors: Array, out: Array
) -> None:
    """Advance each cell's shard's cursor and, unless `out` is empty, write the cell there.

    A symmetric matrix's cell goes to the lower triangle of blocks, and twice into a diagonal one.
    """
    for cell in cells:
        row, row_block = divmod(np.uint32(cell["row"]), np.uint32(row_blocks))
        column, column_block = divmod(np.uint32(cell["column"]), np.uint32(column_blocks))
        if symmetric and row_block < column_block:
            row, row_block, column, column_block = column, column_block, row, row_block
        shard = np.int64(row_block) * column_blocks + np.int64(column_block)
        for _ in range(2 if symmetric and row_block == column_block and row != column else 1):
            if len(out):
                out[cursors[shard]]["row"] = row + 1
                out[cursors[shard]]["column"] = column + 1
                out[cursors[shard]]["value"] = cell["value"]
            cursors[shard] += 1
            row, column = column, row
