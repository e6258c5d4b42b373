"""Turns stored counts of text into spills, so that the merge adds them to those of new text."""

import itertools
from collections.abc import Iterator

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.compiled import compiled
from trainer.config.counting import TextOptions
from trainer.counting.cells import Array
from trainer.counting.counts import Counts
from trainer.counting.text import pairs
from trainer.counting.text.kernels import ENTRY

# Every spill costs the merge an offset for each word.
_SHARDS_A_SPILL = 4


def spill_counts(
    counts: Counts, words: pa.Array, folder: str, options: TextOptions
) -> Iterator[tuple[str, Array]]:
    """Writes counts as the spills that `pairs.count_pairs` would have written.

    Args:
        words: the new vocabulary, which has all the keys of `counts`.
        folder: where the spills go.

    Yields:
        Each spill's name, and the `[words]` lengths of its rows.
    """
    new_ids = pc.index_in(pa.array(counts.rows.keys, pa.string()), words).to_numpy()
    unit = pairs.units_in_a_count(options)
    parts = counts.parts()
    for index in itertools.count():
        shards = list(itertools.islice(parts, _SHARDS_A_SPILL))
        if not shards:
            return
        lengths = np.zeros(len(words), np.int64)
        for cells in shards:
            _measure_rows(cells, new_ids, lengths)

        entries = np.empty(lengths.sum(), ENTRY)
        next_free = np.cumsum(lengths) - lengths
        for cells in shards:
            _place_entries(cells, new_ids, unit, next_free, entries)

        name = f"{folder}/earlier-{index}"
        with fsspec.open(name, "wb") as file:
            file.write(entries.view(np.uint8).data)
        pairs.write_starts(name, lengths)
        yield name, lengths


@compiled
def _measure_rows(cells: Array, new_ids: Array, lengths: Array) -> None:
    for cell in cells:
        lengths[max(new_ids[cell["row"]], new_ids[cell["column"]])] += 1


@compiled
def _place_entries(cells: Array, new_ids: Array, unit: float, next_free: Array, out: Array) -> None:
    """Two words may have changed places, and then their cell is mirrored."""
    for cell in cells:
        one, other = new_ids[cell["row"]], new_ids[cell["column"]]
        row = max(one, other)
        out[next_free[row]]["column"] = min(one, other)
        out[next_free[row]]["units"] = np.rint(cell["value"] * unit)
        next_free[row] += 1
