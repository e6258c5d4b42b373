"""`MatrixFactorization` does what a user of Keras expects of any model."""

from typing import ClassVar

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import stats
from tensorflow_probability.python import distributions as tfd

import trainer

DIM = 4


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    rates = np.exp(random.normal(size=(40, 2)) @ random.normal(size=(2, 30)) / 2)
    return trainer.count_table(random.poisson(rates))


def compiled(counts, *arguments, kind=trainer.MatrixFactorization, **keywords):
    model = kind(counts, DIM)
    model.compile(*arguments, **keywords)
    return model


def losses(model, epochs=3, **keywords):
    return model.fit(model.counts.dataset(), epochs=epochs, verbose=0, **keywords).history["loss"]


def vectors(model):
    return model.get_weights()[0]


def filled_cells(counts):
    cells = counts.to_scipy().tocoo()
    return (cells.row, cells.col), cells.data.astype(np.float32)


@pytest.fixture(scope="module")
def plain(text_counts):
    model = compiled(text_counts)
    losses(model)
    return model


def test_compute_loss_is_minus_the_log_prob_of_the_exposed_distribution(table):
    model = compiled(table)
    matrix = table.to_scipy().toarray().astype(np.float32)
    every_cell = tuple(np.indices(matrix.shape).reshape(2, -1))
    expected = -model.distribution(every_cell).log_prob(matrix.ravel()).numpy().sum()
    (whole,) = table.dataset(block_size=100)
    assert float(model.compute_loss(whole)) == pytest.approx(expected, rel=1e-4)
    assert model.test_on_batch(whole) == pytest.approx(expected / table.filled, rel=1e-4)

    x, y, y_pred, sample_weight = model.forward(whole)
    cells, values = filled_cells(table)
    is_cell = sample_weight.numpy() > 0
    np.testing.assert_array_equal(np.sort(y[is_cell]), np.sort(values))
    np.testing.assert_allclose(np.sort(y_pred[is_cell]), np.sort(model(cells)), atol=1e-5)
    of_filled = -model.distribution(cells).log_prob(values).numpy().sum()
    doubled = model.compute_loss(x, y, y_pred, 2 * sample_weight)
    assert float(doubled) == pytest.approx(expected + of_filled, rel=1e-4)


def test_a_filled_cell_is_a_chain_of_bijectors(plain):
    cells = np.array([0, 5]), np.array([3, 7])
    filled = plain.filled_distribution(cells)
    assert isinstance(filled, tfd.TransformedDistribution)
    chain = [type(bijector).__name__ for bijector in filled.bijector.bijectors]
    assert chain == ["Shift", "Scale", "LambertWSkew"]
    count = np.float32(30)
    log_prob_filled = stats.expon.logcdf(np.exp(plain(cells)))
    expected = log_prob_filled + filled.log_prob(np.log(count)) - np.log(count)
    np.testing.assert_allclose(plain.distribution(cells).log_prob(count), expected, rtol=1e-4)
    with pytest.raises(trainer.InputError, match="no probabilities"):
        trainer.MatrixFactorization(plain.counts, DIM, "glove").distribution(cells)


class Scaled(trainer.MatrixFactorization):
    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return 0.01 * super().compute_loss(x, y, y_pred, sample_weight, training)


class Penalized(trainer.MatrixFactorization):
    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        penalty = sum(keras.ops.sum(keras.ops.square(table)) for table in self.trainable_weights)
        return super().compute_loss(x, y, y_pred, sample_weight, training) + 300 * penalty


class LeastSquares(trainer.MatrixFactorization):
    """Aims at e times each count, which no likelihood would."""

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return 10 * tf.reduce_sum(sample_weight * (tf.math.log(y) + 1 - y_pred) ** 2)


@pytest.mark.parametrize("kind", [Scaled, Penalized])
def test_a_weaker_likelihood_or_a_penalty_shrinks_the_vectors(text_counts, plain, kind):
    model = compiled(text_counts, kind=kind)
    losses(model, epochs=10)
    assert np.linalg.norm(vectors(model)) < 0.7 * np.linalg.norm(vectors(plain))


