import mpmath
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from tfp_lambert import LambertCounts, LambertWSkew, SkewLambertWNormal

FORMS = [{}, {"discrete": True}, {"literal": True}, {"literal": True, "discrete": True}]


def reference(exact, discrete=False, literal=False):
    def log_prob(count, mu, gamma, floor):
        if count == 0:
            return -mpmath.exp(mu)
        loc = mu if literal or mu > 0 else mpmath.expm1(mu)
        scale = mpmath.sqrt(
            mpmath.mpf("0.318") / mpmath.cosh(mu - 1) + (0 if literal else floor**2)
        )
        nonzero = mpmath.log(-mpmath.expm1(-mpmath.exp(mu)))
        if discrete:
            low, high = (
                exact.unskew((mpmath.log(count + h) - loc) / scale, gamma) for h in (-0.5, 0.5)
            )
            low = -mpmath.inf if count == 1 else low
            low, high = (-high, -low) if low > 0 else (low, high)
            return nonzero + mpmath.log(mpmath.ncdf(high) - mpmath.ncdf(low))
        draw = mpmath.log(count)
        if literal and draw < 0:
            draw = mpmath.log1p(draw)
            nonzero -= draw
        x = (draw - loc) / scale
        normal = mpmath.log(mpmath.npdf(exact.unskew(x, gamma)) / scale / count)
        return nonzero + normal + exact.unskew_log_det(x, gamma)

    return log_prob


def value_and_gradients(form):
    def compute(count, *parameters):
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            value = LambertCounts(*parameters, **form).log_prob(count)
        return value, tape.gradient(value, parameters, unconnected_gradients="zero")

    return compute


def tensors(dtype, *axes):
    return [tf.constant(axis.ravel(), dtype) for axis in np.meshgrid(*axes)]


@pytest.mark.parametrize("form", FORMS[:3], ids=str)
def test_log_prob_and_gradients_agree_with_mpmath(form, dtype, exact):
    counts = [0, 1, 2, 30, 400, 352_698, 1e12] if "discrete" in form else [0, 0.5, 1, 30, 1e6]
    point = tensors(dtype, counts, [-12, -1, 1, 6, 12.5], [0, -0.1], [0.5])
    value, gradients = value_and_gradients(form)(*point)
    tolerance = 2e-4 if dtype is np.float32 else 1e-7
    function = reference(exact, **form)
    assert_allclose(value, exact.over(function, *point), rtol=tolerance / 4)
    for gradient, order in zip(gradients, np.eye(4, dtype=int)[1:].tolist(), strict=True):
        expected = exact.over(function, *point, derivative=order)
        assert_allclose(gradient, expected, rtol=10 * tolerance, atol=10 * tolerance)


@pytest.mark.parametrize("form", FORMS[:2], ids=str)
def test_finite_over_the_whole_range(form, dtype, mode):
    counts = np.r_[0, 1, 2, np.geomspace(1e-3, 1e12, 61)]
    point = tensors(dtype, counts, np.linspace(-80, 80, 81), [-1, -0.1, 0, 0.2], [0.05, 0.5])
    value, gradients = mode(value_and_gradients(form))(*point)
    assert np.isfinite([value, *gradients]).all()


@pytest.mark.parametrize("literal", [False, True])
def test_density_and_atom_add_up_to_one(literal):
    counts = LambertCounts(np.array([[-1.0], [0.5], [4.0]]), literal=literal)
    t = np.linspace(-25, 12, 20_001)
    c = np.exp(t) + literal / np.e
    mass = integrate.cumulative_simpson(counts.prob(c) * np.exp(t), x=t) + counts.prob(0.0).numpy()
    assert_allclose(mass[:, -1], 1, rtol=1e-5)
    assert_allclose(counts.cdf(c[1:]), mass, atol=1e-5)


