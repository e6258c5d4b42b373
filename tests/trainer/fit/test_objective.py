"""The hand-written chain rule against autodiff of the whole matrix's log-posterior."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

import trainer
from trainer.counting.kinds import Kind
from trainer.counting.selection import is_selected
from trainer.model.encoder import Encoded, TableEncoder
from trainer.model.likelihoods import likelihoods_for
from trainer.model.prior import PRECISION, GaussianPrior
from trainer.model.scorer import Scorer

EVERY_MODEL = [(kind, name) for kind in Kind for name in likelihoods_for(kind) if name != "svd"]


@pytest.fixture
def uncompiled():
    """XLA would take longer to compile a small model's programs than Python takes to run them."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


@pytest.fixture(scope="module")
def small():
    random = np.random.default_rng(0)
    values = random.poisson(4, (20, 14)) * (random.random((20, 14)) < 0.5)
    words = [f"w{n}" for n in random.zipf(1.3, 300) % 20]
    return {
        Kind.TEXT: trainer.count_tokens([words], min_count=1, window=2),
        Kind.COUNTS: trainer.count_table(values),
        Kind.REAL: trainer.count_table(np.where(values, np.log1p(values), np.nan), real=True),
    }


def unclipped(counts, name, **options):
    """Away from its start, where offsets and their priors' gradients are 0."""
    model = trainer.MatrixFactorization(counts, 3, name, clip=1e30, **options)
    random = np.random.default_rng(1)
    for variable in model.trainable_weights:
        nudge = random.normal(0, 0.1, variable.shape)
        nudge[0] *= variable.name == "shared"
        variable.assign_add(np.float32(nudge))
    return model


def by_autodiff(model, noises=(None, None)):
    """The likelihood's loss, and the whole objective's gradient in each variable."""
    counts, model_config, tables = model.counts, model.model_config, model.tables
    matrix = counts.to_scipy().toarray().astype(np.float32)
    filled, observed = matrix != 0, np.ones(counts.shape, bool)
    if counts.selection:
        salts = counts.selection.salts(counts.shape, counts.symmetric)
        observed = is_selected(salts[0][:, None], salts[1], counts.selection.bounds)
    with tf.GradientTape() as tape:
        sides, log_prior = [], 0.0
        for encoder, side, noise in zip(model_config.encoders, tables.sides, noises, strict=True):
            weights, constants = (variable.value[1:] for variable in side)
            sides.append(encoder.encode(weights, constants, noise))
            prior = GaussianPrior(encoder).log_density(weights, sides[-1].parameters[PRECISION])
            log_prior += tf.reduce_sum(prior)
        columns = Encoded(sides[1].factors * tables.signs.value, sides[1].parameters)
        shared = {name: tables.shared.value[0, at] for at, name in enumerate(model_config.shared)}
        cells, likelihood = (
            Scorer(model_config.terms).grid(sides[0], columns, shared),
            model_config.likelihood,
        )
        empty = likelihood.empty_loss(cells) if likelihood.has_empty_loss else 0.0
        losses = tf.where(filled, likelihood.filled_loss(cells, tf.where(filled, matrix, 1)), empty)
        # Tied sides make a cell and its mirror image one observation.
        half = 0.5 if model_config.training.tied else 1.0
        loss = half * tf.reduce_sum(tf.where(observed, losses, 0.0))
        objective = loss - half * log_prior
    return float(loss), tape.gradient(objective, {v.name: v.value for v in model.trainable_weights})


def shard_gradients(model, shard):
    """What `train_step` finds: the loss, and the objective's dense gradient in each variable."""
    with tf.GradientTape() as tape:
        x, y, y_pred, sample_weight = model.forward(shard, training=True)
        loss = model.compute_loss(x, y, y_pred, sample_weight)
        objective = loss + x["prior"]
    variables = {variable.name: variable for variable in model.trainable_weights}
    return loss, tf.nest.map_structure(tf.convert_to_tensor, tape.gradient(objective, variables))


def by_shards(model, dataset, kernels=False):
    """The sum of `shard_gradients` over an epoch. Without `kernels`, it is all XLA's way."""
    shards = list(dataset)
    if not kernels:
        shards = [{key: shard[key] for key in shard.keys() - {"for_kernels"}} for shard in shards]
    if model.updates_per_step == 2:
        shards += [shard | {"rows": shard["columns"], "columns": shard["rows"]} for shard in shards]
    results = [shard_gradients(model, shard) for shard in shards]
    return tf.nest.map_structure(lambda *parts: np.sum(parts, axis=0, dtype=float), *results)


def assert_alike(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=1e-4)
    for name, gradient in expected[1].items():
        np.testing.assert_allclose(found[1][name], gradient, rtol=2e-3, atol=5e-3, err_msg=name)


