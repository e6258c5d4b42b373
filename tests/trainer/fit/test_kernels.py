"""The compiled loops against XLA's way."""

import numpy as np
import pytest
import tensorflow as tf

from trainer.fit.step import kernels, sparse


@pytest.mark.parametrize(("dim", "offsets"), [(1, 0), (37, 2), (64, 0)])
def test_they_agree_with_xla_and_with_themselves_on_any_threads(dim, offsets, monkeypatch):
    random = np.random.default_rng(dim)
    tables = [random.standard_normal((keys, dim + offsets), np.float32) for keys in (50, 70)]
    i, j = places = [tf.constant(random.integers(len(own), size=999), tf.int32) for own in tables]
    signs = np.float32(random.choice([-1, 1], (1, dim)))
    slopes = random.standard_normal(999, np.float32)
    theta, beta = tf.constant(tables[0][:, :dim]), tf.constant(tables[1][:, :dim] * signs)
    monkeypatch.setattr(kernels, "_WORK_A_THREAD", 1)

    results = []
    for cores in (1, 2, 5):
        monkeypatch.setattr(kernels, "cores", lambda cores=cores: cores)
        starts = [tf.ones(own.shape) * 2 for own in tables]
        products = kernels.paired_products(tables, signs, places)
        results.append([products, *kernels.add_slopes(starts, slopes, tables, signs, places)])
    for other in results[1:]:
        tf.nest.map_structure(np.testing.assert_array_equal, results[0], other)

    products, of_rows, of_columns = results[0]
    np.testing.assert_allclose(products, sparse.paired_products(theta, beta, i, j), atol=1e-4)
    of_theta = sparse.add_weighted(tf.zeros_like(theta), i, slopes, beta, j)
    of_beta = sparse.add_weighted(tf.zeros_like(beta), j, slopes, theta, i)
    for found, expected in ((of_rows, of_theta), (of_columns, of_beta * signs)):
        np.testing.assert_allclose(found, 2 + np.pad(expected, [(0, 0), (0, offsets)]), atol=1e-4)
