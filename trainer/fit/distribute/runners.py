"""Runs a model's `train_step` or `test_step` under a distribution strategy, several to a call.

Keras's own loop takes a shard for a batch that replicas split, runs past the end of an epoch whose
length `steps_per_execution` does not divide, and does not work with workers or parameter servers.
"""

import collections
import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainer.counting.shards.dataset import Shard
from trainer.counting.shards.resident import ResidentShards
from trainer.errors import InputError, TrainingError
from trainer.fit.distribute.resident import Logs, Step, make_program

# A reader's number, and the number of readers, give its shards.
Stream = Callable[[int, int], tf.data.Dataset]
# The shape of each tensor in a shard, in the order of `tf.nest.flatten`.
Shapes = tuple[tuple[int, ...], ...]
# Takes a number of steps on an iterator's shards, and returns the last step's logs.
Loop = Callable[[Iterator[Any], int, Shapes], Logs]

# How many steps wait for each parameter-server worker, so that none runs dry.
_QUEUED_A_WORKER = 4
_LOST_CONNECTION = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)
# How a copy to a device fails if the device has no room for it.
_FAILED_COPY = "Dst tensor is not initialized"
_OUT_OF_MEMORY = (
    "A device ran out of memory. Lower --dim, --block-size or --max-vocab, "
    "or end other programs that use it."
)
# The shards that wait on an accelerator, so that a step need not wait for its copy.
_PREFETCHED = 2

logger = logging.getLogger(__name__)


class Runner:
    """Every replica takes a shard, and all apply all the updates: one device, mirrors or a TPU."""

    workers = 1  # how many steps run at once without waiting for each other

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy

    def align(self, run: str, variables: Sequence[keras.Variable]) -> None:
        """Makes every process that runs `fit` start alike. `run` describes this one's job."""

    def in_any_process(self, condition: bool) -> bool:
        """Whether this holds in any process that runs `fit`. It waits for all of them."""
        return condition

    def distribute(self, stream: Stream) -> tuple[Any, Shapes]:
        """A dataset that gives each replica whole shards, and the shapes of a shard."""
        specs: list[tf.TensorSpec] = []

        def read(context: tf.distribute.InputContext) -> tf.data.Dataset:
            dataset = stream(context.input_pipeline_id, context.num_input_pipelines)
            specs[:] = tf.nest.flatten(dataset.element_spec)
            return dataset

        distributed = self._reading_strategy().distribute_datasets_from_function(read)
        return distributed, tuple(tuple(spec.shape) for spec in specs)

    def make_loop(self, step: Step, eagerly: bool) -> Loop:
        """A function that takes several steps in one graph, unless it is to run `eagerly`."""
        loop = functools.partial(self._take_steps, step)
        if not eagerly:
            loop = tf.function(loop, autograph=False)
        return lambda shards, count, shapes: loop(shards, tf.constant(count), shapes)

    def _reading_strategy(self) -> tf.distribute.Strategy:
        return self.strategy

    def _take_steps(
        self, step: Step, shards: Iterator[Any], count: tf.Tensor, shapes: Shapes
    ) -> Logs:
        # A loop's variables are declared before its body is traced, and only the body knows what
        # the logs hold. So they go round as one vector.
        log_shapes: dict[str, tf.TensorShape] = {}

        def replica_step(shard: Shard) -> tf.Tensor:
            logs = step(_with_shapes(shard, shapes))
            tensors = {name: tf.cast(value, tf.float32) for name, value in logs.items()}
            log_shapes.update({name: tensor.shape for name, tensor in tensors.items()})
            vectors = [tf.reshape(tensor, [-1]) for tensor in tensors.values()]
            return tf.concat([tf.zeros([0]), *vectors], 0)

        def body(done: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            vectors = self.strategy.run(replica_step, (next(shards),))
            return done + 1, self.strategy.reduce("mean", vectors, axis=None)

        _, vector = tf.while_loop(
            lambda done, _: done < count,
            body,
            (tf.constant(0), tf.zeros([0])),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([None])),
            parallel_iterations=1,
        )
        logs, start = {}, 0
        for name, shape in log_shapes.items():
            end = start + shape.num_elements()
            logs[name] = tf.reshape(vector[start:end], shape)
            start = end
        return logs


