import pickle

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from tests.tfp_lambert.estimation.samples import SHAPES, draw, values
from tfp_lambert import ConvergenceWarning, fit

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore:The fit is poor")]


@pytest.mark.parametrize("base", ["normal", "student-t"])
@pytest.mark.parametrize("method", ["mle", "igmm"])
@pytest.mark.parametrize("kind", SHAPES)
def test_recovers_known_parameters(kind, method, base):
    df = 10 if base == "student-t" else None
    y = draw(kind, 25_000, df=df)
    result = fit(y, kind, method, base, df=df)
    truth = [1, 2, *SHAPES[kind]]
    estimates, errors = (values(m)[: len(truth)] for m in (result.params, result.standard_errors))
    assert result.converged
    assert np.all(np.abs(estimates - truth) < 3.5 * errors)
    assert np.all(errors < 0.04)
    assert_allclose(result.log_likelihood, np.sum(result.distribution.log_prob(y)), rtol=1e-10)
    assert_allclose(result.aic, 2 * len(truth) - 2 * result.log_likelihood)


def test_degrees_of_freedom_are_fitted():
    y = draw("s", 3000, df=5)
    result = fit(y, "s", base="student-t")
    low, high = result.confidence_intervals()["df"]
    assert 3.5 < low < 5 < high < 7
    moments = fit(y, "s", method="igmm", base="student-t")
    assert moments.params["df"] == result.params["df"]
    assert "df was held" in moments.summary()


@pytest.mark.parametrize(("kind", "df"), [("s", None), ("h", None), ("hh", None), ("s", 6)])
def test_maximum_and_covariance_agree_with_autodiff(kind, df):
    y = draw(kind, 300, df=df, shape=[0.04] if df else None)
    result = fit(y, kind, base="student-t" if df else "normal")
    theta, fitted = tf.constant(values(result.params)), result.distribution
    with tf.GradientTape(persistent=True) as outer:
        outer.watch(theta)
        with tf.GradientTape() as inner:
            inner.watch(theta)
            params = dict(zip(result.params, tf.unstack(theta), strict=True))
            if df:
                params["base"] = fitted.base.copy(df=params.pop("df"))
            total = tf.reduce_sum(fitted.copy(**params).log_prob(y))
        gradient = tf.unstack(inner.gradient(total, theta))
    hessian = np.array([outer.gradient(element, theta) for element in gradient])
    assert np.abs(np.array(gradient) * values(result.standard_errors)).max() < 1e-3
    assert_allclose(result.covariance, np.linalg.inv(-hessian), rtol=1e-4, atol=1e-9)


def test_strong_skew_reaches_the_highest_ridge():
    y = draw("s", 100, shape=[0.6])
    knot = -0.9 / np.e

    def loss(theta):
        u = theta[2] * (y - theta[0]) / theta[1]
        w = special.lambertw(np.maximum(u, knot)).real
        slope = np.exp(-w) / (1 + w)
        z = (w + slope * np.minimum(u - knot, 0)) / theta[2]
        return np.sum(z * z / 2 - np.log(slope / theta[1] / np.sqrt(2 * np.pi)))

    best = optimize.differential_evolution(loss, [(0, 2), (1, 4), (0.2, 1.2)], seed=0, tol=1e-5)
    result = fit(y, "s")
    assert result.converged
    assert_allclose(result.log_likelihood, -best.fun, atol=0.02)


@pytest.mark.parametrize("kind", SHAPES)
def test_igmm_leaves_a_sample_with_normal_moments(kind):
    y = draw(kind, 500)
    z = fit(y, kind, "igmm").distribution.bijector.inverse(y).numpy()
    assert_allclose([z.mean(), z.std(ddof=1)], [0, 1], atol=1e-6)
    assert (abs(stats.skew(z)) < 1e-6) == (kind != "h")
    assert (abs(stats.kurtosis(z)) < 1e-6) == (kind != "s")


@pytest.mark.parametrize(("kind", "method"), [("s", "mle"), ("s", "igmm"), ("hh", "igmm")])
def test_standard_errors_match_the_spread_over_samples(kind, method):
    results = [fit(draw(kind, 400, seed), kind, method) for seed in range(100)]
    spread = np.std([values(result.params) for result in results], axis=0)
    assert_allclose(np.mean([values(r.standard_errors) for r in results], 0), spread, rtol=0.22)


