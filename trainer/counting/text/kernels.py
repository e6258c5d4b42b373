"""The compiled loops of text counting. They release the GIL, so threads use every core.

Counts are whole multiples of a small unit, in int64. Sums are then exact, and do not depend on how
the input was cut or in what order the pieces finished.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.reading.tokens import LONGEST_PHRASE

BREAK = -1
"""In a stream of word numbers, the end of a line."""

MARK_BITS, MARKED_WORD = 3, 7
"""In a stream with phrases, each stands before its first word, and a key's number is shifted left.

The low bits hold `MARKED_WORD`, or how many of the stream's words the phrase covers.
"""

ENTRY = np.dtype([("column", "<i4"), ("units", "<i8")])

_AHEAD, _BATCH = 8, 512
_ZERO, _ONE, _LONG, _SCRAMBLE = np.array([0, 1, 2**63, 0x9E3779B97F4A7C15], np.uint64)


@compiled
def number_chunks(
    text: Array, line_starts: Array, chunks: Array, offsets: Array, spellings: Array, slots: Array
) -> tuple[int, int]:
    """Cut bytes at ASCII spaces, and number the chunks in order of their first appearance.

    `text` ends with a newline. Writes where each line starts among the `chunks`, and the `offsets`
    and `spellings` of the distinct ones. Returns how many chunks there are, and how many distinct,
    or gives up when `offsets` is full. `slots` is `[2^n, 2]` zeros, for hashes and their numbers.
    """
    lines, size, distinct, start, own = 0, 0, 0, 0, _ZERO
    last = np.uint64(len(slots) - 1)
    for end in range(len(text)):
        byte = text[end]
        if byte > 32 or byte < 9 or (byte > 13 and byte < 32):
            own = own * np.uint64(257) + np.uint64(byte) + _ONE
            continue
        length = end - start
        if length:
            # A short chunk's hash has not overflowed, so it is no other chunk's.
            own |= _LONG if length > 7 else _ZERO
            slot = own * _SCRAMBLE >> np.uint64(32) & last
            while slots[slot, 0]:
                same = slots[slot, 0] == own
                if same and length > 7:
                    first = np.uint64(offsets[slots[slot, 1]])
                    same = offsets[slots[slot, 1] + _ONE] - np.int64(first) == length
                    for at in range(np.uint64(length * same)):
                        same &= spellings[first + at] == text[np.uint64(start) + at]
                if same:
                    break
                slot = slot + _ONE & last
            if not slots[slot, 0]:
                slots[slot, 0], slots[slot, 1] = own, distinct
                for place in range(length):
                    spellings[offsets[distinct] + place] = text[start + place]
                offsets[distinct + 1] = offsets[distinct] + length
                distinct += 1
                if distinct == len(offsets) - 1:
                    break
            chunks[size] = slots[slot, 1]
            size += 1
        if byte == 10:
            lines += 1
            line_starts[lines] = size
        start, own = end + 1, _ZERO
    return size, distinct


@compiled
def expand(line_starts: Array, chunks: Array, chunk_starts: Array, words: Array, out: Array) -> int:
    """Replace each chunk by its words, with `BREAK` between lines. Returns the length written."""
    size = 0
    for line in range(len(line_starts) - 1):
        if line:
            out[size] = BREAK
            size += 1
        for position in range(line_starts[line], line_starts[line + 1]):
            chunk = chunks[position]
            for word in range(chunk_starts[chunk], chunk_starts[chunk + 1]):
                out[size] = words[word]
                size += 1
    return size


@compiled
def index_occurrences(stream: Array, starts: Array, positions: Array) -> None:
    """A counting sort, after which word `w` stands at `positions[starts[w]:starts[w + 1]]`.

    `starts` is zeros, two longer than the vocabulary.
    """
    for word in stream:
        if word != BREAK:
            starts[word + 2] += 1
    for word in range(2, len(starts)):
        starts[word] += starts[word - 1]
    for position, word in enumerate(stream):
        if word != BREAK:
            positions[starts[word + 1]] = position
            starts[word + 1] += 1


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
    """Count the lower triangle from `first_row` on, until `out` may not hold another row.

    Going row by row keeps the sums in the processor's cache. `stream` starts and ends with `BREAK`.
    Words before `first_new` are only context: pairs among them belong to the previous piece.
    `lengths` has a place for each wanted row's number of entries. A stream with phrases has a
    `reach`, the most keys that one side of a window can hold.
    Returns the number of rows, and of entries, written.
    """
    window, stop = len(weights), first_row + len(lengths)
    sums, touched = np.zeros(stop, np.int64), np.empty(stop + 1, np.uint32)
    most = 2 * (window if reach is None else reach)
    columns, units = np.empty(most + _BATCH, np.uint32), np.empty(most + _BATCH, np.int64)
    padded = np.zeros(window + 2 * LONGEST_PHRASE + 1, np.int64)
    padded[LONGEST_PHRASE : LONGEST_PHRASE + window] = weights
    size = 0
    for row in range(first_row, stop):
        if size + min(row + 1, most * (starts[row + 1] - starts[row])) > len(out):
            return row - first_row, size
        found, waiting = np.uint64(0), np.uint64(0)
        for occurrence in range(starts[row], starts[row + 1]):
            # Occurrences lie far apart, and waiting for memory would take most of the time.
            ahead = positions[min(occurrence + _AHEAD, starts[-1] - 1)]
            prefetch(stream, ahead - window)
            prefetch(stream, ahead + window)
            centre = np.int64(positions[occurrence])
            if reach is not None:
                waiting = _meet_marked(stream, centre, first_new, padded, columns, units, waiting)
            for direction in (-1, 1):
                for distance in range(window if reach is None else 0):
                    other = centre + direction * (distance + 1)
                    if stream[np.uint64(other)] == BREAK:
                        break
                    # The next overwrites what is not wanted: a branch could not be predicted.
                    columns[waiting], units[waiting] = stream[np.uint64(other)], weights[distance]
                    is_new = centre >= first_new or other >= first_new
                    waiting += np.uint64((stream[np.uint64(other)] <= row) & is_new)
            if waiting >= _BATCH or occurrence == starts[row + 1] - 1:
                for at in range(waiting):
                    touched[found] = columns[at]
                    found += np.uint64(sums[columns[at]] == 0)
                    sums[columns[at]] += units[at]
                waiting = np.uint64(0)
        for column in touched[:found]:
            out[size]["column"], out[size]["units"] = column, sums[column]
            sums[column] = 0
            size += 1
        lengths[row - first_row] = found
    return len(lengths), size


@compiled(inline="always")
def _meet_marked(
    stream: Array,
    centre: int,
    first_new: int,
    padded: Array,
    columns: Array,
    units: Array,
    size: np.uint64,
) -> np.uint64:
    """Append the keys up to the centre's own that lie within its window, and do not overlap it.

    `padded[LONGEST_PHRASE + gap]` is the weight of a key with so many words in between, or 0.
    """
    window = len(padded) - 2 * LONGEST_PHRASE - 1
    row, own = stream[centre] >> MARK_BITS, stream[centre] & MARKED_WORD
    other, passed = centre - 1, 0
    while passed < window + LONGEST_PHRASE and stream[np.uint64(other)] != BREAK:
        item = stream[np.uint64(other)]
        is_word = item & MARKED_WORD == MARKED_WORD
        passed += is_word
        gap = passed - (1 if is_word else item & MARKED_WORD)
        columns[size], units[size] = item >> MARK_BITS, padded[np.uint64(LONGEST_PHRASE + gap)]
        size += np.uint64((columns[size] <= row) & (units[size] > 0) & (centre >= first_new))
        other -= 1
    other, gap = centre + 1, 0 if own == MARKED_WORD else -own
    while gap < window and stream[np.uint64(other)] != BREAK:
        item = stream[np.uint64(other)]
        columns[size], units[size] = item >> MARK_BITS, padded[np.uint64(LONGEST_PHRASE + gap)]
        size += np.uint64((columns[size] <= row) & (gap >= 0) & (other >= first_new))
        gap += item & MARKED_WORD == MARKED_WORD
        other += 1
    return size


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` into the cache. An index outside it does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, values[1:]
        )
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        own = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(
            cgutils.get_or_insert_function(builder.module, own, "llvm.prefetch.p0"), arguments
        )

    return numba.void(array, numba.intp), generate


@compiled
def merge_rows(entries: Array, starts: Array, first_row: int, unit: float, out: Array) -> int:
    """Add up spills into sorted cells, and return their number.

    Spill `s` holds row `first_row + r` in `entries[starts[s, r]:starts[s, r + 1]]`.
    """
    rows = starts.shape[1] - 1
    sums = np.zeros(first_row + rows, np.int64)
    touched = np.empty(first_row + rows + 1, np.int32)
    size = 0
    for offset in range(rows):
        row = first_row + offset
        found = 0
        for spill in range(len(starts)):
            for index in range(starts[spill, offset], starts[spill, offset + 1]):
                column = entries[index]["column"]
                touched[found] = column
                found += sums[column] == 0
                sums[column] += entries[index]["units"]
        if found * 50 > row:  # a scan is then quicker than a sort
            found = 0
            for column in range(row + 1):
                touched[found] = column
                found += sums[column] != 0
        else:
            touched[:found].sort()
        for column in touched[:found]:
            out[size]["row"] = row
            out[size]["column"] = column
            out[size]["value"] = sums[column] / unit
            sums[column] = 0
            size += 1
    return size
