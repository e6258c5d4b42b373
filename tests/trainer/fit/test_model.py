import json
import subprocess
import sys

import keras
import numpy as np
import pytest

import trainer
from trainer.counting.cells import make_cells
from trainer.counting.counts import shard_name
from trainer.counting.kinds import Kind
from trainer.counting.writing import creating
from trainer.fit import memory

SIX_LINES = """
import keras, tensorflow as tf
import trainer

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
counts = trainer.count_text([{corpus!r}], min_count=20)
with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    model = trainer.MatrixFactorization(counts, dim=8)
    model.compile()
model.fit(counts.dataset(), epochs=8, callbacks=[keras.callbacks.CSVLogger({out!r} + ".csv")])
model.export({out!r})
print(*(word for word, _ in trainer.load({out!r}).similar("apple", top=5)))
"""


def fitted(counts, epochs=3, **options):
    model = trainer.MatrixFactorization(counts, **{"dim": 8, **options})
    model.compile()
    model.fit(counts.dataset(), epochs=epochs, verbose=0)
    return model


@pytest.fixture(scope="module")
def model(text_counts):
    return fitted(text_counts)


@pytest.mark.quick
def test_the_six_lines(corpus, topics, tmp_path, capsys):
    losses = []
    callback = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: losses.append(logs))

    counts = trainer.count_text([corpus], min_count=20)
    model = trainer.MatrixFactorization(counts, dim=8)
    model.compile()
    history = model.fit(counts.dataset(), epochs=8, callbacks=[callback])
    model.export(tmp_path / "model")
    similar = trainer.load(tmp_path / "model").similar("apple")

    assert isinstance(model, keras.Model)
    assert {word for word, _ in similar[:5]} == set(topics["fruit"]) - {"apple"}
    assert history.history["loss"] == [logs["loss"] for logs in losses]
    assert len(losses) == 8
    assert losses[-1]["loss"] == pytest.approx(model.evaluate(counts.dataset()), rel=0.01)
    output = capsys.readouterr()
    assert not output.out
    assert all(word in output.err for word in ("Epoch 8/8", "loss", "steps/s", "left"))


def test_the_six_lines_on_two_mirrors(corpus, topics, tmp_path):
    script = SIX_LINES.format(corpus=str(corpus), out=str(tmp_path / "model"))
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert set(result.stdout.split()) == set(topics["fruit"]) - {"apple"}, result.stderr
    assert len((tmp_path / "model.csv").read_text().splitlines()) == 1 + 8


def test_the_seed_decides_the_vectors(text_counts, model):
    vectors = model.factorization().rows.vectors
    np.testing.assert_array_equal(fitted(text_counts).factorization().rows.vectors, vectors)
    assert not np.array_equal(fitted(text_counts, seed=1).factorization().rows.vectors, vectors)


def test_a_step_touches_only_its_shard(text_counts):
    model = trainer.MatrixFactorization(text_counts, dim=4)
    model.compile()
    before = model.tables.rows.numpy()
    one = text_counts.dataset(block_size=20).take(1).cache()
    (shard,) = one
    model.fit(one, epochs=1, verbose=0)
    moved = np.flatnonzero((model.tables.rows.numpy() != before).any(axis=1))
    assert set(moved) == {*shard["rows"]["ids"].numpy(), *shard["columns"]["ids"].numpy()} - {0}


def test_stock_callbacks_steer_the_run(text_counts):
    training, test = text_counts.split(0.2)
    model = trainer.MatrixFactorization(training, dim=4)
    model.compile()
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.1 if epoch < 2 else 0.0),
        keras.callbacks.EarlyStopping(monitor="val_loss", patience=1, restore_best_weights=True),
    ]
    history = model.fit(
        training.dataset(), epochs=50, validation_data=test.dataset(), callbacks=callbacks
    ).history
    assert len(history["val_loss"]) == 3
    assert history["val_loss"][0] > history["val_loss"][1]
    assert model.evaluate(test.dataset()) == pytest.approx(history["val_loss"][1])


def test_thirty_words_seen_millions_of_times_are_fitted():
    random = np.random.default_rng(0)
    factors = random.normal(size=(30, 2)) / 2
    truth = 19 + factors @ factors.T
    counts = trainer.count_tokens([[f"w{n:02}" for n in range(30)]], min_count=1, window=30)
    rows, columns = np.tril_indices(30)
    with creating(None) as new:
        np.save(new.folder / shard_name(0), make_cells(rows, columns, np.exp(truth[rows, columns])))
        new.finish(Kind.TEXT, counts.rows, counts.rows, 1, counts.config)
    model = fitted(trainer.load_counts(new.folder), epochs=60, dim=40, prior=1.0)
    assert np.isfinite(model.history.history["loss"]).all()
    rows, columns = model.tables.learned()
    score = (
        rows.factors @ columns.factors.T
        + rows.parameters["bias"][:, None]
        + columns.parameters["bias"]
    )
    assert abs(score - truth).mean() < 0.15


