"""Chooses how to cut a matrix into shards."""

import dataclasses
import math

import numpy as np

from trainer.data.counts import Counts
from trainer.errors import InputError
from trainer.options import Options, option

# A dense shard's scores, 4 MB, stay near the processor.
_DENSE_BLOCK = 1024
_LARGEST_DENSE_BLOCK = 8192
# A row learns once for each block of the other side, so small matrices get small blocks.
_FEWEST_BLOCKS = 16
_FEWEST_TABLE_BLOCKS = 6
_SMALLEST_BLOCK = 32
# A filled cell in the sampled mode takes as long as this many cells of a dense product.
_SAMPLED_COST = 80
# Up to this many cells, a dense epoch takes a fraction of a second, and is exact.
_ALWAYS_DENSE = 2**26
_SAMPLED_SHARD_CELLS = 2**19
_SAMPLED_CELLS_A_ROW = 32
_MOST_SHARDS = 2**22


@dataclasses.dataclass(frozen=True)
class ShardOptions(Options):
    """How the matrix is cut for training."""

    mode: str = option(
        "auto",
        "score every empty cell, or a sample of them; auto takes the faster",
        choices=("auto", "dense", "sampled"),
    )
    block_size: int | None = option(
        None, "rows, and columns, in a shard (default: by the data)", minimum=2, maximum=2**20
    )


@dataclasses.dataclass(frozen=True)
class Blocks:
    """One side's keys, dealt in turn by frequency so that all blocks look alike.

    Key `n` lies in block `n % count`, at place `n // count + 1`. Place 0 is padding, as are any
    places after the last key.
    """

    keys: int
    count: int

    @property
    def size(self) -> int:
        return -(-(-(-self.keys // self.count) + 1) // 16) * 16

    def ids(self, block: int) -> np.ndarray:
        """`[size]` rows of the model's table: a key's number plus one, or 0 for padding."""
        own = np.arange(block + 1, self.keys + 1, self.count, dtype=np.int32)
        return np.pad(own, (1, self.size - 1 - len(own)))


@dataclasses.dataclass(frozen=True)
class Layout:
    """A shard is a block of rows by a block of columns."""

    rows: Blocks
    columns: Blocks
    symmetric: bool
    draws: int | None  # the keys of one block that the other's are scored against; `None` for all
    for_kernels: bool = False  # a CPU's compiled loops multiply its filled cells

    @property
    def mode(self) -> str | None:
        """`None` for real values, which have no empty cells."""
        return "dense" if self.draws is None else "sampled" if self.draws else None

    def pairs(self) -> np.ndarray:
        """`[shards, 2]` row and column blocks. A symmetric matrix needs one triangle."""
        if self.symmetric:
            return np.stack(np.tril_indices(self.rows.count), axis=1)
        return np.indices((self.rows.count, self.columns.count)).reshape(2, -1).T


def choose_layout(counts: Counts, options: ShardOptions, kernels: bool) -> Layout:
    filled = max(1, counts.filled)
    dense = _is_dense(counts, filled, options.mode)
    if options.block_size:
        if dense and options.block_size > _LARGEST_DENSE_BLOCK:
            raise InputError(f"A dense shard allows --block-size {_LARGEST_DENSE_BLOCK} at most.")
        numbers = [-(-keys // options.block_size) for keys in counts.shape]
    elif dense:
        numbers = [max(-(-keys // (_DENSE_BLOCK - 1)), _FEWEST_BLOCKS) for keys in counts.shape]
    elif counts.kind.ranked:
        numbers = _sampled_table_blocks(counts.shape, filled)
    else:
        small_enough = math.ceil(math.sqrt(filled / _SAMPLED_SHARD_CELLS))
        often_enough = round(filled / max(counts.shape) / _SAMPLED_CELLS_A_ROW)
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
    rows, columns = (Blocks(*side) for side in zip(counts.shape, numbers, strict=True))
    if dense:
        return Layout(rows, columns, counts.symmetric, None)
    # The sample then costs about what the filled cells do.
    cells_a_key = filled / math.prod(numbers) / (rows.size + columns.size)
    draws = int(np.clip(16 * math.ceil(cells_a_key), 32, 256)) if counts.kind.absent_is_zero else 0
    return Layout(rows, columns, counts.symmetric, draws, kernels)


def _sampled_table_blocks(shape: tuple[int, int], filled: float) -> list[int]:
    """Every key of a shard costs the same, so shards are cheapest with about equal sides."""
    small_enough = math.ceil(math.sqrt(filled / _SAMPLED_SHARD_CELLS))
    often_enough = round(filled / math.sqrt(math.prod(shape)) / _SAMPLED_CELLS_A_ROW)
    middle = max(small_enough, often_enough, _FEWEST_TABLE_BLOCKS)
    stretch = np.clip(math.sqrt(shape[0] / shape[1]), 2 / middle, middle / 2)
    return [round(middle * stretch), round(middle / stretch)]


def _is_dense(counts: Counts, filled: float, mode: str) -> bool:
    if not counts.kind.absent_is_zero:
        if mode != "auto":
            raise InputError("--mode does not apply to real values, which have no empty cells.")
        return False
    if mode != "auto":
        return mode == "dense"
    return math.prod(counts.shape) <= max(_ALWAYS_DENSE, _SAMPLED_COST * filled)
