"""`regress(network=True)`, against the distribution that made the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from tfp_lambert import load_fit, regress
from tfp_lambert.network.fitting import choose
from tfp_lambert.network.result import Score

TOWNS = {"Ayr": -0.9, "Ely": 0.0, "Über": 0.9}
SPREAD = 0.25


def claims(size, seed):
    """Predictors, and each row's probability of no claim and distribution of any other."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "driver's age": random.uniform(20, 80, size),
            "town": random.choice(list(TOWNS), size),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 700, size), "D"),
            "miles": np.where(random.random(size) < 0.2, np.nan, random.lognormal(9, 1, size)),
            "policy": [f"P{seed}-{row}" for row in range(size)],
            "row_id": np.arange(size),
            "currency": "EUR",
        }
    )
    age = (x["driver's age"] - 50) / 30
    effects = 1.5 * age**2, x["town"].map(TOWNS), 0.6 * (x["day"].dt.weekday > 4), x["miles"].isna()
    no_claim = special.expit(-1.5 + 1.5 * age).to_numpy()
    return x, no_claim, stats.lognorm(SPREAD, scale=np.exp(7 + sum(effects).to_numpy(float)))


def draws(no_claim, claim, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(len(no_claim)) < no_claim, 0.0, claim.rvs(random_state=random))


NEW, NO_CLAIM, CLAIM = claims(2000, seed=1)
NEW_Y = draws(NO_CLAIM, CLAIM, seed=2)


@pytest.fixture(scope="module")
def result():
    """A third of the claims are cut short, and some rows of next to no weight are far too high."""
    x, no_claim, claim = claims(2500, seed=0)
    y, limits = draws(no_claim, claim, seed=3), 1.2 * claim.rvs(random_state=4)
    is_wrong = np.arange(len(y)) < 400
    recorded = pd.Series(np.minimum(y, limits) * np.where(is_wrong, 3, 1), name="claim")
    weights = np.where(is_wrong, 1e-4, 1.0)
    return regress(x, recorded, network=True, weights=weights, censored=y > limits)


def test_it_finds_the_link_and_beats_the_linear_fit(result):
    assert (result.kept, result.link, result.size, result.held_out) == ("network", "log", 2500, 250)
    assert result.left_out == ["policy", "row_id", "currency"]
    network, linear, gaussian = (
        result.scores[name].nll for name in ("network", "linear", "gaussian")
    )
    assert network + 0.1 < linear < gaussian
    assert f"{linear:.3f}" in result.summary()
    assert "point mass at 0" in result.summary()


def test_it_recovers_each_rows_distribution(result):
    distribution = result.distribution_at(NEW)
    assert np.abs(distribution.cdf(0.0) - NO_CLAIM).mean() < 0.06
    truth = np.where(NEW_Y == 0, np.log(NO_CLAIM), np.log1p(-NO_CLAIM) + CLAIM.logpdf(NEW_Y))
    assert 0 < np.mean(truth - distribution.log_prob(NEW_Y)) < 0.1
    _, lower, upper = result.predict(NEW, level=0.9)
    assert lower.min() == 0
    assert np.mean((1 - NO_CLAIM) * CLAIM.sf(upper)) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("unknown", [{"town": "Oz"}, {"town": None}, {"driver's age": np.nan}])
def test_what_is_unknown_widens_the_interval_enough(result, unknown):
    upper = result.predict(NEW.assign(**unknown), level=0.9).upper
    assert 0.01 < np.mean(upper < NEW_Y) < 0.1
    assert np.median(upper / result.predict(NEW, level=0.9).upper) > 1.2


def test_a_number_far_outside_the_training_rows_widens_the_interval(result):
    def log_width(age):
        median, _, upper = result.predict(NEW[:200].assign(**{"driver's age": age}), level=0.9)
        return np.median(np.log(upper / median))

    assert log_width(-20.0) > 1.5 * log_width(25.0)


@pytest.mark.quick
def test_a_model_whose_intervals_fail_is_not_kept():
    narrow, sound = Score("identity", 1.6, coverage=0.5), Score("identity", 5.4, coverage=0.88)
    assert choose({"linear": narrow, "network": sound}, np.ones(200)) == "network"
    assert choose({"linear": narrow, "network": sound}, np.ones(8)) == "linear"  # may be chance
    with pytest.raises(ValueError, match="intervals that hold"):
        choose({"linear": narrow, "network": narrow}, np.ones(200))


def test_its_export_gives_the_same_answers_from_raw_columns(result, tmp_path):
    result.export(tmp_path / "model")
    saved, x = load_fit(tmp_path / "model"), NEW[:50]
    assert saved.columns == {
        "driver's age": "number", "day": "date", "miles": "number", "town": "category"
    }  # fmt: skip
    answers = saved.predict(x.assign(day=x["day"].dt.strftime("%Y-%m-%d"), claim=NEW_Y[:50]))
    expected = [*result.predict(x, level=0.9), result.distribution_at(x).log_prob(NEW_Y[:50])]
    assert_allclose(list(answers.values()), expected, rtol=1e-5)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"x": NEW[:20], "y": NEW_Y[:20]}, "at least 30, not 20"),
        ({"x": NEW[["policy", "currency"]]}, "constant, empty or an identifier"),
        ({"x": {"size": [1.0, "big"] * 1000}}, "'size' must be one column"),
        ({"x": NEW.assign(claim=NEW_Y)}, "'claim' is `y` itself"),
        ({"y": np.where(NO_CLAIM < 0.2, 0, NEW_Y - 2 / NO_CLAIM)}, "% of the values are exactly 0"),
        ({"y": NEW_Y[1:]}, "`x` has 2,000 rows"),
        ({"y": NEW_Y > 0}, "two distinct values"),
        ({"y": NEW_Y - 5 * NO_CLAIM, "link": "log"}, "link 'log' does not suit"),
        ({"support": (0, 100)}, "outside the support"),
        ({"kind": "s"}, "chooses its own family"),
    ],
)
def test_what_cannot_be_fitted_is_named(changes, cause):
    with pytest.raises(ValueError, match=cause):
        regress(**{"x": NEW, "y": NEW_Y, "network": True} | changes)