def test_a_loss_of_y_and_y_pred_is_what_is_learned_and_reported(table):
    model = compiled(table, kind=LeastSquares)
    losses(model, epochs=60)
    cells, values = filled_cells(table)
    errors = np.log(values) + 1 - model.predict(cells, batch_size=len(values), verbose=0)
    assert abs(errors.mean()) < 0.05
    assert model.evaluate(table.dataset()) == pytest.approx(10 * np.mean(errors**2), rel=1e-4)


def test_a_changed_y_pred_is_refused_and_not_ignored(table):
    model = compiled(table)
    x, y, y_pred, sample_weight = model.forward(next(iter(table.dataset())))
    with pytest.raises(trainer.InputError, match="changed y_pred"):
        model.compute_loss(x, y, 2 * y_pred, sample_weight)


@keras.saving.register_keras_serializable("tests")
class Noting(trainer.MatrixFactorization):
    """Notes how each of its instances is fitted. It has no `get_config`."""

    fits: ClassVar[list] = []

    def __init__(self, counts, strength=0.0, penalty=None):
        super().__init__(counts, DIM)
        self.arguments = strength, penalty and penalty.l2

    def fit(self, x, **keywords):
        optimizer = type(self.optimizer).__name__, round(float(self.optimizer.learning_rate), 3)
        self.fits.append((*self.arguments, *optimizer, keywords["epochs"], len(x)))
        return super().fit(x, **keywords)


def test_the_trial_of_export_learns_as_the_model_did_even_after_a_reload(table, tmp_path):
    model = Noting(table, 5.0, penalty=keras.regularizers.L2(0.5))
    model.compile(keras.optimizers.Adam(0.05))
    dataset = table.dataset(block_size=20)
    lower = keras.callbacks.LearningRateScheduler(lambda _: 0.01)
    model.fit(dataset, epochs=2, callbacks=[lower], verbose=0)
    for shard in dataset:
        model.train_on_batch(shard)
    model.save(tmp_path / "model.keras")
    restored = keras.saving.load_model(tmp_path / "model.keras")
    restored.attach(table)
    assert float(restored.optimizer.learning_rate) == pytest.approx(0.01)

    Noting.fits.clear()
    model.export(tmp_path / "first")
    restored.export(tmp_path / "second")
    assert set(Noting.fits) == {(5.0, 0.5, "Adam", 0.05, 3, len(dataset))}
    first, second = trainer.load(tmp_path / "first"), trainer.load(tmp_path / "second")
    assert first.recommend("0") == second.recommend("0")


def test_steps_add_up_to_epochs_in_a_weights_file(text_counts, tmp_path):
    model, other = compiled(text_counts), compiled(text_counts)
    dataset = text_counts.dataset()
    for shard in dataset:
        model.train_on_batch(shard)
    model.fit(dataset, epochs=len(dataset), steps_per_epoch=1, verbose=0)
    model.save_weights(tmp_path / "model.weights.h5")
    other.load_weights(tmp_path / "model.weights.h5")
    assert other.training_totals.epochs == pytest.approx(2)


def test_a_subclass_gets_back_its_config_or_export_names_the_cause(table, tmp_path):
    class Configured(trainer.MatrixFactorization):
        def __init__(self, *arguments, strength=0.0, **options):
            super().__init__(*arguments, **options)
            self.strength = strength

        def get_config(self):
            return super().get_config() | {"strength": self.strength}

    class Keyed(trainer.MatrixFactorization):
        def __init__(self, counts):
            super().__init__(counts, DIM)
            self.first_key = counts.rows.keys[0]

    model = Configured(table, DIM, name="ours", trainable=False)
    model.strength = 5.0
    clone = Configured.from_config(model.get_config())
    assert (clone.strength, clone.name, clone.trainable) == (5.0, "ours", False)
    with pytest.raises(trainer.InputError, match=r"no attribute 'rows'.*from_config"):
        Keyed(table).export(tmp_path / "model")


