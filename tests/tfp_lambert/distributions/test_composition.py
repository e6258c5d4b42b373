"""The distributions inside the rest of TFP."""

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from numpy.testing import assert_allclose
from scipy import special, stats

import tfp_lambert
from tfp_lambert import (
    LambertCounts,
    LambertWHeavyTail,
    LambertWSkew,
    SkewLambertW,
    SkewLambertWNormal,
    TailLambertW,
    TailLambertWNormal,
)

tfd, tfb = tfp.distributions, tfp.bijectors

BATCHES = [
    SkewLambertWNormal([0.0, 1.0, 2.0], 2.0, [[0.1], [-0.2]]),
    SkewLambertW(tfd.StudentT([3.0, 4.0, 5.0], 0.0, 1.0), 0.0, 2.0, [[0.1], [-0.2]]),
    TailLambertWNormal([0.0, 1.0, 2.0], 2.0, [[0.1], [0.2]]),
    TailLambertW(tfd.Logistic(0.0, 1.0), 0.0, 2.0, [0.0, 0.1, 0.2], [[0.1], [0.3]]),
    LambertCounts([0.0, 1.0, 2.0], [[0.1], [-0.2]], discrete=True),
]


def log_density(y, loc, scale, gamma):
    """The skewed normal's, short of the knot, from SciPy."""
    w = special.lambertw(gamma * (y - loc) / scale).real
    return stats.norm.logpdf(w / gamma) - w - np.log1p(w) - np.log(scale)


def test_mixture():
    y = np.array([-1.0, 0.5, 3.0], np.float32)
    components = SkewLambertWNormal([0.0, 2.0], [1.0, 3.0], [0.1, -0.2])
    mixture = tfd.MixtureSameFamily(tfd.Categorical(probs=[0.3, 0.7]), components)
    expected = 0.3 * np.exp(log_density(y, 0, 1, 0.1)) + 0.7 * np.exp(log_density(y, 2, 3, -0.2))
    assert_allclose(mixture.prob(y), expected, rtol=1e-5)
    samples = mixture.sample(50_000, seed=(1, 2)).numpy()
    assert_allclose([mixture.mean(), mixture.stddev()], [samples.mean(), samples.std()], atol=0.05)


def test_independent_sample_and_an_outer_transformation():
    y, gamma = np.array([0.2, 1.0, 4.0], np.float32), np.array([0.1, 0.2, 0.3], np.float32)
    independent = tfd.Independent(SkewLambertWNormal(1.0, 2.0, gamma), 1)
    assert_allclose(independent.log_prob(y), log_density(y, 1, 2, gamma).sum(), rtol=1e-5)
    single = SkewLambertWNormal(1.0, 2.0, 0.1)
    assert_allclose(tfd.Sample(single, 3).log_prob(y), log_density(y, 1, 2, 0.1).sum(), rtol=1e-5)
    expected = log_density(np.log(y), 1, 2, 0.1) - np.log(y)
    assert_allclose(tfb.Exp()(single).log_prob(y), expected, rtol=1e-5)


def test_joint_distribution_with_automatic_batching():
    @tfd.JointDistributionCoroutineAutoBatched
    def joint():
        gamma = yield tfd.Normal(0.0, 0.1, name="gamma")
        yield SkewLambertWNormal(tf.ones(2), 2.0, gamma, name="y")

    def expected(gamma):
        return stats.norm.logpdf(gamma, 0, 0.1) + log_density(y, 1, 2, gamma[:, None]).sum(1)

    y, gamma = np.array([0.0, 3.0], np.float32), np.array([-0.1, 0.05, 0.2])
    assert joint.sample(5, seed=(1, 2)).y.shape == (5, 2)
    value, gradient = tfp.math.value_and_gradient(
        lambda gamma: joint.log_prob(gamma, y), tf.constant(gamma, tf.float32)
    )
    assert_allclose(value, expected(gamma), rtol=1e-5)
    assert_allclose(gradient, (expected(gamma + 1e-6) - expected(gamma - 1e-6)) / 2e-6, rtol=1e-4)


