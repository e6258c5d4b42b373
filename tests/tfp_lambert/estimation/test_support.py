import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

from tests.tfp_lambert.estimation.samples import bend, draw, values
from tfp_lambert import PoorFitWarning, fit

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore:The fit is poor")]

LEVELS = (np.arange(300) + 0.5) / 300
BENT = draw("s", 600)
CUT = BENT[BENT > 0]
RAIN = np.r_[CUT, np.zeros(200)]


def repeated(counts, first=1):
    return np.repeat(np.arange(len(counts)) + first, counts)


def unbend(y, loc, scale, skewness):
    """The base's value, and the logarithm of its derivative, away from the knot."""
    w = special.lambertw(skewness * (y - loc) / scale).real
    return w / skewness, -w - np.log1p(w) - np.log(scale)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (stats.norm.ppf(LEVELS), None),
        (stats.gamma(4, scale=7).ppf(LEVELS), "values of 0 or more"),
        (stats.norm(288, 8).ppf(LEVELS), "values of 0 or more"),
        (stats.lognorm(1, scale=1e5).ppf(LEVELS).round(), "values of 0 or more"),
        (100 * stats.beta(5, 2).ppf(LEVELS), "values from 0 to 100"),
        (pd.Series(stats.beta(2, 30).ppf(LEVELS) * 100, name="fat_pct"), "values from 0 to 100"),
        (pd.Series(stats.norm(72, 8).ppf(LEVELS), name="Weight (kg)"), "values of 0 or more"),
        (stats.beta(2, 5).ppf(LEVELS), "values from 0 to 1"),
        (RAIN, "values of 0 or more, with a point mass at 0"),
        (CUT.clip(max=6), "values from 0 to 6, with a point mass at 6"),
        (stats.poisson(3).ppf(LEVELS), "whole numbers of 0 or more"),
        (stats.norm(0, 5).ppf(LEVELS).round(), "whole numbers"),
        (repeated([3, 10, 20, 35, 30]), "whole numbers from 1 to 5"),
        (
            repeated([90, 5, 20, 30, 20, 5, 1], first=0),
            "whole numbers of 0 or more, with a point mass at 0",
        ),
    ],
)
def test_the_summary_says_what_support_was_found(y, expected):
    result = fit(y, "s")
    said = [line for line in str(result).splitlines() if line.startswith("Support")]
    assert said == ([f"Support: {expected}."] if expected else [])
    ends = np.array(result.quantile([1e-6, 1 - 1e-6]))
    assert np.all((result.support.low <= ends) & (ends <= result.support.high))


def test_a_cut_and_a_point_mass_agree_with_scipy():
    def loss(theta):
        z, log_det = unbend(CUT, *theta)
        return -np.sum(stats.norm.logpdf(z) + log_det - stats.norm.logsf(unbend(0, *theta)[0]))

    best = optimize.minimize(loss, [1, 2, 0.1], method="Nelder-Mead", tol=1e-7)
    result, share = fit(RAIN, "s"), 200 / len(RAIN)
    total = -best.fun + stats.bernoulli(share).logpmf(RAIN == 0).sum()
    assert_allclose(values(result.params), [*best.x, share], atol=1e-3)
    assert result.aic == pytest.approx(8 - 2 * total)
    assert result.log_likelihood == pytest.approx(np.sum(result.distribution.log_prob(RAIN)))
    exact = stats.binomtest(200, len(RAIN)).proportion_ci(method="wilson")
    assert_allclose(result.confidence_intervals()["low_mass"], exact, atol=1e-3)
    estimate, lower, upper = result.quantile([0.2, share, 0.9])
    assert (upper[0], lower[1]) == (0, 0)
    assert upper[1] > 0
    assert lower[2] < np.quantile(RAIN, 0.9) < upper[2]
    assert estimate[2] == pytest.approx(float(result.distribution.quantile(0.9)))


def test_counts_get_the_probabilities_of_their_roundings():
    y = (10 + BENT).round()

    def loss(theta):
        lower, upper = special.ndtr(unbend(np.stack([y - 0.5, y + 0.5]), *theta)[0])
        return -np.log(upper - lower).sum()

    best = optimize.minimize(loss, [11, 2, 0.05], method="Nelder-Mead", tol=1e-7)
    result = fit(y, "s")
    assert_allclose(values(result.params), best.x, atol=1e-3)
    assert result.to_scipy().logpmf(y).sum() == pytest.approx(-best.fun)
    assert result.quantile(0.9).estimate == np.round(10 + bend("s", special.ndtri(0.9)))
    assert result.diagnosis is None
    with pytest.warns(PoorFitWarning):
        fit(y, "s", support="none")


def test_ratings_with_two_peaks_get_their_own_shares():
    counts = np.array([60, 25, 40, 100, 275])
    result = fit(repeated(counts), "s")
    assert_allclose(result.distribution.prob(np.arange(7)), np.r_[0, counts / 500, 0], atol=2e-3)
    assert "No test of fit" in result.summary()


def test_scipys_form_has_the_point_mass():
    result = fit(RAIN, "s")
    frozen, y = result.to_scipy(), np.array([-1, 0, 0.5, 9])
    assert_allclose(frozen.cdf(y), result.distribution.cdf(y), rtol=1e-7)
    assert_allclose(frozen.sf(y), result.distribution.survival_function(y), rtol=1e-7)
    assert_allclose(frozen.pdf(y), result.distribution.prob(y), rtol=1e-7)
    assert frozen.mean() == pytest.approx(integrate.quad(frozen.sf, 0, 60)[0], rel=1e-4)
    assert frozen.rvs(100, random_state=0).min() == 0


def test_a_link_is_taken_only_where_it_is_clearly_better():
    peaks_at_both_ends = stats.beta(0.4, 0.4)
    result = fit(peaks_at_both_ends.ppf(LEVELS), base="normal")
    assert result.link == "logit"
    assert "log-odds" in result.summary()
    assert_allclose(result.quantile([0.2, 0.7])[0], peaks_at_both_ends.ppf([0.2, 0.7]), atol=0.03)
    assert fit(CUT, base="normal").link == "identity"
    on_logs, of_logs = fit(np.exp(BENT), "s", link="log"), fit(BENT, "s")
    assert_allclose(values(on_logs.params), values(of_logs.params), rtol=1e-4)
    assert on_logs.log_likelihood == pytest.approx(of_logs.log_likelihood - BENT.sum())


def test_the_summary_says_when_there_is_no_mean():
    heavy = draw("s", 300, df=4)
    assert "has no mean" in fit(heavy, "s", base="student-t").summary()
    assert "has no mean" not in fit(heavy, "s").summary()
    assert fit(heavy, "s", base="student-t", support=(-50, 500)).has_mean


def test_igmm_warns_of_a_bound_that_it_ignores():
    with pytest.warns(PoorFitWarning, match="IGMM takes no account of the bounds"):
        assert fit(LEVELS, "h", "igmm").quantile(0.001).lower >= 0


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (BENT, {"support": (0, None)}, "lie outside the support from 0 to inf"),
        (CUT, {"support": (5, 1)}, "must rise"),
        (CUT, {"support": 0}, r"a pair such as \(0, None\)"),
        (BENT, {"link": "log"}, "needs positive values"),
        (CUT, {"link": "logit"}, "an upper bound"),
        (RAIN[-205:], {}, "Too few values lie off the bounds"),
    ],
)
def test_bad_input_names_the_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit(y, **options)
