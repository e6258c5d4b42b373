"""The filled cells' products, by compiled loops and by XLA's runs, against dense products."""

import numpy as np
import pytest
import tensorflow as tf

from trainer.fit.step import fused, kernels, sparse

pytestmark = pytest.mark.quick


def products_and_gradients(way, dim, cells):
    """What this module's two functions give for random cells, once it has been checked."""
    random = np.random.default_rng(cells)
    rows = random.standard_normal((50, dim), np.float32)
    columns = random.standard_normal((70, dim), np.float32)
    places = [random.integers(keys, size=cells, dtype=np.int32) for keys in (50, 70)]
    in_products = random.standard_normal(cells, np.float32)
    grid = np.zeros((50, 70))
    np.add.at(grid, tuple(places), in_products)

    tensors = tf.nest.map_structure(tf.constant, ([rows, columns], places))
    starts = [tf.fill(rows.shape, 2.0), tf.fill(columns.shape, 2.0)]
    products = way.paired_products(*tensors)
    in_rows, in_columns = way.add_gradients(starts, tf.constant(in_products), *tensors)
    np.testing.assert_allclose(products, (rows @ columns.T)[tuple(places)], atol=1e-4)
    np.testing.assert_allclose(in_rows, 2 + grid @ columns, atol=1e-4)
    np.testing.assert_allclose(in_columns, 2 + grid.T @ rows, atol=1e-4)
    return products, in_rows, in_columns


@pytest.mark.parametrize("cells", [1, 8, 21])
@pytest.mark.parametrize("way", [sparse, fused])
def test_runs_of_any_length_give_the_plain_products(way, cells, monkeypatch):
    monkeypatch.setattr(way, "_RUN_NUMBERS", 32)
    products, _, _ = products_and_gradients(way, 4, cells)
    assert products.shape == [cells]


@pytest.mark.parametrize("dim", [1, 37, 64])
def test_the_loops_give_the_same_bits_on_any_number_of_threads(dim, monkeypatch):
    monkeypatch.setattr(kernels, "_WORK_A_THREAD", 1)
    results = []
    for cores in (1, 2, 5):
        monkeypatch.setattr(kernels, "cores", lambda cores=cores: cores)
        results.append(products_and_gradients(kernels, dim, 999))
    for other in results[1:]:
        tf.nest.map_structure(np.testing.assert_array_equal, results[0], other)