def test_hamiltonian_monte_carlo_recovers_the_parameters():
    truth = [1.0, 2.0, 0.1]
    y = SkewLambertWNormal(*truth).sample(500, seed=(1, 2))

    def log_posterior(state):  # flat in loc, log scale and skewness
        loc, log_scale, skewness = tf.unstack(state[..., None], axis=-2)
        return tf.reduce_sum(SkewLambertWNormal(loc, tf.exp(log_scale), skewness).log_prob(y), -1)

    @tf.function(jit_compile=True, autograph=False)
    def sample():
        kernel = tfp.mcmc.HamiltonianMonteCarlo(log_posterior, tf.constant([0.02, 0.007, 0.004]), 7)
        start = tf.constant([[0.0, 1.0, 0.0]] * 4)
        return tfp.mcmc.sample_chain(
            400, start, kernel=kernel, num_burnin_steps=100, trace_fn=None, seed=(3, 4)
        )

    draws = sample().numpy().reshape(-1, 3)
    draws[:, 1] = np.exp(draws[:, 1])
    assert np.all(np.abs(draws.mean(0) - truth) < 3 * draws.std(0))
    errors = list(tfp_lambert.fit(y).standard_errors.values())
    assert_allclose(draws.std(0), errors, rtol=0.2)


def test_surrogate_posterior_captures_skew():
    # The logarithm of a Gamma(5) rate: its skewness is -0.47, which a normal cannot follow.
    target = tfd.ExpGamma(5.0, 1.0)
    scale = tfp.util.TransformedVariable(0.5, tfb.Softplus())
    surrogate = SkewLambertWNormal(tf.Variable(1.0), scale, tf.Variable(0.0))
    tfp.vi.fit_surrogate_posterior(
        target.log_prob,
        surrogate,
        tf.keras.optimizers.Adam(0.01),
        num_steps=400,
        sample_size=512,
        seed=(1, 2),
    )
    exact = stats.loggamma(5)
    assert_allclose(surrogate.skewness_coefficient(), exact.stats("s"), atol=0.06)
    levels = [0.01, 0.5, 0.99]
    assert_allclose(surrogate.quantile(levels), exact.ppf(levels), atol=0.04)


@pytest.mark.parametrize(
    "prior",
    [SkewLambertWNormal(0.0, 1.0, 0.1), TailLambertWNormal([0.0, 1.0], 1.0, 0.1)],
    ids=lambda d: d.name,
)
def test_automatic_structured_surrogate_posterior(prior):
    surrogate = tfp.experimental.vi.build_asvi_surrogate_posterior(prior, seed=(1, 2))
    assert surrogate.batch_shape == prior.batch_shape
    with tf.GradientTape() as tape:
        loss = surrogate.log_prob(0.5)
    gradients = tape.gradient(loss, surrogate.trainable_variables)
    assert len(gradients) == 6  # a weight and a mean-field value for each parameter
    assert np.isfinite(gradients).all()
    assert np.all(gradients)


@pytest.mark.parametrize("distribution", BATCHES, ids=lambda d: d.name)
def test_slicing_copying_and_passing_to_a_function(distribution):
    whole = distribution.log_prob(3.0).numpy()
    assert distribution.batch_shape == whole.shape == (2, 3)
    for index in (1, np.s_[:, 1:], np.s_[..., None, 0]):
        assert_allclose(distribution[index].log_prob(3.0), whole[index], rtol=1e-5)
    assert_allclose(distribution.copy().log_prob(3.0), whole)

    function = tf.function(lambda d: (d.log_prob(3.0), d), autograph=False)
    for _ in range(2):
        value, returned = function(distribution.copy())
    assert function.experimental_get_tracing_count() == 1
    assert_allclose(value, whole, rtol=1e-5)
    assert_allclose(returned.log_prob(3.0), whole)


