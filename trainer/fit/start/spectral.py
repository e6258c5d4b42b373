"""A first guess at word vectors, from the eigenvectors of the most frequent words' PMI.

It takes about a second, and is worth several epochs. It also turns the vectors to their principal
axes, where Adagrad's rate for each coordinate acts as a preconditioner.
"""

import numpy as np
import scipy.linalg

from trainer.data.counts import Counts
from trainer.model.likelihoods.statistics import log_expected

# Added to a count and to its expectation, so that an empty cell has a finite PMI.
_PSEUDOCOUNT = 1.0
_LANDMARKS = 1024
_CHUNK_ROWS = 4096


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
        expected = np.outer(scale[start : start + len(block)], scale[:landmarks])
        block += _PSEUDOCOUNT
        block /= expected + _PSEUDOCOUNT
        return np.log(block, out=block)

    head = np.zeros((landmarks, landmarks), np.float32)
    for cells in counts.parts():
        own = cells[: np.searchsorted(cells["row"], landmarks)]
        head[own["row"], own["column"]] = head[own["column"], own["row"]] = own["value"]
        if len(own) < len(cells):
            break
    values, axes = scipy.linalg.eigh(pmi(head, 0), driver="evd", check_finite=False)
    kept = np.argsort(-abs(values), kind="stable")[:dim]
    kept = kept[abs(values[kept]) > 1e-4]
    values, axes = values[kept], axes[:, kept]
    projection = axes * np.sign(values) / np.sqrt(abs(values))

    factors, signs = np.zeros((words, dim), np.float32), np.ones(dim, np.float32)
    signs[: len(kept)] = np.sign(values)
    factors[:landmarks, : len(kept)] = head @ projection
    for cells in counts.parts():
        cells = cells[(cells["column"] < landmarks) & (cells["row"] >= landmarks)]
        if not len(cells):
            continue
        # Stored shards hold whole rows, in order.
        first, stop = cells["row"][0], cells["row"][-1] + 1
        starts = np.arange(first, stop, _CHUNK_ROWS)
        chunks = np.split(cells, np.searchsorted(cells["row"], starts[1:]))
        for start, own in zip(starts, chunks, strict=True):
            block = np.zeros((min(_CHUNK_ROWS, stop - start), landmarks), np.float32)
            block[own["row"] - start, own["column"]] = own["value"]
            factors[start : start + len(block), : len(kept)] = pmi(block, start) @ projection
    return factors, signs
