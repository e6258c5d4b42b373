"""The coverage that `evaluate` reports, on tables that are drawn from the model itself."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

import trainer
from tests.trainer import samples

pytestmark = pytest.mark.quick

SIZE = 200
SCALE = 10.01  # of `samples.real_factors`


def enlarged(factors):
    """The model with `SIZE` rows and columns, whose keys are those of a matrix; and its μ."""
    keys = [str(position) for position in range(SIZE)]
    rows, columns = samples.side(keys, seed=0), samples.side(keys, seed=1)
    nothing_seen = np.zeros(SIZE + 1, np.int64), np.zeros(0, np.int32)
    factors = dataclasses.replace(factors, rows=rows, columns=columns, seen=nothing_seen)
    scores = rows.factors @ columns.factors.T + rows.biases[:, None] + columns.biases
    return trainer.Model.open(factors), scores


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_a_true_model_of_small_counts_scores_the_level(level):
    model, scores = enlarged(samples.table_factors())
    counts = np.random.default_rng(1).poisson(np.exp(scores))
    assert model.evaluate(counts, level=level)["coverage"] == pytest.approx(level, abs=0.01)


def test_real_values_count_if_they_are_inside():
    model, scores = enlarged(samples.real_factors())
    noise = np.random.default_rng(1).normal(0, 2, scores.shape)
    expected = np.mean(abs(noise) < stats.norm.ppf(0.95))
    metrics = model.evaluate(100 + 10 * scores + SCALE * noise)
    assert metrics["coverage"] == pytest.approx(expected, abs=1e-4)


def test_the_table_shows_where_intervals_fail():
    model, scores = enlarged(samples.real_factors())
    medians = 100 + 10 * scores
    noise = np.random.default_rng(1).normal(size=scores.shape)
    noise *= np.where(medians > np.median(medians), 2, 1)
    table = model.evaluate(medians + SCALE * noise, by_size=True)["coverage_by_size"]

    assert [group["cells"] for group in table] == [40_000, *[4000] * 10, 1000]
    assert table[0]["lowest"] == pytest.approx(medians.min())
    assert table[0]["highest"] == pytest.approx(medians.max())
    inside = abs(noise.ravel()[np.argsort(medians, axis=None)]) < stats.norm.ppf(0.995)
    expected = [inside.mean(), *inside.reshape(10, -1).mean(axis=1), inside[-1000:].mean()]
    assert [group["covered"]["0.99"] for group in table] == pytest.approx(expected, abs=0.002)
