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

_NEIGHBOURS = 200
_DENSE_AT_ONCE = 2**23


@dataclasses.dataclass(frozen=True)
class History:
    """A table's distinct cells, and its events if it is a log."""

    cells: np.ndarray
    events: np.ndarray | None
    shape: tuple[int, int]

    @functools.cached_property
    def ages(self) -> np.ndarray:
        """Of the events, in days."""
        assert self.events is not None
        return np.maximum(end_of(self.events["time"]) - self.events["time"], 0) / DAY

    @functools.cached_property
    def ties(self) -> np.ndarray:
        """`[columns]`: too small to outweigh a score, and largest for the most popular."""
        rows = np.bincount(self.cells["column"], minlength=self.shape[1])
        return ((rows - np.arange(len(rows)) / len(rows)) * 1e-9 / rows.max()).astype(np.float32)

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
    """By the rows that have had each column."""
    sums = history.had(half_life).sum(axis=0) + history.ties
    return lambda rows: np.tile(sums, (len(rows), 1))


def own_history(history: History, half_life: float | None = None) -> Scores:
    times = history.times(half_life)
    return lambda rows: times[rows].toarray() + history.ties


def item_neighbours(history: History, damping: float, half_life: float | None = None) -> Scores:
    """The sum of a column's cosines with a row's own. A large row counts for less in a cosine."""
    had = history.had(half_life)
    damped = had.multiply(np.maximum(had.sum(axis=1), 1)[:, None] ** -damping)
    units = Matrix(damped.multiply(np.maximum(damped.power(2).sum(axis=0), 1e-30) ** -0.5))
    cosines = strongest(units.T.tocsr(), units, _NEIGHBOURS)
    return lambda rows: (had[rows] @ cosines).toarray() + history.ties


def ease(history: History, penalty: float, half_life: float | None = None) -> Scores:
    """`X - X P / diag P` with `P = (XᵀX + penalty I)⁻¹`: Steck, "Embarrassingly Shallow
    Autoencoders for Sparse Data" (2019).

    With fewer rows than columns, `X P` is `(X Xᵀ + penalty I)⁻¹ X`, which inverts less.
    """
    had = history.had(half_life)
    back = had.T.tocsr()
    if had.shape[1] <= had.shape[0]:
        inverse = _inverse(back, had, penalty)
        diagonal = inverse.diagonal().copy()
        return lambda rows: had[rows].toarray() - had[rows] @ inverse / diagonal
    inverse = _inverse(had, back, penalty)
    explained = [
        back[part].multiply(back[part] @ inverse).sum(axis=1) for part in parts(back.shape)
    ]
    diagonal = (1 - np.concatenate(explained)) / np.float32(penalty)
    return lambda rows: had[rows].toarray() - (back @ inverse[:, rows]).T / diagonal


def parts(shape: tuple[int, int]) -> list[slice]:
    """Of the rows of a matrix, each small enough to be dense."""
    step = max(1, _DENSE_AT_ONCE // shape[1])
    return [slice(start, start + step) for start in range(0, shape[0], step)]


def _inverse(left: Matrix, right: Matrix, penalty: float) -> np.ndarray:
    """Of `left right + penalty I`, which is symmetric, in the memory of one such square."""
    square = np.empty((left.shape[0],) * 2, np.float32)
    for part in parts(square.shape):
        (left[part] @ right).toarray(out=square[part])
    square.flat[:: len(square) + 1] += penalty
    factor, _ = scipy.linalg.lapack.spotrf(square.T, overwrite_a=True)
    square = scipy.linalg.lapack.spotri(factor, overwrite_c=True)[0].T
    for part in parts(square.shape):  # only the lower triangle has been filled
        square[part] += np.triu(square[:, part].T, part.start + 1)
    return square
