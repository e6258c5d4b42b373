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
    """As `pairs.count_pairs` does, by the numbers that the keys have among `words`."""
    numbers = pc.index_in(pa.array(counts.rows.keys, pa.string()), words).to_numpy()
    unit, parts = float(pairs.window_weights(options)[0]), counts.parts()
    for index in itertools.count():
        if not (shards := list(itertools.islice(parts, _SHARDS_A_SPILL))):
            return
        lengths = np.zeros(len(words), np.int64)
        for cells in shards:
            _measure_rows(cells, numbers, lengths)
        entries, places = np.empty(lengths.sum(), ENTRY), np.cumsum(lengths) - lengths
        for cells in shards:
            _deal(cells, numbers, unit, places, entries)
        with fsspec.open(name := f"{folder}/earlier-{index}", "wb") as file:
            file.write(entries.view(np.uint8).data)
        pairs.write_starts(name, lengths)
        yield name, lengths


@compiled
def _measure_rows(cells: Array, numbers: Array, lengths: Array) -> None:
    for cell in cells:
        lengths[max(numbers[cell["row"]], numbers[cell["column"]])] += 1


@compiled
def _deal(cells: Array, numbers: Array, unit: float, places: Array, out: Array) -> None:
    """Two words may have changed places, and then their cell is mirrored."""
    for cell in cells:
        one, other = numbers[cell["row"]], numbers[cell["column"]]
        row = max(one, other)
        out[places[row]]["column"] = min(one, other)
        out[places[row]]["units"] = np.rint(cell["value"] * unit)
        places[row] += 1
