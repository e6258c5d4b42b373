"""Each strategy with real devices or processes, against one device."""

import itertools
import json
import signal

import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer.launcher import COMMAND
from trainer.fit.distribute.cluster import find_task

EPOCHS = 12
OPTIONS = "--dim", 8, "--epochs", EPOCHS, "--block-size", 15, "--holdout", 0.1
PORTS = itertools.count(20000)

TWO_DEVICES = """
import tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
"""

KERAS_WORKER = """
import numpy as np, tensorflow as tf, trainer
from trainer.fit.start import initial as start

strategy = tf.distribute.MultiWorkerMirroredStrategy()
index, guess = strategy.cluster_resolver.task_id, start.spectral_start
# As on another processor, the second worker finds eigenvectors of the other sign.
start.spectral_start = lambda *given: (guess(*given)[0] * (-1) ** index, guess(*given)[1])
counts = trainer.load_counts(sys.argv[1])
with strategy.scope():
    model = trainer.MatrixFactorization(counts, dim=8)
    model.compile()
    model.fit(counts.dataset(), epochs=8, verbose=0)
    model.export(f"{sys.argv[2]}/model-{index}")
np.save(f"{sys.argv[2]}/rows-{index}.npy", model.tables.rows.numpy())
model.runner.in_any_process(True)
"""

EXCHANGED_SHAPES = """
import json, trainer
context = tf.distribute.ReplicaContext
shapes = []
for name in ("all_gather", "all_reduce"):
    def noting(self, *given, real=getattr(context, name), **named):
        shapes.extend(x.shape.as_list() for x in tf.nest.flatten(given) if tf.is_tensor(x))
        return real(self, *given, **named)
    setattr(context, name, noting)
counts = trainer.load_counts(sys.argv[1])
with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    model = trainer.MatrixFactorization(counts, dim=8)
    model.compile()
model.fit(counts.dataset(block_size=15), epochs=2, verbose=0)
first, second = (copy.numpy() for copy in model.tables.rows.value.values)
print(json.dumps([shapes, bool((first == second).all())]))
"""

ADAM_AND_METRICS = """
import json, keras, trainer
counts = trainer.load_counts(sys.argv[1])
dataset = counts.dataset(block_size=20)  # 21 shards, so one replica sits the last step out
shard = next(iter(dataset))
with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    model = trainer.MatrixFactorization(counts, dim=4)
    model.compile(keras.optimizers.Adam(0.03), metrics=["mae"])
for weight in model.trainable_weights:  # from the spectral start, the prior would raise the loss
    weight.assign(0.1 * weight.numpy())
history = model.fit(dataset, epochs=3, verbose=0).history
alone = trainer.MatrixFactorization(counts, dim=4)
alone.compile(metrics=["mae"])
alone.set_weights(model.get_weights())
results = [[*each.evaluate(dataset), *each.test_on_batch(shard)] for each in (model, alone)]
print(json.dumps([history["loss"], int(model.optimizer.iterations.numpy()), *results]))
"""


def tf_configs(**jobs):
    """Each task's `TF_CONFIG`, in the order of the jobs."""
    hosts = {job: [f"127.0.0.1:{next(PORTS)}" for _ in range(size)] for job, size in jobs.items()}
    return [
        json.dumps({"cluster": hosts, "task": {"type": job, "index": index}})
        for job, size in jobs.items()
        for index in range(size)
    ]


@pytest.fixture(scope="module")
def assert_as_good_as_one_device(stored_counts, topics, tmp_path_factory):
    out = tmp_path_factory.mktemp("single") / "model"
    single = trainer.train(stored_counts, out, dim=8, epochs=EPOCHS, block_size=15, holdout=0.1)

    def check(path):
        model = trainer.load(path)
        served = tf.saved_model.load(str(path))(tf.constant(["wolf"]))
        np.testing.assert_array_equal(served[0], model["wolf"])
        assert len(model.specification.history["loss"]) == EPOCHS
        expected = single.specification.holdout["log_likelihood"]
        assert model.specification.holdout["log_likelihood"] == pytest.approx(expected, rel=0.01)
        for first, *others in topics.values():
            assert {word for word, _ in model.similar(first, top=5)} == set(others)

    return check


@pytest.fixture
def command(stored_counts, tmp_path):
    return "train", stored_counts, "--out", tmp_path / "model", *OPTIONS, "--strategy"


