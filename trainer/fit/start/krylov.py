"""The leading singular vectors of a sparse matrix, by a randomized block Krylov method.

SciPy's solvers multiply by one vector at a time on one core, and spend that time reading the
matrix. Here each pass over it serves a block of vectors, on every core. See Musco and Musco (2015),
"Randomized Block Krylov Methods for Stronger and Faster Approximate Singular Value Decomposition".
"""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.linalg
import scipy.sparse

# A row of a block is two cache lines.
_BLOCK = 32
_SPARE_BLOCKS = 8
_MOST_PASSES = 6


def truncated_svd(
    matrix: scipy.sparse.csr_array, rank: int, depth: float, seed: int, cores: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`[rows, rank]` U, `[rank]` S and `[columns, rank]` V, with zeros past the matrix's own rank.

    Args:
        matrix: in float32.
        depth: the search space has about this many times `rank` directions. If that is all there
            are, the result is exact.
    """
    sides = [_in_parts(matrix, cores), _in_parts(matrix.T.tocsr(), cores)]
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall, wide = sides[::-1] if is_wide else sides
    size = min(*matrix.shape, _BLOCK * (round(depth * rank / _BLOCK) + _SPARE_BLOCKS))
    basis, gram = _search_space(tall, wide, size, np.random.default_rng(seed))

    found = min(rank, size)
    axes = scipy.linalg.eigh(gram, lower=False, driver="evd")[1][:, ::-1][:, :found]
    right = np.zeros((len(basis), rank), np.float32)
    right[:, :found] = basis @ axes.astype(np.float32)
    del basis
    left = _multiply(tall, right)
    values = np.sqrt(np.einsum("ij,ij->j", left, left, dtype=np.float64)).astype(np.float32)
    # The search squares the matrix, so float32 cannot tell smaller values from 0.
    is_clear = values > 1e-4 * values[0]
    left *= is_clear / np.where(is_clear, values, 1)
    right *= is_clear
    return (right, values * is_clear, left) if is_wide else (left, values * is_clear, right)


def _search_space(
    tall: list, wide: list, size: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal `[columns, size]` Q, and the upper triangle of `(A Q)ᵀ A Q`."""
    basis = np.empty((tall[0].shape[1], size), np.float32, order="F")
    gram = np.zeros((size, size))
    block = np.zeros((len(basis), _BLOCK), np.float32)
    for start in range(0, size, _BLOCK):
        stop, known = min(start + _BLOCK, size), basis[:, :start]
        block = block[:, : stop - start]
        # A trace of noise supplies new directions where a matrix of low rank has none left.
        block += 1e-6 * (block.std() or 1) * random.standard_normal(block.shape, np.float32)
        basis[:, start:stop] = block = _orthonormal_to(known, block)
        block = _multiply(wide, _multiply(tall, block))
        gram[:stop, start:stop] = basis[:, :stop].T @ block
    return basis, gram


def _orthonormal_to(known: np.ndarray, block: np.ndarray) -> np.ndarray:
    """A pass that removes most of a column magnifies its rounding errors, so another follows."""
    for turn in range(_MOST_PASSES):
        overlap = known.T @ block
        rest = block - known @ overlap
        block = scipy.linalg.qr(rest, overwrite_a=True, mode="economic", check_finite=False)[0]
        if turn and np.square(overlap).sum() < 0.1:
            break
    return block


def _multiply(parts: list[scipy.sparse.csr_array], dense: np.ndarray) -> np.ndarray:
    """The product of a matrix whose rows are in `parts`, with a core for each part."""
    with ThreadPoolExecutor(len(parts)) as pool:
        return np.concatenate(list(pool.map(lambda part: part @ dense, parts)))


def _in_parts(matrix: scipy.sparse.csr_array, cores: int) -> list[scipy.sparse.csr_array]:
    cuts = np.searchsorted(matrix.indptr, np.linspace(0, matrix.nnz, cores + 1)[1:-1])
    return [matrix[start:stop] for start, stop in itertools.pairwise([0, *cuts, matrix.shape[0]])]
