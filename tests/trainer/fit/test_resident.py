"""The accelerator's path, on a CPU that stands in for one."""

import dataclasses

import keras
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf

import trainer
from trainer.counting.shards import devices
from trainer.counting.shards.dataset import Order, Shards
from trainer.counting.shards.devices import CPU_AS_GPU, standing_in
from trainer.counting.shards.resident import ResidentShards, shard_at
from trainer.errors import TrainingError
from trainer.fit.distribute.runners import explained_failures
from trainer.fit.step.form import LossForm
from trainer.fit.step.products import Multiplier

EPOCHS = 3


@pytest.fixture(scope="module")
def table():
    counts = np.random.default_rng(0).poisson(0.2, (200, 150))
    return trainer.count_table(scipy.sparse.csr_array(counts))


def build(device, counts, kind=trainer.MatrixFactorization, optimizer=None):
    with standing_in(device):
        model = kind(counts, dim=4, likelihood="glove")
        model.compile(optimizer, steps_per_execution=4)
        return model, counts.dataset(block_size=70)


def values(model):
    return {name: np.array(variable.numpy()) for name, variable in model.state().items()}


def restore(model, state):
    for name, variable in model.state().items():
        variable.assign(state[name])


@pytest.fixture(scope="module")
def run(table):
    """A model and its dataset, with the variables before and after its run."""
    model, dataset = build(CPU_AS_GPU, table)
    start = values(model)
    model.fit(dataset, epochs=EPOCHS, verbose=0)
    return model, dataset, start, values(model)


def test_a_resumed_run_is_exact_and_reads_the_shards_once(run, monkeypatch):
    model, dataset, start, end = run
    restore(model, start)
    stop = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, **__: setattr(
            model, "stop_training", model.position.step > 10
        )
    )
    model.fit(dataset, epochs=EPOCHS, verbose=0, callbacks=[stop])
    assert model.position.step % len(dataset)

    sizes, stacked = [], Shards.stacked
    monkeypatch.setattr(Shards, "stacked", lambda *a: sizes.append(len(a[1])) or stacked(*a))
    model.position.restored = True
    model.fit(dataset, epochs=EPOCHS, verbose=0)
    np.testing.assert_equal(values(model), end)
    assert [size for size in sizes if size > 1] == [len(dataset)]
    assert model.train_function.program.experimental_get_tracing_count() == 1


@pytest.mark.quick
@pytest.mark.parametrize("mode", ["dense", "sampled"])
def test_resident_shards_are_those_of_the_stream(table, mode):
    dataset = table.split(0.1)[0].dataset(mode=mode, block_size=100)
    order = Order(seed=7, epoch_length=len(dataset))
    resident = ResidentShards(dataset.shards, "CPU", order, lambda: 3)
    resident.take(2, 8)
    schedule = resident.take(6, 8)
    stream = dataset.shards.stream(dataset, order, lambda: 5).take(6)
    for step, expected in enumerate(stream):
        shard = shard_at(resident.cells, schedule, step)
        tf.nest.map_structure(tf.debugging.assert_equal, shard, expected)


def test_a_subclass_that_calls_python_trains_with_any_optimizer(table):
    steps = []

    class Counting(trainer.MatrixFactorization):
        def train_step(self, shard):
            tf.numpy_function(steps.append, [shard["weight"]], [])
            return super().train_step(shard)

    model, dataset = build(CPU_AS_GPU, table, Counting, "adam")
    losses = model.fit(dataset, epochs=2, verbose=0).history["loss"]
    assert len(steps) == 2 * len(dataset)
    assert losses[1] < losses[0]


def test_cells_that_do_not_fit_are_left_to_the_stream(table):
    model, dataset = build(dataclasses.replace(CPU_AS_GPU, memory=100_000), table)
    model.fit(dataset, epochs=0, verbose=0)
    assert not model.train_function.program.experimental_get_tracing_count()


@pytest.mark.quick
def test_a_device_without_room_is_named(table):
    with pytest.raises(trainer.InputError, match="of the GPU's memory"):
        build(dataclasses.replace(CPU_AS_GPU, memory=1000), table)
    failed_copy = "Failed copying input tensor from CPU:0 to GPU:0: Dst tensor is not initialized."
    with pytest.raises(TrainingError, match="ran out of memory"), explained_failures():
        raise tf.errors.InternalError(None, None, failed_copy)
    with pytest.raises(tf.errors.InternalError), explained_failures():
        raise tf.errors.InternalError(None, None, "Something else.")


@pytest.mark.parametrize(("precision", "mark"), [("float32", "highest"), ("auto", "bf16")])
def test_the_precision_reaches_the_hardware(run, precision, mark):
    form = dataclasses.replace(LossForm.of(run[0].model_config, CPU_AS_GPU), precision=precision)
    multiply = tf.function(Multiplier.for_grid(form, 2**20).all_products, jit_compile=True)
    text = multiply.experimental_get_compiler_ir(tf.ones([2, 3]), tf.ones([4, 3]))(stage="hlo")
    assert [word for word in ("highest", "bf16") if word in text] == [mark]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("gpus", "is_accelerator"),
    [(["chief/task:0"], False), (["worker/task:0", "worker/task:1"], True)],
)
def test_with_parameter_servers_the_workers_decide(monkeypatch, gpus, is_accelerator):
    names = [f"/job:{task}/device:CPU:0" for task in ("chief", "worker/task:0", "worker/task:1")]
    names += [f"/job:{task}/device:GPU:0" for task in gpus]
    listed = [tf.config.LogicalDevice(name, name[-5:-2]) for name in names]
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda: listed)
    strategy = object.__new__(tf.distribute.ParameterServerStrategy)
    monkeypatch.setattr(tf.distribute, "get_strategy", lambda: strategy)
    with standing_in(CPU_AS_GPU):  # the chief's own
        assert devices.current_device() == devices.Device(is_accelerator, is_remote=True)