def test_mirrored(processes, command, tmp_path, assert_as_good_as_one_device):
    run = processes.start(*command, "mirrored", code=TWO_DEVICES + COMMAND)
    assert run.wait() == 0, run.output
    assert trainer.load(tmp_path / "model").specification.options["replicas"] == 2
    assert "on 2 CPUs." in run.output
    assert_as_good_as_one_device(tmp_path / "model")


def test_replicas_exchange_only_a_shards_rows_and_stay_equal(processes, stored_counts, text_counts):
    run = processes.start(stored_counts, code=TWO_DEVICES + EXCHANGED_SHAPES)
    assert run.wait() == 0, run.output
    shapes, equal = json.loads(run.output.splitlines()[-1])
    assert equal
    lengths = {length for shape in shapes for length in shape}
    assert max(lengths) == 2 * text_counts.dataset().element_spec["rows"]["ids"].shape[0]
    assert len(text_counts.rows) + 1 not in lengths  # that of a whole table


def test_mirrors_train_with_adam_and_evaluate_as_one_device_does(processes, stored_counts):
    run = processes.start(stored_counts, code=TWO_DEVICES + ADAM_AND_METRICS)
    assert run.wait() == 0, run.output
    losses, iterations, mirrored, alone = json.loads(run.output.splitlines()[-1])
    assert losses[2] < losses[1] < losses[0]
    assert iterations == 3 * 11
    assert mirrored == pytest.approx(alone, rel=1e-5)


def test_multi_worker_saves_when_any_worker_is_stopped_and_resumes(
    cluster, command, tmp_path, assert_as_good_as_one_device
):
    def start(*more):
        configs = tf_configs(worker=2)
        return [cluster.start(*command, "multi-worker", *more, TF_CONFIG=c) for c in configs]

    chief, other = start()
    chief.until_it_says("Epoch 2/")
    other.send(signal.SIGTERM)
    assert (chief.wait(), other.wait()) == (130, 130), chief.output + other.output
    assert not (tmp_path / "model").exists()

    chief, other = start("--resume")
    assert (chief.wait(), other.wait()) == (0, 0), chief.output + other.output
    assert "Resuming" in chief.output
    assert "Epoch" not in other.output
    assert_as_good_as_one_device(tmp_path / "model")


