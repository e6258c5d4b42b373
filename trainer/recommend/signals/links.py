"""Links between columns. Each keeps its few strongest, and a large table has a bounded number."""

from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse

from trainer import threads
from trainer.compiled import compiled
from trainer.counting import paging
from trainer.counting.progress import shown
from trainer.model.factorization import Factorization
from trainer.recommend.signals.heap import keep_largest
from trainer.recommend.signals.stored import Links

Matrix: TypeAlias = scipy.sparse.csr_array
CsrArrays: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A matrix's starts, columns and values."""

# The links of kinship that lead to each column.
_KIN = 50
# A column keeps this many neighbours for each of its cells.
_LINKS_PER_CELL = 20
# In a large table it keeps fewer, so that there are about `_USUAL_LINKS` in all.
_USUAL_LINKS = 2**24
# It keeps this many for each cell, unless that makes more than `_MOST_LINKS` in all. Even then it
# does for its first `_RARE_CELLS`.
_LEAST_LINKS_PER_CELL = 2
_MOST_LINKS = 2**25
_RARE_CELLS = 25
# Walks start from a band of columns at a time, which has about this many filled cells.
_BAND_CELLS = 2**22
# A row or a feature that is shared by more columns leads only to the most frequent of them.
_WIDEST = 2000
# A walk is weighted by these powers of its source's cells, its row's, and its target's.
_SOURCE_POWER = -0.9
_ROW_POWER = -1.25
_TARGET_POWER = -0.4


class _Right(NamedTuple):
    """The right factor of a product: a CSR matrix, whose columns are multiplied by `scales`.

    Without `values` its entries are 1, so a table's own lists serve as they are.
    """

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray | None
    scales: np.ndarray


def neighbours(model: Factorization) -> Links:
    """About the probability that a walk from a column, through one of its rows, ends at another.

    It is lowered for a popular target, or it would mostly find best sellers. A sample of the rows
    leaves all that nearly as it is.
    """
    assert model.seen is not None
    starts, columns = model.seen
    filled = len(columns)
    column_sizes = paging.bincount(columns, len(model.columns))
    shares = (np.maximum(column_sizes, 1) / filled).astype(np.float32)
    source_weights = shares**_SOURCE_POWER / np.float32(filled)
    row_weights = np.maximum(np.diff(starts), 1, dtype=np.float32) ** _ROW_POWER
    # Each filled cell is a step from its column to its row, and a step from its row to its column.
    second_steps = _Right(
        starts.astype(np.int64), np.asarray(columns, np.int32), None, shares**_TARGET_POWER
    )
    most = _links_to_keep(column_sizes)

    link_counts, targets, weights = [], paging.ArrayBuilder(), paging.ArrayBuilder()
    bands = paging.row_ranges(np.append(0, np.cumsum(column_sizes)), _BAND_CELLS)
    for band in shown(bands, "Linking columns", len(bands)):
        band_starts = np.append(0, np.cumsum(column_sizes[band]))
        rows = _rows_of_columns(second_steps.starts, second_steps.columns, band.start, band_starts)
        step_weights = row_weights[rows] * np.repeat(source_weights[band], column_sizes[band])
        walks = _strongest_rows((band_starts, rows, step_weights), second_steps, most[band], band)
        link_counts.append(np.diff(walks.indptr))
        targets.append(walks.indices.astype(np.int32, copy=False))
        weights.append(walks.data)
    paging.release_if_large(columns)
    link_starts = np.append(0, np.cumsum(np.concatenate(link_counts))).astype(np.int32)
    return Links(link_starts, targets.build(), weights.build())


def _links_to_keep(column_sizes: np.ndarray) -> np.ndarray:
    """How many neighbours each column keeps, from its number of filled cells."""
    filled = column_sizes.sum()
    per_cell = np.clip(_USUAL_LINKS / filled, _LEAST_LINKS_PER_CELL, _LINKS_PER_CELL)
    in_proportion = np.ceil(min(per_cell, _MOST_LINKS / filled) * column_sizes)
    least = _LEAST_LINKS_PER_CELL * np.minimum(column_sizes, _RARE_CELLS)
    return np.clip(in_proportion, least, _WIDEST).astype(np.int64)


