"""A random share of a matrix's cells, empty ones too, that takes no memory.

Each row and column has a random salt, and a cell's lot is a hash of the two. Training repeats the
hash on tensors to mask a shard.
"""

import dataclasses
from typing import Any

import numpy as np

LOTS = 2**24
"""How many different lots there are."""


@dataclasses.dataclass(frozen=True)
class Selection:
    """The cells whose lot, between 0 and 1, is in `[lower, upper)`.

    The others are unknown if `masked`, and else count as empty.
    """

    seed: int
    lower: float = 0.0
    upper: float = 1.0
    masked: bool = True

    @property
    def bounds(self) -> np.ndarray:
        """`[2]` uint32: `lower` and `upper` in lots, for `is_selected`."""
        return np.array([self.lower * LOTS, self.upper * LOTS]).astype(np.uint32)

    def salts(self, shape: tuple[int, int], symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
        """The uint32 salts of the rows and of the columns.

        A symmetric matrix has the same on both sides, so `(i, j)` and `(j, i)` share their lot.
        """
        random = np.random.default_rng(self.seed)
        rows = random.integers(2**32, size=shape[0], dtype=np.uint32)
        if symmetric:
            return rows, rows
        return rows, random.integers(2**32, size=shape[1], dtype=np.uint32)


def is_selected(row_salts: Any, column_salts: Any, bounds: Any) -> Any:
    """Whether cells lie within `bounds`. Takes uint32 NumPy arrays or tensors, and broadcasts."""
    # Two rounds of xor-shift and multiply. The shifts are divisions, which tensors have too.
    mixed = row_salts + column_salts
    mixed = (mixed ^ (mixed // 2**16)) * 0x2C1B3C6D
    mixed = (mixed ^ (mixed // 2**15)) * 0x297A2D39
    lot = mixed // (2**32 // LOTS)
    return (lot >= bounds[0]) & (lot < bounds[1])
