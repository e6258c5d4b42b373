"""The leading singular vectors of a sparse matrix, by a randomized block Krylov method.

SciPy's solvers multiply by one vector at a time on one core, and spend that time reading the
matrix. Here each pass over it serves a block of vectors, on every core. See Musco and Musco (2015),
"Randomized Block Krylov Methods for Stronger and Faster Approximate Singular Value Decomposition".
"""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import scipy.linalg
import scipy.sparse

# A row of a block is two cache lines, and its sum stays in registers.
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
    sides = [matrix, matrix.T.tocsr()]
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall, wide = sides[::-1] if is_wide else sides
    size = min(tall.shape[1], _BLOCK * (round(depth * rank / _BLOCK) + _SPARE_BLOCKS))
    basis, gram = _search_space(tall, wide, size, np.random.default_rng(seed), cores)

    found = min(rank, size)
    axes = scipy.linalg.eigh(gram, lower=False, driver="evd")[1][:, ::-1][:, :found]
    right = np.zeros((tall.shape[1], rank), np.float32)
    right[:, :found] = basis @ axes.astype(np.float32)
    del basis
    left = _multiply(tall, right, cores)
    values = np.sqrt(np.einsum("ij,ij->j", left, left, dtype=np.float64)).astype(np.float32)
    # The search squares the matrix, so float32 cannot tell smaller values from 0.
    real = values > 1e-4 * values[0]
    left *= real / np.where(real, values, 1)
    right *= real
    return (right, values * real, left) if is_wide else (left, values * real, right)


def _search_space(
    tall: scipy.sparse.csr_array,
    wide: scipy.sparse.csr_array,
    size: int,
    random: np.random.Generator,
    cores: int,
) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal `[columns, size]` Q, and the upper triangle of `(A Q)ᵀ A Q`."""
    basis = np.empty((tall.shape[1], size), np.float32, order="F")
    gram = np.zeros((size, size))
    block = np.zeros((len(basis), _BLOCK), np.float32)
    for start in range(0, size, _BLOCK):
        stop, known = min(start + _BLOCK, size), basis[:, :start]
        block = block[:, : stop - start]
        # A trace of noise supplies new directions where a matrix of low rank has none left.
        block += 1e-6 * (block.std() or 1) * random.standard_normal(block.shape, np.float32)
        basis[:, start:stop] = block = _orthonormal_to(known, block)
        block = _multiply(wide, _multiply(tall, block, cores), cores)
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


def _multiply(matrix: scipy.sparse.csr_array, dense: np.ndarray, cores: int) -> np.ndarray:
    """`matrix @ dense`, with an equal share of the filled cells on each core."""
    cuts = np.searchsorted(matrix.indptr, np.linspace(0, matrix.nnz, cores + 1)[1:-1])
    spans = list(zip([0, *cuts], [*cuts, matrix.shape[0]], strict=True))
    arrays = matrix.indptr, matrix.indices, matrix.data
    result = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    block, product = (np.zeros((n, _BLOCK), np.float32) for n in matrix.shape[::-1])
    with ThreadPoolExecutor(cores) as pool:
        for start in range(0, dense.shape[1], _BLOCK):
            width = min(_BLOCK, dense.shape[1] - start)
            block[:, :width] = dense[:, start : start + width]
            list(pool.map(lambda span: _multiply_rows(*arrays, block, product, *span), spans))
            result[:, start : start + width] = product[:, :width]
    return result


@numba.njit(nogil=True, cache=True, fastmath=True)
def _multiply_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    block: np.ndarray,
    product: np.ndarray,
    first: int,
    stop: int,
) -> None:
    total = np.empty(_BLOCK, np.float32)
    for row in range(first, stop):
        total[:] = 0
        for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value, column = values[cell], np.uint64(columns[cell])
            for place in range(_BLOCK):
                total[place] += value * block[column, place]
        for place in range(_BLOCK):
            product[row, place] = total[place]
