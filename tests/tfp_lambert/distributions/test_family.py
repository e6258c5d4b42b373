"""The skewed and the heavy-tailed distributions against quadrature and mpmath."""

import mpmath
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from tfp_lambert import SkewLambertW, SkewLambertWNormal, TailLambertW, TailLambertWNormal

tfd = tfp.distributions
one = np.float64(1)


def expectations(distribution, *functions):
    """Integrals of `function(y) * density(y)` over the real line, on a fine grid in asinh."""
    t = np.linspace(-45, 45, 180_001)
    y = 1 + np.sinh(t) / 10
    weight = distribution.prob(y).numpy() * np.cosh(t) / 10
    return [integrate.simpson(function(y) * weight, x=t) for function in functions]


@pytest.mark.parametrize(
    "distribution",
    [
        *(SkewLambertWNormal(one, 2, gamma) for gamma in (0, 0.2, -0.4, 1)),
        TailLambertWNormal(one, 2, 0.1),
        TailLambertW(tfd.Normal(0, one), 1, 2, 0, 0.15),
    ],
)
def test_density_integrates_to_one_and_gives_the_moments(distribution):
    total, mean = expectations(distribution, np.ones_like, lambda y: y)
    second, third, fourth = expectations(
        distribution, *(lambda y, power=power: (y - mean) ** power for power in (2, 3, 4))
    )
    close = {"rtol": 2e-5, "atol": 1e-6}
    assert_allclose(total, 1, **close)
    assert_allclose(distribution.mean(), mean, **close)
    assert_allclose(distribution.variance(), second, **close)
    assert_allclose(distribution.stddev(), second**0.5, **close)
    assert_allclose(distribution.skewness_coefficient(), third / second**1.5, **close)
    assert_allclose(distribution.kurtosis(), fourth / second**2, **close)


@pytest.mark.parametrize("base", [tfd.StudentT(8 * one, 0, 1), tfd.Laplace(0, one)])
def test_density_integrates_to_one_on_other_bases(base):
    for distribution in (SkewLambertW(base, 1, 2, -0.3), TailLambertW(base, 1, 2, 0.01, 0.02)):
        assert_allclose(expectations(distribution, np.ones_like), 1, rtol=1e-5)


def test_mode_is_the_highest_point_even_at_the_knot():
    distribution = SkewLambertWNormal(one, 2, [0, 0.005, -0.2, 0.35, 0.39, 0.41, -0.5, 3])
    y = np.linspace(-2, 4, 30_001)
    highest = y[np.argmax(distribution.log_prob(y[:, None]), axis=0)]
    assert_allclose(distribution.mode(), highest, atol=3e-4)
    assert_array_equal(TailLambertWNormal(3.0, 2.0, [0.1, 0.5], 0.2).mode(), [3, 3])


def test_statistics_have_the_right_gradient_at_zero_skewness():
    for name, expected in {"mean": 1, "skewness_coefficient": 6, "mode": -2, "variance": 0}.items():
        _, gradient = tfp.math.value_and_gradient(
            lambda gamma, name=name: getattr(SkewLambertWNormal(0.0, 1.0, gamma), name)(), 0.0
        )
        assert_allclose(gradient, expected, atol=1e-6, err_msg=name)


def test_moments_that_do_not_exist():
    heavy = TailLambertWNormal(0.0, 1.0, [0.3, 0.6, 0.1, 1.0], [0.3, 0.6, 1.0, 1.0])
    assert_array_equal(heavy.mean(), [0, 0, np.inf, np.nan])
    assert_array_equal(heavy.variance()[1:], [np.inf, np.nan, np.nan])
    assert_array_equal(heavy.kurtosis(), [np.inf, np.nan, np.nan, np.nan])
    strict = TailLambertW(tfd.Normal(0.0, 1.0, allow_nan_stats=False), 0.0, 1.0, 1.0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="not defined"):
        strict.mean()
    for base in (tfd.StudentT(5.0, 0.0, 1.0), tfd.Normal(0.0, 2.0)):
        with pytest.raises(NotImplementedError, match="Normal"):
            SkewLambertW(base, 0.0, 1.0, 0.1).mean()


