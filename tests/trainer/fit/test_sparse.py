import numpy as np
import pytest
import tensorflow as tf

from trainer.fit.step import sparse

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("cells", [1, 8, 21])
def test_runs_of_cells_give_the_plain_products(cells, monkeypatch):
    monkeypatch.setattr(sparse, "_RUN_NUMBERS", 32)
    random = np.random.default_rng(cells)
    rows, columns = (random.standard_normal((keys, 4), np.float32) for keys in (5, 7))
    i, j = (random.integers(keys, size=cells, dtype=np.int32) for keys in (5, 7))
    weights = random.standard_normal(cells, np.float32)
    products = sparse.paired_products(*map(tf.constant, (rows, columns, i, j)))
    np.testing.assert_allclose(products, (rows @ columns.T)[i, j], atol=1e-5)
    grid = np.zeros((5, 7))
    np.add.at(grid, (i, j), weights)
    sums = sparse.add_weighted(*map(tf.constant, (rows, i, weights, columns, j)))
    np.testing.assert_allclose(sums, rows + grid @ columns, atol=1e-5)