def test_multi_worker_fit_keeps_workers_equal_from_unequal_starts(cluster, stored_counts, tmp_path):
    configs = tf_configs(worker=2)
    for run in [
        cluster.start(stored_counts, tmp_path, code=KERAS_WORKER, TF_CONFIG=c) for c in configs
    ]:
        assert run.wait() == 0, run.output
    first, second = (np.load(tmp_path / f"rows-{index}.npy") for index in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(trainer.load(tmp_path / "model-0").rows.factors, first[1:])
    assert not (tmp_path / "model-1").exists()


def test_workers_with_different_options_are_refused(cluster, command):
    runs = [
        cluster.start(*command, "multi-worker", "--seed", seed, TF_CONFIG=config)
        for seed, config in enumerate(tf_configs(chief=1, worker=1))
    ]
    for run in runs:
        assert run.wait() == 1, run.output
        assert "error: The workers differ" in run.output


def test_parameter_server_outlives_a_killed_worker(
    cluster, command, tmp_path, assert_as_good_as_one_device
):
    chief, *_, doomed = (
        cluster.start(*command, "parameter-server", TF_CONFIG=config)
        for config in tf_configs(chief=1, ps=2, worker=2)
    )
    chief.until_it_says("Epoch 4/")
    doomed.send(signal.SIGKILL)
    assert doomed.wait() == -signal.SIGKILL
    assert f"Epoch {EPOCHS}/" not in chief.output
    assert chief.wait() == 0, chief.output
    assert "Lost /job:worker/replica:0/task:1." in chief.output
    assert_as_good_as_one_device(tmp_path / "model")


def test_a_killed_server_ends_the_run_with_advice_and_a_checkpoint(cluster, command, tmp_path):
    chief, server, worker = (
        cluster.start(*command, "parameter-server", "--checkpoint-every", 0.2, TF_CONFIG=config)
        for config in tf_configs(chief=1, ps=1, worker=1)
    )
    chief.until((tmp_path / "model.checkpoint").exists)
    server.send(signal.SIGKILL)
    assert chief.wait() == 1, chief.output
    assert "--resume" in chief.output.splitlines()[-1]
    assert "Traceback" not in chief.output
    worker.send(signal.SIGINT)
    assert worker.wait() == 130


def test_a_chief_alone_trains_and_its_evaluator_leaves(
    cluster, command, tmp_path, assert_as_good_as_one_device
):
    of_chief, of_evaluator = tf_configs(chief=1, evaluator=1)
    evaluator = cluster.start(*command, "multi-worker", TF_CONFIG=of_evaluator)
    assert evaluator.wait() == 0, evaluator.output
    assert "nothing to do" in evaluator.output
    assert not list(tmp_path.iterdir())
    chief = cluster.start(*command, "multi-worker", TF_CONFIG=of_chief)
    assert chief.wait() == 0, chief.output
    assert_as_good_as_one_device(tmp_path / "model")


def test_a_chief_waits_for_no_evaluator_and_refuses_a_table_that_cannot_be_sent(cluster, tmp_path):
    rows = 2**31 // (4 * 4096)
    trainer.count_table(np.ones((rows, 2)), tmp_path / "counts")
    command = "train", tmp_path / "counts", "--out", tmp_path / "model", "--dim", 4096
    chief, *_ = (
        cluster.start(*command, "--strategy", "parameter-server", TF_CONFIG=config)
        for config in tf_configs(chief=1, ps=1, worker=1, evaluator=1)[:-1]
    )
    assert chief.wait() == 1, chief.output
    assert chief.output.splitlines()[-1].startswith("error: A parameter server takes a table below")


def config(cluster, job="worker", index=0):
    return json.dumps({"cluster": cluster, "task": {"type": job, "index": index}})


@pytest.mark.parametrize(
    ("strategy", "text", "message"),
    [
        ("multi-worker", "", "needs the environment variable"),
        ("multi-worker", "{'cluster': 1}", "must be JSON"),
        ("multi-worker", "[]", "must be JSON"),
        ("multi-worker", config({"worker": "a:1"}), "host:port"),
        ("multi-worker", config({"worker": ["a"]}), "host:port"),
        ("multi-worker", config({"worker": ["a:1"]}, index=1), "worker 1, is not in"),
        ("multi-worker", config({"worker": ["a:1"], "ps": ["a:2"]}), 'no use for "ps"'),
        ("multi-worker", config({"worker": ["a:1"], "chief": ["a:2", "a:3"]}), "several chiefs"),
        ("parameter-server", config({"worker": ["a:1"], "ps": ["a:2"]}), 'needs a "chief"'),
    ],
)
def test_a_wrong_tf_config_is_explained(monkeypatch, strategy, text, message):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(trainer.InputError, match=message):
        find_task(strategy)


def test_an_evaluator_need_not_be_listed(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config({"worker": ["a:1"]}, "evaluator"))
    assert find_task("multi-worker").idle
    assert find_task("parameter-server").idle


PAIR = ["127.0.0.1:1", "127.0.0.1:2"]
WITH_EVALUATOR = {"chief": PAIR[:1], "evaluator": PAIR[1:]}


@pytest.mark.parametrize(
    ("strategy", "text", "message"),
    [
        ("auto", config({"worker": PAIR}), "2 tasks.*\n.*give --strategy multi-worker"),
        ("auto", json.dumps({"cluster": {"worker": PAIR}}), "give --strategy multi-worker"),
        ("mirrored", config({"worker": PAIR[:1], "ps": PAIR[1:]}), "--strategy parameter-server"),
        ("auto", config(WITH_EVALUATOR, "evaluator"), "give --strategy multi-worker"),
        # These get as far as the input.
        ("auto", config(WITH_EVALUATOR, "chief"), "does not exist"),
        ("auto", "{}", "does not exist"),
        ("multi-worker", config({"worker": PAIR}), "does not exist"),
    ],
)
def test_several_tasks_do_not_each_train_alone(monkeypatch, tmp_path, strategy, text, message):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(trainer.InputError, match=message):
        trainer.train(tmp_path / "absent.txt", tmp_path / "model", strategy=strategy)


def test_a_cluster_is_checked_before_the_input_is_read(monkeypatch, tmp_path):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    with pytest.raises(trainer.InputError, match="TF_CONFIG"):
        trainer.train("no-such-file.txt", tmp_path / "model", strategy="multi-worker")
