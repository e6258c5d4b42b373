import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

from tests.tfp_lambert.estimation.samples import bend, draw, values
from tfp_lambert import FitResult, PoorFitWarning, regress

quick = pytest.mark.quick

RANDOM = np.random.default_rng(1)
FRAME = pd.DataFrame({"dose": RANDOM.uniform(1, 9, 300), "arm": RANDOM.choice(list("cab"), 300)})
TABLE = np.column_stack([FRAME.dose, FRAME.arm == "b", FRAME.arm == "c"])
LINE = 4 + TABLE @ [2, -1, 3]
Y = LINE + draw("s", 300)


@pytest.fixture(scope="module")
def result():
    return regress(FRAME, Y, "s")


@quick
def test_maximum_and_covariance_agree_with_scipy(result):
    def loss(theta):
        x = (Y - theta[0] - TABLE @ theta[1:4]) / theta[4]
        w = special.lambertw(theta[5] * x).real
        return -np.sum(stats.norm.logpdf(w / theta[5]) - w - np.log1p(w) - np.log(theta[4]))

    best = optimize.minimize(loss, [5, 2, -1, 3, 2, 0.1])
    steps = 1e-4 * np.eye(6)
    hessian = [
        [
            loss(best.x + a + b)
            - loss(best.x + a - b)
            - loss(best.x - a + b)
            + loss(best.x - a - b)
            for a in steps
        ]
        for b in steps
    ]
    assert isinstance(result, FitResult)
    assert list(result.params) == ["intercept", "dose", "arm[b]", "arm[c]", "scale", "skewness"]
    assert_allclose(values(result.params), best.x, atol=1e-4)
    assert result.aic == pytest.approx(12 + 2 * best.fun)
    ratios = result.covariance / np.linalg.inv(np.array(hessian) / 4e-8)
    assert np.all((np.diag(ratios) > 0.999) & (np.diag(ratios) < 1.1))
    assert result.log_likelihood == pytest.approx(np.sum(result.distribution_at(FRAME).log_prob(Y)))
    assert_allclose(result.fitted, best.x[0] + TABLE @ best.x[1:4], atol=1e-3)
    assert result.log_likelihood == pytest.approx(result.to_scipy().logpdf(result.residuals).sum())


@quick
@pytest.mark.parametrize(("kind", "df"), [("s", None), ("h", None), ("hh", None), ("s", 5)])
def test_recovers_known_parameters(kind, df):
    x = np.random.default_rng(5).normal([0, 50], [1, 10], (25_000, 2))
    y = x @ [2, -0.3] + draw(kind, 25_000, df=df)
    found = regress(x, y, kind, "student-t" if df else "normal")
    assert found.diagnosis is None
    gaps = (values(found.params)[:4] - [1, 2, -0.3, 2]) / values(found.standard_errors)[:4]
    assert np.abs(gaps).max() < 3.5


@quick
def test_with_normal_errors_it_is_least_squares():
    x = np.linspace(0, 1, 400)
    y = 0.3 * x + np.random.default_rng(0).permutation(stats.norm.ppf((np.arange(400) + 0.5) / 400))
    found, classic = regress(x, y, "h"), stats.linregress(x, y)
    assert found.params["x1"] == pytest.approx(classic.slope, rel=0.01)
    assert found.standard_errors["x1"] == pytest.approx(classic.stderr, rel=0.03)
    assert np.log(found.p_values["x1"]) == pytest.approx(np.log(classic.pvalue), rel=0.06)
    # At 30, far from the data, most of the interval comes from the slope.
    new, stddev = np.array([0.5, 30]), classic.stderr * np.sqrt(400) * x.std()
    reach = stats.t.ppf(0.975, 398) * np.hypot(stddev * 1.00125, classic.stderr * (new - 0.5))
    median, lower, upper = found.predict(new)
    assert_allclose([median - lower, upper - median], [reach, reach], rtol=0.04)


