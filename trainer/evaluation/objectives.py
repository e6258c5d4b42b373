"""The exact objectives of skip-gram and of negative sampling, and a model's gap to their best.

After Klumpp, "Neural Word Embeddings as Matrix Factorization" (2020). `shift` is the number k of
negative samples, and `k = 0` stands for the full softmax. With `e = k x_i x_j / N`:

    k = 0:  Σ x (μ - log Σ_j exp μ)                     best at μ = log x
    k > 0:  Σ x log σ(p) + e log σ(-p),  p = μ - log e   best at p = PMI - log k

Every model's μ estimates a log count, so any model can be scored on any of them. For `sgns` and
`svd` with the same k and no smoothing, `p` is θ·β.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array

from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.model.factorization import Factorization

__all__ = ["SkipGramObjective"]

# Cells that are scored at a time, and those of them that should fit in the processor's cache.
_SCORED_AT_ONCE = 2**22
_CACHED_AT_ONCE = 2**17


class SkipGramObjective:
    """The objective on these counts. It is negative, and higher is better.

    Args:
        counts: with no cell missing or held out.
        shift: the number k of negative samples, or 0 for the full softmax.

    Attributes:
        optimum: its value if every cell could have its own best score.
        clipped: its value when the best θ·β are clipped at 0, as in the matrix that `svd` takes.
    """

    def __init__(self, counts: Counts, shift: float) -> None:
        if not counts.kind.absent_is_zero or counts.observed_share < 1:
            raise InputError("The objective needs counts, with no cell missing or held out.")
        if not 0 <= shift < np.inf:
            raise InputError(f"The shift must be a number from 0 up, not {shift}.")
        self._keys = counts.rows.keys, counts.columns.keys
        self._matrix = counts.to_scipy()
        row_sums, column_sums = (marginal.sums for marginal in counts.marginals)
        self._formula: _Softmax | _NegativeSampling
        if shift:
            self._formula = _NegativeSampling(row_sums, column_sums, shift)
        else:
            self._formula = _Softmax(row_sums, len(column_sums))
        bounds = [self._formula.bounds(rows, cells) for rows, cells in self._blocks()]
        self.optimum, self.clipped = np.sum(bounds, axis=0).tolist()

    def of(self, model: Factorization) -> float:
        """Its value for a model. Every cell is scored, a few rows at a time."""
        if (list(model.rows.keys), list(model.columns.keys)) != self._keys:
            raise InputError("The model has other rows or columns than the counts. Give its own.")
        scorer = model.specification.scorer
        shared = model.specification.likelihood.shared
        columns = model.columns.encode(slice(None))
        total = 0.0
        for rows, cells in self._blocks():
            scores = scorer.grid(model.rows.encode(rows), columns, shared).mu
            total += self._formula.value(rows, cells, scores)
        return float(total)

    def deviation(self, value: float) -> float:
        """`(value - optimum) / optimum`, in percent."""
        return 100 * (value - self.optimum) / self.optimum

    def _blocks(self) -> Iterator[tuple[slice, coo_array]]:
        """Some rows at a time, with their filled cells."""
        row_count, column_count = self._matrix.shape
        step = max(1, _SCORED_AT_ONCE // column_count)
        for start in range(0, row_count, step):
            rows = slice(start, start + step)
            yield rows, self._matrix[rows].tocoo()


class _Softmax:
    """The objective for `k = 0`, on a block of rows."""

    def __init__(self, row_sums: np.ndarray, column_count: int) -> None:
        self._row_sums = row_sums
        self._column_count = column_count

    def value(self, rows: slice, cells: coo_array, scores: np.ndarray) -> float:
        """Its value at these `[rows, columns]` scores μ, which it overwrites."""
        scores -= scores.max(axis=1, keepdims=True)
        filled = cells.data @ scores[cells.row, cells.col]
        normalizers = np.exp(scores, out=scores).sum(axis=1).astype(np.float64)
        return filled - self._row_sums[rows] @ np.log(normalizers)

    def bounds(self, rows: slice, cells: coo_array) -> tuple[float, float]:
        """Its values at the best scores, and at those clipped at 0."""
        row_sums, counts = self._row_sums[rows], cells.data
        optimum = counts @ np.log(counts / row_sums[cells.row])
        # A clipped score is the log of a count raised to 1, so each empty cell adds 1 to its row.
        raised = np.maximum(counts, 1)
        normalizers = self._column_count + np.bincount(cells.row, raised - 1, len(row_sums))
        clipped = counts @ np.log(raised) - row_sums @ np.log(normalizers)
        return optimum, clipped


class _NegativeSampling:
    """The objective for `k > 0`, on a block of rows."""

    def __init__(self, row_sums: np.ndarray, column_sums: np.ndarray, shift: float) -> None:
        self._row_sums = row_sums
        self._shift = shift
        # A row's sum times this is the cell's expected number of negative samples.
        self._negative_rates = shift * column_sums / row_sums.sum()

    def value(self, rows: slice, cells: coo_array, scores: np.ndarray) -> float:
        """Its value at these `[rows, columns]` scores μ, which it overwrites."""
        row_sums = self._row_sums[rows]
        scores -= _log_or_zero(row_sums)[:, None]
        scores -= _log_or_zero(self._negative_rates)
        positive_loss = cells.data @ _softplus(-scores[cells.row, cells.col])

        piece_count = min(len(scores), math.ceil(scores.size / _CACHED_AT_ONCE))
        rates = self._negative_rates.astype(np.float32)
        losses_by_row = [
            (_softplus(piece) * rates).sum(axis=1) for piece in np.array_split(scores, piece_count)
        ]
        negative_loss = row_sums @ np.concatenate(losses_by_row)
        return -positive_loss - negative_loss

    def bounds(self, rows: slice, cells: coo_array) -> tuple[float, float]:
        """Its values at the best scores, and at those clipped at 0."""
        row_sums, counts = self._row_sums[rows], cells.data
        negatives = row_sums[cells.row] * self._negative_rates[cells.col]
        best = -counts * np.log1p(negatives / counts) - negatives * np.log1p(counts / negatives)
        # At a product of 0 every sample, true or negative, costs log 2.
        at_zero = -(1 + self._shift) * row_sums.sum() * np.log(2)
        gains = best + (counts + negatives) * np.log(2)
        return best.sum(), at_zero + gains[counts > negatives].sum()


def _log_or_zero(values: np.ndarray) -> np.ndarray:
    return np.log(values, out=np.zeros(values.shape), where=values > 0).astype(np.float32)


def _softplus(x: np.ndarray) -> np.ndarray:
    """`np.logaddexp(0, x)`, from functions that NumPy vectorizes."""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))