@keras.saving.register_keras_serializable("tests")
class WithHead(trainer.MatrixFactorization):
    """Its layers are built by the first step, and the loss pushes `floor` below its constraint."""

    def __init__(self, counts, dim):
        super().__init__(counts, dim)
        self.hidden, self.head = keras.layers.Dense(2), keras.layers.Dense(1)
        self.floor = self.add_weight((), "zeros", constraint=keras.constraints.NonNeg())

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        errors = tf.math.log(y) + 3 - self.head(self.hidden(y_pred[:, None]))[:, 0]
        return tf.reduce_sum(sample_weight * errors**2) + 100 * self.floor


@pytest.mark.parametrize("optimizer", [None, "adam"])
def test_a_subclass_has_lazy_layers_and_constraints(table, tmp_path, optimizer):
    model = compiled(table, optimizer, kind=WithHead)
    losses(model)
    assert float(model.head.bias[0]) > 0
    assert float(model.floor) == 0
    model.save(tmp_path / "model.keras")
    restored = keras.saving.load_model(tmp_path / "model.keras")
    assert len(model.state()) == len(model.weights) + len(model.optimizer.variables)
    for saved, loaded in zip(model.state().values(), restored.state().values(), strict=True):
        np.testing.assert_array_equal(saved, loaded)
    if optimizer is None:
        model.export(tmp_path / "model")


class OwnSteps(trainer.MatrixFactorization):
    def train_step(self, shard):
        with tf.GradientTape() as tape:
            x, y, y_pred, sample_weight = self.forward(shard, training=True)
            objective = self.compute_loss(x, y, y_pred, sample_weight) + x["prior"]
        gradients = tape.gradient(objective, self.trainable_weights)
        self.is_sparse = isinstance(gradients[0], tf.IndexedSlices)
        self.optimizer.apply_gradients(zip(gradients, self.trainable_weights, strict=True))
        return {"seven": 7.0}

    def test_step(self, shard):
        return {"eight": 8.0}


def test_a_subclass_may_write_the_steps(text_counts, plain):
    model = compiled(text_counts, kind=OwnSteps)
    dataset = text_counts.dataset()
    history = model.fit(dataset, epochs=3, validation_data=dataset).history
    assert history == {"seven": [7] * 3, "val_eight": [8] * 3}
    assert model.is_sparse
    np.testing.assert_array_equal(vectors(model), vectors(plain))


def test_a_written_step_gives_adam_the_sum_of_a_repeated_row(text_counts):
    model = compiled(text_counts, keras.optimizers.Adam(0.01, epsilon=1e-12), kind=OwnSteps)
    before = vectors(model)
    (whole,) = text_counts.dataset(block_size=1000)  # each word is both a row and a column
    model.train_on_batch(whole)
    # Adam's first step is its rate, but √2 times that if it squares two halves apart.
    np.testing.assert_allclose(abs(vectors(model) - before)[1:, :DIM], 0.01, rtol=0.01)


def test_adam_trains_on_a_schedule_and_is_saved(table, tmp_path):
    steps = 40 * len(table.dataset())
    schedule = keras.optimizers.schedules.CosineDecay(0.05, steps)
    model = compiled(table, keras.optimizers.Adam(schedule), metrics=["mae"])
    history = losses(model, epochs=40)
    assert history[-1] < 0.95 * history[0]
    assert int(model.optimizer.iterations) == steps
    assert float(model.optimizer.learning_rate) == pytest.approx(0, abs=1e-8)

    model.save(tmp_path / "model.keras")
    restored = keras.saving.load_model(tmp_path / "model.keras")
    assert isinstance(restored.optimizer, keras.optimizers.Adam)
    assert restored.state().keys() == model.state().keys()
    for name, variable in model.state().items():
        np.testing.assert_array_equal(restored.state()[name], variable)
    assert restored.get_metrics_result().keys() == {"loss", "mae"}


def test_an_optimizer_may_be_named_and_a_callback_may_lower_its_rate(table):
    model = compiled(table, "adam")
    halve = keras.callbacks.ReduceLROnPlateau("loss", factor=0.5, patience=1, min_delta=1e9)
    history = losses(model, callbacks=[halve])
    assert history[-1] < history[0]
    assert float(model.optimizer.learning_rate) == pytest.approx(0.001 / 4)