@pytest.mark.filterwarnings("ignore:The fit is poor")
@pytest.mark.parametrize("kind", ["s", "h"])
def test_intervals_cover(kind):
    rows, hits = np.array([[5, 0, 0], [40, 1, 0]]), []
    medians = 4 + rows @ [2, -1, 3]
    for seed in range(150):
        found = regress(TABLE, LINE + draw(kind, 300, seed), kind)
        slopes = values(found.confidence_intervals(0.8))[1:4].T
        _, *quantiles = found.quantile(0.9, 0.8, x=rows)
        truth = np.r_[2, -1, 3, medians + bend(kind, special.ndtri(0.9))]
        lower, upper = np.hstack([slopes, quantiles])
        _, low, high = found.predict(rows, 0.8)
        new = medians + draw(kind, 200, 1000 + seed)[:, None]
        hits.append([*(lower < truth) & (truth < upper), *np.mean((low < new) & (new < high), 0)])
    assert_allclose(np.mean(hits, axis=0), 0.8, atol=0.09)
    assert np.mean(hits, axis=0)[-2] == pytest.approx(0.8, abs=0.015)


@quick
def test_strong_skew_with_many_predictors_converges():
    x = np.random.default_rng(9).normal(size=(500, 12))
    found = regress(x, x.sum(axis=1) + draw("s", 500, shape=[0.5]), "s")
    assert found.converged
    assert_allclose(values(found.params)[1:13], 1, atol=0.15)


@quick
def test_auto_and_the_test_of_symmetry():
    found = regress(FRAME, LINE + draw("hh", 300, shape=[0.01, 0.6]), "auto")
    assert found.aic == min(found.comparison.values())
    assert found.kind != "h"
    assert found.symmetry_test().p_value < 1e-4


@quick
def test_the_default_gets_heavy_tails_right():
    found = regress(FRAME, LINE + draw("h", 300, shape=[0.3]))
    _, lower, upper = found.quantile(0.01, x=FRAME[:1])
    assert found.diagnosis is None
    assert lower < LINE[0] + bend("h", special.ndtri(0.01), [0.3]) < upper
    assert found.symmetry_test().p_value > 0.05


@quick
def test_containers_and_units_do_not_matter(result):
    columns = FRAME.to_dict("list")
    for x in (TABLE, TABLE.tolist(), tf.constant(TABLE), columns, pa.table(columns), FRAME.values):
        assert_allclose(values(regress(x, list(Y), "s").params), values(result.params), rtol=1e-6)
    moved = regress(TABLE * [1e9, 1, 1e-9] + [1e12, 0, 0], 1e6 + Y, "s")
    assert_allclose(values(moved.params)[1:4] * [1e9, 1, 1e-9], values(result.params)[1:4], 1e-5)


@quick
def test_a_categorys_own_order_gives_the_reference(result):
    arm = pd.Categorical(FRAME.arm.map({"a": 7, "b": 8, "c": 9}), [9, 1, 7, 8])
    found = regress(FRAME.assign(arm=arm), Y, "s")
    assert list(found.params)[2:4] == ["arm[7]", "arm[8]"]
    assert found.params["arm[7]"] == pytest.approx(-result.params["arm[c]"], abs=1e-4)


@quick
def test_a_predictor_may_be_named_like_a_parameter(result):
    found = regress(FRAME.rename(columns={"dose": "scale"}), Y, "s")
    assert (found.params["scale_"], found.params["scale"]) == tuple(values(result.params)[[1, 4]])
    assert float(found.distribution.scale) == result.params["scale"]


@quick
def test_new_rows_in_any_form(result):
    expected, (dose, arm) = np.array(result.predict(FRAME))[:, :1], FRAME.iloc[0]
    for row in (
        {"arm": arm, "other": 0, "dose": dose},
        FRAME.iloc[0][::-1],
        FRAME[:1][["arm", "dose"]],
        [dose, arm],
        [[dose, arm]],
    ):
        assert_allclose(pickle.loads(pickle.dumps(result)).predict(row), expected)
    assert result.quantile([0.1, 0.5, 0.9], x=FRAME).lower.shape == (300, 3)
    assert_allclose(result.quantile(0.5, x=FRAME).estimate, result.fitted)


