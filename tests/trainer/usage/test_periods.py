"""One model of all periods: its step, its prior's strength, checkpoints and strategies."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer import drift
from tests.trainer.command import lambert
from tests.trainer.fit.test_checkpoints import interrupt
from tests.trainer.fit.test_objective import by_shards
from tests.trainer.fit.test_strategies import TWO_DEVICES, tf_configs
from tests.trainer.launcher import COMMAND
from tfp_lambert import LambertCounts
from trainer.usage.periods.prior import OffsetPrior


@pytest.fixture(scope="module")
def counts():
    return trainer.load_counts(drift.counts_path())


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("periods", [2, 4])
def test_the_priors_gradient_is_that_of_its_density(ordered, periods):
    def log_density(offsets):
        if ordered:
            return -(np.sum(np.diff(offsets) ** 2) + np.sum(offsets**2) / periods) / 2
        return -np.sum(offsets**2) / 2

    prior = OffsetPrior(periods, ordered)
    offsets = np.random.default_rng(0).normal(size=periods)
    for at, step in enumerate(1e-5 * np.eye(periods)):
        slope = (log_density(offsets + step) - log_density(offsets - step)) / 2e-5
        adjacent = offsets[[max(at - 1, 0), min(at + 1, periods - 1)]]
        assert prior.gradient(offsets[at], adjacent) == pytest.approx(slope)


def test_an_epochs_gradients_add_up_to_that_of_the_whole_posterior(counts):
    model = trainer.MatrixFactorization(counts, dim=3, prior=6.0, period_prior=5.0, clip=1e9)
    tables, height = model.tables, len(counts.rows) + 1
    tables.offsets.assign(np.random.default_rng(0).normal(0, 0.1, tables.offsets.shape))
    _, found = by_shards(model, counts.dataset(block_size=40))

    shared, offsets = tf.constant(tables.rows.numpy()[1:]), tables.offsets.numpy()
    offsets = tf.constant(offsets.reshape(3, height, 3)[:, 1:])
    with tf.GradientTape() as tape:
        tape.watch([shared, offsets])
        walk = tf.reduce_sum((offsets[1:] - offsets[:-1]) ** 2) + tf.reduce_sum(offsets**2) / 3
        loss = 5.0 * walk / 2
        for period, theta in zip(counts.periods, shared + offsets, strict=True):
            matrix = period.to_scipy().toarray().astype("f4")
            sums = np.where((x := matrix.sum(1)) > 0, x, x[x > 0].min() / 2)
            scores = (theta * tables.signs.numpy()) @ tf.transpose(theta) + np.log(
                np.outer(sums, sums) / sums.sum()
            )
            filled = -LambertCounts(scores, -0.1).log_prob(np.where(matrix > 0, matrix, 1))
            # Each pair stands twice in the matrix.
            loss += tf.reduce_sum(tf.where(matrix > 0, filled, tf.exp(scores))) / 2
            loss += 6.0 / 3 * tf.reduce_sum(theta**2) / 2
    of_shared, of_offsets = tape.gradient(loss, [shared, offsets])
    close = {"rtol": 2e-3, "atol": 2e-2}
    np.testing.assert_allclose(found["rows"][1:], of_shared, **close)
    np.testing.assert_allclose(found["offsets"].reshape(3, height, 3)[:, 1:], of_offsets, **close)


def assert_mouse_moves(model, topics):
    for period, topic in ((1850, "beast"), (2020, "metal")):
        assert model.similar("mouse", period=period)[0][0] in [*topics[topic], "dodo", "blog"]


@pytest.mark.parametrize(("likelihood", "mode"), [("lmf", "sampled"), ("swivel", "dense")])
def test_keras_trains_saves_and_exports_it(counts, topics, tmp_path, likelihood, mode):
    model = trainer.MatrixFactorization(counts, 8, likelihood, period_prior=10.0)
    model.compile()
    model.fit(counts.dataset(mode=mode), epochs=48, verbose=0)
    model.save(tmp_path / "model.keras")
    restored = keras.saving.load_model(tmp_path / "model.keras")
    restored.attach(counts)
    restored.export(tmp_path / "model")
    saved = trainer.load(tmp_path / "model")
    assert_mouse_moves(saved, topics)
    assert len(saved.senses("bank")) == 2
    offsets = model.tables.offsets.numpy().reshape(3, len(saved) + 1, -1)[2, 1:, :8]
    np.testing.assert_allclose(saved.in_period(2020).rows.factors, saved.rows.factors + offsets)


def options_of(model):
    return lambert("info", model.path, "--json").json()["options"]


def test_held_out_cells_choose_a_weaker_prior_where_words_move(tmp_path):
    def chosen(text):
        source = table.assign(text=text)
        model = trainer.train(source, tmp_path / "model", **drift.OPTIONS, **drift.TRAINING)
        return options_of(model)["period_prior"]

    table = drift.speeches()
    text = table["text"]
    shuffled = np.random.default_rng(0).permutation(text)
    swapped = text.str.replace("wolf", "@").str.replace("iron", "wolf").str.replace("@", "iron")
    swapped_at_the_end = swapped.where(table["year"] >= 2000, text)
    assert chosen(swapped_at_the_end) < chosen(shuffled) / 4


def test_a_resumed_run_keeps_its_choice_and_ends_the_same(tmp_path, caplog):
    out = tmp_path / "model"
    interrupt(drift.counts_path(), out, after_arrays=50, **drift.TRAINING)
    unbroken = drift.model()
    with pytest.raises(trainer.InputError, match="The checkpoint has --period-prior"):
        trainer.train(drift.counts_path(), out, resume=True, period_prior=1.5, **drift.TRAINING)
    with caplog.at_level("INFO", "trainer"):
        caplog.clear()
        resumed = trainer.train(drift.counts_path(), out, resume=True, **drift.TRAINING)
    assert "Resuming" in caplog.text
    assert "Trial" not in caplog.text
    for period in drift.PERIODS:
        factors = resumed.in_period(period).rows.factors
        np.testing.assert_array_equal(factors, unbroken.in_period(period).rows.factors)
    for ours, theirs in zip(resumed.senses("bank"), unbroken.senses("bank"), strict=True):
        np.testing.assert_array_equal(ours.vector, theirs.vector)


def test_mirrored_with_a_holdout(processes, topics, tmp_path):
    words = "train", drift.counts_path(), "--out", tmp_path / "model", "--dim", 8, "--holdout", 0.1
    run = processes.start(*words, "--strategy", "mirrored", code=TWO_DEVICES + COMMAND)
    assert run.wait() == 0, run.output
    model = trainer.load(tmp_path / "model")
    assert_mouse_moves(model, topics)
    assert options_of(model)["replicas"] == 2
    assert -9 < model.specification.holdout["log_likelihood"] < 0


@pytest.mark.parametrize(
    ("strategy", "jobs"),
    [("multi-worker", {"worker": 2}), ("parameter-server", {"chief": 1, "ps": 1, "worker": 1})],
)
def test_on_a_cluster(cluster, topics, tmp_path, strategy, jobs):
    words = "train", drift.counts_path(), "--out", tmp_path / "model", "--dim", 8, "--epochs", 24
    words += "--period-prior", 10
    chief, *_ = [
        cluster.start(*words, "--strategy", strategy, TF_CONFIG=x) for x in tf_configs(**jobs)
    ]
    assert chief.wait() == 0, chief.output
    assert_mouse_moves(trainer.load(tmp_path / "model"), topics)


@pytest.mark.parametrize(
    "options", [{"model": "svd"}, {"model": "skipgram"}, {"posterior": True}, {"smoothing": 0.75}]
)
def test_what_unties_the_sides_is_refused(tmp_path, options):
    with pytest.raises(trainer.InputError, match="does not go with --periods"):
        trainer.train(drift.speeches(), tmp_path / "model", **drift.OPTIONS, **options)


def test_options_that_need_periods_or_their_absence(corpus, tmp_path):
    with pytest.raises(trainer.InputError, match="--period-prior applies to --periods only"):
        trainer.train(corpus, tmp_path / "model", period_prior=1)
    with pytest.raises(trainer.InputError, match="Name its column with --text-column"):
        trainer.train(drift.speeches(), tmp_path / "model", periods="year")
    with pytest.raises(trainer.InputError, match="with --periods cannot be updated"):
        trainer.update(drift.model(), corpus, tmp_path / "model", drift.counts_path())
