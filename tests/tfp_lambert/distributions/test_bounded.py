import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from tensorflow_probability.python import distributions as tfd

from tfp_lambert import BoundedLambertW, SkewLambertW, SkewLambertWNormal, TailLambertWNormal

pytestmark = pytest.mark.quick

LEVELS = np.array([0.001, 0.3, 0.6, 0.999])


def normal(loc, scale):
    return SkewLambertWNormal(np.float64(loc), scale, 0.0)


def student(df, loc, scale, skewness):
    return SkewLambertW(tfd.StudentT(np.float64(df), 0.0, 1.0), loc, scale, skewness)


@pytest.mark.parametrize(
    ("ours", "peer"),
    [
        (BoundedLambertW(normal(1, 2), 0, 4), stats.truncnorm(-0.5, 1.5, 1, 2)),
        (BoundedLambertW(normal(-20, 2), 0), stats.truncnorm(10, np.inf, -20, 2)),
        (BoundedLambertW(normal(1, 0.5), 0, link="log"), stats.lognorm(0.5, scale=np.e)),
        (BoundedLambertW(normal(1, 2), 1, 5, link="logit"), stats.johnsonsb(-0.5, 0.5, 1, 4)),
    ],
)
def test_without_a_shape_it_is_scipys(ours, peer):
    y = np.r_[-1, peer.ppf(LEVELS), 50]
    assert_allclose(ours.quantile(LEVELS), peer.ppf(LEVELS), rtol=1e-6)
    assert_allclose(ours.log_prob(y), peer.logpdf(y), rtol=1e-6)
    assert_allclose(ours.cdf(y), peer.cdf(y), rtol=1e-6)
    assert_allclose(ours.survival_function(y), peer.sf(y), rtol=1e-6)
    moments = ours.mean(), ours.variance(), ours.skewness_coefficient(), ours.kurtosis() - 3
    assert_allclose(moments, peer.stats("mvsk"), rtol=1e-4)


def test_point_masses_take_their_share():
    body = student(4, 60.0, 20.0, -0.2)
    ours = BoundedLambertW(body, 0, 100, low_mass=0.1, high_mass=0.3)
    grid = np.linspace(1e-9, 100 - 1e-9, 4001)
    density = ours.prob(grid).numpy()
    assert_allclose(density, 0.6 * body.prob(grid) / np.diff(body.cdf([0, 100])))
    assert_allclose(ours.prob([0, 100, 101]), [0.1, 0.3, 0])
    assert_allclose(ours.cdf([-1, 0, 100 - 1e-9, 100]), [0, 0.1, 0.7, 1])
    assert_allclose(ours.cdf(ours.quantile([0.05, 0.4, 0.8])), [0.1, 0.4, 1])
    assert_allclose(ours.mean(), 30 + integrate.trapezoid(grid * density, grid), rtol=1e-4)
    draws = ours.sample(4000, seed=(0, 1)).numpy()
    assert_allclose([np.mean(draws == 0), np.mean(draws == 100)], [0.1, 0.3], atol=0.025)


@pytest.mark.parametrize(("link", "mass"), [("identity", None), ("identity", 0.4), ("log", None)])
def test_counts_are_the_rounded_values(link, mass):
    ours = BoundedLambertW(normal(1, 0.9), 0, low_mass=mass, link=link, discrete=True)
    peer = stats.lognorm(0.9, scale=np.e) if link == "log" else stats.norm(1, 0.9)
    counts = np.arange(5000.0)
    expected = peer.sf(counts - 0.5) - peer.sf(counts + 0.5)
    if mass:
        expected[0] = expected[1:].sum() * mass / (1 - mass)
    expected /= expected.sum()
    assert_allclose(ours.prob(counts[:20]), expected[:20], rtol=1e-6)
    assert_allclose(ours.cdf(counts[:20] + 0.7), expected.cumsum()[:20], rtol=1e-6)
    assert_array_equal(ours.quantile(LEVELS), expected.cumsum().searchsorted(LEVELS))
    assert_allclose(ours.mean(), counts @ expected, rtol=1e-5)


def test_a_moment_is_infinite_only_where_an_open_tail_makes_it_so():
    assert BoundedLambertW(student(9, 1.0, 1.0, 0.1), 0).mean() == np.inf
    half_student = BoundedLambertW(student(1.5, 0.0, 1.0, 0.0), 0)
    assert_allclose(half_student.mean(), 2 * stats.t(1.5).expect(lb=0), rtol=1e-4)
    assert half_student.variance() == np.inf
    heavy = BoundedLambertW(TailLambertWNormal(np.float64(0), 1.0, 3.0, [0.8, 1.0]), 0)
    assert_allclose(heavy.mean(), [np.sqrt(2 / np.pi) / 0.2, np.inf], rtol=1e-4)


@pytest.mark.parametrize(("link", "discrete"), [("identity", False), ("log", True)])
def test_a_batch_traces_and_has_gradients_at_its_bound(link, discrete):
    y = tf.constant([0.0, 1.0, 7.0])

    @tf.function(input_signature=[tf.TensorSpec([None])], autograph=False)
    def answer(loc):
        with tf.GradientTape() as tape:
            tape.watch(loc)
            body = SkewLambertWNormal(loc, 1.0, 0.1)
            ours = BoundedLambertW(body, 0, None, tf.sigmoid(loc), link=link, discrete=discrete)
            total = ours.log_prob(y) + ours.log_survival_function(y)
        return total, tape.gradient(total, loc), ours.quantile(0.5)

    loc = np.float32([0.5, -1.0, 2.0])
    total, gradient, median = answer(loc)
    assert_allclose(total[0], np.log(special.expit(0.5) * special.expit(-0.5)), rtol=1e-5)
    assert_allclose(gradient, (answer(loc + 0.01)[0] - answer(loc - 0.01)[0]) / 0.02, atol=2e-3)
    assert (median.numpy() > 0).tolist() == [False, True, False]


def test_a_batch_can_be_sliced():
    batch = BoundedLambertW(normal([1, 2], 1), 0, low_mass=[0.1, 0.2])
    assert_allclose(batch[1].mean(), 0.8 * stats.truncnorm(-2, np.inf, 2).mean())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"low": 1, "high": 0}, "must be below"),
        ({"low": 0, "high_mass": 0.1}, "needs the bound `high`"),
        ({"low": 0, "link": "logit"}, "an upper bound"),
        ({"link": "probit"}, "one of identity, log, logit"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        BoundedLambertW(normal(0, 1), **arguments)
