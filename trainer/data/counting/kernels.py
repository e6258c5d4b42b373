"""The compiled loops of text counting. They release the GIL, so threads use every core.

Counts are whole multiples of a small unit, in int64. Sums are then exact, and do not depend on how
the input was cut or in what order the pieces finished.
"""

import numpy as np

from trainer.compiled import compiled
from trainer.data.cells import Array

BREAK = -1
"""In a stream of word numbers, the end of a line."""

ENTRY = np.dtype([("column", "<i4"), ("units", "<i8")])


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
    row: int,
    lengths: Array,
    out: Array,
) -> tuple[int, int]:
    """Count the lower triangle from `row` on, until `out` may not hold another row.

    Going row by row keeps the sums in the processor's cache. `stream` starts and ends with `BREAK`.
    Words before `first_new` are only context: pairs among them belong to the previous piece.
    Returns the next row and the number of entries written.
    """
    words = len(lengths)
    sums = np.zeros(words + 1, np.int64)
    touched = np.empty(words + 2, np.int32)
    size = 0
    while row < words and size + row < len(out):
        found = 0
        for occurrence in range(starts[row], starts[row + 1]):
            centre = np.int64(positions[occurrence])
            for direction in (-1, 1):
                for distance in range(1, len(weights) + 1):
                    other = centre + direction * distance
                    if stream[other] == BREAK:
                        break
                    if max(centre, other) >= first_new:
                        # The upper triangle shares one slot: cheaper than an unpredictable branch.
                        column = min(stream[other], row + 1)
                        touched[found] = column
                        found += sums[column] == 0
                        sums[column] += weights[distance - 1]
        before = size
        for column in touched[:found]:
            if column <= row:
                out[size]["column"] = column
                out[size]["units"] = sums[column]
                size += 1
            sums[column] = 0
        lengths[row] = size - before
        row += 1
    return row, size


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
