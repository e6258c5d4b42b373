"""Chooses how to cut a matrix into shards."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.config.training import ShardOptions
from trainer.counting.kinds import Kind
from trainer.errors import InputError

if TYPE_CHECKING:
    from trainer.counting.counts import Counts

_LARGEST_DENSE_BLOCK = 8192
# A row learns once for each block of the other side, so small matrices get small blocks.
_FEWEST_BLOCKS = 16
_SMALLEST_BLOCK = 32
_MOST_SHARDS = 2**22


@dataclasses.dataclass(frozen=True)
class Costs:
    """What one way of taking steps makes quickest. `benchmarks.modes` measures it."""

    filled_cell: int  # a sampled one takes as long as this many cells of a dense product
    dense_table: int  # a table of up to this many cells is quick either way, and dense is exact
    dense_block: int  # the most places in a dense block
    coarse: bool  # whether sampled shards are the few large ones that the defaults were tuned on


# On a CPU, a dense shard's scores, 4 MB, stay near the processor.
KERNELS = Costs(filled_cell=20, dense_table=2**22, dense_block=1024, coarse=True)
# For posteriors and for scoring. Checkpoints of version 1 were cut so, and store no layout.
XLA = Costs(filled_cell=80, dense_table=2**26, dense_block=1024, coarse=False)
REMOTE_CPU = dataclasses.replace(XLA, coarse=True)
# Estimated, and not measured: at 300 dimensions a filled cell moves 6 kB and a dense one 30 bytes,
# and the products of a smaller block would take less time than it takes to launch a step's kernels.
ACCELERATOR = Costs(filled_cell=200, dense_table=2**26, dense_block=4096, coarse=True)


@dataclasses.dataclass(frozen=True)
class _Grain:
    """The size of sampled shards."""

    shard_cells: int  # the most filled cells in one
    row_cells: int  # a key learns after about this many of its cells


_FINE = _Grain(shard_cells=2**19, row_cells=32)
_COARSE = _Grain(shard_cells=2**21, row_cells=61)
# A text of up to this many cells is always dense.
_DENSE_TEXT = 2**26


@dataclasses.dataclass(frozen=True)
class Blocks:
    """One side's keys, assigned to blocks round-robin by frequency, so that all look alike.

    Key `n` lies in block `n % count`, at place `n // count + 1`. Place 0 is padding, as are any
    places after the last key.
    """

    keys: int
    count: int

    @property
    def size(self) -> int:
        """The places in a block. Small blocks all have one size, and so one compiled program."""
        return max(self.least_size, 2 * _SMALLEST_BLOCK)

    @property
    def least_size(self) -> int:
        """A block's keys and the padding, rounded up to a multiple of 16."""
        most_keys = math.ceil(self.keys / self.count)
        return math.ceil((most_keys + 1) / 16) * 16

    def ids(self, block: int) -> np.ndarray:
        """`[size]` rows of the model's table: a key's number plus one, or 0 for padding."""
        ids = np.arange(block + 1, self.keys + 1, self.count, dtype=np.int32)
        return np.pad(ids, (1, self.size - 1 - len(ids)))


@dataclasses.dataclass(frozen=True)
class Layout:
    """A shard is a block of rows by a block of columns."""

    rows: Blocks
    columns: Blocks
    symmetric: bool
    draws: int | None  # the keys of one block that the other's are scored against; `None` for all
    for_kernels: bool = False  # it is coarse, and a CPU's compiled loops may multiply its cells

    @property
    def sides(self) -> tuple[Blocks, Blocks]:
        """The rows' blocks, and the columns'."""
        return self.rows, self.columns

    @property
    def mode(self) -> str | None:
        """`dense` or `sampled`; or `None` for real values, which have no empty cells."""
        if self.draws is None:
            return "dense"
        return "sampled" if self.draws else None

    @property
    def arguments(self) -> list[Any]:
        """What `Layout.of` takes, with the counts."""
        return [self.rows.count, self.columns.count, self.draws, self.for_kernels]

    @classmethod
    def of(cls, counts: "Counts", *arguments: Any) -> "Layout":
        """From the numbers of row blocks and of column blocks, `draws`, and `for_kernels`."""
        rows, columns = map(Blocks, counts.shape, arguments[:2])
        return cls(rows, columns, counts.symmetric, *arguments[2:])

    @property
    def epoch_factor(self) -> float:
        """The multiple of the default epochs that it needs, if a key meets few shards in each."""
        is_sampled_by_kernels = self.for_kernels and self.draws
        fewest = 4 if is_sampled_by_kernels else 1
        enough = 16 if is_sampled_by_kernels else 32
        shards_a_key = min(self.rows.count, self.columns.count)
        return math.sqrt(enough / np.clip(shards_a_key, fewest, enough))

    def pairs(self) -> np.ndarray:
        """`[shards, 2]` row and column blocks. A symmetric matrix needs one triangle."""
        if self.symmetric:
            return np.stack(np.tril_indices(self.rows.count), axis=1)
        return np.indices((self.rows.count, self.columns.count)).reshape(2, -1).T


