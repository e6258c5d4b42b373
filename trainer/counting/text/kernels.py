"""The compiled loops that count pairs. They release the GIL, so threads use every core.

Counts are whole multiples of a small unit, in int64. Sums are then exact, and do not depend on how
the input was cut or in what order the pieces finished.

Two habits recur. An index is cast to uint64, which spares numba's check for a negative one. And an
item is written whether it is wanted or not, and the length grows only if it is: the next item then
overwrites it, which costs less than a branch that the processor could not predict.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.reading.text.tokens import LONGEST_PHRASE

BREAK = -1
"""In a stream of word ids, the end of a line."""

MARK_BITS = 3
"""In a marked stream, a key's id is shifted left by this, and a phrase precedes its first word."""

MARKED_WORD = 7
"""The low bits of a word in a marked stream. A phrase's say how many of the words it covers."""

ENTRY = np.dtype([("column", "<i4"), ("units", "<i8")])
"""A cell of a known row, with its count in the units of `pairs.window_weights`."""

# The text around an occurrence is prefetched this many occurrences before it is read.
_AHEAD = 8
# About this many neighbours are gathered before they are added to their row's sums.
_BATCH = 512
# If a row fills more than one in so many of its cells, a scan is quicker than a sort.
_SCAN_RATIO = 50


@compiled
def index_occurrences(stream: Array, starts: Array, positions: Array) -> None:
    """A counting sort, after which key `k` stands at `positions[starts[k]:starts[k + 1]]`.

    Args:
        starts: `[keys + 2]` zeros.
        positions: as long as `stream`.
    """
    for key in stream:
        if key != BREAK:
            starts[key + 2] += 1
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for position, key in enumerate(stream):
        if key != BREAK:
            positions[starts[key + 1]] = position
            starts[key + 1] += 1


@compiled
def count_rows(
    stream: Array,
    first_new: int,
    starts: Array,
    positions: Array,
    weights: Array,
    reach: int | None,
    first_row: int,
    lengths: Array,
    out: Array,
) -> tuple[int, int]:
    """Counts the lower triangle from `first_row` on, until `out` may not hold another row.

    Going row by row keeps the sums in the processor's cache.

    Args:
        stream: ids that start and end with `BREAK`.
        first_new: the items before this are only context. Pairs among them belong to the previous
            piece.
        starts: from `index_occurrences`.
        positions: from `index_occurrences`.
        weights: `[window]`, the units that a pair at each distance counts for.
        reach: for a marked stream, the most keys that one side of a window can hold; else `None`.
            Numba compiles each case apart.
        lengths: receives each wanted row's number of entries.
        out: receives the rows' `ENTRY` items, in no order within a row.

    Returns:
        The number of rows, and of entries, written.
    """
    window = len(weights)
    stop_row = first_row + len(lengths)
    most_neighbours = 2 * (window if reach is None else reach)
    sums = np.zeros(stop_row, np.int64)
    touched = np.empty(stop_row + 1, np.uint32)  # the columns whose sums are not zero
    columns = np.empty(most_neighbours + _BATCH, np.uint32)
    units = np.empty(most_neighbours + _BATCH, np.int64)
    padded = np.zeros(window + 2 * LONGEST_PHRASE + 1, np.int64)
    padded[LONGEST_PHRASE : LONGEST_PHRASE + window] = weights

    size = 0
    for row in range(first_row, stop_row):
        most_entries = min(row + 1, most_neighbours * (starts[row + 1] - starts[row]))
        if size + most_entries > len(out):
            return row - first_row, size

        filled = np.uint64(0)
        batched = np.uint64(0)
        for occurrence in range(starts[row], starts[row + 1]):
            # Occurrences lie far apart, and waiting for memory would take most of the time.
            ahead = positions[min(occurrence + _AHEAD, starts[-1] - 1)]
            prefetch(stream, ahead - window)
            prefetch(stream, ahead + window)

            # Gather the neighbours that belong to the lower triangle.
            centre = np.int64(positions[occurrence])
            if reach is not None:
                batched = _gather_marked(stream, centre, first_new, padded, columns, units, batched)
            for direction in (-1, 1):
                for gap in range(window if reach is None else 0):
                    other = centre + direction * (gap + 1)
                    neighbour = stream[np.uint64(other)]
                    if neighbour == BREAK:
                        break
                    columns[batched] = neighbour
                    units[batched] = weights[gap]
                    is_new = centre >= first_new or other >= first_new
                    batched += np.uint64((neighbour <= row) & is_new)

            # Add them to the row's sums.
            if batched >= _BATCH or occurrence == starts[row + 1] - 1:
                for at in range(batched):
                    touched[filled] = columns[at]
                    filled += np.uint64(sums[columns[at]] == 0)
                    sums[columns[at]] += units[at]
                batched = np.uint64(0)

        for column in touched[:filled]:
            out[size]["column"] = column
            out[size]["units"] = sums[column]
            sums[column] = 0
            size += 1
        lengths[row - first_row] = filled
    return len(lengths), size


