"""Finds each text's nearest texts by their BM25 weights, in time that is linear in the texts."""

import numpy as np
from scipy import sparse

from trainer import threads
from trainer.compiled import compiled
from trainer.counting.cells import Array

# Tuned with the constants of `ranking`: 5 suit topics a little better, and known items worse.
_NEIGHBOURS = 10
# A text is compared only with a shortlist of those that its strongest terms lead to, and a term
# leads only to the texts in which it is strongest. This bounds the work for each text.
_SHORTLIST = 40
_TERMS_A_TEXT = 100
_TEXTS_A_TERM = 100
# A text with a higher cosine is a copy, and so no further evidence.
_COPY_COSINE = 0.9
_TEXTS_A_CALL = 512


def nearest_texts(weights: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
    """The neighbours of each text, without its copies.

    Args:
        weights: `[texts, terms]`, BM25's.

    Returns:
        Their `[texts, neighbours]` positions and cosines. A place that is left over has cosine 0.
    """
    units = weights.tocsr()
    norms = np.sqrt(units.power(2).sum(axis=1))
    units.data /= np.repeat(norms, np.diff(units.indptr))
    # Equal texts are compared as one, so that they get equal neighbours and crowd out no others.
    distinct, copy_of = _distinct_rows(units)
    units = units[distinct]
    is_shared = np.bincount(units.indices, minlength=units.shape[1]) > 1
    units = units[:, is_shared]

    terms = _strongest(units, _TERMS_A_TEXT)
    holders = _strongest(units.T.tocsr(), _TEXTS_A_TERM)

    def nearest(first: int) -> tuple[np.ndarray, np.ndarray]:
        rough = terms[first : first + _TEXTS_A_CALL] @ holders
        shortlists = _shortlists(first, rough.indptr, rough.indices, rough.data)
        cosines = _cosines(
            first, shortlists, units.indptr, units.indices, units.data, units.shape[1]
        )
        cosines[cosines > _COPY_COSINE] = 0
        best = np.argsort(-cosines, kind="stable")[:, :_NEIGHBOURS]
        return np.take_along_axis(shortlists, best, 1), np.take_along_axis(cosines, best, 1)

    calls = [(first,) for first in range(0, len(distinct), _TEXTS_A_CALL)]
    positions, cosines = map(np.concatenate, zip(*threads.run_all(nearest, calls), strict=True))
    return distinct[positions[copy_of]].astype(np.int32), cosines[copy_of]


def _distinct_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal rows, and for every row the index of its set."""
    fingerprints = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    _, firsts, sets = np.unique(fingerprints, return_index=True, return_inverse=True)
    return firsts, sets


def _strongest(matrix: sparse.csr_array, most: int) -> sparse.csr_array:
    """The matrix with only the `most` largest values of each row."""
    kept = matrix.copy()
    for row in np.flatnonzero(np.diff(kept.indptr) > most).tolist():
        values = kept.data[kept.indptr[row] : kept.indptr[row + 1]]
        values[np.argsort(-values, kind="stable")[most:]] = 0
    kept.eliminate_zeros()
    return kept


@compiled
def _shortlists(first: int, starts: Array, others: Array, products: Array) -> Array:
    """The `[rows, _SHORTLIST]` columns of each row's largest values in a sparse matrix.

    Args:
        first: the position of the text in the first row. A row's own position fills empty places.
        starts: row `r` has the `products[starts[r]:starts[r + 1]]` with those `others`.
    """
    out = np.empty((len(starts) - 1, _SHORTLIST), np.int32)
    for row, shortlist in enumerate(out):
        shortlist[:] = first + row
        largest = np.zeros(_SHORTLIST, np.float32)
        for at in range(starts[row], starts[row + 1]):
            if products[at] <= largest[-1]:
                continue
            place = _SHORTLIST - 1
            while place and largest[place - 1] < products[at]:
                largest[place], shortlist[place] = largest[place - 1], shortlist[place - 1]
                place -= 1
            largest[place], shortlist[place] = products[at], others[at]
    return out


@compiled
def _cosines(
    first: int, shortlists: Array, starts: Array, terms: Array, weights: Array, term_count: int
) -> Array:
    """The cosines of some texts, from the `first` on, with their shortlists; 0 with themselves.

    Args:
        starts: text `t` has the `terms[starts[t]:starts[t + 1]]`, with those `weights`.
    """
    out = np.zeros(shortlists.shape, np.float32)
    dense = np.zeros(term_count, np.float32)
    for row, shortlist in enumerate(shortlists):
        text = first + row
        for at in range(starts[text], starts[text + 1]):
            dense[terms[at]] = weights[at]
        for place, other in enumerate(shortlist):
            if other != text:
                cosine = np.float32(0)
                for at in range(starts[other], starts[other + 1]):
                    cosine += dense[terms[at]] * weights[at]
                out[row, place] = cosine
        for at in range(starts[text], starts[text + 1]):
            dense[terms[at]] = 0
    return out
