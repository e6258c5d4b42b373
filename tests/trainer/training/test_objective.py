"""The hand-written chain rule against autodiff of the whole matrix's log-probability."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf

import trainer
from tfp_lambert import LambertCounts
from trainer.counting.selection import is_selected
from trainer.likelihoods.lmf import Lambert


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("holdout", [0, 0.3])
def test_an_epoch_of_shards_sums_to_the_log_posterior(text_counts, monkeypatch, tied, holdout):
    monkeypatch.setattr(Lambert, "largest_slope", np.inf)
    counts = text_counts.split(holdout)[0] if holdout else text_counts
    options = {"skewness": -0.15, "scale_floor": 0.6, "smoothing": 1.0 if tied else 0.75}
    tables = trainer.MatrixFactorization(counts, dim=6, **options).tables
    assert tables.tied == tied
    variables = [tables.rows.value, tables.columns.value]
    constants = [tables.row_constants.numpy(), tables.column_constants.numpy()]
    numbers = [tables.objective.numbers(None, own[1:]) for own in constants]

    observed = np.ones(counts.shape, bool)
    if holdout:
        salts, _ = counts.selection.salts(counts.shape, True)
        observed = is_selected(salts[:, None], salts, counts.selection.bounds)
    with tf.GradientTape() as tape:
        theta, beta = variables[0][1:], variables[1][1:] * tables.signs.value
        score = theta @ tf.transpose(beta) + numbers[0]["bias"][:, None] + numbers[1]["bias"]
        matrix = counts.to_scipy().toarray().astype(np.float32)
        log_probs = LambertCounts(score, -0.15, 0.6).log_prob(matrix)
        # Tied sides make a cell and its mirror image one observation.
        half = 0.5 if tied else 1.0
        loss = -half * tf.reduce_sum(tf.where(observed, log_probs, 0.0))
        prior = sum(
            half * tf.reduce_sum(own["prior_precision"][:, None] * factors**2) / 2
            for own, factors in zip(numbers, (theta, beta), strict=True)
        )
        posterior = loss + prior
    expected = tape.gradient(posterior, variables)

    total, gradients = 0.0, np.zeros((2, *variables[0].shape))
    for shard in counts.dataset(block_size=60):
        for view in tables._views(shard):
            own, slopes = tables.objective.gradients(view, *tables._read(view), None)
            total += float(own)
            for side, name in enumerate(("rows", "columns")):
                np.add.at(gradients[0 if tied else side], view[name]["ids"], slopes[side])
    assert total == pytest.approx(float(loss), rel=1e-5)
    for side in range(1 if tied else 2):
        np.testing.assert_allclose(gradients[side], expected[side], rtol=2e-3, atol=0.02)


@pytest.mark.parametrize("holdout", [0, 0.3])
def test_the_sampled_mode_is_unbiased(holdout):
    random = np.random.default_rng(0)
    words = random.zipf(1.3, 1500) % 90
    counts = trainer.count_tokens([[f"w{n}" for n in words]], min_count=1, window=1)
    counts = counts.split(holdout)[0] if holdout else counts
    tables = trainer.MatrixFactorization(counts, dim=3).tables
    dense, sampled = (counts.dataset(mode=m, block_size=100).shards for m in ("dense", "sampled"))
    sampled.layout = dataclasses.replace(sampled.layout, draws=16)
    sampled._block.cache_clear()

    @tf.function(jit_compile=True, autograph=False)
    def gradients(shard):
        loss, slopes = tables.objective.gradients(shard, *tables._read(shard), None)
        return tf.concat([[loss], *(tf.reshape(own, [-1]) for own in slopes)], 0)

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
        model.fit(text_counts.dataset(), epochs=1, steps_per_epoch=1, verbose=0)
        steps.append(model.tables.rows.numpy() - before)
    assert 0 < abs(steps[1] - steps[0]).mean() < 0.02 * abs(steps[0]).mean()
