import json
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import stats

from tfp_lambert import (
    LambertWCoverage,
    LambertWLoss,
    LambertWMetric,
    LambertWOutput,
    LambertWQuantiles,
)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4096, 2)).astype(np.float32)
LEVELS = [0.05, 0.5, 0.95]
UNIT = 1000.0
RELEASED = Path(__file__).with_name("release_488ce1e")


def target(x, z):
    return UNIT * (50 + x[:, :1] - 0.5 * x[:, 1:] + 0.7 * z * np.exp(0.12 * z))


@pytest.fixture(scope="module", params=[stats.norm(), stats.t(5)], ids=["normal", "student-t"])
def trained(request):
    base = request.param
    keras.utils.set_random_seed(0)
    y = target(X, base.rvs((len(X), 1), random_state=1))
    head = (LambertWOutput() if base.args else LambertWOutput("normal")).adapt(y)
    model = keras.Sequential([keras.Input([2]), head])
    schedule = keras.optimizers.schedules.CosineDecay(0.1, 200)
    metrics = [LambertWMetric("mae")]
    optimizer = keras.optimizers.Adam(schedule)
    model.compile(optimizer, LambertWLoss(), metrics=metrics, jit_compile=not base.args)
    model.fit(X, y, batch_size=512, epochs=25, verbose=0)
    return model, base, y


def test_training_recovers_skewness_and_quantiles(trained):
    model, base, _ = trained
    parameters = model(X[:50])
    assert_allclose(parameters[:, 2], 0.12, atol=0.02)
    expected = target(X[:50], base.ppf(LEVELS))
    assert_allclose(LambertWQuantiles(LEVELS)(parameters), expected, atol=0.2 * UNIT)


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
    assert_allclose(tf.transpose(served.serve(X[:5])), expected, rtol=1e-5)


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
    head = LambertWOutput("normal", 0.5, ["loc"]).adapt(X)
    others = LambertWQuantiles([0.1, 0.9]), LambertWLoss(censored=True), LambertWCoverage(0.5)
    for layer in (head, *others):
        copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
        assert copy.get_config() == layer.get_config()


@pytest.mark.parametrize(
    ("layer", "options"),
    [
        (LambertWOutput, {"base": "cauchy"}),
        (LambertWOutput, {"max_skewness": -1}),
        (LambertWOutput, {"vary": ["df"], "base": "normal"}),
        (LambertWOutput, {"targets": 0}),
        (LambertWOutput, {"spread": 0.0}),
        (LambertWCoverage, {"level": 90}),
        (LambertWQuantiles, {"levels": [5, 95]}),
    ],
)
def test_bad_arguments_are_named(layer, options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
        layer(**options)


@pytest.mark.parametrize("name", ["default", "student-t"])
def test_a_released_keras_file_keeps_its_meaning(name):
    answers = json.loads((RELEASED / "answers.json").read_text("utf-8"))
    model = keras.saving.load_model(RELEASED / f"{name}.keras")
    parameters, expected = model(np.array(answers["x"])), answers[name]
    assert_allclose(parameters, expected["parameters"], rtol=1e-5)
    assert_allclose(LambertWQuantiles()(parameters), expected["quantiles"], rtol=1e-4)
    assert_allclose(model.loss(np.array(answers["y"]), parameters), expected["loss"], rtol=1e-5)


def test_unadapted_training_stops_at_targets_far_off_scale():
    model = keras.Sequential([keras.Input([2]), LambertWOutput("normal")])
    with pytest.warns(UserWarning, match="jit_compile"):  # XLA would drop the check
        model.compile("adam", LambertWLoss(), jit_compile=True)
    y = X[:64, 0]
    for wrong in (500 + 100 * y, 1e-4 * y):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"off the scale.*adapt\(y\)"):
            model.fit(X[:64], wrong, verbose=0)
    with_outliers = np.where(np.arange(64) < 6, np.float32(1e4), y)
    assert np.isfinite(model.fit(X[:64], with_outliers, verbose=0).history["loss"]).all()


