"""The filled cells sorted by shard, in one temporary file that is read a shard at a time."""

import contextlib
import os
import tempfile
import weakref
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING

import numpy as np

from trainer import threads
from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.shards.blocks import Layout
from trainer.process import release_memory
from trainer.store import scratch

if TYPE_CHECKING:
    from trainer.counting.counts import Counts

# Two int32 places and a float32 value.
_BYTES_A_CELL = 12
# Each holds a part in memory, so they are few.
_SORTING_THREADS = 2


class Spool:
    """Each part of the counts is sorted by shard and written, so a shard has a run in each part."""

    @scratch.explaining_full_disk()
    def __init__(self, counts: "Counts", layout: Layout) -> None:
        grid = layout.rows.count, layout.columns.count
        self._column_blocks = layout.columns.count
        # The file has no name, so the system frees it however the process ends.
        self._file = tempfile.TemporaryFile(dir=scratch.location())  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        edges, written = [], 0
        calls = ((cells, *grid, layout.symmetric) for cells in counts.parts())
        for part_edges, placed in threads.run_ahead(_sort_by_shard, calls, _SORTING_THREADS):
            self._file.write(placed.data)
            edges.append(written + part_edges)
            written += part_edges[-1]
        self._file.flush()
        if len(edges) > 1:  # each thread has kept the memory of a part
            release_memory()
        self._edges = np.stack(edges, axis=1)
        self.sizes = np.diff(self._edges.sum(axis=1))

    def read(self, row_block: int, column_block: int, out: Sequence[Array]) -> None:
        """Fill three arrays with the cells' places in the two blocks, their values, and then 0."""
        shard = row_block * self._column_blocks + column_block
        done = 0
        for start, stop in zip(*self._edges[shard : shard + 2].tolist(), strict=True):
            if stop > start:
                end = done + stop - start
                buffers = [array.data[done:end] for array in out]
                os.preadv(self._file.fileno(), buffers, _BYTES_A_CELL * start)
                done = end
        for array in out:
            array[done:] = 0


def _close(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # A write that met a full disk is tried again here.
        file.close()


@compiled
def _sort_by_shard(
    cells: Array, row_blocks: int, column_blocks: int, symmetric: bool
) -> tuple[Array, Array]:
    """Each shard's first cell, and its run: row places, column places, and float32 values' bits.

    A symmetric matrix's cell goes to the lower triangle of blocks, and twice into a diagonal one.
    """
    sizes = np.zeros(row_blocks * column_blocks + 1, np.int64)
    for cell in cells:
        shard, _, _, copies = _place(cell, row_blocks, column_blocks, symmetric)
        sizes[shard + 1] += copies
    edges = np.cumsum(sizes)
    placed, cursors = np.empty(3 * edges[-1], np.int32), 3 * edges
    for cell in cells:
        shard, row, column, copies = _place(cell, row_blocks, column_blocks, symmetric)
        for _ in range(copies):
            at, size = cursors[shard], sizes[shard + 1]
            placed[at] = row + 1
            placed[at + size] = column + 1
            placed[at + 2 * size] = np.float32(cell["value"]).view(np.int32)
            cursors[shard] = at + 1
            row, column = column, row
    return edges, placed


@compiled(inline="always")
def _place(cell: Array, row_blocks: int, column_blocks: int, symmetric: bool) -> tuple[int, ...]:
    """A cell's shard, its row and column within the two blocks, and how often it stands there."""
    row, row_block = divmod(np.uint32(cell["row"]), np.uint32(row_blocks))
    column, column_block = divmod(np.uint32(cell["column"]), np.uint32(column_blocks))
    # Half of all cells are mirrored, at random: choosing values is quicker than a branch.
    mirrored = symmetric & (row_block < column_block)
    first, second = (column_block, row_block) if mirrored else (row_block, column_block)
    copies = 1 + (symmetric & (row_block == column_block) & (row != column))
    shard = np.int64(first) * column_blocks + np.int64(second)
    return shard, column if mirrored else row, row if mirrored else column, copies  # type: ignore
