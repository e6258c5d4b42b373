import numpy as np
import pytest
from scipy import stats

from tests.tfp_lambert.estimation.samples import draw
from tfp_lambert import ConvergenceWarning, fit
from tfp_lambert.estimation.bases import Normal
from tfp_lambert.estimation.goodness import goodness_of_fit
from tfp_lambert.estimation.likelihood import Likelihood
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.transforms import Identity

pytestmark = pytest.mark.filterwarnings("ignore:The fit is poor")


@pytest.mark.quick
def test_for_a_normal_it_is_the_classic_test_with_estimated_parameters():
    """The approximation is D'Agostino and Stephens's, for a statistic above 0.6."""
    y = np.random.default_rng(0).standard_t(14, 2000)
    classic = stats.goodness_of_fit(stats.norm, y, n_mc_samples=1).statistic
    found = goodness_of_fit(
        Likelihood(Identity(), Normal()), Rows.exact(y), np.array([y.mean(), y.std()])
    )
    assert 0.6 < found.statistic < classic < found.statistic + 0.15
    expected = np.exp(1.2937 - 5.709 * classic + 0.0186 * classic**2)
    assert np.log(found.p_value) == pytest.approx(np.log(expected), rel=0.1)


@pytest.mark.parametrize(("kind", "method"), [("s", "mle"), ("hh", "mle"), ("h", "igmm")])
def test_p_values_of_a_true_model_are_uniform(kind, method):
    p_values = [fit(draw(kind, 200, seed), kind, method).goodness.p_value for seed in range(200)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.quick
def test_it_rejects_a_misfit_that_the_usual_tables_pass():
    y = np.random.default_rng(0).standard_t(5, 300)
    result = fit(y, "s")
    assert result.goodness.p_value < 0.01
    assert stats.kstest(y, result.to_scipy().cdf).pvalue > 0.05


@pytest.mark.quick
def test_a_fit_that_did_not_converge_is_not_tested():
    with pytest.warns(ConvergenceWarning):
        assert np.isnan(fit(draw("s", 100), max_iterations=1).goodness).all()
