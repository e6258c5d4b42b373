"""The exact objectives of skip-gram and of negative sampling, and a model's gap to their best.

After Klumpp, "Neural Word Embeddings as Matrix Factorization" (2020). `shift` is the number k of
negative samples, and `k = 0` stands for the full softmax. With `e = k x_i x_j / N`:

    k = 0:  Σ x (μ - log Σ_j exp μ)                     best at μ = log x
    k > 0:  Σ x log σ(p) + e log σ(-p),  p = μ - log e   best at p = PMI - log k

Every model's μ estimates a log count, so any model can be scored on any of them. For `sgns` and
`svd` with the same k and no smoothing, `p` is θ·β.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np
import scipy.sparse

from trainer.data.counts import Counts
from trainer.errors import InputError
from trainer.model.factorization import Factorization

_SCORED_AT_ONCE = 2**22
_CACHED_AT_ONCE = 2**17


@dataclasses.dataclass(frozen=True)
class _Filled:
    """The filled cells of some rows: each one's row among these, its column and its count."""

    span: slice
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class SkipGramObjective:
    """The objective on these counts. It is negative, and higher is better.

    >>> objective = SkipGramObjective(counts, shift=5)  # doctest: +SKIP
    >>> objective.deviation(objective.of(trainer.load("saved_models/wiki")))  # doctest: +SKIP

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
        self._matrix: scipy.sparse.csr_array = counts.to_scipy()
        self._sums = counts.marginals[0].sums
        # A row's sum times this is the cell's expected number of negative samples.
        self._negatives = shift * counts.marginals[1].sums / self._sums.sum()
        bounds = self._sampling_bounds if shift else self._softmax_bounds
        self.optimum, self.clipped = np.sum([bounds(cells) for cells in self._blocks()], 0).tolist()

    def of(self, model: Factorization) -> float:
        """Its value for a model. Every cell is scored, a few rows at a time."""
        if (list(model.rows.keys), list(model.columns.keys)) != self._keys:
            raise InputError("The model has other rows or columns than the counts. Give its own.")
        specification, columns = model.specification, model.columns.encode(slice(None))
        value, total = self._sampling if self._shift else self._softmax, 0.0
        for cells in self._blocks():
            rows = model.rows.encode(cells.span)
            scores = specification.scorer.grid(rows, columns, specification.likelihood.shared).score
            total += value(cells, scores)
        return float(total)

    def deviation(self, value: float) -> float:
        """`(value - optimum) / optimum`, in percent."""
        return 100 * (value - self.optimum) / self.optimum

    def _blocks(self) -> Iterator[_Filled]:
        step = max(1, _SCORED_AT_ONCE // self._matrix.shape[1])
        for start in range(0, self._matrix.shape[0], step):
            cells = self._matrix[start : start + step].tocoo()
            yield _Filled(slice(start, start + step), cells.row, cells.col, cells.data)

    def _softmax(self, cells: _Filled, scores: np.ndarray) -> float:
        scores -= scores.max(axis=1, keepdims=True)
        filled = cells.values @ scores[cells.rows, cells.columns]
        normalizers = np.exp(scores, out=scores).sum(axis=1).astype(np.float64)
        return filled - self._sums[cells.span] @ np.log(normalizers)

    def _sampling(self, cells: _Filled, scores: np.ndarray) -> float:
        for sums in (self._sums[cells.span, None], self._negatives):
            scores -= np.log(sums, out=np.zeros(sums.shape), where=sums > 0).astype(np.float32)
        filled = cells.values @ _softplus(-scores[cells.rows, cells.columns])
        pieces = np.array_split(scores, min(len(scores), -(-scores.size // _CACHED_AT_ONCE)))
        weights = self._negatives.astype(np.float32)
        negatives = np.concatenate([(_softplus(piece) * weights).sum(axis=1) for piece in pieces])
        return -filled - self._sums[cells.span] @ negatives

    def _softmax_bounds(self, cells: _Filled) -> tuple[float, float]:
        sums, x = self._sums[cells.span], cells.values
        raised = np.maximum(x, 1)
        normalizers = self._matrix.shape[1] + np.bincount(cells.rows, raised - 1, len(sums))
        return x @ np.log(x / sums[cells.rows]), x @ np.log(raised) - sums @ np.log(normalizers)

    def _sampling_bounds(self, cells: _Filled) -> tuple[float, float]:
        sums, x = self._sums[cells.span], cells.values
        negatives = sums[cells.rows] * self._negatives[cells.columns]
        best = -x * np.log1p(negatives / x) - negatives * np.log1p(x / negatives)
        # At a product of 0 every sample, true or negative, costs log 2.
        gains = (best + (x + negatives) * np.log(2))[x > negatives]
        return best.sum(), gains.sum() - (1 + self._shift) * sums.sum() * np.log(2)


def _softplus(x: np.ndarray) -> np.ndarray:
    """`np.logaddexp(0, x)`, from functions that NumPy vectorizes."""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))