def kinship(features: Matrix, has_cells: np.ndarray) -> Matrix:
    """The cosines between columns' features, from the columns that some row has had.

    Here it is the target that keeps its strongest, so that every new column can be reached.

    Args:
        features: `[columns, features]`, with rows of length 1.
        has_cells: `[columns]`, whether some row has had each.
    """
    sources = Matrix(features.multiply(has_cells[:, None])).T.tocsr()
    sources.eliminate_zeros()
    by_target = strongest(features, sources, _KIN)
    return by_target.T.tocsr()


def strongest(left: Matrix, right: Matrix, most: int | np.ndarray) -> Matrix:
    """The largest entries in each row of `left @ right`, without its diagonal.

    Args:
        left, right: `[n, m]` and `[m, n]`, with positive entries.
        most: how many entries a row keeps; one number, or `[n]`.
    """
    size = left.shape[0]
    unscaled = _Right(*_csr_arrays(right), scales=np.ones(size, np.float32))
    return _strongest_rows(_csr_arrays(left), unscaled, most, slice(0, size))


def _strongest_rows(left: CsrArrays, right: _Right, most: int | np.ndarray, band: slice) -> Matrix:
    """One `band` of the rows of `strongest`. `left` and `most` are those of the band alone."""
    left_starts, middles, _ = left
    # A row has no more entries than its product has terms.
    terms_by_entry = np.minimum(np.diff(right.starts), _WIDEST)[middles]
    terms_before = np.append(0, np.cumsum(terms_by_entry))
    terms_by_row = np.diff(terms_before[left_starts])
    starts = np.append(0, np.cumsum(np.minimum(terms_by_row, most)))
    columns = np.zeros(starts[-1], np.int32)
    values = np.zeros(starts[-1], np.float32)

    arguments = left, *right, (starts, columns, values), band.start
    cores = threads.cores()
    threads.run_all(_fill_rows, [(*arguments, first, cores) for first in range(cores)])

    product = Matrix((values, columns, starts), (len(starts) - 1, len(right.scales)))
    product.eliminate_zeros()
    return product


def as_links(matrix: Matrix) -> Links:
    """A square matrix as it is stored."""
    index_type = np.int32 if matrix.nnz < 2**31 else np.int64
    return Links(matrix.indptr.astype(index_type), matrix.indices.astype(index_type), matrix.data)


def _csr_arrays(matrix: Matrix) -> CsrArrays:
    """In fixed types, so that the loop is compiled once."""
    return (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32),
        matrix.data.astype(np.float32),
    )


@compiled
def _rows_of_columns(
    starts: np.ndarray, columns: np.ndarray, first_column: int, band_starts: np.ndarray
) -> np.ndarray:
    """Transposes a band of columns: the rows of its `j`-th begin at `band_starts[j]`."""
    rows = np.empty(band_starts[-1], np.int32)
    cursors = band_starts[:-1].copy()
    for row in range(len(starts) - 1):
        for column in columns[starts[row] : starts[row + 1]]:
            place = np.uint64(column - first_column)  # one before the band wraps around
            if place < np.uint64(len(cursors)):
                rows[cursors[place]] = row
                cursors[place] += 1
    return rows


@compiled
def _fill_rows(
    left: CsrArrays,
    right_starts: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray | None,
    scales: np.ndarray,
    out: CsrArrays,
    band_start: int,
    first: int,
    stride: int,
) -> None:
    """Fills every `stride`-th row of `out`, whose row 0 is row `band_start` of the product."""
    left_starts, left_columns, left_values = left
    out_starts, out_columns, out_values = out
    size = len(scales)
    sums = np.zeros(size, np.float32)
    touched = np.zeros(size + 1, np.int32)
    for row in range(first, len(left_starts) - 1, stride):
        touched_count = 0
        for entry in range(left_starts[row], left_starts[row + 1]):
            middle, weight = left_columns[entry], left_values[entry]
            start = right_starts[middle]
            stop = min(right_starts[middle + 1], start + _WIDEST)
            # Unsigned indices spare the check for negative ones.
            for place in range(np.uint64(start), np.uint64(stop)):
                column = np.uint64(right_columns[place])
                # This keeps a column on its first visit only, without a branch.
                touched[np.uint64(touched_count)] = column
                touched_count += sums[column] == 0
                sums[column] += weight if right_values is None else weight * right_values[place]
        sums[band_start + row] = 0

        kept = out_values[out_starts[row] : out_starts[row + 1]]
        kept_columns = out_columns[out_starts[row] : out_starts[row + 1]]
        keep_largest(sums, touched[:touched_count], scales, kept, kept_columns)
