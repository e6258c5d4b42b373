import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import stats

from tfp_lambert import LambertWLoss, LambertWMetric, LambertWOutput, LambertWQuantiles

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4096, 2)).astype(np.float32)
LEVELS = [0.05, 0.5, 0.95]


def target(x, z):
    return x[:, :1] - 0.5 * x[:, 1:] + 0.7 * z * np.exp(0.12 * z)


@pytest.fixture(scope="module", params=[stats.norm(), stats.t(5)], ids=["normal", "student-t"])
def trained(request):
    base = request.param
    keras.utils.set_random_seed(0)
    head = LambertWOutput("student-t" if base.args else "normal")
    model = keras.Sequential([keras.Input([2]), head])
    schedule = keras.optimizers.schedules.CosineDecay(0.1, 200)
    metrics = [LambertWMetric("mae")]
    optimizer = keras.optimizers.Adam(schedule)
    model.compile(optimizer, LambertWLoss(), metrics=metrics, jit_compile=not base.args)
    y = target(X, base.rvs((len(X), 1), random_state=1))
    model.fit(X, y, batch_size=512, epochs=25, verbose=0)
    return model, base, y


def test_training_recovers_skewness_and_quantiles(trained):
    model, base, _ = trained
    parameters = model(X[:50])
    assert_allclose(parameters[:, 2], 0.12, atol=0.02)
    expected = target(X[:50], base.ppf(LEVELS))
    assert_allclose(LambertWQuantiles(LEVELS)(parameters), expected, atol=0.2)


def test_keras_file_and_saved_model(trained, tmp_path):
    model, _, y = trained
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert isinstance(loaded.loss, LambertWLoss)
    assert_allclose(loaded.loss(y, loaded(X)), model.loss(y, model(X)))

    serving = keras.Sequential([keras.Input([2]), loaded, LambertWQuantiles(LEVELS)])
    serving.export(tmp_path / "served", verbose=False)
    expected = LambertWOutput.distribution(model(X[:5])).quantile(np.float32(LEVELS)[:, None])
    served = tf.saved_model.load(tmp_path / "served")
    assert_allclose(tf.transpose(served.serve(X[:5])), expected, atol=1e-5)


def test_only_the_chosen_parameters_vary_and_skewness_is_bounded():
    layer = LambertWOutput("student-t", max_skewness=0.3, vary=["skewness", "loc"])
    layer.build((None, 2))
    layer.kernel.assign(np.full((2, 2), 100))
    loc, scale, skewness, df = layer(X).numpy().T
    assert np.ptp(loc) > 0 == np.ptp(scale) == np.ptp(df)
    assert_allclose([skewness.min(), skewness.max()], [-0.3, 0.3], rtol=1e-6)


def test_loss_shapes_and_weights():
    parameters = np.tile(np.float32([1, 2, 0]), (4, 5, 1))
    y = RANDOM.normal(size=(4, 5))
    expected, weights = -stats.norm.logpdf(y, 1, 2), RANDOM.uniform(size=(4, 5))
    for shaped in (y, y[..., None]):
        assert_allclose(LambertWLoss(reduction=None)(shaped, parameters), expected, rtol=1e-5)
    assert_allclose(LambertWLoss()(y, parameters, weights), np.mean(expected * weights), rtol=1e-5)
    with pytest.raises(ValueError, match="output of a LambertWOutput"):
        LambertWLoss()(y, parameters[..., :1])


def perfect_model():
    """Its median is the first feature."""
    model = keras.Sequential([keras.Input([2]), LambertWOutput(vary="loc")])
    model.layers[0].kernel.assign([[1.0], [0.0]])
    return model


def test_a_metric_sees_the_median_and_is_saved(tmp_path):
    model = perfect_model()
    metrics = [LambertWMetric("mae"), LambertWMetric(keras.metrics.RootMeanSquaredError("rmse"))]
    model.compile(loss=LambertWLoss(), metrics=metrics)
    model.optimizer.build(model.trainable_variables)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for errors in (X[:, 1], np.zeros(len(X))):
        scores = loaded.evaluate(X, X[:, 0] + errors, batch_size=2048, verbose=0, return_dict=True)
        expected = np.abs(errors).mean(), np.sqrt(np.mean(errors**2))
        assert_allclose([scores["mae"], scores["rmse"]], expected, atol=1e-5)


def test_a_metric_leaves_out_masked_steps():
    steps = np.float32([[[1, 1], [0, 0]]])
    parameters = perfect_model().layers[0](keras.layers.Masking()(steps))
    assert LambertWMetric("mae")(np.float32([[3, 100]]), parameters) == 2


@pytest.mark.parametrize(
    "metrics",
    [
        {"metrics": ["mae"]},
        {"metrics": [keras.metrics.mean_squared_error]},
        {"weighted_metrics": [keras.metrics.RootMeanSquaredError()]},
    ],
)
def test_a_metric_of_all_the_parameters_is_refused_with_the_remedy(metrics):
    model = perfect_model()
    model.compile(loss=LambertWLoss(), **metrics)
    with pytest.raises(ValueError, match="LambertWMetric"):
        model.evaluate(X[:8], X[:8, :1], verbose=0)
    assert_allclose(model.predict(X[:8], verbose=0)[:, 0], X[:8, 0])


def test_a_users_metric_and_another_outputs_are_accepted():
    def first_error(y_true, y_pred):
        return keras.ops.abs(y_true - y_pred[:, :1])

    features = keras.Input([2])
    model = keras.Model(features, {"size": perfect_model()(features), "copy": features * 1})
    losses = {"size": LambertWLoss(), "copy": "mse"}
    targets = {"size": X[:8, :1], "copy": X[:8]}
    model.compile(loss=losses, metrics={"size": [first_error], "copy": ["mae"]})
    scores = model.evaluate(X[:8], targets, verbose=0, return_dict=True)
    assert [score for name, score in scores.items() if name.endswith(("error", "mae"))] == [0, 0]
    model.compile(loss=losses, metrics={"size": ["mae"], "copy": ["mae"]})
    with pytest.raises(ValueError, match="LambertWMetric"):
        model.evaluate(X[:8], targets, verbose=0)


def test_configs_round_trip():
    for layer in (LambertWOutput("student-t", 1.0, ["loc"]), LambertWQuantiles([0.1, 0.9])):
        copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
        assert copy.get_config() == layer.get_config()


@pytest.mark.parametrize(
    ("layer", "options"),
    [
        (LambertWOutput, {"base": "cauchy"}),
        (LambertWOutput, {"max_skewness": -1}),
        (LambertWOutput, {"vary": ["df"]}),
        (LambertWQuantiles, {"levels": [5, 95]}),
    ],
)
def test_bad_arguments_are_named(layer, options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
        layer(**options)
