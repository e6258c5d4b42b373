"""What holds for every member of the family, on parameters that Hypothesis chooses."""

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from tfp_lambert import LambertWHeavyTail, LambertWSkew, SkewLambertW, TailLambertW

tfd = tfp.distributions
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def numbers(low, high):
    return st.floats(low, high, allow_subnormal=False).map(np.float64)


def vectors(low, high):
    return arrays(np.float64, 16, elements=numbers(low, high), unique=True)


skewness, weights, locs, scales = numbers(-3, 3), numbers(0, 2), numbers(-5, 5), numbers(0.1, 10)
bijectors = st.builds(LambertWSkew, skewness) | st.builds(
    LambertWHeavyTail, weights, st.none() | weights
)
zero = np.float64(0)
bases = st.sampled_from([tfd.Normal(zero, 1), tfd.Logistic(zero, 1), tfd.Gumbel(zero, 1)])
distributions = st.builds(SkewLambertW, bases, locs, scales, skewness) | st.builds(
    TailLambertW, bases, locs, scales, weights, st.none() | weights
)


@quick
@given(bijectors, vectors(-20, 20), vectors(-1e100, 1e100))
def test_round_trip(bijector, x, y):
    # Going through NumPy defeats any cache.
    assert_allclose(bijector.inverse(bijector.forward(x).numpy()), x, rtol=1e-12)
    assert_allclose(bijector.forward(bijector.inverse(y).numpy()), y, rtol=1e-11)


@quick
@given(bijectors, numbers(-15, 15), numbers(1e-6, 0.3))
def test_strictly_increasing(bijector, start, step):
    x = start + step * np.arange(-15, 16)
    assert np.all(np.diff(bijector.forward(x)) > 0)
    assert np.all(np.diff(bijector.inverse(x)) > 0)


@quick
@given(bijectors, vectors(-20, 20))
def test_jacobians_agree_with_autodiff(bijector, x):
    x = tf.constant(x)
    _, derivative = tfp.math.value_and_gradient(bijector.forward, x)
    assert_allclose(bijector.forward_log_det_jacobian(x), np.log(derivative), atol=1e-11)
    _, derivative = tfp.math.value_and_gradient(bijector.inverse, x)
    assert_allclose(bijector.inverse_log_det_jacobian(x), np.log(derivative), atol=1e-11)


@quick
@given(distributions, vectors(1e-8, 1 - 1e-8))
def test_cdf_inverts_quantile(distribution, p):
    y = distribution.quantile(p).numpy()
    assert_allclose(distribution.cdf(y), p, rtol=1e-9)
    assert_allclose(distribution.log_cdf(y), np.log(p), atol=1e-9)
    assert_allclose(distribution.survival_function(y), 1 - p, rtol=1e-6)
    assert_allclose(distribution.log_survival_function(y), np.log1p(-p), atol=1e-6)