def test_a_tail_weights_interval_is_close_to_that_of_the_profile_likelihood():
    y = draw("h", 300, shape=[0.3])
    result = fit(y, "h")

    def loss(point, delta):
        x = (y - point[0]) / np.exp(point[1])
        w = special.lambertw(delta * x * x).real
        return -np.sum(stats.norm.logpdf(np.sqrt(w / delta)) - w / 2 - np.log1p(w) - point[1])

    for end in result.confidence_intervals()["tailweight"]:
        drop = result.log_likelihood + optimize.minimize(loss, [1, 0.7], (end,)).fun
        assert 2 * drop == pytest.approx(stats.chi2.ppf(0.95, 1), rel=0.1)


def test_symmetry_test():
    y = draw("s", 300)
    result = fit(y, "s")
    gain = result.log_likelihood - stats.norm.logpdf(y, y.mean(), y.std()).sum()
    assert_allclose(result.symmetry_test(), [2 * gain, stats.chi2.sf(2 * gain, 1)], rtol=1e-5)
    assert fit(y, "s", method="igmm").symmetry_test() == result.symmetry_test()
    assert fit(draw("hh", 1000), "hh").symmetry_test().p_value < 1e-3
    p_values = [fit(draw("h", 200, seed), "hh").symmetry_test().p_value for seed in range(40)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    with pytest.raises(ValueError, match="symmetric already"):
        fit(y, "h").symmetry_test()


@pytest.mark.parametrize("method", ["mle", "igmm"])
def test_light_tails_give_a_weight_of_zero(method):
    result = fit(np.random.default_rng(0).uniform(size=200), "h", method, support="none")
    low, high = result.confidence_intervals()["tailweight"]
    assert result.converged
    assert result.params["tailweight"] == low == 0 < high < 0.25


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 1e-200), (0, 1e200), (5, -1)])
def test_units_do_not_matter(shift, unit):
    y = draw("s", 100)
    plain, moved = fit(y, "s"), fit(shift + unit * y, "s")
    factors = np.array([unit, abs(unit), np.sign(unit)])
    assert_allclose((values(moved.params) - [shift, 0, 0]) / factors, values(plain.params), 1e-4)
    assert_allclose(
        values(moved.standard_errors) / abs(factors), values(plain.standard_errors), 1e-4
    )


def test_containers():
    y = np.round(100 * draw("s", 50))
    expected, original = fit(y, "s").params, y.copy()
    frame = pd.DataFrame({"y": y}, index=np.arange(50)[::-1])
    for data in (list(y), y.astype(int), tf.constant(y), frame, frame.y, frame.y.astype("Int64")):
        assert fit(data, "s").params == expected
    assert np.array_equal(y, original)


def test_summary_and_pickle():
    result = pickle.loads(pickle.dumps(fit(draw("s", 1000))))
    name, *figures = str(result).splitlines()[4].split()
    expected = [result.params[name], result.standard_errors[name]]
    assert_allclose(np.float64(figures), expected + list(result.confidence_intervals()[name]), 0.01)
    assert "90% from" in result.summary(0.9)
    with pytest.raises(ValueError, match="between 0 and 1"):
        result.confidence_intervals(95)


TEN = list(range(10))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([3.0] * 20, {}, "constant: every value is 3"),
        ([0, 1] * 10, {}, "two distinct"),
        ([1.0, 2.0, 4.0], {}, "at least 8, not 3"),
        ([], {}, "at least 8, not 0"),
        ([*TEN, np.nan], {}, "1 of the 11 values are NaN"),
        ([*TEN, None], {}, "NaN or missing"),
        (pd.Series([*TEN, pd.NA], dtype="Int64"), {}, "missing"),
        (np.ma.masked_equal(TEN, 3), {}, "missing"),
        ([*TEN, np.inf], {}, "infinite"),
        ([*TEN, 1e300], {}, "orders of magnitude"),
        (np.ones((10, 2)), {}, r"shape \(10, 2\)"),
        (list("abcdefghij"), {}, "real numbers"),
        (pd.Series(list("abcdefghij")), {}, "non-number"),
        (TEN, {"kind": "x"}, "one of s, h, hh"),
        (TEN, {"kind": ["s", "h"]}, 'To choose among several, use kind="auto"'),
        (TEN, {"base": np.array(["normal", "normal"])}, "`base` must be one of"),
        (TEN, {"base": "student-t", "df": [4, 5]}, r"`df` must be one number, not \[4, 5\]"),
        (TEN, {"max_iterations": "9"}, "`max_iterations` must be one number"),
        ([[1, 2], [3]], {}, "not lists of them"),
        (set(TEN), {}, "not a set"),
        (TEN, {"df": 5}, "only to the base student-t"),
        (TEN, {"kind": "h", "method": "igmm", "base": "student-t", "df": 4}, "above 4"),
    ],
)
def test_bad_input_names_the_cause(data, options, message):
    with pytest.raises(ValueError, match=message):
        fit(data, **options)