@pytest.mark.parametrize("distribution", BATCHES[:4], ids=lambda d: d.name)
def test_a_family_agrees_with_the_plain_transformed_distribution_of_its_chain(distribution):
    plain = tfd.TransformedDistribution(distribution.base, distribution.bijector)
    y = tf.constant([-9.0, -0.5, 0.0, 3.0, 12.0])[:, None, None]
    for method in ("log_prob", "cdf", "survival_function"):
        found, expected = (
            tfp.math.value_and_gradient(getattr(each, method), y) for each in (distribution, plain)
        )
        assert_allclose(found[0], expected[0], rtol=1e-5, atol=1e-7)
        assert_allclose(found[1], expected[1], rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("bijector", [LambertWSkew([0.1, 0.2]), LambertWHeavyTail(0.1, [0.0, 0.3])])
def test_bijectors_are_composite_tensors(bijector):
    assert bijector.experimental_batch_shape() == [2]
    assert_allclose(tf.function(lambda b: b.inverse(3.0))(bijector), bijector.inverse(3.0), 1e-6)
    assert_allclose(bijector[1].forward(3.0), bijector.forward(3.0)[1])


def test_make_trainable():
    trainable = tfp.experimental.util.make_trainable(SkewLambertWNormal, seed=(1, 2))
    assert len(trainable.trainable_variables) == 3
    assert trainable.scale > 0


def test_saved_model_keeps_values_variables_and_gradients(tmp_path):
    module = tf.Module()
    module.skewness = tf.Variable(0.1)
    module.distribution = SkewLambertWNormal(1.0, 2.0, module.skewness)
    signature = [tf.TensorSpec([None])]
    module.log_prob = tf.function(
        lambda y: module.distribution.log_prob(y), input_signature=signature
    )
    module.make = tf.function(
        lambda loc: SkewLambertWNormal(loc, 2.0, 0.2), input_signature=signature
    )
    tf.saved_model.save(module, tmp_path)

    loaded, y = tf.saved_model.load(tmp_path), np.array([0.0, 4.0], np.float32)
    loaded.skewness.assign(0.2)
    with tf.GradientTape() as tape:
        value = loaded.log_prob(y)
    assert_allclose(value, log_density(y, 1, 2, 0.2), rtol=1e-5)
    ends = [log_density(y.astype(float), 1, 2, 0.2 + h).sum() for h in (-1e-6, 1e-6)]
    assert_allclose(tape.gradient(value, loaded.skewness), np.diff(ends)[0] / 2e-6, rtol=1e-4)
    assert_allclose(loaded.make([1.0]).log_prob(y), value, rtol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda p: SkewLambertWNormal(p, 2, p),
        lambda p: TailLambertWNormal(p, 2, p, 0.1),
        lambda p: LambertCounts(p, discrete=True),
        lambda p: LambertCounts(p, literal=True),
    ],
    ids=["skew", "tail", "discrete", "literal"],
)
def test_every_method_compiles_for_a_shape_that_is_not_known(make, dtype):
    def everything(parameter):
        distribution = make(parameter)
        names = ["log_prob", "cdf", "log_survival_function", "quantile"]
        results = [getattr(distribution, name)(0.7) for name in names]
        if isinstance(distribution, LambertCounts):
            results += [distribution.prob_nonzero(), distribution.log_prob(0.0)]
        else:
            results += [distribution.mean(), distribution.kurtosis(), distribution.mode()]
        return results, distribution.sample(2, seed=(1, 2))

    parameter = tf.constant([0.0, 0.2], dtype)
    signature = [tf.TensorSpec([None], dtype)]
    # float64 is here for the constants that a graph would make float32, which needs no XLA.
    compiled = tf.function(everything, signature, autograph=False, jit_compile=dtype is np.float32)
    results, samples = compiled(parameter)
    assert_allclose(results, everything(parameter)[0], rtol=1e-4, atol=1e-6)
    assert (samples.shape, samples.dtype) == ((2, 2), dtype)
