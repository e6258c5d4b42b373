"""What a model predicts after calibration on cells from a known distribution.

No command takes such cells for a model that exists already, so they go to `with_curves`.
"""

import numpy as np
import pytest
from scipy import stats

import trainer
from tests.trainer import samples, tables
from trainer.counting.cells import make_cells
from trainer.predict.calibration.steps import with_curves


def random_pairs(model, count, random):
    """Lists of row keys and of column keys."""
    return [
        [side.keys[position] for position in random.integers(len(side), size=count)]
        for side in (model.rows, model.columns)
    ]


def calibrated_on(model, rows, columns, values):
    return with_curves(
        model, make_cells(model.rows.find(rows), model.columns.find(columns), values)
    )


@pytest.mark.quick
def test_intervals_follow_a_scale_that_grows_with_size():
    model = trainer.Model.open(samples.real_factors())
    random = np.random.default_rng(0)
    rows, columns = random_pairs(model, 8000, random)
    medians = model.score(rows, columns)
    scales = 10 * np.exp(0.5 * (medians - 100) / medians.std())
    model = calibrated_on(model, rows, columns, random.normal(medians, scales))

    predicted = model.predict(rows, columns, level=0.9)
    predicted_scales = (predicted["upper"] - predicted["lower"]) / (2 * stats.norm.ppf(0.95))
    # The curves are flat beyond the outermost half percent.
    lowest, highest = np.quantile(medians, [0.005, 0.995])
    inside = (lowest <= medians) & (medians <= highest)
    np.testing.assert_allclose(np.log(predicted_scales / scales)[inside], 0, atol=0.2)


def test_a_shape_that_is_right_is_kept_and_a_wrong_one_is_replaced():
    model = samples.without_curves(tables.plays_run().model)
    random = np.random.default_rng(0)
    rows, columns = random_pairs(model, 5000, random)
    before = model.predict(rows, columns, if_nonzero=True)
    survivals = random.random(len(rows)) * before["prob_nonzero"]
    counts = model.distribution(rows, columns).quantile(1 - survivals).numpy()

    def predictions_after(values):
        return calibrated_on(model, rows, columns, values).predict(rows, columns, if_nonzero=True)

    after = predictions_after(counts)
    for name in ("lower", "median", "upper"):
        assert np.mean(abs(np.log(after[name] / before[name]))) < 0.04
    assert np.mean(counts**2 <= before["upper"]) < 0.5
    assert np.mean(counts**2 <= predictions_after(counts**2)["upper"]) == pytest.approx(0.95, 0.02)


def test_a_posteriors_measured_counts_are_one_distribution_on_arrays_and_tensors():
    plain = samples.without_curves(tables.plays_posterior())
    random = np.random.default_rng(0)
    rows, columns = random_pairs(plain, 2000, random)
    model = calibrated_on(plain, rows, columns, np.ceil(np.exp(random.exponential(2, len(rows)))))

    predicted = model.predict("5", ["1", "2"], [0, 7], level=0.99)
    assert predicted["log_prob"][1] != plain.predict("5", "2", 7)["log_prob"][0]
    distribution = model.distribution("5", ["1", "2"])
    np.testing.assert_allclose(distribution.log_prob(np.array([0.0, 7])), predicted["log_prob"])
    np.testing.assert_allclose(distribution.quantile(0.995), predicted["upper"])
