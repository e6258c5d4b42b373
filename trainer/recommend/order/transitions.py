"""Makes the links and the vectors of `Transitions` from sequences.

The constants were chosen on the validation items of Beauty and of the shop.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from trainer.recommend.order.counting import NearbyCounter
from trainer.recommend.order.sequences import Sequences
from trainer.recommend.order.stored import Transitions
from trainer.recommend.signals.links import Matrix, as_links

# An event counts towards those up to 10 places away, by a power of the distance.
_PLACE_WEIGHTS = np.arange(1, 11) ** -0.7
# A row's distinct columns are `together` up to so many places apart, by a power of their number.
_TOGETHER = 50
_ROW_POWER = -0.7
# A link is its count times these powers of its source's events and of its target's.
_POWERS = -0.5, -0.2
_TOGETHER_POWERS = -0.6, -0.3

# With `popularity`, the links of `chain` give the log probabilities of a Markov chain that has seen
# this many further steps from each column, to others by their popularity.
_SMOOTHING = 10.0

# A large catalogue's vectors are shorter, so that a table has at most `_MOST_NUMBERS`.
_DIM = 64
_LEAST_DIM = 16
_MOST_NUMBERS = 2**23
_ITERATIONS = 6
# This share of the median degree is added to each, or the leading vectors are of tiny cliques.
_REGULARIZATION = 0.3


def find_transitions(
    sequences: Sequences, width: int, has_sessions: bool, kinship: Matrix | None
) -> Transitions:
    """All that the signals need, but for the levels that depend on time.

    Args:
        width: the number of columns.
        has_sessions: whether the visits are the user's own. The order within them is then kept
            apart from that across them, which a guess from pauses would not justify.
        kinship: `[width, width]`, the likeness of the columns' features, if they have any.
    """
    sizes = np.bincount(sequences.columns, minlength=width).astype(np.float32) + 1
    counter = NearbyCounter(sequences.columns, width)
    groups = sequences.visits if has_sessions else sequences.rows
    ranking = sizes ** _POWERS[1]
    counts = {
        "next": counter.count([1], _PLACE_WEIGHTS[:1], groups, ranking),
        "after": counter.count([1], _PLACE_WEIGHTS, groups, ranking),
        "before": counter.count([-1], _PLACE_WEIGHTS, groups, ranking),
    }
    if has_sessions:
        counts["later"] = counter.count([1], _PLACE_WEIGHTS, sequences.rows, ranking, groups)
    links = {kind: _scaled(matrix, sizes, _POWERS) for kind, matrix in counts.items()}
    links["same_row"] = _together(sequences, width)
    if sequences.is_dated:
        links["same_visit"] = _together(sequences.by_visit(), width)

    sources = _unit(_leading_vectors(counts["after"] + counts["after"].T))
    targets = _unit(counts["before"] @ sources)
    levels = {"popularity": np.log(sizes)}
    if kinship is not None:
        is_new = sizes == 1
        levels["new"] = is_new.astype(np.float32)
        levels["popularity"][is_new] = levels["popularity"][~is_new].mean()
        from_sold = _diagonal(~is_new) @ kinship
        links["kinship"] = from_sold @ _diagonal(~is_new)
        links["new_kinship"] = from_sold @ _diagonal(is_new)
        for vectors in (sources, targets):
            vectors[is_new] = _unit(links["new_kinship"].T @ vectors)[is_new]
        links["kinship"] += links["new_kinship"].T

    stored = {
        kind: as_links(matrix * np.float32(1 / matrix.data.mean()))
        for kind, matrix in links.items()
        if matrix.nnz
    }
    if counts["next"].nnz:
        stored["chain"] = as_links(counts["next"] @ _diagonal(sizes.sum() / sizes / _SMOOTHING))
    return Transitions(stored, sources, targets, levels)


def _together(sequences: Sequences, width: int) -> Matrix:
    """The links between the columns of one row, whatever their order."""
    distinct = sequences.only(~sequences.is_repeat(sequences.rows))
    sizes = np.bincount(distinct.columns, minlength=width).astype(np.float32) + 1
    row_sizes = np.minimum(np.diff(distinct.row_starts), 2 * _TOGETHER)
    counts = NearbyCounter(distinct.columns, width).count(
        directions=[1, -1],
        weights=np.ones(_TOGETHER),
        within=distinct.rows,
        ranking=sizes ** _TOGETHER_POWERS[1],
        emphasis=(row_sizes**_ROW_POWER)[distinct.rows],
    )
    return _scaled(counts, sizes, _TOGETHER_POWERS)


def _leading_vectors(counts: Matrix) -> np.ndarray:
    """`[width, dim]`: about the leading eigenvectors of symmetric counts, by subspace iteration."""
    width = counts.shape[0]
    dim = min(max(_LEAST_DIM, min(_DIM, _MOST_NUMBERS // width)), width)
    if not counts.nnz:
        return np.zeros((width, dim), np.float32)
    degrees = counts.sum(axis=1)
    degrees += _REGULARIZATION * np.median(degrees[degrees > 0])
    walk = _scaled(counts, degrees, (-0.5, -0.5))
    vectors = np.random.default_rng(0).standard_normal((width, dim), np.float32)
    for _ in range(_ITERATIONS):
        vectors = walk @ (walk @ vectors + 0.5 * vectors)  # this favours positive eigenvalues
        variances, axes = scipy.linalg.eigh((vectors.T @ vectors).astype(float))
        whitening = axes / np.sqrt(np.maximum(variances, 1e-6 * variances[-1]))
        vectors = vectors @ whitening.astype(np.float32)
    return vectors


def _scaled(counts: Matrix, sizes: np.ndarray, powers: tuple[float, float]) -> Matrix:
    """The counts, each times a power of its row's size and one of its column's."""
    return _diagonal(sizes ** powers[0]) @ counts @ _diagonal(sizes ** powers[1])


def _diagonal(values: np.ndarray) -> Matrix:
    return scipy.sparse.diags_array(values.astype(np.float32), format="csr")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
