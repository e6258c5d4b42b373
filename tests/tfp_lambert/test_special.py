import mpmath
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from tfp_lambert import formulas, lambertw, lambertw_extended


@pytest.mark.quick
def test_whole_domain_agrees_with_scipy(dtype, rtol, mode):
    info = np.finfo(dtype)
    positive = np.geomspace(float(info.tiny) * 10, float(info.max) / 2, 20_000)
    x = np.r_[-positive[positive < 0.36], np.linspace(-0.36, 10, 20_000), positive, info.max]
    x = x.astype(dtype)
    result = mode(lambertw)(x)
    assert result.dtype == dtype
    assert_allclose(result, special.lambertw(x.astype(float)).real, rtol=rtol)


def test_every_digit_is_kept_beside_the_branch_point(dtype, rtol, mode, exact):
    x = (-1 / np.e + np.geomspace(np.finfo(dtype).eps / 3, 0.01, 150)).astype(dtype)
    assert_allclose(mode(lambertw)(x), exact.over(mpmath.lambertw, x), rtol=rtol)


def test_special_values(dtype, mode):
    branch = dtype(-1 / np.e)
    x = np.array([branch, np.nextafter(branch, dtype(-1)), -5, -np.inf, np.nan, 0, np.inf], dtype)
    assert_array_equal(mode(lambertw)(x), [-1, np.nan, np.nan, np.nan, np.nan, 0, np.inf])


def test_derivatives(dtype, mode, exact, derivatives):
    x = np.array([-0.3678, -0.36, -0.33, -0.0101, -1e-12, 0, 0.0099, 0.5, 3, 1e3, 1e15], dtype)
    _, (first,), (second,) = mode(lambda x: derivatives(lambertw, x))(x)
    rtol = 1e-4 if dtype is np.float32 else 1e-11
    assert_allclose(first, exact.over(mpmath.lambertw, x, derivative=(1,)), rtol=rtol)
    assert_allclose(second, exact.over(mpmath.lambertw, x, derivative=(2,)), rtol=rtol)


def test_third_derivative_and_forward_mode(exact, derivatives):
    x = tf.constant([-0.3, 0.0, 2.0], tf.float64)
    with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
        _, _, (second,) = derivatives(lambertw, x)
    expected = exact.over(mpmath.lambertw, x.numpy(), derivative=(3,))
    assert_allclose(accumulator.jvp(second), expected, rtol=1e-8)


def test_extension_is_the_tangent_at_the_knot(dtype, rtol, exact, derivatives):
    x = np.array([-1e30, -5, -0.544, -0.3312, -0.331, 0, 1, 1e6, 1e18], dtype)
    value, (first,), _ = derivatives(lambertw_extended, x)
    assert_allclose(value, exact.over(exact.w_e, x), rtol=rtol)
    assert_allclose(first[1:], exact.over(exact.w_e, x[1:], derivative=(1,)), rtol=rtol)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_extension_is_finite_for_every_finite_number(dtype):
    info = np.finfo(dtype)
    assert np.isfinite(lambertw_extended(np.array([info.min, info.max], dtype))).all()
    x = np.array([-np.inf, np.inf, np.nan], dtype)
    assert_array_equal(lambertw_extended(x), x)


def test_input_types():
    assert lambertw([1, 2]).dtype == tf.float32
    assert lambertw(np.float64(1)).dtype == tf.float64
    assert_allclose(lambertw(tf.Variable(np.e)), 1, rtol=1e-6)
    assert_allclose(lambertw(np.float16([np.e])), [1], rtol=1e-3)
    with pytest.raises(TypeError, match="real floating point"):
        lambertw(tf.constant(1j))


def test_first_guess_is_as_close_as_it_claims():
    w = np.geomspace(0.05, 1431, 5000) - 1
    with mpmath.workdps(30):
        roots = [mpmath.sqrt(mpmath.mpf(v) * mpmath.exp(v) + 1 / mpmath.e) for v in w]
        levels = np.array([float(mpmath.log(1 + 2 * root)) for root in roots])
    assert np.abs(formulas.first_guess(levels) - w).max() < 0.0013


def test_on_arrays_the_skew_is_inverted_by_lamberts_w():
    x = np.r_[-np.geomspace(1e-12, 0.331, 50), np.geomspace(1e-12, 1e300, 500)]
    z, _ = formulas.unskew(x, 1.0)
    assert_allclose(z, special.lambertw(x).real, rtol=1e-12)
    assert_allclose(formulas.skew(z, 1.0), x, rtol=1e-9)
