"""The exact objectives of skip-gram and of negative sampling, and a model's gap to their best.

After Klumpp, "Neural Word Embeddings as Matrix Factorization" (2020). `shift` is the number k of
negative samples, and `k = 0` stands for the full softmax. With `e = k x_i x_j / N`:

    k = 0:  Σ x (μ - log Σ_j exp μ)                     best at μ = log x
    k > 0:  Σ x log σ(p) + e log σ(-p),  p = μ - log e   best at p = PMI - log k

Every model's μ estimates a log count, so any model can be scored on any of them. For `sgns` and
`svd` with the same k and no smoothing, `p` is θ·β.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array

from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.model.factorization import Factorization

__all__ = ["SkipGramObjective"]

_SCORED_AT_ONCE = 2**22
_CACHED_AT_ONCE = 2**17


class SkipGramObjective:
    """The objective on these counts. It is negative, and higher is better.

    Attributes:
        optimum: its value if every cell could have its own best score.
        clipped: its value when the best θ·β are clipped at 0, as in the matrix that `svd` takes.
    """

    def __init__(self, counts: Counts, shift: float) -> None:
        if not counts.kind.absent_is_zero or counts.observed_share < 1:
            raise InputError("The objective needs counts, with no cell missing or held out.")
        if not 0 <= shift < np.inf:
            raise InputError(f"The shift must be a number from 0 up, not {shift}.")
        self._keys, self._shift = (counts.rows.keys, counts.columns.keys), shift
        self._matrix = counts.to_scipy()
        self._sums = counts.marginals[0].sums
        # A row's sum times this is the cell's expected number of negative samples.
        self._negatives = shift * counts.marginals[1].sums / self._sums.sum()
        bounds = self._sampling_bounds if shift else self._softmax_bounds
        self.optimum, self.clipped = np.sum([bounds(*own) for own in self._blocks()], 0).tolist()

    def of(self, model: Factorization) -> float:
        """Its value for a model. Every cell is scored, a few rows at a time."""
        if (list(model.rows.keys), list(model.columns.keys)) != self._keys:
            raise InputError("The model has other rows or columns than the counts. Give its own.")
        specification, columns = model.specification, model.columns.encode(slice(None))
        value, total = self._sampling if self._shift else self._softmax, 0.0
        for span, cells in self._blocks():
            rows = model.rows.encode(span)
            scores = specification.scorer.grid(rows, columns, specification.likelihood.shared).mu
            total += value(span, cells, scores)
        return float(total)

    def deviation(self, value: float) -> float:
        """`(value - optimum) / optimum`, in percent."""
        return 100 * (value - self.optimum) / self.optimum

    def _blocks(self) -> Iterator[tuple[slice, coo_array]]:
        step = max(1, _SCORED_AT_ONCE // self._matrix.shape[1])
        for start in range(0, self._matrix.shape[0], step):
            yield slice(start, start + step), self._matrix[start : start + step].tocoo()

    def _softmax(self, span: slice, cells: coo_array, scores: np.ndarray) -> float:
        scores -= scores.max(axis=1, keepdims=True)
        filled = cells.data @ scores[cells.row, cells.col]
        normalizers = np.exp(scores, out=scores).sum(axis=1).astype(np.float64)
        return filled - self._sums[span] @ np.log(normalizers)

    def _sampling(self, span: slice, cells: coo_array, scores: np.ndarray) -> float:
        for sums in (self._sums[span, None], self._negatives):
            scores -= np.log(sums, out=np.zeros(sums.shape), where=sums > 0).astype(np.float32)
        filled = cells.data @ _softplus(-scores[cells.row, cells.col])
        pieces = np.array_split(scores, min(len(scores), -(-scores.size // _CACHED_AT_ONCE)))
        weights = self._negatives.astype(np.float32)
        negatives = np.concatenate([(_softplus(piece) * weights).sum(axis=1) for piece in pieces])
        return -filled - self._sums[span] @ negatives

    def _softmax_bounds(self, span: slice, cells: coo_array) -> tuple[float, float]:
        sums, x = self._sums[span], cells.data
        raised = np.maximum(x, 1)
        normalizers = self._matrix.shape[1] + np.bincount(cells.row, raised - 1, len(sums))
        return x @ np.log(x / sums[cells.row]), x @ np.log(raised) - sums @ np.log(normalizers)

    def _sampling_bounds(self, span: slice, cells: coo_array) -> tuple[float, float]:
        sums, x = self._sums[span], cells.data
        negatives = sums[cells.row] * self._negatives[cells.col]
        best = -x * np.log1p(negatives / x) - negatives * np.log1p(x / negatives)
        # At a product of 0 every sample, true or negative, costs log 2.
        gains = (best + (x + negatives) * np.log(2))[x > negatives]
        return best.sum(), gains.sum() - (1 + self._shift) * sums.sum() * np.log(2)


def _softplus(x: np.ndarray) -> np.ndarray:
    """`np.logaddexp(0, x)`, from functions that NumPy vectorizes."""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))