@quick
def test_the_table_of_coefficients(result):
    header, _, _, line = str(result).splitlines()[2:6]
    name, *figures = line.split()
    estimate, error = result.params[name], result.standard_errors[name]
    expected = estimate, error, *result.confidence_intervals()[name]
    assert (name, header.split()[-1]) == ("arm[b]", "p-value")
    assert_allclose(np.float64(figures[:4]), expected, rtol=0.01)
    expected = 2 * stats.t.sf(abs(estimate / error), 294)
    assert result.p_values[name] == pytest.approx(expected, rel=1e-6, abs=0)
    assert (expected < 1e-6, figures[4:]) == (True, ["<", "1e-06"])


@quick
def test_the_residual_plots(result):
    residuals, spread, quantiles = result.plot_residuals(Figure()).axes
    scores = special.ndtri(result.distribution.cdf(result.residuals))
    assert_allclose(residuals.lines[1].get_data(), [result.fitted, result.residuals])
    assert_allclose(spread.lines[1].get_ydata(), np.abs(scores), atol=1e-7)
    assert_allclose(quantiles.lines[1].get_ydata(), np.sort(scores), atol=1e-7)


@quick
@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (FRAME, Y + 0.3 * (FRAME.dose - 5) ** 2, "curve along 'dose'"),
        (FRAME, LINE + (Y - LINE - 1) * (1 + 2 * TABLE[:, 1]), r"spread changes with 'arm\[b\]'"),
        (FRAME, np.r_[250, Y[1:]], r"The value 250 \(expected near [\d.]+\) is an outlier"),
        (FRAME.assign(dose=np.r_[9999, FRAME.dose[1:]]), Y, "where 'dose' is 9999 decides"),
        (FRAME, LINE + draw("h", 300, shape=[0.3]), 'better family is kind="h"'),
    ],
)
def test_a_poor_regression_says_why(x, y, message):
    with pytest.warns(PoorFitWarning, match=message):
        regress(x, y, "s")


@quick
@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (TABLE.T, Y, "transpose"),
        (TABLE, TABLE, "`y` must be one column"),
        (TABLE, np.r_[np.nan, Y[1:]], "1 of the 300 values of `y` are missing"),
        (FRAME.assign(dose=FRAME.dose.shift()), Y, "of 'dose' are missing"),
        (FRAME.assign(arm=FRAME.arm.shift()), Y, "'arm' holds (nan|None)"),
        (FRAME.assign(dose=FRAME.dose.astype(str)), Y, "Convert it to numbers"),
        (FRAME.assign(name=[f"n{at}" for at in range(300)]), Y, "300 categories"),
        (FRAME.assign(day=pd.Timestamp(0)), Y, "'day' is constant"),
        (FRAME.assign(one=1), Y, "'one' is constant"),
        (FRAME.assign(site="x"), Y, "'site' is always 'x'"),
        (FRAME.assign(twice=2 * FRAME.dose), Y, "'twice' follows from"),
        (FRAME[["dose", "dose"]], Y, "one name"),
        (FRAME[::-1], pd.Series(Y), "different indexes"),
        ({"a": [1, 2], "b": [1, 2, 3]}, Y, "differ in length"),
        ([[1, 2], [3]], Y, "differ in length"),
        ({}, Y, "no predictor"),
        (TABLE[:12], Y[:12], "at least 14, not 12"),
        (TABLE, LINE, "exactly"),
    ],
)
def test_bad_input_names_the_cause(x, y, message):
    with pytest.raises(ValueError, match=message):
        regress(x, y)


