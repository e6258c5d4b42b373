import numpy as np
import pytest

from trainer.counting.cells import make_cells, make_events
from trainer.evaluation.baselines import methods
from trainer.reading.table import DAY

pytestmark = pytest.mark.quick


def history(shape):
    had = np.random.default_rng(0).random(shape) < 0.2
    cells = make_cells(*np.nonzero(had), np.full(had.sum(), 3))
    return methods.History(cells, None, shape), had.astype(float)


@pytest.mark.parametrize("shape", [(60, 25), (25, 60)])
def test_ease_is_each_columns_ridge_regression_on_the_others(shape, monkeypatch):
    monkeypatch.setattr(methods, "_DENSE_AT_ONCE", 200)
    table, had = history(shape)
    scores = methods.ease(table, penalty=3)(np.arange(shape[0]))
    for column in range(shape[1]):
        others = np.delete(had, column, axis=1)
        gram = others.T @ others + 3 * np.eye(shape[1] - 1)
        expected = others @ np.linalg.solve(gram, others.T @ had[:, column])
        assert scores[:, column] == pytest.approx(expected, abs=1e-4)


def test_item_neighbours_sum_cosines():
    table, had = history((60, 25))
    units = had / np.linalg.norm(had, axis=0)
    expected = had @ (units.T @ units - np.eye(25))
    assert methods.item_neighbours(table, 0.0)(np.arange(60)) == pytest.approx(expected, abs=1e-5)


def test_recent_popularity_halves_with_each_half_life():
    cells = make_cells([0, 1, 2, 3], [0, 0, 0, 1], np.ones(4))
    table = methods.History(cells, make_events(cells, np.array([0, 0, 2, 4]) * DAY), (4, 2))
    assert methods.popular(table)(np.arange(1))[0] == pytest.approx([3, 1])
    assert methods.popular(table, half_life=2)(np.arange(1))[0] == pytest.approx([1, 1])
