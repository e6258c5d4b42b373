import threading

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
