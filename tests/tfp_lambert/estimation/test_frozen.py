import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.tfp_lambert.estimation.samples import draw
from tfp_lambert import fit

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("error::RuntimeWarning")]


@pytest.mark.parametrize(("kind", "df"), [("s", None), ("h", None), ("hh", None), ("s", 6)])
def test_it_is_the_fitted_distribution(kind, df):
    y = draw(kind, 500, df=df)
    result = fit(y, kind, base="student-t" if df else "normal")
    frozen, fitted = pickle.loads(pickle.dumps(result.to_scipy())), result.distribution
    x, levels = np.array([[-6.0, 0.0, 1.5], [4.0, 9.0, 25.0]]), np.array([1e-6, 0.3, 0.999])
    assert_allclose(frozen.logpdf(x), fitted.log_prob(x), rtol=1e-7)
    assert_allclose(frozen.cdf(x), fitted.cdf(x), rtol=1e-6)
    assert_allclose(frozen.sf(x), fitted.survival_function(x), rtol=1e-5)
    assert_allclose(frozen.ppf(levels), fitted.quantile(levels), rtol=1e-6)
    assert_allclose(frozen.isf(1 - levels), frozen.ppf(levels), rtol=1e-6)
    assert frozen.pdf([-np.inf, np.inf]).tolist() == [0, 0]
    assert stats.kstest(y, frozen.cdf).pvalue > 0.2
    assert (
        stats.kstest(frozen.rvs(2000, random_state=0), lambda x: fitted.cdf(x).numpy()).pvalue
        > 0.01
    )
    assert stats.probplot(y, dist=frozen)[1][0] == pytest.approx(1, abs=0.15)


def test_moments_are_right_or_infinite():
    frozen = fit(draw("s", 500), "s").to_scipy()
    assert frozen.mean() == pytest.approx(frozen.expect(), rel=1e-5)
    assert frozen.moment(2) == pytest.approx(frozen.expect(np.square), rel=1e-5)
    assert fit(draw("h", 2000, shape=[0.7]), "h").to_scipy().var() == np.inf
    assert fit(draw("s", 2000, df=6), "s", base="student-t").to_scipy().mean() == np.inf
    light = fit(stats.norm.ppf(np.linspace(0.002, 0.998, 200)), "h", base="student-t", df=30)
    assert light.params["tailweight"] == 0
    assert light.to_scipy().std() == pytest.approx(stats.t(30, 0, light.params["scale"]).std())