@compiled(inline="always")
def _gather_marked(
    stream: Array,
    centre: int,
    first_new: int,
    padded: Array,
    columns: Array,
    units: Array,
    size: np.uint64,
) -> np.uint64:
    """Appends the keys up to the centre's id that lie within its window, and do not overlap it.

    Args:
        padded: at `LONGEST_PHRASE + gap`, the weight of a key with so many words in between, or 0.
        size: how many `columns` and `units` are in use.

    Returns:
        Their new number.
    """
    window = len(padded) - 2 * LONGEST_PHRASE - 1
    row = stream[centre] >> MARK_BITS
    centre_mark = stream[centre] & MARKED_WORD

    # Leftwards, a phrase may start beyond the window and still end within it.
    other = centre - 1
    words_passed = 0
    while words_passed < window + LONGEST_PHRASE and stream[np.uint64(other)] != BREAK:
        item = stream[np.uint64(other)]
        is_word = item & MARKED_WORD == MARKED_WORD
        words_passed += is_word
        gap = words_passed - (1 if is_word else item & MARKED_WORD)
        weight = padded[np.uint64(LONGEST_PHRASE + gap)]
        columns[size] = item >> MARK_BITS
        units[size] = weight
        size += np.uint64((columns[size] <= row) & (units[size] > 0) & (centre >= first_new))
        other -= 1

    # Rightwards, the gap is negative until the centre's own words have been passed.
    other = centre + 1
    gap = 0 if centre_mark == MARKED_WORD else -centre_mark
    while gap < window and stream[np.uint64(other)] != BREAK:
        item = stream[np.uint64(other)]
        weight = padded[np.uint64(LONGEST_PHRASE + gap)]
        columns[size] = item >> MARK_BITS
        units[size] = weight
        size += np.uint64((columns[size] <= row) & (gap >= 0) & (other >= first_new))
        gap += item & MARKED_WORD == MARKED_WORD
        other += 1
    return size


@compiled
def merge_rows(entries: Array, starts: Array, first_row: int, unit: float, out: Array) -> int:
    """Adds up spills into sorted cells, and returns their number.

    Args:
        starts: spill `s` holds row `first_row + r` in `entries[starts[s, r]:starts[s, r + 1]]`.
        unit: how many of the entries' units make a count of 1.
        out: receives the cells.
    """
    rows = starts.shape[1] - 1
    sums = np.zeros(first_row + rows, np.int64)
    touched = np.empty(first_row + rows + 1, np.int32)
    size = 0
    for offset in range(rows):
        row = first_row + offset
        filled = 0
        for spill in range(len(starts)):
            for index in range(starts[spill, offset], starts[spill, offset + 1]):
                column = entries[index]["column"]
                touched[filled] = column
                filled += sums[column] == 0
                sums[column] += entries[index]["units"]

        # Put the filled columns in order.
        if filled * _SCAN_RATIO > row:
            filled = 0
            for column in range(row + 1):
                touched[filled] = column
                filled += sums[column] != 0
        else:
            touched[:filled].sort()

        for column in touched[:filled]:
            out[size]["row"] = row
            out[size]["column"] = column
            out[size]["value"] = sums[column] / unit
            sums[column] = 0
            size += 1
    return size


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to load `array[index]` into the cache. An index outside it does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, values[1:]), cgutils.voidptr_t)
        for_reading, keep_in_every_cache, is_data = map(cgutils.int32_t, (0, 3, 1))
        arguments = [address, for_reading, keep_in_every_cache, is_data]
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, arguments)

    return numba.void(array, numba.intp), generate
