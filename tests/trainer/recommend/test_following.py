"""The compiled loop that follows links, against SciPy's product."""

import numpy as np
import pytest
import scipy.sparse

from trainer import threads
from trainer.recommend.signals.following import follow_links
from trainer.recommend.signals.stored import Links


@pytest.mark.parametrize("cores", [1, 3])
def test_it_is_the_product_of_the_past_and_the_links(cores):
    random = np.random.default_rng(0)
    past = scipy.sparse.random_array((40, 25), density=0.2, rng=random, dtype=np.float32)
    links = scipy.sparse.random_array((25, 25), density=0.3, rng=random, dtype=np.float32).tocsr()
    stored = Links(links.indptr, links.indices, links.data)
    with threads.limited_to(cores):
        sums = follow_links(past.row, past.col, past.data, stored, past.shape)
    np.testing.assert_allclose(sums, past.toarray() @ links.toarray(), rtol=1e-5)