def test_the_default_optimizer_is_adagrad_with_a_falling_rate(plain):
    assert int(plain.optimizer.iterations) == 3 * len(plain.counts.dataset())
    config = keras.optimizers.serialize(plain.optimizer)
    optimizer = keras.optimizers.deserialize(config)
    rate = float(plain.optimizer.learning_rate)
    reference = keras.optimizers.Adagrad(rate, epsilon=0.0)
    ours, theirs = keras.Variable(np.ones((5, 2), "f4")), keras.Variable(np.ones((5, 2), "f4"))
    optimizer.plan_decay(steps=4)
    for step, factor in enumerate([1, 1, 1, 0.5, 0]):
        sparse = tf.IndexedSlices(tf.fill([2, 2], step + 1.0), tf.constant([0, 3]), [5, 2])
        dense = tf.convert_to_tensor(sparse)
        optimizer.apply([sparse if step % 2 else dense], [ours])
        reference.learning_rate = rate * factor
        reference.apply([dense], [theirs])
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize(
    ("likelihood", "options"), [("lmf", {}), ("poisson", {}), ("real", {"range": "1,200"})]
)
def test_metrics_compare_filled_cells_in_the_units_of_the_data(table, likelihood, options):
    if likelihood == "real":
        matrix = table.to_scipy().toarray()
        table = trainer.count_table(np.where(matrix, matrix, np.nan), real=True)
    model = trainer.MatrixFactorization(table, DIM, likelihood, **options)
    model.compile(metrics=["mae", keras.metrics.RootMeanSquaredError(name="rmse")])
    found = model.evaluate(table.dataset(block_size=16), return_dict=True)

    cells, values = filled_cells(table)
    if likelihood == "lmf":
        predicted = np.exp(model.filled_distribution(cells).quantile(0.5))
    elif likelihood == "poisson":
        predicted = model.distribution(cells).mean().numpy()
    else:
        predicted = model.distribution(cells).quantile(0.5).numpy()
    assert found["mae"] == pytest.approx(np.mean(abs(values - predicted)), rel=1e-4)
    assert found["rmse"] == pytest.approx(np.mean((values - predicted) ** 2) ** 0.5, rel=1e-4)


def test_train_on_batch_trains_before_and_after_fit(table):
    model = compiled(table)
    shard = next(iter(table.dataset()))
    for _ in range(2):
        before = model.test_on_batch(shard)
        assert model.train_on_batch(shard) == pytest.approx(before, rel=1e-5)
        assert model.test_on_batch(shard, return_dict=True)["loss"] < before
        losses(model, epochs=2)
    assert int(model.optimizer.iterations) == 2 * (1 + 2 * len(table.dataset()))
    with pytest.raises(trainer.InputError, match="one shard"):
        model.train_on_batch(table.dataset())


def test_an_eager_run_is_the_same(text_counts, plain):
    model = compiled(text_counts, run_eagerly=True)
    losses(model)
    np.testing.assert_allclose(vectors(model), vectors(plain), atol=1e-5)


class Listener(keras.callbacks.Callback):
    def __init__(self):
        self.events = []

    def on_test_begin(self, logs=None):
        self.events.append("begin")

    def on_test_batch_end(self, batch, logs=None):
        self.events.append(batch)

    def on_test_end(self, logs=None):
        self.events.append(logs["loss"])


def test_validation_takes_its_steps_and_frequency_and_tells_the_callbacks(text_counts):
    model, listener = compiled(text_counts, steps_per_execution=1), Listener()
    validation = text_counts.dataset().cache()
    list(validation)
    history = model.fit(
        text_counts.dataset(),
        initial_epoch=1,
        epochs=4,
        validation_data=validation,
        validation_steps=2,
        validation_freq=2,
        callbacks=[listener],
        verbose=0,
    )
    first, last = history.history["val_loss"]
    assert history.epoch == [1, 2, 3]
    assert listener.events == ["begin", 0, 1, first, "begin", 0, 1, last]
    assert last == model.evaluate(validation.take(2)) != model.evaluate(validation)
    unknown_length = validation.filter(lambda shard: shard["weight"] > 0)
    assert model.evaluate(unknown_length) == model.evaluate(validation)


