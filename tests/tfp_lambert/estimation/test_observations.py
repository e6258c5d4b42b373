import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from tests.tfp_lambert.estimation.samples import bend, draw, values
from tfp_lambert import fit

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore:The fit is poor")]

RANDOM = np.random.default_rng(0)
TIMES, LIMITS = 10 + draw("s", 400), RANDOM.uniform(7, 16, 400)
SEEN, CENSORED = np.minimum(TIMES, LIMITS), TIMES > LIMITS


def test_censored_times_follow_kaplan_and_meier():
    data = stats.CensoredData.right_censored(SEEN, CENSORED)
    result = fit(SEEN, "s", censored=CENSORED)
    times = np.array([9.0, 11.0, 13.0])
    assert_allclose(result.to_scipy().sf(times), stats.ecdf(data).sf.evaluate(times), atol=0.03)
    assert_allclose(values(fit(data, "s").params), values(result.params), rtol=1e-6)
    assert f"Censored: {CENSORED.mean():.1%}" in result.summary()
    assert result.diagnosis is None
    assert result.quantile(0.5).lower < 11 < result.quantile(0.5).upper


def test_left_right_and_interval_censoring_agree_with_scipy():
    """With light tails the weight stops at zero, which leaves SciPy's normal."""
    y = RANDOM.uniform(-3, 3, 200) + RANDOM.normal(0, 0.5, 200)
    spans = np.floor(y[150:, None]) + np.arange(2)
    data = stats.CensoredData(y[:130], left=y[130:140] + 1, right=y[140:150] - 1, interval=spans)
    assert_allclose(values(fit(data, "h").params), [*stats.norm.fit(data), 0], atol=1e-3)


def test_a_top_code_includes_its_own_count():
    counts = stats.poisson(3).ppf((np.arange(500) + 0.5) / 500)
    result = fit(counts.clip(max=5), "s", censored=counts >= 5)
    assert result.to_scipy().sf(4) == pytest.approx(np.mean(counts >= 5), abs=0.01)


def test_whole_weights_are_repeats():
    y, weights = np.r_[0, TIMES[:60] - 5], np.r_[20, RANDOM.integers(0, 5, 60)]
    weighted, repeated = fit(y, "s", weights=weights), fit(np.repeat(y, weights), "s")
    assert (weighted.size, weighted.support) == (repeated.size, repeated.support)
    assert_allclose(values(weighted.params), values(repeated.params), rtol=1e-4)
    assert_allclose(weighted.covariance, repeated.covariance, rtol=1e-2)
    assert_allclose([weighted.bic, *weighted.goodness], [repeated.bic, *repeated.goodness], 1e-2)


def test_other_weights_are_relative():
    plain, halves = fit(TIMES, "s"), fit(TIMES, "s", weights=np.full(400, 0.5))
    assert_allclose(halves.covariance, plain.covariance, rtol=1e-6)
    surveys = fit(TIMES, "s", weights=np.full(400, 1500))
    assert_allclose(surveys.covariance, plain.covariance, rtol=1e-6)
    # Values from a normal that is too wide, weighted back to a standard one.
    y = 1.5 * special.ndtri((np.arange(400) + 0.5) / 400)
    weights = stats.norm.pdf(y) / stats.norm.pdf(y, 0, 1.5)
    result = fit(y, "h", weights=weights)
    assert_allclose(values(result.params), [0, 1, 0], atol=0.01)
    sandwich = np.linalg.norm(weights * y) / weights.sum()
    assert result.standard_errors["loc"] == pytest.approx(sandwich, rel=0.03)


def test_under_censoring_intervals_cover_and_p_values_are_uniform():
    truth, covered, p_values = bend("s", special.ndtri(0.7)), [], []
    for seed in range(60):
        y = draw("s", 200, seed)
        result = fit(np.minimum(y, LIMITS[:200] - 9), "s", censored=y > LIMITS[:200] - 9)
        _, lower, upper = result.quantile(0.7, level=0.8)
        covered.append(lower < truth < upper)
        p_values.append(result.goodness.p_value)
    assert np.mean(covered) == pytest.approx(0.8, abs=0.12)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_far_beyond_the_last_limit_intervals_are_wide_and_in_order():
    times = stats.weibull_min(1.5, scale=100).ppf((np.arange(400) + 0.5) / 400)
    result = fit(times.clip(max=15), "s", censored=times > 15)
    _, lower, upper = result.quantile([0.5, 0.999])
    assert 15 < lower[0] < np.median(times) < upper[0]
    assert lower[0] < lower[1] < times.max()
    assert "Above 15, quantiles rest on the family alone" in result.summary()


def test_the_test_of_fit_sees_two_peaks_through_censoring():
    y = TIMES + 8 * (np.arange(400) % 2)
    limits = LIMITS + 8
    assert fit(np.minimum(y, limits), "s", censored=y > limits).goodness.p_value < 1e-3


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (TIMES, {"weights": [1, 2]}, "2 entries for 400 values"),
        (TIMES, {"weights": -TIMES}, "not negative"),
        (TIMES, {"weights": np.zeros(400)}, "at least 8, not 0"),
        (TIMES, {"censored": 1 + CENSORED}, "1 or True for a lower limit, and else 0, not 2"),
        (TIMES, {"censored": np.arange(400) > 4}, "has 5 of 400"),
        (TIMES, {"censored": CENSORED, "method": "igmm"}, "IGMM takes no"),
        (pd.Series(TIMES), {"weights": pd.Series(LIMITS)[::-1]}, "another index"),
        (stats.CensoredData(TIMES), {"weights": LIMITS}, "keeps no order"),
        (TIMES.clip(max=12), {"censored": TIMES > 12, "support": (0, 12)}, "nowhere to lie"),
        (TIMES.clip(max=12), {"censored": TIMES < 9, "support": (0, 12)}, "pile up at 12"),
    ],
)
def test_bad_input_names_the_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit(y, **options)
