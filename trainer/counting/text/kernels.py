"""The compiled loops that count pairs. They release the GIL, so threads use every core.

Counts are whole multiples of a small unit, in int64. Sums are then exact, and do not depend on how
the input was cut or in what order the pieces finished.

A row is summed in a dense array. Its filled columns are noted as bits, which give them back in
order without a sort. So that a wide row's bits need not all be read, each group of them has a flag.

Two habits recur. An index is cast to uint64, which spares numba's check for a negative one. And an
item is written whether it is wanted or not, and the length grows only if it is: the next item then
overwrites it, which costs less than a branch that the processor could not predict.
"""

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.text.instructions import prefetch, trailing_zeros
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
# A column's bit is in the uint64 `column >> _WORD_SHIFT`, and its flag at `column >> _GROUP_SHIFT`.
_WORD_SHIFT = np.uint64(6)
_GROUP_SHIFT = np.uint64(11)
_WORDS_A_GROUP = 2 ** int(_GROUP_SHIFT - _WORD_SHIFT)
_BIT_MASK = np.uint64(63)
_ALL_BITS = np.uint64(2**64 - 1)
_ONE = np.uint64(1)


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
        out: receives the rows' `ENTRY` items, in the order of their columns.

    Returns:
        The number of rows, and of entries, written.
    """
    window = len(weights)
    stop_row = first_row + len(lengths)
    most_neighbours = 2 * (window if reach is None else reach)
    sums, bits, flags = _empty_row(len(starts) - 2)
    columns = np.empty(most_neighbours + 1, np.uint32)
    units = np.empty(most_neighbours + 1, np.int64)
    padded = np.zeros(window + 2 * LONGEST_PHRASE + 1, np.int64)
    padded[LONGEST_PHRASE : LONGEST_PHRASE + window] = weights

    size = 0
    for row in range(first_row, stop_row):
        neighbours = most_neighbours * (starts[row + 1] - starts[row])
        if size + min(row + 1, neighbours) >= len(out):
            return row - first_row, size

        # Adding to the upper triangle too is quicker than telling it apart. No column past the
        # diagonal is read, so each need only be cleared when the diagonal reaches it.
        sums[row] = 0
        is_sparse = neighbours <= row
        if not is_sparse:
            _note_all(row, bits, flags)

        for occurrence in range(starts[row], starts[row + 1]):
            # Occurrences lie far apart, and waiting for memory would take most of the time.
            ahead = positions[min(occurrence + _AHEAD, starts[-1] - 1)]
            prefetch(stream, ahead - window)
            prefetch(stream, ahead)
            prefetch(stream, ahead + window)

            centre = np.int64(positions[occurrence])
            if reach is not None:
                for at in range(_gather_marked(stream, centre, first_new, padded, columns, units)):
                    sums[columns[at]] += units[at]
                    _note(columns[at], bits, flags)
                continue
            for direction in (-1, 1):
                for gap in range(window):
                    other = centre + direction * (gap + 1)
                    neighbour = stream[np.uint64(other)]
                    if neighbour == BREAK:
                        break
                    if centre >= first_new or other >= first_new:
                        sums[np.uint64(neighbour)] += weights[gap]
                        if is_sparse:
                            _note(neighbour, bits, flags)

        lengths[row - first_row] = _take_row(row, sums, bits, flags, out[size:])
        size += lengths[row - first_row]
    return len(lengths), size


@compiled
def _empty_row(width: int) -> tuple[Array, Array, Array]:
    """The sums of a row's columns, with their bits and flags."""
    groups = (width >> np.int64(_GROUP_SHIFT)) + 1
    bits = np.zeros(groups * _WORDS_A_GROUP, np.uint64)
    return np.zeros(width, np.int64), bits, np.zeros(groups, np.bool_)


@compiled(inline="always")
def _note(column: int, bits: Array, flags: Array) -> None:
    """Notes that a column may be filled."""
    index = np.uint64(column)
    bits[index >> _WORD_SHIFT] |= _ONE << (index & _BIT_MASK)
    flags[index >> _GROUP_SHIFT] = True


@compiled
def _note_all(row: int, bits: Array, flags: Array) -> None:
    """Notes every column up to the diagonal, which is quicker if most are filled anyway."""
    bits[: (np.uint64(row) >> _WORD_SHIFT) + _ONE] = _ALL_BITS
    flags[: (np.uint64(row) >> _GROUP_SHIFT) + _ONE] = True


@compiled
def _take_row(row: int, sums: Array, bits: Array, flags: Array, out: Array) -> int:
    """Moves the filled columns up to the diagonal into `out`, in order. Returns their number."""
    diagonal = np.uint64(row)
    bits[diagonal >> _WORD_SHIFT] &= _ALL_BITS >> (_BIT_MASK - (diagonal & _BIT_MASK))
    words = np.int64(diagonal >> _WORD_SHIFT) + 1
    size = np.uint64(0)
    for group in range(np.int64(diagonal >> _GROUP_SHIFT) + 1):
        if not flags[group]:
            continue
        flags[group] = False
        for word in range(group * _WORDS_A_GROUP, min((group + 1) * _WORDS_A_GROUP, words)):
            remaining = bits[word]
            bits[word] = 0
            while remaining:
                column = np.uint64(word) << _WORD_SHIFT | trailing_zeros(remaining)
                remaining &= remaining - _ONE
                out[size]["column"] = column
                out[size]["units"] = sums[column]
                size += np.uint64(sums[column] != 0)
                sums[column] = 0
    return int(np.int64(size))


@compiled(inline="always")
def _gather_marked(
    stream: Array,
    centre: int,
    first_new: int,
    padded: Array,
    columns: Array,
    units: Array,
) -> np.uint64:
    """Lists the keys up to the centre's id that lie within its window, and do not overlap it.

    Args:
        padded: at `LONGEST_PHRASE + gap`, the weight of a key with so many words in between, or 0.

    Returns:
        How many `columns` and `units` were written.
    """
    size = np.uint64(0)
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
    sums, bits, flags = _empty_row(first_row + rows)
    summed = np.empty(first_row + rows, ENTRY)
    size = 0
    for offset in range(rows):
        for spill in range(len(starts)):
            for entry in entries[starts[spill, offset] : starts[spill, offset + 1]]:
                sums[np.uint64(entry["column"])] += entry["units"]
                _note(entry["column"], bits, flags)
        row = first_row + offset
        filled = _take_row(row, sums, bits, flags, summed)
        _write_row(summed[:filled], row, unit, out[size:])
        size += filled
    return size


@compiled
def as_cells(entries: Array, lengths: Array, first_row: int, unit: float, out: Array) -> None:
    """Writes the rows that `count_rows` gave as cells, of which `unit` units make a count of 1."""
    start = 0
    for offset, length in enumerate(lengths):
        _write_row(entries[start : start + length], first_row + offset, unit, out[start:])
        start += length


@compiled
def _write_row(entries: Array, row: int, unit: float, out: Array) -> None:
    for at in range(len(entries)):
        out[at]["row"] = row
        out[at]["column"] = entries[at]["column"]
        out[at]["value"] = entries[at]["units"] / unit
