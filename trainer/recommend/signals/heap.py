"""Keeps the largest of a row's sums, within a compiled loop."""

import numpy as np

from trainer.compiled import compiled


@compiled
def keep_largest(
    sums: np.ndarray, touched: np.ndarray, scales: np.ndarray, heap: np.ndarray, columns: np.ndarray
) -> None:
    """Moves the largest of `sums * scales` into a min-heap, and leaves the sums 0 for the next row.

    Args:
        sums, scales: `[width]`.
        touched: the columns whose sums may be other than 0.
        heap, columns: `[k]`, the values that are kept, and their columns.
    """
    for column in touched:
        value = sums[column] * scales[column]
        if value > heap[0]:
            _replace_least(heap, columns, value, column)
        sums[column] = 0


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
