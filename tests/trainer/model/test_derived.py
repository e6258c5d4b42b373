"""A text's contexts are computed from its other tables, and answer as if they were stored."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
import tensorflow as tf

from tests.trainer import samples
from trainer import load

pytestmark = pytest.mark.quick

SIZE, DIM = 4000, 64
WORDS = [f"w{number}" for number in range(SIZE)]


def text_factors(is_tied):
    """The contexts' vectors are their factors, mapped and centred, as training makes them."""
    random = np.random.default_rng(0)
    vectors, theta, beta = random.normal(size=(3, SIZE, DIM)).astype(np.float32)
    theta[:, 5] = beta[:, 5] = 0  # an axis that training left unused
    if is_tied:
        beta = theta * random.choice(np.float32([-1, 1]), DIM)
    contexts = beta @ random.normal(size=(DIM, DIM)).astype(np.float32)
    contexts -= contexts.mean(axis=0)
    model = samples.text_factors(WORDS, dim=DIM)
    rows = dataclasses.replace(model.rows, vectors=vectors, factors=theta)
    columns = dataclasses.replace(model.columns, vectors=contexts, factors=beta)
    return dataclasses.replace(model, rows=rows, columns=columns)


def tables_in(folder):
    """The size of a model's variables and arrays, in units of one table."""
    files = [*folder.glob("variables/*"), *folder.rglob("*.npy")]
    return sum(file.stat().st_size for file in files) / (SIZE * DIM * 4)


@pytest.fixture(scope="module", params=[True, False], ids=["tied", "untied"])
def saved(request):
    factors = text_factors(is_tied=request.param)
    return factors, samples.saved(factors), 2 if request.param else 3


def nearest_contexts(factors, position):
    vectors = factors.columns.vectors.astype(np.float64)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = units @ units[position]
    return [(WORDS[index], cosines[index]) for index in np.argsort(-cosines)[1:6]]


def scores(factors):
    """μ of the word `w3` with every context."""
    rows, columns = factors.rows, factors.columns
    return columns.factors @ rows.factors[3] + rows.biases[3] + columns.biases


def test_only_the_tables_that_follow_from_no_other_are_stored(saved):
    factors, path, stored_tables = saved
    assert stored_tables < tables_in(path) < stored_tables + 0.8
    columns = load(path).columns
    np.testing.assert_array_equal(columns.factors, factors.columns.factors, strict=True)
    np.testing.assert_allclose(columns.vectors, factors.columns.vectors, atol=3e-5, strict=True)


def test_queries_answer_without_computing_a_table(saved):
    factors, path, _ = saved
    model = load(path)
    model.score("w0", "w0")  # builds the indices of the keys
    tracemalloc.start()
    nearest = model.similar("w7", side="column", top=5)
    model.analogy("w1", "w2", "w3", method="3cosmul", side="column")
    vector, score = model.vectors("w7", side="column"), model.score("w3", "w7")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < factors.columns.vectors.nbytes / 2
    samples.assert_same_ranking(nearest, nearest_contexts(factors, 7))
    np.testing.assert_array_equal(vector, model.columns.vectors[7])
    np.testing.assert_allclose(score, scores(factors)[7], rtol=1e-5)


def test_the_signatures_compute_them_too(saved):
    factors, path, _ = saved
    served = tf.saved_model.load(path).signatures
    keys, top = tf.constant(["w7", "unknown"]), tf.constant(5)
    vectors = served["column_vectors"](keys=keys)["vectors"]
    np.testing.assert_array_equal(vectors, [load(path).columns.vectors[7], np.zeros(DIM)])

    nearest = served["column_neighbours"](keys=keys, top=top)
    ranking = list(zip(nearest["keys"].numpy().astype(str), nearest["scores"], strict=True))
    samples.assert_same_ranking(ranking, nearest_contexts(factors, 7))

    pairs = served["score"](rows=tf.constant(["w3", "w3"]), columns=keys)["scores"]
    np.testing.assert_allclose(pairs, [scores(factors)[7], np.nan], rtol=1e-5)
    best = served["recommend"](rows=tf.constant(["w3"]), top=top)["scores"]
    np.testing.assert_allclose(best, np.sort(scores(factors))[::-1][:5], rtol=1e-5)


def test_one_number_that_does_not_follow_keeps_its_table_stored():
    factors = text_factors(is_tied=True)
    factors.columns.factors[-2, 0] += 1e-6
    factors.columns.vectors[-2, 0] += 0.01
    columns = load(samples.saved(factors)).columns
    np.testing.assert_array_equal(columns.factors, factors.columns.factors)
    np.testing.assert_array_equal(columns.vectors, factors.columns.vectors)
