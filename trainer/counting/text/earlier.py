"""Turns stored counts of text into spills, so that the merge adds them to those of new text."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.compiled import compiled
from trainer.config.counting import TextOptions
from trainer.counting.cells import Array
from trainer.counting.text import pairs
from trainer.counting.text.kernels import ENTRY

# Every spill costs the merge an offset for each word.
_SHARDS_A_SPILL = 4


@dataclasses.dataclass(frozen=True)
class EarlierCells:
    """Stored cells of a lower triangle.

    Attributes:
        words: those that the cells' ids stand for.
        shards: the cells.
    """

    words: pa.ChunkedArray
    shards: list[Array]

    def spill(
        self, words: pa.Array, first_row: int, name: str, options: TextOptions
    ) -> Iterator[tuple[str, Array]]:
        """Writes the spills that `pairs.count_pairs` would have written.

        Args:
            words: the new vocabulary. The cells of any other word are left out.
            first_row: so are those that now lie before this row.
            name: what the spills' names start with.

        Yields:
            Each spill's name, and the `[words]` lengths of its rows.
        """
        new_ids = pc.index_in(self.words, words).fill_null(-1).to_numpy()
        unit = pairs.units_in_a_count(options)
        for start in range(0, len(self.shards), _SHARDS_A_SPILL):
            shards = self.shards[start : start + _SHARDS_A_SPILL]
            lengths = np.zeros(len(words), np.int64)
            for cells in shards:
                _measure_rows(cells, new_ids, first_row, lengths)

            entries = np.empty(lengths.sum(), ENTRY)
            next_free = np.cumsum(lengths) - lengths
            for cells in shards:
                _place_entries(cells, new_ids, first_row, unit, next_free, entries)

            spill = f"{name}-{start}"
            with fsspec.open(spill, "wb") as file:
                file.write(entries.view(np.uint8).data)
            pairs.write_starts(spill, lengths)
            yield spill, lengths


@compiled(inline="always")
def _new_place(cell: Any, new_ids: Array) -> tuple[int, int]:
    """A cell's row and column. If its two words have changed places, it is mirrored."""
    one, other = new_ids[cell["row"]], new_ids[cell["column"]]
    return max(one, other), min(one, other)


@compiled
def _measure_rows(cells: Array, new_ids: Array, first_row: int, lengths: Array) -> None:
    for cell in cells:
        row, column = _new_place(cell, new_ids)
        if row >= first_row and column >= 0:
            lengths[row] += 1


@compiled
def _place_entries(
    cells: Array, new_ids: Array, first_row: int, unit: float, next_free: Array, out: Array
) -> None:
    for cell in cells:
        row, column = _new_place(cell, new_ids)
        if row >= first_row and column >= 0:
            out[next_free[row]]["column"] = column
            out[next_free[row]]["units"] = np.rint(cell["value"] * unit)
            next_free[row] += 1
