"""A first guess at word vectors, from the eigenvectors of the most frequent words' PMI.

It takes under a second, and is worth several epochs. It also turns the vectors to their principal
axes, where Adagrad's rate for each coordinate acts as a preconditioner.
"""

import math
from collections.abc import Iterator

import numpy as np
import scipy.linalg

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.counts import Counts
from trainer.counting.selection import is_selected
from trainer.model.likelihoods.statistics import log_expected

# Added to a count and to its expectation, so that an empty cell has a finite PMI.
_PSEUDOCOUNT = 1.0
# The most frequent words, whose block is decomposed: so many, or twice the dimensions.
_LANDMARKS = 1024
# The other words are placed so many at a time.
_CHUNK_ROWS = 1024
# An axis with a smaller eigenvalue is left at 0.
_MIN_EIGENVALUE = 1e-4
# An axis keeps its sign in training. By size alone nearly half are negative, since the noise of the
# landmarks' block is symmetric. Those serve grammar, but topics need positive ones, and a larger
# text has more topics to learn. These are filled cells, and the shares of negative axes that suited
# them, on 4, 17 and 64 million words of Wikipedia.
_CELLS = 15e6, 40e6, 110e6
_NEGATIVE_SHARES = 0.5, 0.25, 0.13
# Beyond that share, a negative eigenvalue is divided by this when the largest are chosen.
_NEGATIVE_DISCOUNT = 3


def spectral_start(counts: Counts, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """`[words, dim]` factors θ and `[dim]` signs, such that `θ diag(signs) θᵀ` is near the PMI.

    The landmarks' own block is decomposed exactly. Every other word is placed by its counts with
    the landmarks (Nyström's method).
    """
    words = len(counts.rows)
    landmarks = min(words, max(_LANDMARKS, 2 * dim))
    sums = counts.marginals[0].sums
    scales = np.exp(log_expected(sums, sums)[0]).astype(np.float32)

    landmark_pmi = _to_pmi(_landmark_counts(counts, landmarks), 0, counts, scales)
    negative_share = np.interp(counts.filled, _CELLS, _NEGATIVE_SHARES)
    values, axes = leading_eigenpairs(landmark_pmi, dim, math.ceil(negative_share * dim))
    projection = axes * np.sign(values) / np.sqrt(np.abs(values))
    rank = len(values)

    factors = np.zeros((words, dim), np.float32)
    factors[:landmarks, :rank] = landmark_pmi @ projection
    for first_row, block in _counts_with_landmarks(counts, landmarks):
        pmi = _to_pmi(block, first_row, counts, scales)
        factors[first_row : first_row + len(block), :rank] = pmi @ projection
    signs = np.ones(dim, np.float32)
    signs[:rank] = np.sign(values)
    return factors, signs


def leading_eigenpairs(matrix: Array, count: int, negatives: int) -> tuple[Array, Array]:
    """Up to `count` eigenvalues that are large in size, and their eigenvectors as columns.

    Args:
        negatives: how many may be negative. A further one must be far larger than its rivals.
    """
    values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
    is_discounted = (values < 0) & (np.arange(len(values)) >= negatives)
    merits = np.abs(values) / np.where(is_discounted, _NEGATIVE_DISCOUNT, 1)
    kept = np.argsort(-merits, kind="stable")[:count]
    kept = kept[np.abs(values[kept]) > _MIN_EIGENVALUE]
    return values[kept], vectors[:, kept]


def _landmark_counts(counts: Counts, landmarks: int) -> Array:
    """The landmarks' own symmetric block. Only its lower triangle is stored."""
    block = np.zeros((landmarks, landmarks), np.float32)
    for cells in counts.parts():
        if _place(cells, 0, block) < len(cells):
            break
    block += np.tril(block, -1).T
    return block


def _counts_with_landmarks(counts: Counts, landmarks: int) -> Iterator[tuple[int, Array]]:
    """The other words' `[rows, landmarks]` blocks, each with its first row. They share a buffer."""
    buffer = np.empty((_CHUNK_ROWS, landmarks), np.float32)
    first_row = landmarks
    for cells in counts.parts():
        # Stored shards hold whole rows, in order.
        while len(cells) and first_row <= cells[-1]["row"]:
            block = buffer[: cells[-1]["row"] + 1 - first_row]
            block.fill(0)
            cells = cells[_place(cells, first_row, block) :]
            yield first_row, block
            first_row += len(block)


def _to_pmi(block: Array, first_row: int, counts: Counts, scales: Array) -> Array:
    """Turns a block of counts into smoothed PMI, in place.

    Args:
        scales: `[words]`, whose products are the counts that independence would give.
    """
    _to_ratios(block, scales[first_row:], scales, np.float32(_PSEUDOCOUNT))
    selection = counts.selection
    if selection and selection.masked:
        # Taken for empty, the large cells among the masked ones would lead the start astray.
        salts, _ = selection.salts(counts.shape, symmetric=True)
        row_salts = salts[first_row : first_row + len(block), None]
        block[~is_selected(row_salts, salts[: block.shape[1]], selection.bounds)] = 1
    return np.log(block, out=block)


@compiled
def _place(cells: Array, first_row: int, block: Array) -> int:
    """Copies the cells that lie in `block`. Returns how many come before the row after it."""
    for index, cell in enumerate(cells):
        if cell["row"] >= first_row + len(block):
            return index
        if cell["row"] >= first_row and cell["column"] < block.shape[1]:
            block[cell["row"] - first_row, cell["column"]] = cell["value"]
    return len(cells)


@compiled(error_model="numpy")
def _to_ratios(block: Array, row_scales: Array, column_scales: Array, pseudocount: float) -> None:
    for row in range(block.shape[0]):
        scale = row_scales[row]
        for column in range(block.shape[1]):
            expected = scale * column_scales[column]
            block[row, column] = (block[row, column] + pseudocount) / (expected + pseudocount)