class MultiWorkerRunner(Runner):
    """The replicas are in several processes, each of which runs the whole program."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        super().__init__(strategy)
        self._mean = tf.function(self._mean_of_replicas, autograph=False)
        self._copy = tf.function(self._copy_first_replica, autograph=False)

    def align(self, run: str, variables: Sequence[keras.Variable]) -> None:
        """Checks that all workers have the same job, and gives them the first one's variables."""
        digest = np.frombuffer(hashlib.sha256(run.encode()).digest(), np.uint8).astype(np.float32)
        differs = not np.allclose(self._mean(digest), digest, rtol=0, atol=1e-4)
        if self.in_any_process(differs):
            raise InputError(
                "The workers differ in their data, options or checkpoint. Give all of them the "
                "same command, with input and --out on a file system that they share."
            )
        # Each worker has computed a start, and another processor may give other eigenvectors.
        self._copy([variable.value for variable in variables])

    def in_any_process(self, condition: bool) -> bool:
        """Whether this holds in any worker. It waits for all of them."""
        return bool(self._mean(tf.constant([float(condition)]))[0] > 0)

    def _copy_first_replica(self, variables: list[tf.Variable]) -> None:
        def overwrite(variable: tf.Variable) -> None:
            context = tf.distribute.get_replica_context()
            is_first = tf.equal(context.replica_id_in_sync_group, 0)
            first = context.all_reduce("sum", tf.where(is_first, variable, 0.0))
            tf.raw_ops.AssignVariableOp(resource=variable.handle, value=first)

        for variable in variables:
            self.strategy.run(overwrite, (variable,))

    def _mean_of_replicas(self, values: tf.Tensor) -> tf.Tensor:
        return self.strategy.reduce("mean", self.strategy.run(tf.identity, (values,)), axis=None)


class AsynchronousRunner(Runner):
    """The paper's training: workers add to the parameter servers' rows, without locks.

    The chief reads the shards and hands each to a free worker. A worker therefore holds nothing,
    and if it dies, its shard goes to another.
    """

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        if strategy.num_replicas_in_sync > 1:
            raise InputError(
                "A parameter-server worker uses one GPU. Start a worker for each, "
                "with CUDA_VISIBLE_DEVICES."
            )
        super().__init__(strategy)
        names = [device.name for device in tf.config.list_logical_devices("CPU")]
        devices = [tf.DeviceSpec.from_string(name) for name in names]
        self.workers = len({device.task for device in devices if device.job == "worker"})
        self._coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)

    def make_loop(self, step: Step, eagerly: bool) -> Loop:
        """A function that schedules steps on the workers, which can run only graphs."""
        remote_step = tf.function(lambda shard: self.strategy.run(step, (shard,)), autograph=False)

        def take_steps(shards: Iterator[Any], count: int, shapes: Shapes) -> Logs:
            queued: collections.deque[Any] = collections.deque()
            for _ in range(count):
                queued.append(self._coordinator.schedule(remote_step, (next(shards),)))
                if len(queued) > _QUEUED_A_WORKER * self.workers:
                    queued.popleft().fetch()
            self._coordinator.join()
            return queued[-1].fetch()

        return take_steps

    def _reading_strategy(self) -> tf.distribute.Strategy:
        return tf.distribute.OneDeviceStrategy("/job:chief/task:0/device:CPU:0")


