import numpy as np
import pytest
from scipy import stats

from tests.trainer import samples, tables


def widths(side):
    return side.extras["deviations"].mean(axis=1)


def test_deviations_fall_as_the_root_of_a_rows_count():
    rows = tables.times_run().model.rows
    assert np.ptp(rows.extras["prior_precision"]) == 0  # so the data alone narrow them
    line = stats.linregress(np.log(rows.frequencies), np.log(widths(rows)))
    assert line.slope == pytest.approx(-0.5, abs=0.1)
    assert line.rvalue < -0.9


def test_deviations_are_as_wide_as_the_errors():
    model, drawn = tables.times_run().model, tables.times()
    i, j = model.rows.find(drawn.rows), model.columns.find(drawn.columns)
    theta, beta = model.rows.factors[i], model.columns.factors[j]
    variances = model.rows.extras["deviations"][i] ** 2 @ (beta**2).T
    variances += theta**2 @ (model.columns.extras["deviations"][j] ** 2).T
    unit = model.specification.likelihood.settings["unit"]
    errors = np.array([model.score(row, drawn.columns) for row in drawn.rows]) - drawn.scores
    # The biases have no posterior, so the errors are a little larger.
    assert 0.9 < np.std(errors / unit / np.sqrt(variances)) < 1.7


def test_deviations_of_counts_fall_and_are_narrower_than_the_prior():
    model = tables.plays_posterior()
    for side in (model.rows, model.columns):
        assert stats.spearmanr(side.frequencies, widths(side)).statistic < -0.8
        assert (widths(side) < side.extras["prior_precision"] ** -0.5).all()


def test_a_prediction_is_that_of_drawn_vectors():
    model = samples.without_curves(tables.times_run().model)
    random, draws = np.random.default_rng(0), 400_000
    (i,), (j,) = model.rows.find(["r0"]), model.columns.find(["c0"])
    theta, beta = (
        random.normal(side.factors[at], side.extras["deviations"][at], (draws, tables.RANK))
        for side, at in ((model.rows, i), (model.columns, j))
    )
    likelihood = model.specification.likelihood
    fitted = likelihood.settings | likelihood.learned
    scores = np.vecdot(theta, beta) + model.rows.biases[i] + model.columns.biases[j]
    of_keys = model.rows.extras["key_scale"][i] + model.columns.extras["key_scale"][j]
    scale = fitted["scale"] * np.exp((1 + likelihood.shared["key_scale_gain"]) * of_keys)
    noise = scale * tables.skewed(random.standard_normal(draws), fitted["skewness"])
    values = fitted["centre"] + fitted["unit"] * scores + noise
    result = model.predict("r0", "c0")
    ends = np.concatenate([result[name] for name in ("lower", "median", "upper")])
    np.testing.assert_allclose(ends, np.quantile(values, [0.05, 0.5, 0.95]), atol=0.05)
    assert ends[2] - ends[0] > np.ptp(np.quantile(noise, [0.05, 0.95])) + 0.3


def test_intervals_of_counts_are_whole_and_follow_the_mass():
    model, columns = tables.plays_posterior(), ["1", "2", "3"]
    cdf = model.distribution("5", columns).prob(np.arange(600.0)[:, None]).numpy().cumsum(axis=0)
    result = model.predict("5", columns, if_nonzero=True)
    np.testing.assert_allclose(result["prob_nonzero"], 1 - cdf[0])
    np.testing.assert_array_equal(result["upper"], ((cdf - cdf[0]) / (1 - cdf[0]) < 0.95).sum(0))


def test_similarities_of_sparse_rows_are_less_sure():
    model, others = tables.times_run().model, [f"r{n}" for n in range(380, 390)]
    sparse, full = (
        np.mean([model.cosine_deviations(f"r{n}", others) for n in numbers])
        for numbers in (range(10), range(390, 400))
    )
    assert sparse > 2 * full