@pytest.mark.parametrize("shuffle", [False, True])
def test_without_shuffling_every_epoch_has_the_same_order(text_counts, shuffle):
    class Telling(trainer.MatrixFactorization):
        def train_step(self, shard):
            return {"blocks": 1000 * shard["rows"]["ids"][1] + shard["columns"]["ids"][1]}

    seen = []
    note = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: seen.append(logs["blocks"])
    )
    model = compiled(text_counts, kind=Telling, steps_per_execution=1)
    model.fit(text_counts.dataset(), epochs=2, shuffle=shuffle, callbacks=[note], verbose=0)
    first, second = np.reshape(seen, (2, -1)).tolist()
    assert sorted(first) == sorted(second)
    assert (first == second) != shuffle


def test_a_frozen_model_stays_as_it_is(text_counts):
    model = compiled(text_counts)
    losses(model, epochs=1)
    before = vectors(model)
    model.trainable = False
    assert losses(model, epochs=1) == [pytest.approx(model.evaluate(text_counts.dataset()))]
    np.testing.assert_array_equal(vectors(model), before)
    model.trainable = True
    losses(model, epochs=1)
    assert not np.array_equal(vectors(model), before)


@pytest.mark.parametrize("optimizer", [None, "adam"])
def test_a_model_compiled_while_frozen_learns_as_any_once_unfrozen(text_counts, optimizer):
    model = trainer.MatrixFactorization(text_counts, DIM, trainable=False)
    model.compile(optimizer, metrics="mae")
    assert not model.trainable_weights
    model.trainable = True
    assert losses(model, epochs=2) == losses(compiled(text_counts, optimizer), epochs=2)
    assert model.get_metrics_result().keys() == {"loss", "mae"}


@pytest.mark.parametrize("position", [-1, 40, 2**32])
def test_a_position_that_is_no_key_is_refused(table, position):
    model, cells = compiled(table), (np.array([position]), np.array([0]))
    with pytest.raises(trainer.InputError, match="rows must be from 0 to 39"):
        model(cells)
    with pytest.raises(tf.errors.InvalidArgumentError, match="rows must be from 0 to 39"):
        model.predict(cells, verbose=0)


def test_two_names_of_the_likelihood_must_agree(text_counts):
    with pytest.raises(trainer.InputError, match="likelihood='lmf' and model='glove'"):
        trainer.MatrixFactorization(text_counts, DIM, "lmf", model="glove")


def test_the_global_seed_stands_in_for_the_option(text_counts, plain, tmp_path):
    keras.utils.set_random_seed(5)
    by_keras = compiled(text_counts)
    given = trainer.MatrixFactorization(text_counts, DIM, seed=0)
    trained = trainer.train(text_counts, tmp_path / "model", dim=DIM, epochs=1)
    tf.random.set_seed(None)
    by_option = trainer.MatrixFactorization(text_counts, DIM, seed=5)
    by_option.compile()
    given.compile()
    assert losses(by_keras) == losses(by_option) != losses(given)
    np.testing.assert_array_equal(vectors(given), vectors(plain))
    assert trained.specification.options["seed"] == 0


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_a_mixed_policy_trains_float32_weights(text_counts, plain, policy):
    keras.mixed_precision.set_global_policy(policy)
    try:
        model = compiled(text_counts)
        losses(model)
        scores = model((np.array([1]), np.array([2])))
    finally:
        keras.mixed_precision.set_global_policy("float32")
    assert vectors(model).dtype == scores.numpy().dtype == np.float32
    np.testing.assert_allclose(vectors(model), vectors(plain), atol=0.02)
    is_rounded = not np.array_equal(vectors(model), vectors(plain))
    assert is_rounded == (policy == "mixed_bfloat16")
