import re
import warnings

import numpy as np
import pytest
from scipy import stats

from tests.tfp_lambert.estimation.samples import draw, even
from tfp_lambert import ConvergenceWarning, PoorFitWarning, fit

pytestmark = pytest.mark.quick

SIZES = np.random.default_rng(0).normal(22, 3, 150).round(1)


def warning_of(data, *arguments, **options):
    with pytest.warns(PoorFitWarning) as caught:
        result = fit(data, *arguments, **options)
    assert [(str(one.message), one.filename) for one in caught] == [(result.diagnosis, __file__)]
    assert "THE FIT IS POOR" in result.summary()
    return result.diagnosis


@pytest.mark.parametrize(("truth", "kind"), [("h", "s"), ("hh", "h"), ("s", "h")])
def test_the_better_family_is_named_with_its_gain(truth, kind):
    y = even(truth, 2000)
    message = warning_of(y, kind)
    with warnings.catch_warnings(action="ignore"):
        wrong, right = fit(y, kind), fit(y, truth)
    assert f'A better family is kind="{truth}" (' in message
    assert f"lower by at least {int(wrong.aic - right.aic)}." in message
    assert "outlier" not in message
    gap = stats.kstest(y, wrong.to_scipy().cdf).statistic
    assert f"off by up to {gap:.2g}" in message


def test_the_advice_can_be_followed_as_it_stands():
    y = even("h", 2000)
    options = {"kind": "s", "method": "igmm", "base": "student-t", "df": 50}
    advice = dict(re.findall(r'(\w+)="([\w-]+)"', warning_of(y, **options)))
    assert advice == {"kind": "h", "base": "normal", "method": "mle"}
    assert fit(y, **advice).diagnosis is None


@pytest.mark.parametrize("kind", ["s", "h", "auto"])
@pytest.mark.parametrize("typo", [221.0, -999.0, 99999.0])
def test_an_outlier_is_named(kind, typo):
    assert f"The value {typo:g} is an outlier" in warning_of([*SIZES, typo], kind)


def test_several_outliers_do_not_hide_each_other():
    assert "6 values are outliers: check -999." in warning_of([*SIZES, *[-999] * 6])
    message = warning_of([*SIZES, *range(200, 206)])
    assert "6 values are outliers: check 200, 201, ..., 204, 205." in message


def test_a_fit_that_did_not_converge_names_its_outlier_too():
    with pytest.warns(ConvergenceWarning, match="The value 1000000 is an outlier"):
        fit([*SIZES, 1e6], max_iterations=1)


def test_what_no_family_describes_is_said():
    random = np.random.default_rng(0)
    assert "several peaks" in warning_of(random.normal(5 * random.integers(2, size=300)), "auto")
    assert "25% of the values are 20" in warning_of([*SIZES + 0.05, *[20] * 50])


@pytest.mark.parametrize(("kind", "size"), [("s", 15), ("s", 200), ("h", 100)])
def test_true_models_seldom_warn(kind, size):
    with warnings.catch_warnings(record=True, action="always") as caught:
        for seed in range(60):
            fit(draw(kind, size, seed), kind)
    assert len(caught) <= 3
