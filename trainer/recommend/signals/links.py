"""Links between columns. Each keeps its few strongest, so memory grows with the filled cells."""

from typing import TypeAlias

import numpy as np
import scipy.sparse

from trainer import threads
from trainer.compiled import compiled
from trainer.model.factorization import Factorization
from trainer.recommend.signals.stored import Links

Matrix: TypeAlias = scipy.sparse.csr_array

# The links of kinship that lead to each column.
_KIN = 50
# A column keeps this many neighbours for each of its cells.
_LINKS_PER_CELL = 20
# In a large table it keeps fewer, so that there are about `_MOST_LINKS` in all.
_LEAST_LINKS_PER_CELL = 2
_MOST_LINKS = 2**24
# A row or a feature that is shared by more columns leads only to the most frequent of them.
_WIDEST = 2000
# A walk is weighted by these powers of its source's cells, its row's, and its target's.
_SOURCE_POWER = -0.9
_ROW_POWER = -1.25
_TARGET_POWER = -0.4


def neighbours(model: Factorization) -> Links:
    """About the probability that a walk from a column, through one of its rows, ends at another.

    It is lowered for a popular target, or it would mostly find best sellers. A sample of the rows
    leaves all that nearly as it is.
    """
    assert model.seen is not None
    starts, columns = model.seen
    filled = len(columns)
    row_sizes = np.diff(starts)
    column_sizes = np.bincount(columns, minlength=len(model.columns))
    shares = (np.maximum(column_sizes, 1) / filled).astype(np.float32)

    # Each filled cell is a step from its column to its row, and a step from its row to its column.
    to_row = (shares**_SOURCE_POWER / np.float32(filled))[columns]
    to_column = np.repeat(np.maximum(row_sizes, 1, dtype=np.float32) ** _ROW_POWER, row_sizes)
    to_column *= (shares**_TARGET_POWER)[columns]
    first_steps = Matrix((to_row, columns, starts), model.shape).T.tocsr()
    second_steps = Matrix((to_column, columns, starts), model.shape)

    links_per_cell = np.clip(_MOST_LINKS / filled, _LEAST_LINKS_PER_CELL, _LINKS_PER_CELL)
    most = np.minimum(np.ceil(links_per_cell * column_sizes), _WIDEST).astype(np.int64)
    return _as_links(strongest(first_steps, second_steps, most))


def kinship(features: Matrix, has_cells: np.ndarray) -> Links:
    """The cosines between columns' features, from the columns that some row has had.

    Here it is the target that keeps its strongest, so that every new column can be reached.

    Args:
        features: `[columns, features]`, with rows of length 1.
        has_cells: `[columns]`, whether some row has had each.
    """
    sources = Matrix(features.multiply(has_cells[:, None])).T.tocsr()
    sources.eliminate_zeros()
    by_target = strongest(features, sources, _KIN)
    return _as_links(by_target.T.tocsr())


def strongest(left: Matrix, right: Matrix, most: int | np.ndarray) -> Matrix:
    """The largest entries in each row of `left @ right`, without its diagonal.

    Args:
        left, right: `[n, m]` and `[m, n]`, with positive entries.
        most: how many entries a row keeps; one number, or `[n]`.
    """
    # A row has no more entries than its product has terms.
    terms_by_entry = np.minimum(np.diff(right.indptr), _WIDEST)[left.indices]
    terms_before = np.append(0, np.cumsum(terms_by_entry))
    terms_by_row = np.diff(terms_before[left.indptr])
    starts = np.append(0, np.cumsum(np.minimum(terms_by_row, most)))
    columns = np.zeros(starts[-1], np.int32)
    values = np.zeros(starts[-1], np.float32)

    matrices = _csr_arrays(left), _csr_arrays(right), (starts, columns, values)
    cores = threads.cores()
    threads.run_all(_fill_rows, [(*matrices, first, cores) for first in range(cores)])

    size = left.shape[0]
    product = Matrix((values, columns, starts), (size, size))
    product.eliminate_zeros()
    return product


def _as_links(matrix: Matrix) -> Links:
    index_type = np.int32 if matrix.nnz < 2**31 else np.int64
    return Links(matrix.indptr.astype(index_type), matrix.indices.astype(index_type), matrix.data)


def _csr_arrays(matrix: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In fixed types, so that the loop is compiled once."""
    return (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32),
        matrix.data.astype(np.float32),
    )


@compiled
def _fill_rows(left: tuple, right: tuple, out: tuple, first: int, stride: int) -> None:
    """Fills every `stride`-th row of `out`. Each matrix is `(starts, columns, values)`."""
    left_starts, left_columns, left_values = left
    right_starts, right_columns, right_values = right
    out_starts, out_columns, out_values = out
    size = len(left_starts) - 1
    sums = np.zeros(size, np.float32)
    touched = np.zeros(size + 1, np.int32)
    for row in range(first, size, stride):
        touched_count = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            middle, weight = left_columns[entry], left_values[entry]
            start = right_starts[middle]
            for place in range(start, min(right_starts[middle + 1], start + _WIDEST)):
                column = right_columns[place]
                # This keeps a column on its first visit only, without a branch.
                touched[touched_count] = column
                touched_count += sums[column] == 0
                sums[column] += weight * right_values[place]
        sums[row] = 0

        heap = out_values[out_starts[row] : out_starts[row + 1]]
        heap_columns = out_columns[out_starts[row] : out_starts[row + 1]]
        for column in touched[:touched_count]:
            if sums[column] > heap[0]:
                _replace_least(heap, heap_columns, sums[column], column)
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
