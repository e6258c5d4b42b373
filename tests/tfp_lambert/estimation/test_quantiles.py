import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from tests.tfp_lambert.estimation.samples import bend, draw, values
from tfp_lambert import fit

pytestmark = pytest.mark.filterwarnings("ignore:The fit is poor")


@pytest.mark.quick
@pytest.mark.parametrize(("kind", "df"), [("s", None), ("h", None), ("hh", None), ("s", 6)])
def test_a_large_samples_interval_is_that_of_drawn_parameters(kind, df):
    result = fit(draw(kind, 10_000, df=df), kind, base="student-t" if df else "normal", df=df)
    levels, count = np.array([0.01, 0.5, 0.9]), len(result.params) - bool(df)
    drawn = np.random.default_rng(0).multivariate_normal(
        values(result.params)[:count], result.covariance[:count, :count], 20_000
    )
    batch = result.distribution.copy(**dict(zip(result.params, drawn.T, strict=False)))
    expected = np.quantile(batch.quantile(levels[:, None]), [0.05, 0.95], axis=1)
    estimate, *ends = result.quantile(levels, level=0.9)
    assert_allclose(estimate, result.distribution.quantile(levels), rtol=1e-7)
    assert_allclose(ends - estimate, expected - estimate, rtol=0.05)


@pytest.mark.quick
def test_one_level_gives_floats_and_a_list_arrays():
    result = fit(draw("h", 100), "h")
    estimate, lower, upper = result.quantile(0.99)
    assert {type(estimate), type(lower), type(upper)} == {float}
    assert upper - estimate > estimate - lower > 0
    assert_allclose(np.array(result.quantile([[0.5, 0.99]]))[:, 0, 1], [estimate, lower, upper])


@pytest.mark.parametrize(("kind", "method"), [("s", "mle"), ("h", "mle"), ("s", "igmm")])
def test_intervals_cover_the_true_quantiles(kind, method):
    levels = np.array([0.01, 0.5, 0.99])
    truth = bend(kind, special.ndtri(levels))
    found = [fit(draw(kind, 200, seed), kind, method).quantile(levels, 0.8) for seed in range(200)]
    covered = np.mean([(one.lower < truth) & (truth < one.upper) for one in found], axis=0)
    assert_allclose(covered, 0.8, atol=0.08)
