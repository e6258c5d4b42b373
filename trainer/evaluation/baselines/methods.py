"""The simple recommenders. Each is made from a table and some settings, and scores rows."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy.linalg.lapack
import scipy.sparse

from trainer.counting.cells import end_of
from trainer.reading.table import DAY
from trainer.recommend.signals.links import strongest

Matrix: TypeAlias = scipy.sparse.csr_array
Scores = Callable[[np.ndarray], np.ndarray]
"""From some rows' positions to their `[rows, columns]` float32 scores."""

LARGEST_INVERSE = 20_000
"""EASE inverts a square with the table's shorter side: at this size, 1.6 GB."""

# The cosines that each column keeps in `item_neighbours`.
_NEIGHBOURS = 200
# The most entries of a dense batch.
_DENSE_AT_ONCE = 2**23


@dataclasses.dataclass(frozen=True)
class History:
    """A table's distinct cells, and its events if it is a log."""

    cells: np.ndarray
    events: np.ndarray | None
    shape: tuple[int, int]

    @functools.cached_property
    def ages(self) -> np.ndarray:
        """The age of each event at the end of the log, in days."""
        assert self.events is not None
        return np.maximum(end_of(self.events["time"]) - self.events["time"], 0) / DAY

    @functools.cached_property
    def tie_breakers(self) -> np.ndarray:
        """`[columns]`: too small to outweigh a score, and largest for the most popular."""
        rows = np.bincount(self.cells["column"], minlength=self.shape[1])
        by_position = np.arange(len(rows)) / len(rows)
        return ((rows - by_position) * 1e-9 / rows.max()).astype(np.float32)

    def times(self, half_life: float | None = None) -> Matrix:
        """How often each row had each column. An event fades with `half_life`."""
        if self.events is None:
            return self._matrix(self.cells, self.cells["value"])
        return self._matrix(self.events, np.exp2(-self.ages / (half_life or np.inf)))

    def had(self, half_life: float | None = None) -> Matrix:
        """1 for each filled cell, or less once its events have faded."""
        if half_life is None:
            return self._matrix(self.cells, np.ones(len(self.cells)))
        return self.times(half_life).minimum(1)

    def _matrix(self, cells: np.ndarray, values: np.ndarray) -> Matrix:
        return Matrix((values.astype(np.float32), (cells["row"], cells["column"])), self.shape)


def popular(history: History, half_life: float | None = None) -> Scores:
    """Scores a column by the rows that have had it."""
    sums = history.had(half_life).sum(axis=0) + history.tie_breakers
    return lambda rows: np.tile(sums, (len(rows), 1))


def own_history(history: History, half_life: float | None = None) -> Scores:
    """Scores a column by how often the row itself has had it."""
    times = history.times(half_life)
    return lambda rows: times[rows].toarray() + history.tie_breakers


def item_neighbours(history: History, damping: float, half_life: float | None = None) -> Scores:
    """Scores a column by the sum of its cosines with the row's own columns.

    Args:
        damping: in a cosine, a row counts by its size to the power `-damping`.
    """
    had = history.had(half_life)
    cosines = strongest_cosines(had, damping)
    return lambda rows: (had[rows] @ cosines).toarray() + history.tie_breakers


def strongest_cosines(had: Matrix, damping: float) -> Matrix:
    """`[columns, columns]`: each column's largest cosines. See `item_neighbours`."""
    row_sizes = np.maximum(had.sum(axis=1), 1)
    damped = had.multiply(row_sizes[:, None] ** -damping)
    squared_lengths = np.maximum(damped.power(2).sum(axis=0), 1e-30)
    unit_columns = Matrix(damped.multiply(squared_lengths**-0.5))
    return strongest(unit_columns.T.tocsr(), unit_columns, _NEIGHBOURS)


def ease(history: History, penalty: float, half_life: float | None = None) -> Scores:
    """Scores each column by its ridge regression on the others.

    That is `X - X P / diag P` with `P = (XᵀX + penalty I)⁻¹`: Steck, "Embarrassingly Shallow
    Autoencoders for Sparse Data" (2019).
    """
    had = history.had(half_life)
    if had.shape[1] <= had.shape[0]:
        return _ease_by_columns(had, penalty)
    return _ease_by_rows(had, penalty)


def dense_batches(shape: tuple[int, int]) -> list[slice]:
    """Divides the rows of a matrix into batches that are small enough to be dense."""
    size = max(1, _DENSE_AT_ONCE // shape[1])
    return [slice(start, start + size) for start in range(0, shape[0], size)]


def _ease_by_columns(had: Matrix, penalty: float) -> Scores:
    inverse = _inverse(had.T.tocsr(), had, penalty)
    diagonal = inverse.diagonal().copy()
    return lambda rows: had[rows].toarray() - had[rows] @ inverse / diagonal


def _ease_by_rows(had: Matrix, penalty: float) -> Scores:
    """`X P` is also `(X Xᵀ + penalty I)⁻¹ X`, which inverts less if there are fewer rows."""
    transposed = had.T.tocsr()
    inverse = _inverse(had, transposed, penalty)
    explained = []
    for batch in dense_batches(transposed.shape):
        columns = transposed[batch]
        explained.append(columns.multiply(columns @ inverse).sum(axis=1))
    diagonal = (1 - np.concatenate(explained)) / np.float32(penalty)
    return lambda rows: had[rows].toarray() - (transposed @ inverse[:, rows]).T / diagonal


def _inverse(left: Matrix, right: Matrix, penalty: float) -> np.ndarray:
    """Inverts `left right + penalty I`, which is symmetric, in the memory of one such square."""
    size = left.shape[0]
    square = np.empty((size, size), np.float32)
    for batch in dense_batches((size, size)):
        (left[batch] @ right).astype(np.float32, copy=False).toarray(out=square[batch])
    square.flat[:: size + 1] += penalty
    cholesky, _ = scipy.linalg.lapack.spotrf(square.T, overwrite_a=True)
    triangle, _ = scipy.linalg.lapack.spotri(cholesky, overwrite_c=True)
    inverse = triangle.T
    for batch in dense_batches((size, size)):  # only the lower triangle has been filled
        inverse[batch] += np.triu(inverse[:, batch].T, batch.start + 1)
    return inverse