@pytest.mark.parametrize(("kind", "name"), EVERY_MODEL)
def test_an_epoch_of_shards_sums_to_the_log_posterior(small, kind, name, uncompiled):
    model = unclipped(small[kind], name)
    assert_alike(by_shards(model, small[kind].dataset(block_size=15)), by_autodiff(model))


@pytest.mark.parametrize("mode", ["dense", "sampled"])
@pytest.mark.parametrize(
    ("kind", "options"), [("text", {}), ("text", {"smoothing": 0.75}), ("counts", {})]
)
def test_held_out_cells_cost_nothing_in_either_mode(small, kind, options, mode, uncompiled):
    counts = small[kind].split(0.3)[0]
    model = unclipped(counts, "lmf", **options)
    dataset = counts.dataset(mode=mode, block_size=15)  # so small that every key is drawn
    assert_alike(by_shards(model, dataset), by_autodiff(model))


@pytest.mark.parametrize(
    ("kind", "name"), [("counts", "lmf"), ("real", "real"), ("counts", "negbin")]
)
def test_a_draw_from_the_posterior_has_the_gradient_of_the_bound(small, kind, name, uncompiled):
    model = unclipped(small[kind], name, posterior=True)
    dataset = small[kind].dataset(block_size=100)
    # Before the first update, a model with the seed 0 draws each side's noise by the side's number.
    noises = [
        tf.random.stateless_normal([blocks.size, 3], [side, side])[1 : blocks.keys + 1]
        for side, blocks in enumerate(dataset.shards.layout.sides)
    ]
    assert_alike(by_shards(model, dataset), by_autodiff(model, noises))


def test_a_posteriors_prior_is_minus_its_divergence():
    random, encoder = np.random.default_rng(0), TableEncoder(2, {"bias": 3.0}, (), posterior=True)
    precision = np.array([0.5, 7.0])

    def gap(weights):
        means, offsets, log_deviations = encoder.split(weights)
        prior = tfd.Normal(np.float64(0), precision[:, None] ** -0.5)
        divergence = tfd.Normal(means, np.exp(log_deviations)).kl_divergence(prior)
        expected = tfd.Normal(np.float64(0), 3**-0.5).log_prob(offsets).numpy().sum()
        return (
            GaussianPrior(encoder).log_density(weights, precision).sum()
            - expected
            + np.sum(divergence)
        )

    assert gap(random.normal(size=(2, 5))) == pytest.approx(gap(random.normal(size=(2, 5))))


@pytest.mark.parametrize(
    ("kind", "name"), [("text", "swivel"), ("counts", "skipgram"), ("real", "real")]
)
def test_the_kernels_give_the_same_gradients(small, kind, name, uncompiled):
    model = unclipped(small[kind], name)
    mode = "auto" if kind == "real" else "sampled"
    dataset = small[kind].dataset(mode=mode, block_size=15)
    assert "for_kernels" in dataset.element_spec
    assert_alike(by_shards(model, dataset, kernels=True), by_autodiff(model))


@pytest.mark.parametrize("holdout", [0, 0.3])
def test_the_sampled_mode_is_unbiased(holdout):
    random = np.random.default_rng(0)
    words = random.zipf(1.3, 1500) % 90
    counts = trainer.count_tokens([[f"w{n}" for n in words]], min_count=1, window=1)
    counts = counts.split(holdout)[0] if holdout else counts
    model = trainer.MatrixFactorization(counts, dim=3)
    dense, sampled = (counts.dataset(mode=m, block_size=100).shards for m in ("dense", "sampled"))
    sampled.layout = dataclasses.replace(sampled.layout, draws=16, for_kernels=False)
    sampled._sampler.cache_clear()

    @tf.function(autograph=False)
    def gradients(shard):
        loss, in_variables = shard_gradients(model, shard)
        return tf.concat([[loss], tf.reshape(in_variables["rows"], [-1])], 0)

    exact = gradients(dense.shard(0, 0)).numpy()
    draws = np.array([gradients(sampled.shard(0, seed)) for seed in range(400)])
    errors = draws.std(axis=0) / np.sqrt(len(draws))
    assert errors[0] > 0
    assert (abs(draws.mean(axis=0) - exact) < 4.5 * errors + 2e-3).all()


def test_bfloat16_products_give_nearly_the_same_step(text_counts):
    steps = []
    for precision in ("float32", "bfloat16"):
        model = trainer.MatrixFactorization(text_counts, dim=8, precision=precision)
        model.compile()
        before = model.tables.rows.numpy()
        model.fit(text_counts.dataset(mode="dense"), epochs=1, steps_per_epoch=1, verbose=0)
        steps.append(model.tables.rows.numpy() - before)
    assert 0 < abs(steps[1] - steps[0]).mean() < 0.02 * abs(steps[0]).mean()
