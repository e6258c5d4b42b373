import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import trainer


def factorize(counts, **options):
    return trainer.MatrixFactorization(counts, likelihood="svd", **options).factorization()


def clipped(counts, shift, smoothing):
    x = counts.to_scipy().toarray()
    contexts = x.sum(axis=0) ** smoothing
    expected = shift * np.outer(x.sum(axis=1), contexts / contexts.sum()) if shift else 1
    return np.log(np.maximum(x / expected, 1))


def products(factors):
    return factors.rows.factors @ factors.columns.factors.T


@pytest.mark.parametrize(
    "options", [{"shift": 0}, {"shift": 1, "smoothing": 1}, {"shift": 2, "smoothing": 0.75}]
)
def test_it_is_the_best_approximation_of_the_clipped_matrix(text_counts, options):
    left, values, right = np.linalg.svd(clipped(text_counts, **{"smoothing": 1, **options}))
    factors = factorize(text_counts, dim=10, **options)
    np.testing.assert_allclose(
        products(factors), left[:, :10] * values[:10] @ right[:10], atol=2e-3
    )
    np.testing.assert_allclose((factors.rows.factors**2).sum(axis=0), values[:10], rtol=1e-4)


@pytest.mark.parametrize("shape", [(5, 40), (40, 5), (1, 3)])
def test_more_dimensions_than_a_table_has_give_it_back(shape):
    counts = trainer.count_table(np.random.default_rng(0).integers(2, 50, shape))
    factors = factorize(counts, dim=12, shift=0)
    assert factors.rows.vectors.shape == (shape[0], 12)
    np.testing.assert_allclose(products(factors), clipped(counts, 0, 1), atol=1e-3)


def decompose(matrix, **options):
    """The model of a table whose log counts are this sparse matrix of positive values."""
    table = scipy.sparse.csr_array(matrix, dtype=np.float64, copy=True)
    table.data = np.exp(table.data)
    return factorize(trainer.count_table(table), shift=0, **options)


def singular_values(factors):
    return (factors.rows.factors**2).sum(axis=0)


def test_a_search_space_smaller_than_the_matrix_finds_the_singular_values():
    matrix = scipy.sparse.random_array((700, 900), density=0.02, rng=np.random.default_rng(0))
    factors = decompose(matrix, dim=40, preset="best")
    values = singular_values(factors)
    np.testing.assert_allclose(values, np.linalg.svdvals(matrix.toarray())[:40], rtol=1e-3)
    for side in (factors.rows, factors.columns):
        axes = side.factors / np.sqrt(values)
        np.testing.assert_allclose(axes.T @ axes, np.eye(40), atol=1e-4)


@pytest.mark.parametrize("diagonal", [[3.0, 2.0], [1.0] * 50])
def test_low_rank_and_repeated_values_do_not_derail_the_search(diagonal):
    matrix = np.diag(np.pad(diagonal, (0, 600 - len(diagonal))))
    factors = decompose(matrix, dim=60)
    assert factors.rows.factors.shape == (600, 60)
    np.testing.assert_allclose(products(factors), matrix, atol=1e-3)


def test_each_of_many_equal_blocks_gets_its_singular_value():
    block = np.random.default_rng(0).random((30, 30))
    factors = decompose(np.kron(np.eye(30), block), dim=60)
    expected = np.repeat(np.linalg.svdvals(block)[:2], 30)
    np.testing.assert_allclose(singular_values(factors), expected, rtol=1e-3)


def test_the_same_seed_gives_the_same_vectors_on_any_cores(text_counts, tmp_path):
    options = {"model": "svd", "dim": 5, "seed": 3}
    one = trainer.train(text_counts, tmp_path / "one", threads=1, **options)
    three = trainer.train(text_counts, tmp_path / "three", threads=3, **options)
    np.testing.assert_array_equal(one.rows.vectors, three.rows.vectors)


def test_memory_follows_the_filled_cells():
    words = 10_000
    counts = trainer.count_tokens([[f"w{n}" for n in range(words)]], min_count=1, window=1)
    factorize(counts, dim=1)  # imports and compiles
    tracemalloc.start()
    factorize(counts, dim=4, preset="fast")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < words**2 * 4 / 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 3}, "--epochs does not apply to --model svd"),
        ({"learning_rate": 0.1}, "--learning-rate does not apply"),
        ({"prior": 1.0}, "--prior does not apply"),
        ({"strategy": "mirrored"}, "--strategy does not apply"),
        ({"block_size": 64}, "--block-size does not apply"),
        ({"shift": 0, "smoothing": 0.75}, "--smoothing does not apply"),
        ({"shift": 1e6}, "Lower --shift"),
    ],
)
def test_what_cannot_apply_is_an_error(text_counts, tmp_path, options, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.train(text_counts, tmp_path / "model", model="svd", **options)
    assert not (tmp_path / "model").exists()


def test_log_counts_of_a_table_of_ones_are_refused():
    with pytest.raises(trainer.InputError, match="No count is above 1"):
        factorize(trainer.count_table(np.eye(4)), shift=0)