@quick
@pytest.mark.parametrize(
    ("x", "message"),
    [
        ({"dose": 1}, "lacks 'arm'"),
        ([1, 0, 0], "must hold 'dose', 'arm', not 3"),
        ({"dose": 1, "arm": "d"}, "'d', which is not among its categories: 'a', 'b', 'c'"),
    ],
)
def test_bad_new_rows_name_the_cause(result, x, message):
    with pytest.raises(ValueError, match=message):
        result.predict(x)


@quick
def test_a_point_mass_is_a_logistic_regression_beside_the_line():
    is_zero = np.random.default_rng(2).random(300) < special.expit(2 - 0.5 * FRAME.dose)
    y = np.where(is_zero, 0, Y)
    found, alone = regress(FRAME, y, "s"), regress(FRAME[~is_zero], Y[~is_zero], "s")
    logistic = LogisticRegression(C=1e6).fit(TABLE, is_zero)
    expected = np.r_[values(alone.params), logistic.intercept_, logistic.coef_[0]]
    assert list(found.params)[6:8] == ["low_log_odds", "low_log_odds:dose"]
    assert_allclose(values(found.params), expected, atol=0.02)
    assert found.log_likelihood == pytest.approx(np.sum(found.distribution_at(FRAME).log_prob(y)))
    assert_allclose(found.fitted, found.distribution_at(FRAME).quantile(0.5), rtol=1e-6)
    median, lower, upper = found.predict({"dose": [-300, 1, 30], "arm": ["a"] * 3}, 0.9)
    assert (median[:2].tolist(), lower[:2].tolist(), upper[0]) == ([0, 0], [0, 0], 0)
    assert median[2] == pytest.approx(65, abs=3)
    assert len(found.plot_residuals(Figure()).axes[0].lines[1].get_xdata()) == np.sum(~is_zero)


@quick
def test_a_category_that_is_always_zero_has_no_slope_on_the_line():
    found = regress(FRAME, np.where(FRAME.arm == "b", 0, Y), "s")
    assert np.isnan(found.standard_errors["arm[b]"])
    medians = found.predict({"dose": [5, 5], "arm": ["b", "a"]}).estimate
    assert_allclose(medians, [0, 15], atol=0.5)


@quick
def test_effects_that_multiply_get_the_log_link():
    found = regress(FRAME, np.exp(Y / 5), base="normal")
    assert (found.link, regress(FRAME, Y, base="normal").link) == ("log", "identity")
    of_logs = regress(FRAME, Y / 5, found.kind)
    assert_allclose(values(found.params), values(of_logs.params), atol=1e-3)
    assert_allclose(np.log(found.predict(FRAME[:3])), of_logs.predict(FRAME[:3]), atol=5e-3)


@quick
def test_censoring_and_weights_reach_the_line(result):
    capped = regress(FRAME, Y.clip(max=18), "s", censored=Y > 18)
    assert capped.diagnosis is None
    assert abs(capped.params["dose"] - 2) < 2 * capped.standard_errors["dose"]
    assert capped.standard_errors["dose"] > result.standard_errors["dose"]
    weights = np.arange(300) % 3
    weighted = regress(FRAME, Y, "s", weights=weights)
    repeated = regress(TABLE.repeat(weights, axis=0), Y.repeat(weights), "s")
    assert_allclose(values(weighted.params), values(repeated.params), rtol=1e-3)
    assert_allclose(values(weighted.standard_errors), values(repeated.standard_errors), rtol=1e-2)


@quick
@pytest.mark.filterwarnings("ignore:The fit is poor")
def test_a_line_passes_100_unless_its_residuals_crowd_it():
    noise = np.random.default_rng(3).normal(size=300)
    rising = regress(FRAME.dose, 15 + 9 * FRAME.dose + noise, "s")
    assert rising.predict([15]).estimate == pytest.approx(150, abs=1)
    percentages = regress(FRAME.dose, 100 * special.expit(0.4 * FRAME.dose + noise), "s")
    assert percentages.predict([15]).upper <= 100