@pytest.mark.parametrize("allow", [True, False])
def test_allow_nan_stats_is_taken_and_kept(allow):
    normal, arguments = tfd.Normal(0.0, 1.0), (0.0, 1.0, [0.1, 1.0])
    made = [
        SkewLambertW(normal, *arguments, allow_nan_stats=allow),
        SkewLambertWNormal(*arguments, allow_nan_stats=allow),
        TailLambertW(normal, *arguments, allow_nan_stats=allow),
        TailLambertWNormal(*arguments, allow_nan_stats=allow),
    ]
    for each in made:
        rebuilt = tf.function(lambda distribution: distribution, autograph=False)(each)
        assert {x.allow_nan_stats for x in (each, each.copy(), each[1], rebuilt)} == {allow}
    for heavy in made[2:]:
        assert heavy[0].mean() == 0
        if allow:
            assert np.isnan(heavy[1].mean())
        else:
            with pytest.raises(tf.errors.InvalidArgumentError, match="not defined"):
                heavy.mean()


def test_student_t_log_prob_and_all_its_gradients(dtype, mode, exact):
    def reference(y, df, loc, scale, gamma):
        x = (y - loc) / scale
        kernel = -(df + 1) / 2 * mpmath.log1p(exact.unskew(x, gamma) ** 2 / df)
        constant = mpmath.log(scale * mpmath.sqrt(df) * mpmath.beta(0.5, df / 2))
        return kernel - constant + exact.unskew_log_det(x, gamma)

    def log_prob(y, df, loc, scale, gamma):
        return SkewLambertW(tfd.StudentT(df, 0, 1), loc, scale, gamma).log_prob(y)

    point = np.broadcast_arrays([-30, 1, 4, 4, 1e6], 4, 1, 2, [0.2, 0.2, 0, 1e-12, 0.5])
    point = [axis.astype(dtype) for axis in point]
    value, gradients = mode(lambda *p: tfp.math.value_and_gradient(log_prob, *p))(
        *map(tf.constant, point)
    )
    rtol = 1e-4 if dtype is np.float32 else 1e-8
    assert_allclose(value, exact.over(reference, *point), rtol=rtol)
    for gradient, order in zip(gradients, np.eye(5, dtype=int).tolist(), strict=True):
        assert_allclose(gradient, exact.over(reference, *point, derivative=order), rtol=rtol)


def test_tail_gradients_where_tfp_has_none():
    def log_prob(loc, delta):
        return TailLambertWNormal(loc, 1.0, delta).log_prob([0.0, 2.0])

    _, (by_loc, by_delta) = tfp.math.value_and_gradient(log_prob, tf.zeros(2), tf.zeros(2))
    assert_allclose(by_loc, [0, 2])
    assert_allclose(by_delta, [0, 2**4 / 2 - 3 * 2**2 / 2])
    y = tf.constant([-7.0, 0.3, 40.0])
    theirs = tfd.LambertWNormal(1.0, 2.0, tailweight=0.3).log_prob(y)
    assert_allclose(TailLambertWNormal(1.0, 2.0, 0.3).log_prob(y), theirs, rtol=1e-5)


@pytest.mark.parametrize("kind", [SkewLambertWNormal, TailLambertWNormal])
def test_extreme_values(kind):
    distribution = kind(0.0, 1.0, [[0.0], [0.2]])
    assert_array_equal(distribution.cdf([-np.inf, np.inf]), [[0, 1]] * 2)
    assert_array_equal(distribution.prob([-np.inf, np.inf]), [[0, 0]] * 2)
    assert_array_equal(distribution.quantile([0.0, 1.0]), [[-np.inf, np.inf]] * 2)
    value, gradients = tfp.math.value_and_gradient(
        lambda *parameters: kind(*parameters).log_prob(1e35), 0.0, 1.0, 0.2
    )
    assert np.isfinite([value, *gradients]).all()


@pytest.mark.parametrize("kind", [SkewLambertWNormal, TailLambertWNormal])
def test_samples_follow_the_cdf_and_are_reparameterized(kind):
    distribution = kind(one, 2, 0.15)
    levels = distribution.cdf(distribution.sample(20_000, seed=(1, 2))).numpy()
    assert stats.kstest(levels, "uniform").pvalue > 0.01
    _, exact = tfp.math.value_and_gradient(lambda p: kind(0.0, 1.0, p).variance(), 0.1)
    _, sampled = tfp.math.value_and_gradient(
        lambda p: tf.math.reduce_variance(kind(0.0, 1.0, p).sample(200_000, seed=(1, 2))), 0.1
    )
    assert_allclose(sampled, exact, rtol=0.05)


