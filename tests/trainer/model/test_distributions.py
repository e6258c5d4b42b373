"""Each twin against TFP's distribution, and against SciPy or mpmath where TFP has no digits."""

import mpmath
import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

from trainer.model.distributions import arrays, quantiles, tensors

RATES = np.array([-60.0, -20, -9, -3, -0.5, 0, 1, 2.5, 6, 12.8])
WHOLE = np.array([0.0, 1, 2, 3, 10, 99, 1500, 9000, 40_000, 352_698, 1e8])[:, None]
WEIGHTED = np.r_[WHOLE, [[0.01], [0.3], [0.4], [0.9], [2.5]]]
REAL = np.array([-1e6, -300, -12, -1, 0, 0.1, 2, 9, 70, 1e9])[:, None]
LEVELS = np.array([1e-6, 0.005, 0.05, 0.5, 0.95, 0.995, 1 - 1e-6])[:, None]
TABLE = {"log_rate": RATES, "loc": np.linspace(13, -2, 10)}
QUANTILES = TABLE["loc"][:, None] + stats.laplace.ppf(quantiles.LEVELS)

CASES = [
    ("Poisson", {"log_rate": RATES}, WHOLE),
    *(("NegativeBinomial", {"total_count": r, "logits": RATES}, WHOLE) for r in (1e-4, 0.7, 50.0)),
    *(
        ("Skewed", {"loc": RATES, "scale": 1.5, "skewness": skewness, **base}, REAL)
        for skewness in (-1.0, 0.0, 1e-9, 0.2)
        for base in ({}, {"df": 2.5}, {"df": 80.0})
    ),
    *(
        (
            "Tempered",
            {"loc": RATES, "scale": 0.2, "skewness": skewness, "df": df, "width": 1.5},
            REAL,
        )
        for skewness, df in ((0.0, 1.1), (0.3, 5.0))
    ),
    *(
        ("LambertCounts", {"log_rate": RATES, "skewness": skewness, **form}, WEIGHTED)
        for skewness in (-0.1, 0.0, 0.5)
        for form in ({}, {"scale_floor": 0.0}, {"literal": True}, {**TABLE, "scale": 0.8})
    ),
    *(
        ("MeasuredCounts", {"log_rate": RATES, "quantiles": QUANTILES, "discrete": whole}, values)
        for whole, values in ((True, WHOLE), (False, WEIGHTED))
    ),
    *(
        ("LambertCounts", {**TABLE, "skewness": skewness, "scale": scale, "discrete": True}, WHOLE)
        for skewness in (-0.2, 0.0, 0.2)
        for scale in (0.05, 1.0)
    ),
]


def both(name, parameters):
    given = {k: x if isinstance(x, bool) else np.float64(x) for k, x in parameters.items()}
    return getattr(arrays, name)(**given), getattr(tensors, name)(**given)


def assert_alike(twin, distribution, values, rtol=1e-7):
    np.testing.assert_allclose(twin.log_prob(values), distribution.log_prob(values), rtol, 1e-12)
    np.testing.assert_allclose(twin.survival(values), 1 - distribution.cdf(values), rtol, 1e-8)
    np.testing.assert_allclose(
        twin.inverse_survival(1 - LEVELS), distribution.quantile(LEVELS), 1e-6, 1e-8
    )
    assert twin.discrete == tensors.OnArrays(distribution).discrete


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("name", "parameters", "values"), CASES)
def test_a_twin_is_its_distribution(name, parameters, values):
    assert_alike(*both(name, parameters), values)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "centred", "parameters", "values"),
    [
        ("Poisson", "log_rate", {}, WHOLE[:-1]),
        ("Skewed", "loc", {"scale": 0.5, "skewness": 0.3, "df": 4.0}, REAL),
        ("LambertCounts", "log_rate", {"skewness": -0.1, "literal": True}, WEIGHTED),
        ("LambertCounts", "log_rate", {"skewness": 0.1, "discrete": True}, WHOLE),
    ],
)
def test_a_mixtures_twin_is_the_mixture(name, centred, parameters, values):
    nodes = np.linspace(-2, 2, 5)
    twin, distribution = both(name, {centred: RATES[2:-1, None] + nodes, **parameters})
    weights = tensors.tfd.Categorical(-(nodes**2))
    assert_alike(arrays.Mixture(-(nodes**2), twin), tensors.Mixture(weights, distribution), values)