def test_a_nan_loss_stops_with_advice_and_is_never_saved(text_counts, tmp_path):
    with pytest.raises(trainer.TrainingError, match="--learning-rate"):
        trainer.train(text_counts, tmp_path / "model", dim=4, learning_rate=1e30)
    assert not list(tmp_path.iterdir())


def test_a_job_that_cannot_fit_is_refused_with_the_estimate(text_counts, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**20)
    with pytest.raises(trainer.InputError, match=r"about \d+\.\d GiB.*--dim"):
        trainer.MatrixFactorization(text_counts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 0}, "--dim must be at least 1"),
        ({"likelihood": "bert"}, "must be one of"),
        ({"x_max": 10}, "--x-max does not apply"),
        ({"dims": 10}, "--dims does not apply"),
        ({"literal": True}, "--weighting flat"),
    ],
)
def test_wrong_options_are_named(text_counts, options, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.MatrixFactorization(text_counts, **options)


def test_a_dataset_of_other_counts_is_refused(model):
    other = trainer.count_tokens([list("abc")], min_count=1)
    for dataset in (other.dataset(), other.dataset().prefetch(1)):
        with pytest.raises(trainer.InputError, match="other rows or columns"):
            model.fit(dataset)
    with pytest.raises(trainer.InputError, match=r"counts\.dataset\(\)"):
        model.fit(model.counts)
    with pytest.raises(trainer.InputError, match="a batch already"):
        model.fit(model.counts.dataset().batch(2))


def test_options_as_python_programs_write_them(text_counts):
    model = trainer.MatrixFactorization(text_counts, dim=np.float64(4), model="glove")
    assert (
        type(model.model_config.likelihood).__name__,
        model.factorization().rows.vectors.shape[1],
    ) == (
        "GloVe",
        4,
    )
    with pytest.raises(trainer.InputError, match="--dim must be a whole number"):
        trainer.MatrixFactorization(text_counts, dim=4.5)
    with pytest.raises(trainer.InputError, match="load_counts"):
        trainer.MatrixFactorization("counts")


def test_backup_and_restore_continues_the_falling_rate(text_counts, tmp_path):
    def stop(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    def fit(*callbacks):
        backup = keras.callbacks.BackupAndRestore(tmp_path / "backup")
        return model.fit(text_counts.dataset(), epochs=4, verbose=0, callbacks=[backup, *callbacks])

    model = trainer.MatrixFactorization(text_counts, dim=4)
    model.compile()
    with pytest.raises(KeyboardInterrupt):
        fit(keras.callbacks.LambdaCallback(on_epoch_begin=stop))
    assert fit().epoch == [2, 3]
    assert model.position.step == 4 * len(text_counts.dataset())


@pytest.mark.parametrize("mode", ["dense", "sampled"])
def test_a_composed_dataset_trains_as_the_plain_one(text_counts, mode):
    def vectors(compose):
        model = trainer.MatrixFactorization(text_counts, dim=4, seed=3, preset="fast")
        model.compile()
        model.fit(compose(text_counts.dataset(mode=mode)), verbose=0)
        return model.factorization().rows.vectors

    np.testing.assert_array_equal(vectors(lambda x: x.prefetch(1)), vectors(lambda x: x))


def test_calling_the_model_gives_the_score(model, tmp_path):
    model.export(tmp_path / "model")
    rows, columns, keys = (
        np.array([0, 5, 7]),
        np.array([3, 5, 90]),
        np.array(model.counts.rows.keys),
    )
    expected = trainer.load(tmp_path / "model").score(keys[rows], keys[columns])
    np.testing.assert_allclose(model((rows, columns)), expected, atol=1e-5)
    np.testing.assert_allclose(model.predict((rows, columns), verbose=0), expected, atol=1e-5)


def test_a_model_made_from_its_config_trains_alike(text_counts, model):
    clone = trainer.MatrixFactorization.from_config(json.loads(json.dumps(model.get_config())))
    clone.compile()
    clone.fit(text_counts.dataset(), epochs=3, verbose=0)
    np.testing.assert_array_equal(clone.tables.rows.numpy(), model.tables.rows.numpy())


def test_a_keras_file_holds_the_model_but_not_its_keys(text_counts, model, tmp_path):
    model.save(tmp_path / "model.keras")
    restored = keras.saving.load_model(tmp_path / "model.keras")
    with pytest.raises(trainer.InputError, match="attach"):
        restored.export(tmp_path / "model")
    restored.attach(text_counts)
    for name, variable in model.state().items():
        np.testing.assert_array_equal(restored.state()[name].numpy(), variable.numpy())
    restored.export(tmp_path / "model")
    np.testing.assert_array_equal(
        trainer.load(tmp_path / "model").rows.vectors, model.factorization().rows.vectors
    )
