import numpy as np
import pytest

from tests.trainer import samples
from trainer.counting.cells import make_cells
from trainer.predict.coverage import coverage, coverage_table
from trainer.predict.predictive import Predictive

pytestmark = pytest.mark.quick


@pytest.fixture
def pairs():
    random = np.random.default_rng(0)
    return [random.integers(len(keys), size=40_000) for keys in (samples.USERS, samples.ITEMS)]


def scores(model, i, j):
    products = np.vecdot(model.rows.factors[i], model.columns.factors[j])
    return products + model.rows.biases[i] + model.columns.biases[j]


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_a_true_model_of_small_counts_scores_the_level(pairs, level):
    model = samples.table_factors()
    cells = make_cells(*pairs, np.random.default_rng(1).poisson(np.exp(scores(model, *pairs))))
    filled = cells[cells["value"] > 0]
    assert coverage(Predictive(model), filled, level) == pytest.approx(level, abs=0.01)


def test_real_values_count_if_they_are_inside(pairs):
    model, noise = samples.real_factors(), np.random.default_rng(1).normal(0, 2, 40_000)
    cells = make_cells(*pairs, 100 + 10 * scores(model, *pairs) + 10.01 * noise)
    inside = np.mean(abs(noise) < 1.644854)
    assert coverage(Predictive(model), cells, 0.9) == pytest.approx(inside, abs=1e-4)


def test_the_table_shows_where_intervals_fail(pairs):
    model, noise = samples.real_factors(), np.random.default_rng(1).normal(size=40_000)
    medians = 100 + 10 * scores(model, *pairs)
    noise *= np.where(medians > np.median(medians), 2, 1)
    table = coverage_table(Predictive(model), make_cells(*pairs, medians + 10.01 * noise))
    assert [own["cells"] for own in table] == [40_000, *[4000] * 10, 1000]
    assert (table[0]["lowest"], table[0]["highest"]) == pytest.approx((min(medians), max(medians)))
    inside = abs(noise[np.argsort(medians, kind="stable")]) < 2.575829
    expected = [inside.mean(), *inside.reshape(10, -1).mean(1), inside[-1000:].mean()]
    assert [own["covered"]["0.99"] for own in table] == pytest.approx(expected, abs=0.002)