def non_negative(latent, *form):
    twin, distribution = both("Skewed", latent)
    return arrays.NonNegative(twin, *form), tensors.NonNegative(distribution, *form)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("form", [("identity",), ("log",), ("log", RATES / 10)])
def test_a_non_negative_twin_is_its_distribution(form):
    latent = {"loc": RATES / 10, "scale": 0.5, "skewness": -0.1, "df": 30.0}
    assert_alike(*non_negative(latent, *form), REAL)


def test_the_exponential_of_a_normal_with_zeros_is_scipys_lognormal():
    pair = non_negative({"loc": 1.0, "scale": 0.7, "skewness": 0.0}, "log", np.log(1 / 3))
    twin, expected = pair[0], stats.lognorm(0.7, scale=np.e)
    np.testing.assert_allclose(np.exp(twin.log_prob(np.r_[0, 2.0])), [0.25, 0.75 * expected.pdf(2)])
    np.testing.assert_allclose(twin.inverse_survival(np.r_[0.8, 0.375]), [0, np.e])
    assert [float(each.mean()) for each in pair] == pytest.approx([0.75 * expected.mean()] * 2)


def test_a_normal_that_is_raised_to_zero_has_its_known_mass_and_mean():
    pair = non_negative({"loc": 1.0, "scale": 2.0, "skewness": 0.0}, "identity")
    mean = stats.norm.cdf(0.5) + 2 * stats.norm.pdf(0.5)
    for each in pair:
        assert float(each.log_prob(np.float64(0))) == pytest.approx(stats.norm.logcdf(-0.5))
        assert float(each.mean()) == pytest.approx(mean, rel=1e-3)