def test_masses_add_up_to_the_cdf(dtype):
    counts = LambertCounts(np.array([[-3], [1], [7]], dtype), discrete=True)
    c = np.arange(10_000, dtype=dtype)
    mass = np.cumsum(counts.prob(c), axis=1, dtype=float)
    atol = 1e-5 if dtype is np.float32 else 1e-8
    assert_allclose(mass[:, -1], 1, atol=atol)
    assert_allclose(counts.cdf(c + 0.3), mass, atol=atol)
    assert_allclose(counts.survival_function(c), 1 - mass, atol=atol)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_samples_and_quantiles_follow_the_cdf(form):
    counts = LambertCounts(np.array([-1.0, 0.5, 4.0]), **form)
    p = np.linspace(0.001, 0.999, 25)[:, None]
    quantiles = counts.quantile(p).numpy()
    assert_array_equal(quantiles == 0, p <= np.exp(-np.exp([-1.0, 0.5, 4.0])))
    assert np.all(counts.cdf(quantiles) >= p - 1e-12)
    assert np.all(counts.cdf(quantiles - 1e-6) < p)
    samples = counts.sample(20_000, seed=(3, 4)).numpy()
    assert_allclose((samples[:, None] <= quantiles).mean(0), counts.cdf(quantiles), atol=0.015)
    assert np.all(np.r_[samples, quantiles] % 1 == 0) == ("discrete" in form)


def test_loc_and_scale_replace_the_links():
    counts = LambertCounts(-4.0, skewness=0.1, loc=[5.0, 6.0], scale=1.5)
    nonzero = -np.expm1(-np.exp(-4.0))
    assert_allclose(counts.prob_nonzero(), [nonzero] * 2, rtol=1e-6)
    size = SkewLambertWNormal([5.0, 6.0], 1.5, 0.1).prob(np.log(np.float32(200))) / 200
    assert_allclose(counts.prob(200.0), nonzero * size, rtol=1e-5)
    assert counts.log_prob(0.0).shape == [2]


def test_the_log_count_is_a_normal_pushed_through_the_skew_bijector():
    log_count = LambertCounts(-4.0, skewness=0.1, loc=[5.0, 6.0], scale=1.5).log_count_distribution
    assert isinstance(log_count, tfp.distributions.TransformedDistribution)
    steps = [type(step) for step in log_count.bijector.bijectors]
    assert steps == [tfp.bijectors.Shift, tfp.bijectors.Scale, LambertWSkew]
    z = stats.norm.ppf(0.9)
    assert_allclose(log_count.quantile(0.9), np.add([5, 6], 1.5 * z * np.exp(0.1 * z)), rtol=1e-6)


@pytest.mark.parametrize("form", FORMS[:3], ids=str)
def test_every_step_of_an_eager_loop_has_the_same_gradients(form):
    loc, skewness, value = tf.constant(1.0), tf.Variable(0.1), tf.constant(3.0)
    counts = LambertCounts(0.0, skewness, loc=loc, scale=0.7, **form)
    tapes, gradients = [], []
    for _ in range(2):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(loc)
            loss = counts.log_prob(value) + counts.log_count_distribution.log_prob(value)
        tapes.append(tape)  # it keeps the entries of TFP's cache alive
        gradients.append([float(x) for x in tape.gradient(loss, [loc, skewness])])
    assert gradients[0] == gradients[1]


def test_outside_the_support():
    assert_array_equal(LambertCounts(0.0).log_prob([-1.0, np.nan]), [-np.inf, np.nan])
    assert_array_equal(LambertCounts(0.0).cdf([-1.0, np.inf]), [0, 1])
    assert LambertCounts(0.0, literal=True).log_prob(0.3) == -np.inf
    with pytest.raises(tf.errors.InvalidArgumentError, match="whole numbers"):
        LambertCounts(0.0, discrete=True, validate_args=True).log_prob(1.5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="`scale` must be positive"):
        LambertCounts(0.0, scale=0.0, validate_args=True)


def operations(function):
    graph = tf.function(function).get_concrete_function(tf.TensorSpec([8, 8])).graph
    return [operation.type for operation in graph.get_operations()]


def test_a_known_zero_costs_one_exponential():
    used = operations(lambda mu: LambertCounts(mu).log_prob(0.0))
    assert set(used) - {"Const", "Identity", "Placeholder", "BroadcastTo"} == {"Exp", "Neg"}


@pytest.mark.parametrize("form", FORMS[:2], ids=str)
def test_no_loops_or_branches(form):
    used = operations(
        lambda x: tfp.math.value_and_gradient(lambda mu: LambertCounts(mu, **form).log_prob(x), x)
    )
    assert not {"While", "StatelessWhile", "If", "StatelessIf", "Where"} & set(used)
