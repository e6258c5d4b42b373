"""Both bijectors against mpmath."""

import mpmath
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from tfp_lambert import LambertWHeavyTail, LambertWSkew


def grid(dtype, values, parameters):
    return [axis.ravel().astype(dtype) for axis in np.meshgrid(values, parameters)]


def both_signs(*values):
    return [0, *values, *(-value for value in values)]


SKEWNESS = both_signs(1e-12, 0.01, 0.2, 1.0, 3.0)


def test_skew_values(dtype, rtol, mode, exact):
    @mode
    def evaluate(z, x, gamma):
        bijector = LambertWSkew(gamma)
        return [
            bijector.forward(z),
            bijector.forward_log_det_jacobian(z),
            bijector.inverse(x),
            bijector.inverse_log_det_jacobian(x),
        ]

    # At a skewness of 0.2 the knot is at z = 3.0417 and x = 1.6555.
    z, gamma = grid(dtype, both_signs(1e-20, 1e-3, 0.5, 3.04, 3.05, 8, 20), SKEWNESS)
    x, _ = grid(dtype, both_signs(1e-20, 0.04, 1.655, 1.656, 40, 1e10, 1e37), SKEWNESS)
    forward, forward_log_det, inverse, inverse_log_det = evaluate(z, x, gamma)
    expected = exact.over(lambda z, g: -exact.unskew_log_det(exact.skew(z, g), g), z, gamma)
    assert_allclose(forward, exact.over(exact.skew, z, gamma), rtol=rtol)
    assert_allclose(forward_log_det, expected, rtol=rtol)
    assert_allclose(inverse, exact.over(exact.unskew, x, gamma), rtol=rtol)
    assert_allclose(inverse_log_det, exact.over(exact.unskew_log_det, x, gamma), rtol=rtol)


def test_tail_values(dtype, rtol, mode, exact):
    @mode
    def evaluate(z, x, delta):
        bijector = LambertWHeavyTail(delta)
        return bijector.forward(z), bijector.inverse(x), bijector.inverse_log_det_jacobian(x)

    weights = [0, 1e-12, 0.1, 2]
    z, delta = grid(dtype, both_signs(1e-10, 0.05, 1, 3, 6), weights)
    x, _ = grid(dtype, both_signs(1e-10, 0.3, 20, 1e12, np.finfo(dtype).max / 8), weights)
    forward, inverse, log_det = evaluate(z, x, delta)
    expected = exact.over(lambda z, d: z * mpmath.exp(d * z * z / 2), z, delta)
    assert_allclose(forward, expected, rtol=rtol)
    assert_allclose(inverse, exact.over(exact.untail, x, delta), rtol=rtol)
    assert_allclose(log_det, exact.over(exact.untail_log_det, x, delta), rtol=rtol)


@pytest.mark.parametrize(
    ("kind", "method", "reference", "points", "parameters"),
    [
        (LambertWSkew, "forward", "skew", (0.5, 3.04, 3.05), (1e-12, -0.2)),
        (LambertWSkew, "inverse", "unskew", (1.655, 1.656, 1e6), (1e-12, -0.2)),
        (
            LambertWSkew,
            "inverse_log_det_jacobian",
            "unskew_log_det",
            (1.655, 1.656, 1e6),
            (1e-12, 0.2),
        ),
        (LambertWHeavyTail, "inverse", "untail", (0.1, 3, 1e4), (1e-12, 0.3)),
        (LambertWHeavyTail, "inverse_log_det_jacobian", "untail_log_det", (3, 1e4), (0.3,)),
    ],
)
def test_first_and_second_derivatives(
    kind, method, reference, points, parameters, dtype, exact, derivatives
):
    x, parameter = grid(dtype, both_signs(*points), [0, *parameters])
    _, first, second = derivatives(lambda x, p: getattr(kind(p), method)(x), x, parameter)
    tolerance = 3e-4 if dtype is np.float32 else 1e-10
    for found, order in zip([*first, *second], [(1, 0), (0, 1), (2, 0), (0, 2)], strict=True):
        expected = exact.over(getattr(exact, reference), x, parameter, derivative=order)
        assert_allclose(found, expected, rtol=tolerance, atol=1e-25, err_msg=str(order))


@pytest.mark.parametrize("kind", [LambertWSkew, LambertWHeavyTail])
def test_infinity_and_nan_pass_through(kind):
    bijector, x = kind([[0.0], [0.3]]), [-np.inf, np.inf, np.nan]
    assert_array_equal(bijector.inverse(x), [x, x])
    assert_array_equal(bijector.forward(x), [x, x])


def test_each_side_has_its_own_weight():
    x = tf.constant([-2.0, 2.0])
    expected = [-2 * np.exp(0.2), 2 * np.exp(1.0)]
    assert_allclose(LambertWHeavyTail(0.1, 0.5).forward(x), expected, rtol=1e-6)


@pytest.mark.parametrize("kind", [LambertWSkew, LambertWHeavyTail])
def test_results_follow_a_variable(kind):
    parameter, y, kept = tf.Variable(0.0), tf.constant(2.0), []
    bijector = kind(parameter)
    for value in (0.1, 0.3):
        parameter.assign(value)
        with tf.GradientTape() as tape:
            kept.append(bijector.inverse(y))  # a live result is what keeps TFP's cache entry
        assert kept[-1] == kind(value).inverse(2.0)
        assert tape.gradient(kept[-1], parameter) < 0


def test_validation():
    with pytest.raises(ValueError, match="must be finite"):
        LambertWSkew(np.inf, validate_args=True)
    weight = tf.Variable(0.1)
    bijector = LambertWHeavyTail(0.1, weight, validate_args=True)
    weight.assign(-0.1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="right_tailweight"):
        bijector.forward(1.0)
