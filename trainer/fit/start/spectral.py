"""A first guess at word vectors, from the eigenvectors of the most frequent words' PMI.

It takes under a second, and is worth several epochs. It also turns the vectors to their principal
axes, where Adagrad's rate for each coordinate acts as a preconditioner.
"""

import numpy as np
import scipy.linalg

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.counting.counts import Counts
from trainer.counting.selection import is_selected
from trainer.model.likelihoods.statistics import log_expected

# Added to a count and to its expectation, so that an empty cell has a finite PMI.
_PSEUDOCOUNT = 1.0
_LANDMARKS = 1024
_CHUNK_ROWS = 1024


def spectral_start(counts: Counts, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """`[words, dim]` factors θ and `[dim]` signs, such that `θ diag(signs) θᵀ` is near the PMI.

    The landmarks' own block is decomposed exactly. Every other word is placed by its counts with
    the landmarks (Nyström's method).
    """
    words = len(counts.rows)
    landmarks = min(words, max(_LANDMARKS, 2 * dim))
    sums = counts.marginals[0].sums
    scale = np.exp(log_expected(sums, sums)[0]).astype(np.float32)

    def pmi(block: np.ndarray, start: int) -> np.ndarray:
        _to_ratios(block, scale[start:], scale, np.float32(_PSEUDOCOUNT))
        if hidden := _hidden(counts, slice(start, start + len(block)), landmarks):
            block[hidden] = 1
        return np.log(block, out=block)

    head = np.zeros((landmarks, landmarks), np.float32)
    for cells in counts.parts():
        if _place(cells, 0, head) < len(cells):
            break
    head += np.tril(head, -1).T
    values, axes = scipy.linalg.eigh(pmi(head, 0), driver="evd", check_finite=False)
    kept = np.argsort(-abs(values), kind="stable")[:dim]
    kept = kept[abs(values[kept]) > 1e-4]
    values, axes = values[kept], axes[:, kept]
    projection = axes * np.sign(values) / np.sqrt(abs(values))

    factors, signs = np.zeros((words, dim), np.float32), np.ones(dim, np.float32)
    signs[: len(kept)] = np.sign(values)
    factors[:landmarks, : len(kept)] = head @ projection
    start, room = landmarks, np.empty((_CHUNK_ROWS, landmarks), np.float32)
    for cells in counts.parts():
        # Stored shards hold whole rows, in order.
        while len(cells) and start <= cells[-1]["row"]:
            block = room[: cells[-1]["row"] + 1 - start]
            block.fill(0)
            cells = cells[_place(cells, start, block) :]
            factors[start : start + len(block), : len(kept)] = pmi(block, start) @ projection
            start += len(block)
    return factors, signs


def _hidden(counts: Counts, rows: slice, columns: int) -> tuple[np.ndarray, ...]:
    """The masked cells of a block. Taken for empty, the large ones would lead the start astray."""
    if not (counts.selection and counts.selection.masked):
        return ()
    salts, _ = counts.selection.salts(counts.shape, symmetric=True)
    return np.nonzero(~is_selected(salts[rows, None], salts[:columns], counts.selection.bounds))


@compiled
def _place(cells: Array, first_row: int, block: Array) -> int:
    """Copy the cells that lie in `block`. Returns how many come before the row after it."""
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
