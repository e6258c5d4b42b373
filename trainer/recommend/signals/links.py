"""Links between columns: each keeps its few strongest, so memory grows with the filled cells."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numba
import numpy as np
import scipy.sparse

from trainer.compiled import compiled
from trainer.model.factorization import Factorization
from trainer.recommend.signals.past import Links

Matrix: TypeAlias = scipy.sparse.csr_array

_KIN = 50
# A column keeps this many neighbours for each of its cells; in a large table, fewer.
_LINKS_A_CELL, _LEAST_LINKS_A_CELL, _MOST_LINKS = 20, 2, 2**24
# A row or a feature that is shared by more columns leads only to the most frequent of them.
_WIDEST = 2000
# The powers of the source's cells, of the row's, and of the target's share.
_OF_SOURCE, _OF_ROW, _OF_TARGET = -0.9, -1.25, -0.4


def neighbours(model: Factorization) -> Links:
    """About the chance that a walk from a column, through one of its rows, ends at another.

    It is lowered for a popular end, or it would mostly find best sellers. A sample of the rows
    leaves all that nearly as it is.
    """
    assert model.seen is not None
    starts, columns = model.seen
    sizes, counts = np.diff(starts), np.bincount(columns, minlength=len(model.columns))
    shares = (np.maximum(counts, 1) / len(columns)).astype(np.float32)
    out = np.repeat(np.maximum(sizes, 1, dtype=np.float32) ** _OF_ROW, sizes)
    out *= (shares**_OF_TARGET)[columns]
    back = (shares**_OF_SOURCE / np.float32(len(columns)))[columns]
    left, right = (Matrix((x, columns, starts), model.shape) for x in (back, out))
    each = np.clip(_MOST_LINKS / len(columns), _LEAST_LINKS_A_CELL, _LINKS_A_CELL)
    most = np.minimum(np.ceil(each * counts), _WIDEST).astype(np.int64)
    return _as_links(strongest(left.T.tocsr(), right, most))


def kinship(features: Matrix, is_had: np.ndarray) -> Links:
    """The cosines of `[columns, features]` unit rows, from the columns that some row has had.

    Here it is the far end that keeps its strongest, so that every new column can be reached.
    """
    sources = Matrix(features.multiply(is_had[:, None])).T.tocsr()
    sources.eliminate_zeros()
    return _as_links(strongest(features, sources, _KIN).T.tocsr())


def _as_links(matrix: Matrix) -> Links:
    whole = np.int32 if matrix.nnz < 2**31 else np.int64
    return Links(matrix.indptr.astype(whole), matrix.indices.astype(whole), matrix.data)


def strongest(left: Matrix, right: Matrix, most: int | np.ndarray) -> Matrix:
    """The `most` largest of each row of a square product, without its diagonal."""
    reached = np.append(0, np.cumsum(np.minimum(np.diff(right.indptr), _WIDEST)[left.indices]))
    starts = np.append(0, np.cumsum(np.minimum(np.diff(reached[left.indptr]), most)))
    out = starts, np.zeros(starts[-1], np.int32), np.zeros(starts[-1], np.float32)
    arrays = [
        (x.indptr.astype(np.int64), x.indices.astype(np.int32), x.data.astype(np.float32))
        for x in (left, right)
    ]
    threads = numba.config.NUMBA_NUM_THREADS
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(functools.partial(_fill, *arrays, out, threads), range(threads)))
    product = Matrix(out[::-1], (left.shape[0],) * 2)
    product.eliminate_zeros()
    return product


@compiled
def _fill(left: tuple, right: tuple, out: tuple, step: int, first: int) -> None:
    count = len(left[0]) - 1
    sums, touched = np.zeros(count, np.float32), np.zeros(count + 1, np.int32)
    for row in range(first, count, step):
        found = 0
        for at in range(left[0][row], left[0][row + 1]):
            start, weight = right[0][left[1][at]], left[2][at]
            for place in range(start, min(right[0][left[1][at] + 1], start + _WIDEST)):
                column = right[1][place]
                touched[found] = column
                found += sums[column] == 0
                sums[column] += weight * right[2][place]
        sums[row] = 0
        columns, heap = out[1][out[0][row] : out[0][row + 1]], out[2][out[0][row] : out[0][row + 1]]
        for column in touched[:found]:
            if sums[column] > heap[0]:
                _replace_least(heap, columns, sums[column], column)
            sums[column] = 0


@compiled
def _replace_least(heap: np.ndarray, columns: np.ndarray, value: float, column: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[at], columns[at], at = heap[child], columns[child], child
    heap[at], columns[at] = value, column
