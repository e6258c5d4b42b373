"""The hand-written chain rule against autodiff of the whole matrix's log-probability."""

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
