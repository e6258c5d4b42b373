import threading
import types

import numpy as np
import pytest
import scipy.sparse

from trainer import threads
from trainer.recommend.signals import links

pytestmark = pytest.mark.quick

LEFT = scipy.sparse.random_array((40, 30), density=0.3, rng=0, format="csr")


@pytest.mark.parametrize("cores", [1, 3])
def test_strongest_keeps_each_rows_largest_products(cores):
    whole = (LEFT @ LEFT.T).toarray()
    np.fill_diagonal(whole, 0)
    expected = whole * (whole >= np.sort(whole)[:, -5, None])
    with threads.limited_to(cores):
        found = links.strongest(LEFT, LEFT.T.tocsr(), 5)
    assert found.toarray() == pytest.approx(expected, abs=1e-5)


def test_a_limit_of_one_thread_is_kept(monkeypatch):
    workers = []
    monkeypatch.setattr(links, "_fill_rows", lambda *_: workers.append(threading.current_thread()))
    with threads.limited_to(1):
        links.strongest(LEFT, LEFT.T.tocsr(), 5)
    assert workers == [threading.current_thread()]


@pytest.mark.parametrize(("band_cells", "most_links"), [(10**6, 10**6), (25, 10**6), (25, 120)])
def test_neighbours_are_the_strongest_walks(monkeypatch, band_cells, most_links):
    monkeypatch.setattr(links, "_BAND_CELLS", band_cells)
    monkeypatch.setattr(links, "_MOST_LINKS", most_links)
    monkeypatch.setattr(links, "_RARE_CELLS", 2)
    filled = LEFT.toarray() > 0
    sizes = filled.sum(axis=0)
    shares = sizes / LEFT.nnz
    walks = (filled.T * filled.sum(axis=1) ** -1.25) @ filled
    walks *= np.outer(shares**-0.9 / LEFT.nnz, shares**-0.4)
    np.fill_diagonal(walks, 0)
    kept = np.maximum(np.ceil(min(20, most_links / LEFT.nnz) * sizes), 4).astype(int)

    model = types.SimpleNamespace(seen=(LEFT.indptr, LEFT.indices), columns=range(30))
    starts, targets, weights = links.neighbours(model)
    for column, row in enumerate(walks):
        own = slice(starts[column], starts[column + 1])
        assert weights[own] == pytest.approx(row[targets[own]], rel=1e-5)
        assert np.sort(weights[own]) == pytest.approx(np.sort(row[row > 0])[-kept[column] :], 1e-5)
