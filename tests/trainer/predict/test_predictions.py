import dataclasses

import numpy as np
import pytest
from scipy import special, stats
from tensorflow_probability.python import distributions as tfd

import trainer
from tests.trainer import samples, tables

ROWS, COLUMNS = ["007", "7", "u20", "u21", "u22"], ["<script>", "i10", "i11", "i12", "i13"]


@pytest.fixture
def model():
    return samples.without_curves(tables.plays_run().model)


def link(model):
    """The probability of 0, and the location of `log C`, from the stored arrays."""
    learned = model.specification.likelihood.learned
    scores = model.score(ROWS, COLUMNS).astype(float)
    sizes = model.rows.extras["size"][model.rows.find(ROWS)]
    sizes = sizes + model.columns.extras["size"][model.columns.find(COLUMNS)]
    return np.exp(-np.exp(scores)), learned["slope"] * scores + sizes + learned["intercept"]


def test_a_counts_log_probability_is_the_formulas(model):
    learned, (zero, loc) = model.specification.likelihood.learned, link(model)

    def cdf(counts):
        x = (np.log(counts) - loc) / learned["scale"]
        return stats.norm.cdf(special.lambertw(learned["skewness"] * x).real / learned["skewness"])

    counts = np.exp(loc + np.linspace(-0.6, 1.5, 5)).round()
    expected = np.log((1 - zero) * (cdf(counts + 0.5) - cdf(counts - 0.5)))
    result = model.predict(ROWS, COLUMNS, counts)
    np.testing.assert_allclose(result["log_prob"], expected, rtol=1e-4)
    np.testing.assert_allclose(result["prob_nonzero"], 1 - zero, rtol=1e-5)
    empty = model.predict(ROWS, COLUMNS, np.zeros(5))["log_prob"]
    np.testing.assert_allclose(empty, np.log(zero), rtol=1e-5)


def test_the_distribution_is_a_mass_that_gives_the_intervals(model):
    distribution = model.distribution(ROWS, COLUMNS)
    assert isinstance(distribution, tfd.Distribution)
    cdf = distribution.prob(np.arange(20_000.0)[:, None]).numpy().cumsum(axis=0)
    np.testing.assert_allclose(cdf[-1], 1, atol=1e-5)
    plain = model.predict(ROWS, COLUMNS, level=0.98)
    given = model.predict(ROWS, COLUMNS, level=0.98, if_nonzero=True)
    for name, p in {"lower": 0.01, "median": 0.5, "upper": 0.99}.items():
        np.testing.assert_array_equal(plain[name], (cdf < p).sum(axis=0))
        np.testing.assert_array_equal(given[name], ((cdf - cdf[0]) / (1 - cdf[0]) < p).sum(axis=0))


def test_the_probabilities_of_a_filled_cell_hold_on_a_fresh_draw(model):
    drawn = tables.plays()
    i, j = np.indices((200, 300)).reshape(2, -1)
    probabilities = model.predict(np.array(drawn.rows)[i], np.array(drawn.columns)[j])[
        "prob_nonzero"
    ]
    for part in np.array_split(np.argsort(probabilities), 4):
        filled = (drawn.fresh[i[part], j[part]] > 0).mean()
        assert probabilities[part].mean() == pytest.approx(filled, abs=0.04)


def test_real_values_are_in_the_tables_units():
    model = trainer.load(samples.real_model())
    normal = stats.norm(model.score("007", samples.ITEMS), 10.01)
    result = model.predict("007", samples.ITEMS, np.full(30, 95.0), level=0.5)
    assert list(result) == ["median", "lower", "upper", "log_prob", "observed"]
    np.testing.assert_allclose([result["lower"], result["upper"]], normal.interval(0.5), rtol=1e-5)
    np.testing.assert_allclose(result["log_prob"], normal.logpdf(95), rtol=1e-4)


def test_a_poisson_model_predicts_as_scipy_does():
    model = trainer.load(samples.table_model())
    poisson = stats.poisson(np.exp(model.score("7", samples.ITEMS)))
    result = model.predict("7", samples.ITEMS, np.arange(30))
    np.testing.assert_array_equal(result["upper"], poisson.ppf(0.95))
    np.testing.assert_allclose(result["log_prob"], poisson.logpmf(np.arange(30)), rtol=1e-4)


def test_an_unknown_key_or_a_missing_value_spoils_only_its_own_pair(model, caplog):
    result = model.predict(["007", "0007", "7"], "i10", [3, 3, np.nan])
    assert np.isnan(result["median"]).tolist() == [False, True, False]
    assert np.isnan(result["log_prob"]).tolist() == [False, True, True]
    assert "'0007'" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nobody", "i10"), "row 'nobody' is not in the model"),
        ((ROWS, COLUMNS[:2]), "5 rows for 2 columns"),
        ((ROWS, COLUMNS, [1, 2]), "2 values for 5 pairs"),
        (("7", "i10", -1), "cannot be -1"),
        (("7", "i10", 2.5), "--no-discrete"),
        (("7", "i10", None, 90), "--level must be between 0 and 1"),
    ],
)
def test_mistakes_are_named(model, arguments, message):
    with pytest.raises(trainer.InputError, match=message):
        model.predict(*arguments)


def test_a_count_that_is_all_but_impossible_has_a_size_all_the_same(model):
    slope = model.specification.likelihood.learned["slope"]
    extras = model.rows.extras | {"size": model.rows.extras["size"].astype(float) + 50 * slope}
    biases = model.rows.biases.astype(float) - 50
    rows = dataclasses.replace(model.rows, biases=biases, extras=extras)
    rare = dataclasses.replace(model, rows=rows)
    usual = model.predict(ROWS, COLUMNS, if_nonzero=True)
    found = rare.predict(ROWS, COLUMNS, if_nonzero=True)
    assert 0 < found["prob_nonzero"].max() < 1e-20
    for name in ("lower", "median", "upper"):
        np.testing.assert_array_equal(found[name], usual[name])