MOSTLY_ZERO = np.r_[np.zeros(300), np.random.default_rng(0).normal(size=200)]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (draw("s", 200), {"max_iterations": 1}, "stopped short"),
        (draw("s", 200), {"kind": "s", "max_iterations": 1, "method": "igmm"}, "did not settle"),
        (MOSTLY_ZERO, {"kind": "h"}, "many values are equal"),
        (MOSTLY_ZERO, {"kind": "s", "base": "student-t"}, "many values are equal"),
        (MOSTLY_ZERO, {"kind": "h", "method": "igmm"}, "no shape"),
    ],
)
def test_a_fit_that_did_not_converge_says_so(data, options, message):
    with pytest.warns(ConvergenceWarning, match=message):
        result = fit(data, **options)
    assert not result.converged
    assert "DID NOT CONVERGE" in result.summary()
    assert np.isnan(result.quantile(0.5)).all()


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("confidence_intervals", [[0.9, 0.95]], "`level` must be one number"),
        ("summary", [np.array([0.9, 0.95])], "`level` must be one number"),
        ("quantile", [0.01, [0.9, 0.95]], "`level` must be one number"),
        ("quantile", [[0.5, 99]], "between 0 and 1, such as 0.01, not 99"),
        ("quantile", [np.nan], "between 0 and 1"),
        ("quantile", [["low"]], "a number or a list of them"),
    ],
)
def test_a_results_arguments_are_checked(method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(fit(TEN), method)(*arguments)


@pytest.mark.parametrize(("kind", "df"), [("s", None), ("h", None), ("hh", None), ("s", 4)])
def test_the_default_takes_the_lowest_aic(kind, df):
    y = draw(kind, 3000, seed=1, df=df)
    result = fit(y)
    assert (result.kind, result.base) == (kind, "student-t" if df else "normal")
    assert result.params == fit(y, result.kind, base=result.base).params
    assert list(result.comparison.values()) == sorted(result.comparison.values())
    assert len(result.comparison) == 6
    assert result.comparison["h", "normal"] == fit(y, "h").aic
    assert "Chosen from" in result.summary()


def test_the_default_gets_heavy_tails_right():
    z = np.random.default_rng(1).normal(size=2000)
    y = z * np.exp(0.1 * z**2)
    truth = special.ndtri(0.01) * np.exp(0.1 * special.ndtri(0.01) ** 2)  # -4.00
    result = fit(y)
    _, lower, upper = result.quantile(0.01)
    assert (result.kind, result.diagnosis) == ("h", None)
    assert truth - 0.6 < lower < truth < upper < truth + 0.6
    gain = fit(y, "hh").log_likelihood - result.log_likelihood
    assert result.symmetry_test().statistic == pytest.approx(2 * gain, abs=1e-3)


def test_auto_leaves_out_the_kinds_whose_moments_the_base_lacks():
    result = fit(draw("s", 300), method="igmm", base="student-t", df=4)
    assert list(result.comparison) == [("s", "student-t")]


def test_auto_keeps_to_a_base_that_is_given_and_any_fit_has_the_comparison():
    y = draw("s", 300, df=4)
    assert {base for _, base in fit(y, "auto", base="normal").comparison} == {"normal"}
    assert fit(y, "s").comparison == fit(y, "auto").comparison


def test_auto_passes_over_fits_that_did_not_converge():
    result = fit(MOSTLY_ZERO, "auto")
    assert result.converged
    assert result.comparison["h", "normal"] == np.inf