def test_adapting_finds_each_targets_units_and_weights_carry_them(tmp_path):
    y = X * [10, 0.01] + [500, -3]
    dataset = tf.data.Dataset.from_tensor_slices((X, y)).batch(1000)
    model = keras.Sequential([keras.Input([2]), LambertWOutput().adapt(dataset)])
    model.save_weights(tmp_path / "own.weights.h5")
    fresh = keras.Sequential([keras.Input([2]), LambertWOutput(targets=2)])
    fresh.load_weights(tmp_path / "own.weights.h5")
    late = keras.Sequential([keras.Input([2]), LambertWOutput(targets=2)])
    late.layers[0].adapt(y)
    for each in (model, fresh, late, keras.models.clone_model(model)):
        loc, scale, _, _ = each(np.zeros((1, 2))).numpy()[0].T
        assert_allclose(loc, np.median(y, axis=0), rtol=1e-6)
        assert_allclose(scale, stats.iqr(y, axis=0, scale="normal"), rtol=1e-4)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1.0, np.nan], "missing"),
        ([2.0] * 9, "constant"),
        (1e9 + X[:, 0].astype(float), "varies too little"),
        (X[:9, [0, 1, 1]], "targets=3"),
    ],
)
def test_adapting_names_what_is_wrong(y, cause):
    with pytest.raises(ValueError, match=cause):
        perfect_model().layers[0].adapt(y)


def test_a_rows_weight_holds_for_each_of_its_targets():
    parameters = np.tile(np.float32([1, 2, 0, 5]), (3, 3, 1))
    y, weights = 4 * RANDOM.normal(size=(3, 3)), np.array([1.0, 0.0, 5.0])
    losses = -stats.t.logpdf(y, 5, 1, 2) * weights[:, None]
    assert_allclose(LambertWLoss()(y, parameters, weights), losses.mean(), rtol=1e-5)
    is_covered = np.abs(y - 1) < 2 * stats.t.ppf(0.75, 5)
    for metric, values in (LambertWCoverage(0.5), is_covered), (LambertWMetric("mae"), abs(y - 1)):
        expected = np.average(values.mean(axis=1), weights=weights)
        assert_allclose(metric(y, parameters, weights), expected, rtol=1e-5)


def test_masked_steps_of_several_targets_are_left_out():
    head = LambertWOutput("normal", targets=2)
    parameters = head(keras.layers.Masking()(np.float32([[[1e-9], [0]]])))
    y = np.float32([[[0, 1], [99, 99]]])
    assert LambertWCoverage()(y, parameters) == 1
    assert_allclose(LambertWLoss()(y, parameters), -stats.norm.logpdf([0, 1]).mean(), rtol=1e-5)


def test_a_censored_target_counts_the_probability_above_it():
    y, is_limit = np.array([-30.0, 1.0, 2.0, 400.0, 1.0]), np.array([1, 1, 0, 1, 0])
    pairs, loss = np.stack([y, is_limit], axis=-1), LambertWLoss(reduction=None, censored=True)

    def expected(loc, scale, df):
        truth = stats.t(df, loc, scale)
        return -np.where(is_limit, truth.logsf(y), truth.logpdf(y))

    parameters = tf.Variable(np.tile(np.float32([1, 2, 0, 5]), (5, 1)))
    with tf.GradientTape() as tape:
        losses = loss(pairs, parameters)
    assert_allclose(losses, expected(1, 2, 5), rtol=1e-4, atol=1e-6)
    point, steps = np.array([1, 2, 5]), 1e-5 * np.eye(3)
    gradient = [(expected(*point + s) - expected(*point - s)) / 2e-5 for s in steps]
    assert_allclose(tape.gradient(losses, parameters).numpy().T[[0, 1, 3]], gradient, atol=1e-3)
    with pytest.raises(ValueError, match="a value and a mark"):
        loss(y, parameters)
    with pytest.raises(ValueError, match="censored=True"):
        LambertWLoss()(pairs, parameters)