class StepFunction:
    """A model's `train_function` or `test_function`: each call takes some steps.

    Args:
        runner: that of the model's strategy.
        step: takes one shard, and returns the logs.
        steps_per_call: the most steps that one call takes.
        eagerly: whether to run without a graph.

    Attributes:
        steps_left: the steps that remain of the epoch. Calls count it down, and stop at 0.
        program: takes a call's steps in XLA alone, on shards that the device holds.
    """

    def __init__(self, runner: Runner, step: Step, steps_per_call: int, eagerly: bool) -> None:
        self.steps_left = 0
        self._runner = runner
        self._loop = runner.make_loop(step, eagerly)
        self.program = make_program(step)
        self._may_compile = not eagerly
        self._resident: ResidentShards | None = None
        self._steps_per_call = steps_per_call
        self._shapes: Shapes = ()
        self._logs: Logs = {}

    def feed(self, stream: Stream, device: str | None) -> Any:
        """The dataset to give Keras, which then calls this function with an iterator over it.

        Args:
            device: the `Device.name` to which shards are sent ahead of their steps, if any.
        """
        dataset, self._shapes = self._runner.distribute(stream)
        if device is None:
            return dataset
        return dataset.apply(tf.data.experimental.prefetch_to_device(device, _PREFETCHED))

    def hold(self, load: Callable[[], ResidentShards]) -> None:
        """Takes its shards from the device until `release`, and leaves the iterator unread.

        It stays with the iterator if XLA cannot compile the step, as when a subclass calls Python
        in it, or if the device has less room than it seemed to have.
        """
        if not self._may_compile:
            return
        try:
            self._resident = load()
            self._take_resident(self._resident, 0)  # compiles, and changes nothing
        except tf.errors.OpError as error:
            self._resident, self._may_compile = None, False
            logger.info("The steps cannot run as one XLA program, so they run one by one.")
            logger.debug("%s", error.message)

    def release(self) -> None:
        """Frees the device of the shards."""
        self._resident = None

    def __call__(self, iterator: Iterator[Any]) -> Logs:
        """Takes the next steps, and returns the logs of the last one."""
        if isinstance(iterator, Generator):  # from `train_on_batch` or `test_on_batch`
            shard, _, _ = next(iterator)
            return self._take_one(shard)
        count = min(self._steps_per_call, self.steps_left)
        if not count:  # a resumed epoch has fewer steps left than Keras expects
            return self._logs
        if self._resident:
            self._logs = self._take_resident(self._resident, count)
        else:
            self._logs = self._loop(iterator, count, self._shapes)
        self.steps_left -= count
        return self._logs

    def _take_resident(self, shards: ResidentShards, count: int) -> Logs:
        schedule = shards.take(count, self._steps_per_call)
        return self.program(shards.cells, schedule, tf.constant(count))

    def _take_one(self, shard: Shard) -> Logs:
        """Every replica takes the shard, with an equal part of its weight."""
        weight = tf.cast(shard["weight"], tf.float32) / self._runner.strategy.num_replicas_in_sync
        copies = tf.data.Dataset.from_tensors({**shard, "weight": weight}).repeat()
        dataset, shapes = self._runner.distribute(lambda reader, readers: copies)
        return self._loop(iter(dataset), 1, shapes)


def make_runner(strategy: tf.distribute.Strategy) -> Runner:
    """The runner that suits a strategy."""
    if isinstance(strategy, tf.distribute.ParameterServerStrategy):
        return AsynchronousRunner(strategy)
    if isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
        return MultiWorkerRunner(strategy)
    return Runner(strategy)


@contextlib.contextmanager
def explained_failures() -> Iterator[None]:
    """Turns the failures of machines, which TensorFlow reports in pages, into advice."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise TrainingError(_OUT_OF_MEMORY) from error
    except tf.errors.InternalError as error:
        if _FAILED_COPY not in error.message:
            raise
        raise TrainingError(_OUT_OF_MEMORY) from error
    except _LOST_CONNECTION as error:
        raise TrainingError(
            "A process of the cluster has stopped or cannot be reached. "
            "Start the run again with --resume."
        ) from error


def _with_shapes(shard: Shard, shapes: Shapes) -> Shard:
    """Some strategies take a tensor's first axis for a batch, and forget its length."""
    pairs = zip(tf.nest.flatten(shard), shapes, strict=True)
    return tf.nest.pack_sequence_as(shard, [tf.ensure_shape(x, shape) for x, shape in pairs])
