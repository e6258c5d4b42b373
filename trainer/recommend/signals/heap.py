"""Keeps the largest of a row's sums, within a compiled loop."""

import numpy as np

from trainer.compiled import compiled

# A positive float32's bits rise with it. Without the last 20, they make 8 bins for each doubling.
_DROPPED_BITS = 20
_BINS = 256


@compiled
def keep_largest(
    sums: np.ndarray, touched: np.ndarray, scales: np.ndarray, kept: np.ndarray, columns: np.ndarray
) -> None:
    """Keeps the largest of `sums * scales` in any order, and leaves the sums 0 for the next row.

    A histogram settles all but one bin. Only that goes through a heap, which is slower.

    Args:
        sums, scales: `[width]`, none of them negative.
        touched: the columns whose sums may be other than 0.
        kept, columns: `[k]` zeros, for the values that are kept and for their columns.
    """
    values = np.empty(len(touched), np.float32)
    bits = values.view(np.int32)
    largest = 0
    for index, column in enumerate(touched):
        values[index] = sums[column] * scales[column]
        largest = max(largest, bits[index])
        sums[column] = 0
    if not len(kept):
        return

    sizes = np.zeros(_BINS, np.int32)
    for each in bits:
        sizes[_bin_of(each, largest)] += 1
    last_bin = settled = 0
    while last_bin < _BINS - 1 and settled + sizes[last_bin] < len(kept):
        settled += sizes[last_bin]
        last_bin += 1

    heap, heap_columns = kept[settled:], columns[settled:]
    taken = 0
    for index, column in enumerate(touched):
        value_bin = _bin_of(bits[index], largest)
        if value_bin < last_bin:
            kept[taken], columns[taken] = values[index], column
            taken += 1
        elif value_bin == last_bin and values[index] > heap[0]:
            _replace_least(heap, heap_columns, values[index], column)


@compiled(inline="always")
def _bin_of(bits: int, largest: int) -> int:
    """Bin 0 is that of the `largest`."""
    return min((largest - bits) >> _DROPPED_BITS, _BINS - 1)


@compiled
def _replace_least(heap: np.ndarray, columns: np.ndarray, value: float, column: int) -> None:
    """Puts `value` in place of the root of a min-heap. `columns` moves along with the heap."""
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[parent] = heap[child]
        columns[parent] = columns[child]
        parent = child
    heap[parent] = value
    columns[parent] = column
