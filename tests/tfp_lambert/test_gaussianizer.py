import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from tfp_lambert import ConvergenceWarning, Gaussianizer

Z = np.random.default_rng(0).normal(size=(2000, 2))
X = pd.DataFrame(
    {"skewed": 5 + Z[:, 0] * np.exp(0.12 * Z[:, 0]), "heavy": Z[:, 1] * np.exp(0.2 * Z[:, 1] ** 2)}
)


@pytest.mark.filterwarnings("ignore::tfp_lambert.ConvergenceWarning")
@parametrize_with_checks([Gaussianizer(kind="h")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["mle", "igmm"])
def test_recovers_the_normal_draws_and_goes_back(method):
    gaussianizer = Gaussianizer(method=method).set_output(transform="pandas")
    z = gaussianizer.fit_transform(X)
    assert gaussianizer.kinds_ == ["s", "h"]
    assert list(z.columns) == ["skewed", "heavy"]
    assert np.abs(z - Z).to_numpy().mean() < 0.05
    far = X * 1000 - 5000
    assert_allclose(gaussianizer.inverse_transform(gaussianizer.transform(far)), far, rtol=1e-8)


def test_missing_values_and_columns_that_are_not_continuous():
    table = np.c_[X.skewed, np.full(2000, 0.1), Z[:, 0] > 0]
    table[0] = np.nan
    gaussianizer = Gaussianizer().fit(table)
    z = gaussianizer.transform(table)
    assert_array_equal(np.isnan(z), np.isnan(table))
    assert_allclose(z[1:].std(0), [1, 0, 1], atol=0.01)
    assert_allclose(gaussianizer.inverse_transform(z), table, atol=1e-9)


def test_problems_name_the_column():
    with pytest.warns(ConvergenceWarning, match="'heavy' is only standardized"):
        Gaussianizer("h").fit(X.assign(heavy=np.where(abs(Z[:, 1]) > 1, Z[:, 1], 0)))
    with pytest.raises(ValueError, match="Column 'heavy': Too few"):
        Gaussianizer("h").fit(X.assign(heavy=np.nan))


def test_zeros_that_pile_up_share_a_score_and_no_draw_maps_below_them():
    rain = np.r_[np.zeros(100), Z[Z[:, 0] > 0, 0][:300]][:, None]
    gaussianizer = Gaussianizer("s").fit(rain)
    z = gaussianizer.transform(rain)
    assert_allclose(z[:100], stats.norm.ppf(0.125))
    assert stats.kstest(stats.norm.cdf(z[100:, 0]), stats.uniform(0.25, 0.75).cdf).pvalue > 0.1
    assert_allclose(np.mean(gaussianizer.inverse_transform(Z[:, :1]) == 0), 0.25, atol=0.03)
    new = np.array([[-3.0], [0.0], [0.1], [50.0]])
    assert_allclose(gaussianizer.inverse_transform(gaussianizer.transform(new)), new)
    assert Gaussianizer("s", support="none").fit(rain).inverse_transform([[-4.0]]) < 0
