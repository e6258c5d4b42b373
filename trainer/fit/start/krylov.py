"""The leading singular vectors of a sparse matrix, by a randomized block Krylov method.

SciPy's solvers multiply by one vector at a time on one core, and spend that time reading the
matrix. Its PROPACK also misses repeated singular values without a warning, and fails on a matrix
of low rank. Here each pass over the matrix serves a block of vectors, on every core. See Musco and
Musco (2015), "Randomized Block Krylov Methods for Stronger and Faster Approximate Singular Value
Decomposition".
"""

import itertools
import operator

import numpy as np
import scipy.linalg
import scipy.sparse

from trainer import threads

# The vectors in a block. A row of a block is then two cache lines.
_BLOCK_SIZE = 32
# The search space has so many blocks more than its depth asks for.
_SPARE_BLOCKS = 8
_MAX_ORTHOGONALIZATIONS = 6
# The search squares the matrix, so float32 cannot tell a smaller share of the largest value from 0.
_MIN_RELATIVE_VALUE = 1e-4


def truncated_svd(
    matrix: scipy.sparse.csr_array, rank: int, depth: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The leading part of the singular value decomposition `U S Vᵀ` of a float32 matrix.

    Args:
        depth: the search space has about this many times `rank` directions. If that is all there
            are, the result is exact.

    Returns:
        `[rows, rank]` U, `[rank]` S and `[columns, rank]` V, with zeros past the matrix's own rank.
    """
    direct = _ThreadedMatrix(matrix)
    transposed = _ThreadedMatrix(matrix.T.tocsr())
    if matrix.shape[0] >= matrix.shape[1]:
        return _decompose(direct, transposed, rank, depth, seed)
    right, values, left = _decompose(transposed, direct, rank, depth, seed)
    return left, values, right


class _ThreadedMatrix:
    """A sparse matrix whose products run on every core, each with a like share of its cells."""

    def __init__(self, matrix: scipy.sparse.csr_array) -> None:
        self.shape = matrix.shape
        cells_before_cuts = np.linspace(0, matrix.nnz, threads.cores() + 1)[1:-1]
        edges = [0, *np.searchsorted(matrix.indptr, cells_before_cuts), matrix.shape[0]]
        self._bands = [matrix[start:stop] for start, stop in itertools.pairwise(edges)]

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        calls = [(band, dense) for band in self._bands]
        return np.concatenate(threads.run_all(operator.matmul, calls))


def _decompose(
    tall: _ThreadedMatrix, transposed: _ThreadedMatrix, rank: int, depth: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`truncated_svd` of a matrix that has at least as many rows as columns."""
    blocks = round(depth * rank / _BLOCK_SIZE) + _SPARE_BLOCKS
    size = min(tall.shape[1], _BLOCK_SIZE * blocks)
    basis, gram = _search_space(tall, transposed, size, np.random.default_rng(seed))

    found = min(rank, size)
    _, axes = scipy.linalg.eigh(gram, lower=False, driver="evd")
    right = np.zeros((len(basis), rank), np.float32)
    right[:, :found] = basis @ axes[:, ::-1][:, :found].astype(np.float32)
    del basis

    left = tall @ right
    values = np.sqrt(np.einsum("ij,ij->j", left, left, dtype=np.float64)).astype(np.float32)
    is_nonzero = values > _MIN_RELATIVE_VALUE * values[0]
    left *= is_nonzero / np.where(is_nonzero, values, 1)
    right *= is_nonzero
    return left, values * is_nonzero, right


def _search_space(
    tall: _ThreadedMatrix, transposed: _ThreadedMatrix, size: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal `[columns, size]` Q, and the upper triangle of `(A Q)ᵀ A Q`."""
    basis = np.empty((tall.shape[1], size), np.float32, order="F")
    gram = np.zeros((size, size))
    block = np.zeros((len(basis), _BLOCK_SIZE), np.float32)
    for start in range(0, size, _BLOCK_SIZE):
        stop = min(start + _BLOCK_SIZE, size)
        block = block[:, : stop - start]
        # A trace of noise supplies new directions where a matrix of low rank has none left.
        block += 1e-6 * (block.std() or 1) * random.standard_normal(block.shape, np.float32)
        block = _orthonormal_to(basis[:, :start], block)
        basis[:, start:stop] = block
        block = transposed @ (tall @ block)
        gram[:stop, start:stop] = basis[:, :stop].T @ block
    return basis, gram


def _orthonormal_to(known: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span what `block` adds to the `known` ones.

    A pass that removes most of a column magnifies its rounding errors, so another follows.
    """
    for passes in range(1, _MAX_ORTHOGONALIZATIONS + 1):
        overlap = known.T @ block
        residual = block - known @ overlap
        block, _ = scipy.linalg.qr(residual, overwrite_a=True, mode="economic", check_finite=False)
        if passes > 1 and np.square(overlap).sum() < 0.1:
            break
    return block
