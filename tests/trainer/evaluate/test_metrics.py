import numpy as np
import pytest

from tests.trainer import samples
from trainer.data.cells import make_cells
from trainer.evaluate.metrics import coverage
from trainer.query.predictive import Predictive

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
