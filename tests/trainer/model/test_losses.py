"""The comparison models' losses against their formulas and SciPy, and where they converge."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import special, stats
from tensorflow_probability.python import bijectors as tfb
from tensorflow_probability.python import distributions as tfd

import trainer
from tfp_lambert import LambertWSkew
from trainer.counting.kinds import Kind
from trainer.model.likelihoods import find_likelihood
from trainer.model.scorer import Cells

PRODUCTS = np.array([-3.0, -0.5, 0.0, 1.0, 2.5, 9.0])
ROW_BIAS, COLUMN_BIAS, SHAPE = 0.7, -0.2, 0.4
MU = PRODUCTS + ROW_BIAS + COLUMN_BIAS
X = np.array([1.0, 2.0, 5.0, 1.0, 30.0, 9000.0])
NEGATIVES = np.exp(ROW_BIAS + COLUMN_BIAS) * np.log(special.expit(-PRODUCTS))
SCIPY = {
    "poisson": stats.poisson(np.exp(MU)),
    "negbin": stats.nbinom(SHAPE, SHAPE / (SHAPE + np.exp(MU))),
    "skipgram": stats.poisson(np.exp(MU)),
}
LOSSES = {
    "swivel": ((0.1 + 0.25 * X**0.5) * (MU - np.log(X)) ** 2 / 2, np.logaddexp(0, MU)),
    "glove": (np.minimum(1, X / 10) ** 0.75 * (MU - np.log(X)) ** 2, None),
    "sgns": (-X * np.log(special.expit(PRODUCTS)) - NEGATIVES, -NEGATIVES),
    **{name: (-exact.logpmf(X), -exact.logpmf(0)) for name, exact in SCIPY.items()},
}


def likelihood(name, kind="text"):
    return find_likelihood(name, Kind(kind))({})


def cells(products):
    def number(value):
        return tf.constant(value, tf.float32)

    shared = {"log_shape": number(np.log(SHAPE))}
    return Cells(
        number(products), {"bias": number(ROW_BIAS)}, {"bias": number(COLUMN_BIAS)}, shared
    )


@pytest.mark.parametrize("kind", ["text", "counts"])
@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.quick
def test_a_loss_is_its_formula(name, kind):
    model, (filled, empty) = likelihood(name, kind), LOSSES[name]
    losses = model.filled_loss(cells(PRODUCTS), tf.constant(X, tf.float32))
    np.testing.assert_allclose(losses, filled, rtol=5e-4)
    assert model.has_empty_loss == (empty is not None)
    if model.has_empty_loss:
        np.testing.assert_allclose(model.empty_loss(cells(PRODUCTS)), empty, rtol=1e-5)
        assert model.empty_loss(cells(-1e4)) == 0


@pytest.mark.parametrize("name", LOSSES)
def test_a_wild_score_has_a_finite_gradient_that_points_back(name):
    wild = cells([-200.0, 200.0])
    with tf.GradientTape() as tape:
        tape.watch(wild.products)
        losses = likelihood(name).filled_loss(wild, tf.constant(3.0))
    gradients = tape.gradient(losses, wild.products).numpy()
    assert np.isfinite([losses, gradients**2]).all()
    assert gradients[0] < 0 < gradients[1]


@pytest.mark.parametrize("name", SCIPY)
def test_a_probability_model_gives_its_distribution(name):
    distribution = likelihood(name, "counts").distribution(cells(PRODUCTS))
    np.testing.assert_allclose(distribution.log_prob(X), SCIPY[name].logpmf(X), rtol=5e-4)
    levels = np.float32([[0.05], [0.5], [0.95]])
    np.testing.assert_allclose(distribution.quantile(levels), SCIPY[name].ppf(levels), rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("lmf", "text", {}),
        ("lmf", "counts", {"discrete": False}),
        ("real", "real", {"centre": 1.0, "unit": 2.0}),
        ("real", "real", {"centre": 1.0, "unit": 2.0, "range": "0,10000", "step": 0.0}),
    ],
)
def test_a_filled_cells_loss_is_that_of_the_chain_of_bijectors(name, kind, settings):
    model = find_likelihood(name, Kind(kind), settings.get("range"))(settings)
    shared = {"slope": 0.3, "intercept": 1.0, "raw_skewness": 0.5, "log_freedom": 1.0}
    shared |= {"log_scale": 0.0, "shift": 0.0, "stretch": 0.0}
    side = {"bias": tf.constant(0.25), "size": tf.constant(0.1)}
    shared = {name: tf.constant(value) for name, value in shared.items()}
    filled = Cells(tf.constant(PRODUCTS, tf.float32), side, side, shared)

    distribution = model.filled_distribution(filled)
    assert isinstance(distribution, tfd.TransformedDistribution)
    steps = [type(step) for step in distribution.bijector.bijectors]
    assert steps == [tfb.Shift, tfb.Scale, LambertWSkew]
    plain = tfd.TransformedDistribution(distribution.distribution, distribution.bijector)
    values = np.float32(X)
    if name == "lmf":
        log_nonzero = np.log(-np.expm1(-np.exp(MU)))
        expected = log_nonzero + plain.log_prob(np.log(values)) - np.log(values)
    else:
        expected = plain.log_prob(values)
    np.testing.assert_allclose(model.filled_loss(filled, tf.constant(values)), -expected, rtol=1e-5)


def test_negbin_starts_near_the_true_shape():
    random = np.random.default_rng(0)
    counts = trainer.count_table(random.negative_binomial(0.05, 0.05 / 4.05, (400, 300)))
    assert np.exp(likelihood("negbin").shared(counts)["log_shape"]) == pytest.approx(0.05, rel=0.3)


def full_rank_products(counts, name, **options):
    model = trainer.MatrixFactorization(
        counts, max(counts.shape), name, prior=0, learning_rate=0.3, **options
    )
    model.compile(steps_per_execution=1000)
    model.fit(counts.dataset().cache().repeat(), epochs=1, steps_per_epoch=1000, verbose=0)
    factors = model.factorization()
    return factors.rows.factors @ factors.columns.factors.T


@pytest.fixture(scope="module", params=["text", "table"])
def full(request):
    """Counts with no empty cell, whose optimum is finite."""
    random = np.random.default_rng(1)
    if request.param == "table":
        return trainer.count_table(random.integers(2, 40, (7, 9)))
    pairs = [[f"w{i}", f"w{j}"] for i in range(8) for j in range(i + 1)]
    return trainer.count_tokens([pair for pair in pairs for _ in range(random.integers(2, 40))])


def test_sgns_converges_to_shifted_pmi(full):
    x = full.to_scipy().toarray()
    pmi = np.log(x * x.sum() / np.outer(x.sum(axis=1), x.sum(axis=0)))
    np.testing.assert_allclose(
        full_rank_products(full, "sgns", shift=5), pmi - np.log(5), atol=0.01
    )


def test_skipgram_converges_to_log_counts_up_to_a_constant_a_row(full):
    gaps = full_rank_products(full, "skipgram") - np.log(full.to_scipy().toarray())
    assert np.ptp(gaps, axis=1).max() < 0.01