def check_mode(options: ShardOptions, kind: Kind) -> None:
    """Raises `InputError` if this kind of data has no mode to choose."""
    if options.mode != "auto" and not kind.absent_is_zero:
        raise InputError("--mode does not apply to real values, which have no empty cells.")


def choose_layout(counts: "Counts", options: ShardOptions, costs: Costs) -> Layout:
    """By fixed costs, so that the same counts are always cut alike. See `Device.costs`."""
    check_mode(options, counts.kind)
    # Periods are cut alike, and padded to the largest.
    counts = max(counts.matrices, key=lambda matrix: matrix.filled)
    filled = max(1, counts.filled)
    dense = _is_dense(counts, costs, options.mode)
    if options.block_size:
        if dense and options.block_size > _LARGEST_DENSE_BLOCK:
            raise InputError(f"A dense shard allows --block-size {_LARGEST_DENSE_BLOCK} at most.")
        numbers = [math.ceil(keys / options.block_size) for keys in counts.shape]
    elif dense:
        keys_a_block = costs.dense_block - 1  # one place is padding
        numbers = [max(math.ceil(keys / keys_a_block), _FEWEST_BLOCKS) for keys in counts.shape]
    elif counts.kind.ranked:
        numbers = _sampled_table_blocks(counts.shape, filled, costs.coarse)
    else:
        grain = _COARSE if costs.coarse and counts.kind.absent_is_zero else _FINE
        small_enough = math.ceil(math.sqrt(filled / grain.shard_cells))
        often_enough = round(filled / max(counts.shape) / grain.row_cells)
        numbers = [max(small_enough, often_enough, _FEWEST_BLOCKS // 2)] * 2
    if not options.block_size:
        numbers = [
            max(1, min(number, keys // _SMALLEST_BLOCK))
            for number, keys in zip(numbers, counts.shape, strict=True)
        ]
    if math.prod(numbers) > _MOST_SHARDS:
        raise InputError(
            f"That makes {math.prod(numbers):,} shards, and the limit is {_MOST_SHARDS:,}. "
            "Raise --block-size, or use --mode sampled."
        )
    layout = Layout.of(counts, *numbers, None)
    if dense:
        return layout
    return Layout.of(counts, *numbers, _draws(counts, layout, costs.coarse), costs.coarse)


def _draws(counts: "Counts", layout: Layout, coarse: bool) -> int:
    if not counts.kind.absent_is_zero:
        return 0
    if coarse and counts.kind.ranked:  # few keys can afford more
        return int(np.clip(16 * round(2**19 / sum(counts.shape)), 64, 128))
    # The sample then costs about what the filled cells do.
    rows, columns = layout.rows, layout.columns
    cells_a_key = (
        counts.filled / (rows.count * columns.count) / (rows.least_size + columns.least_size)
    )
    # In one epoch on wiki17, 256 take 40% longer than 64, and gain 0.05 on Google's analogies.
    most = 128 if coarse else 256
    return int(np.clip(16 * math.ceil(cells_a_key), 32, most))


def _sampled_table_blocks(shape: tuple[int, int], filled: float, coarse: bool) -> list[int]:
    """Every key of a shard costs the same, so shards are cheapest with about equal sides.

    With the kernels keys are the larger cost, so coarse blocks are fewer, in more equal numbers.
    """
    cells = 2**17 if coarse else _FINE.shard_cells  # the filled ones in a shard
    fewest = 3 if coarse else 6  # blocks a side
    power = 0.25 if coarse else 0.5  # how far the numbers of blocks follow the table's shape
    often_enough = round(filled / math.sqrt(math.prod(shape)) / _FINE.row_cells)
    middle = max(math.ceil(math.sqrt(filled / cells)), often_enough, fewest)
    stretch = np.clip((shape[0] / shape[1]) ** power, 2 / middle, middle / 2)
    return [round(middle * stretch), round(middle / stretch)]


def _is_dense(counts: "Counts", costs: Costs, mode: str) -> bool:
    if not counts.kind.absent_is_zero:
        return False
    if mode != "auto":
        return mode == "dense"
    small = _DENSE_TEXT if counts.symmetric else costs.dense_table
    return math.prod(counts.shape) <= max(small, costs.filled_cell * counts.filled)