def tapered(start):
    pair = non_negative({"loc": 0.0, "scale": 2.0, "skewness": 0.0}, "log")
    return arrays.Tapered(pair[0], start, 1.5), tensors.Tapered(pair[1], start, 1.5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_tapered_twin_is_its_distribution():
    assert_alike(*tapered(np.array([1.0, 5, 1e4])), REAL)


def test_a_tapered_tail_is_paretos_only_where_that_is_lighter():
    twin, _ = tapered(5.0)
    lognormal, pareto = stats.lognorm(2), stats.pareto(1.5, scale=5)
    mass = lognormal.sf(5)
    densities = [lognormal.pdf(4), mass * pareto.pdf(50), lognormal.pdf(1e6)]
    np.testing.assert_allclose(np.exp(twin.log_prob(np.array([4, 50, 1e6]))), densities)
    limits = [1, pareto.isf(0.01 / mass), lognormal.isf(1e-12)]
    np.testing.assert_allclose(twin.inverse_survival(np.array([0.5, 0.01, 1e-12])), limits)


def test_a_tempered_density_is_the_slope_of_its_cdf():
    twin, x = arrays.Tempered(1.0, 0.1, 0.3, 1.2, 1.5), np.linspace(-4, 9, 27)
    slopes = (twin.survival(x - 1e-6) - twin.survival(x + 1e-6)) / 2e-6
    np.testing.assert_allclose(np.exp(twin.log_prob(x)), slopes, rtol=1e-4, atol=1e-9)


def test_the_quick_cdf_of_training_is_near_students():
    loc = np.linspace(-6, 6, 13)
    quick = tensors.quick_log_cdf(tensors.Skewed(loc, 1.0, 0.0, np.float64(4)), 0.0)
    np.testing.assert_allclose(quick, stats.t(4).logcdf(-loc), rtol=0.03, atol=0.002)


def test_measured_quantiles_of_a_normal_give_that_normal():
    twin = arrays.MeasuredCounts(np.array(30.0), stats.norm(2, 0.7).ppf(quantiles.LEVELS))
    expected, values = stats.lognorm(0.7, scale=np.exp(2)), WEIGHTED[1:]
    np.testing.assert_allclose(twin.log_prob(values), expected.logpdf(values), 1e-6)
    np.testing.assert_allclose(twin.inverse_survival(LEVELS), expected.isf(LEVELS), 1e-6)


def test_quantiles_of_counts_are_scipys():
    means = np.exp(np.r_[RATES, 19])
    found = tensors.Poisson(log_rate=np.log(means)).quantile(LEVELS[1:-1])
    np.testing.assert_array_equal(found, stats.poisson.ppf(LEVELS[1:-1], means))
    for shape in np.array([1e-3, 0.7, 50]):
        found = tensors.NegativeBinomial(shape, logits=np.log(means / shape)).quantile(LEVELS)
        expected = stats.nbinom.ppf(LEVELS, shape, shape / (shape + means))
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    assert tensors.Poisson(3.0).quantile(1.0) == np.inf


@pytest.mark.parametrize("count", [1, 2, 500, 9000, 12_000, 352_698, 10**9])
def test_a_counts_mass_and_tail_keep_their_digits(count):
    def above(x):
        z = mpmath.lambertw(0.1 * (mpmath.log(x) - 2) / 0.9).real / 0.1
        return -mpmath.expm1(-mpmath.exp(-50)) * mpmath.ncdf(-z)

    with mpmath.workdps(60):
        tail = above(count + 0.5)
        mass = (above(count - 0.5) if count > 1 else mpmath.exp(-50)) - tail
    twin = arrays.LambertCounts(np.array(-50.0), 0.1, loc=2.0, scale=0.9, discrete=True)
    assert twin.log_prob(np.float64(count)) == pytest.approx(float(mpmath.log(mass)), abs=1e-8)
    assert twin.survival(np.float64(count)) == pytest.approx(float(tail), rel=1e-11, abs=0)
    assert twin.inverse_survival(float(tail + mass / 2)) == count


def test_a_distribution_without_a_twin_answers_on_arrays():
    distribution = tensors.OnArrays(tensors.tfd.Logistic(tf.constant(RATES), 2.0))
    expected = stats.logistic(RATES, 2)
    np.testing.assert_allclose(distribution.log_prob(REAL), expected.logpdf(REAL))
    np.testing.assert_allclose(distribution.survival(REAL), expected.sf(REAL), atol=1e-15)
    np.testing.assert_allclose(
        distribution.inverse_survival(LEVELS), expected.isf(LEVELS), atol=1e-8
    )


@pytest.mark.parametrize("skewness", [-1.0, -0.2, 0.0, 0.3])
def test_the_fused_form_of_whole_counts_has_the_distributions_values_and_gradients(skewness):
    random, size = np.random.default_rng(0), 4000
    counts = np.round(np.exp(random.uniform(0, 4, size) ** 2)).astype(np.float32)
    scales = np.exp(random.uniform(np.log(0.05), np.log(3), size))
    distances = random.standard_normal(size) * random.choice([1, 3, 30], size)
    parameters = np.float32(
        [
            random.uniform(-30, 12, size),
            [skewness] * size,
            np.log(counts) - scales * distances,
            scales,
        ]
    )

    def differentiated(log_prob, dtype):
        given = tf.constant(parameters.astype(dtype))
        with tf.GradientTape() as tape:
            tape.watch(given)
            log_rate, gamma, loc, scale = tf.unstack(given)
            distribution = tensors.LambertCounts(log_rate, gamma, 0.0, loc, scale, discrete=True)
            values = log_prob(distribution, tf.constant(counts.astype(dtype)))
        return values.numpy(), tape.gradient(values, given).numpy()

    values, gradients = differentiated(tensors.rounded_log_prob, np.float32)
    true_values, true_gradients = differentiated(tensors.LambertCounts.log_prob, np.float64)
    np.testing.assert_allclose(values, true_values, rtol=2e-3, atol=2e-3)
    errors = np.linalg.norm(gradients - true_gradients, axis=0)
    errors /= 0.01 + np.linalg.norm(true_gradients, axis=0)
    assert np.quantile(errors, 0.998) < 0.01  # the gradient jumps at the bijector's knot