@pytest.mark.quick
def test_log_prob_is_that_of_the_chain():
    base = tfd.Gamma(3.0, 1.0)
    ours = SkewLambertW(base, [1.0, 2.0], 2.0, [[0.1], [-0.3]])
    y = ours.sample(3, seed=(1, 2))
    assert y.shape == (3, 2, 2)
    plain = tfd.TransformedDistribution(base, ours.bijector)
    assert_allclose(ours.log_prob(y), plain.log_prob(y.numpy()), rtol=1e-4)
    assert np.all(ours.experimental_default_event_space_bijector()(-5.0) > ours.loc)


def test_base_with_vector_events():
    gamma, y = [0.1, -0.2, 0.3], tf.constant([[1.0, 5.0, -2.0], [0.0, 1.0, 2.0]])
    joint = SkewLambertW(tfd.MultivariateNormalDiag(tf.zeros(3)), 1.0, 2.0, gamma)
    assert (joint.batch_shape, joint.event_shape) == ([], [3])
    expected = tf.reduce_sum(SkewLambertWNormal(1.0, 2.0, gamma).log_prob(y), -1)
    assert_allclose(joint.log_prob(y), expected, rtol=1e-6)


@pytest.mark.parametrize("kind", [SkewLambertWNormal, TailLambertWNormal])
def test_gradients_are_fresh_at_every_step_of_an_eager_loop(kind):
    variables, y = [tf.Variable(value) for value in (0.0, 1.0, 0.1)], tf.constant([0.5, 3.0])
    distribution = kind(*variables)
    assert len(distribution.trainable_variables) == 3
    for _ in range(3):
        with tf.GradientTape() as tape:
            log_prob = distribution.log_prob(y)
        expected, gradients = tfp.math.value_and_gradient(
            lambda *p: kind(*p).log_prob([0.5, 3.0]), *(v.numpy() for v in variables)
        )
        assert_allclose(log_prob, expected)
        assert_allclose(tape.gradient(log_prob, variables), gradients, rtol=1e-5)
        for variable in variables:
            variable.assign_add(0.05)


def test_validation():
    with pytest.raises(tf.errors.InvalidArgumentError, match="`scale` must be positive"):
        SkewLambertWNormal(0.0, -1.0, 0.1, validate_args=True)
    weight = tf.Variable(0.1)
    distribution = TailLambertWNormal(0.0, 1.0, weight, validate_args=True)
    weight.assign(-1.0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="non-negative"):
        distribution.log_prob(0.0)


@pytest.mark.parametrize("df", [1, 8, 300])
@pytest.mark.parametrize("family", [SkewLambertW, TailLambertW])
def test_far_tails_of_a_student_t_base_keep_their_digits(family, df, dtype, exact):
    def log_tail(y, sign):
        z = sign * (exact.unskew if family is SkewLambertW else exact.untail)(y, mpmath.mpf(0.2))
        beyond = mpmath.betainc(df / 2, 0.5, 0, df / (df + z * z), regularized=True) / 2
        return mpmath.log(beyond) if z > 0 else mpmath.log1p(-beyond)

    zero, one = dtype(0), dtype(1)
    base = tfd.Cauchy(zero, one) if df == 1 else tfd.StudentT(dtype(df), zero, one)
    distribution = family(base, 0.0, 1.0, dtype(0.2))
    y = np.array([-1e30, -1e6, -40, -3.6, -3.5, -1, 0, 2, 130, 135, 1000, 1e7, 1e30], dtype)
    tolerance = {"rtol": 5e-4 if dtype is np.float32 else 1e-9, "atol": 1e-30}
    upper, lower = exact.over(log_tail, y, 1), exact.over(log_tail, y, -1)
    assert_allclose(distribution.log_survival_function(y), upper, **tolerance)
    assert_allclose(distribution.log_cdf(y), lower, **tolerance)
    assert_allclose(distribution.survival_function(y[1:]), np.exp(upper[1:]), **tolerance)
    assert_allclose(distribution.cdf(y[1:]), np.exp(lower[1:]), **tolerance)
    assert_allclose(distribution.log_cdf([-np.inf, np.inf]), [-np.inf, 0])

    y = tf.constant(y[2:-2])
    _, gradient = tfp.math.value_and_gradient(distribution.log_cdf, y)
    expected = np.exp(distribution.log_prob(y) - lower[2:-2])
    assert_allclose(gradient, expected, rtol=10 * tolerance["rtol"], atol=1e-30)
