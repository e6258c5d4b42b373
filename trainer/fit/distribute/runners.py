"""Runs training steps under a distribution strategy, several to a call."""

import collections
import contextlib
import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainer.counting.shards.dataset import Shard
from trainer.errors import InputError, TrainingError
from trainer.fit.step.objective import as_graph
from trainer.fit.step.optimizer import copy_first_replica

# A shard, the learning rate and the step's number give `[loss, filled cells]`.
Step = Callable[[Shard, tf.Tensor, tf.Tensor], tf.Tensor]
# A reader's number, and the number of readers, give its endless shards.
Stream = Callable[[int, int], tf.data.Dataset]

_QUEUED_A_WORKER = 4
_LOST_CONNECTION = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


class Runner:
    """Every replica takes a shard, and all apply all the updates: one device, mirrors or a TPU."""

    workers = 1  # how many steps run at once without waiting for each other

    def __init__(self, strategy: tf.distribute.Strategy, step: Step, eagerly: bool) -> None:
        self._strategy, self._step = strategy, step
        self._steps = self._loop if eagerly else as_graph(self._loop)

    def clock(self) -> Any:
        """What Keras's `fit` iterates over. It would take shards for batches, and average one."""
        ticks = tf.data.Dataset.from_tensors(0.0).repeat()
        return self._strategy.distribute_datasets_from_function(lambda _: ticks)

    def align(self, run: str, variables: Sequence[keras.Variable]) -> None:
        """Make every process that runs `fit` start alike. `run` describes this one's job."""

    def in_any_process(self, condition: bool) -> bool:
        """Whether this holds in any process that runs `fit`. It waits for all of them."""
        return condition

    def feed(self, stream: Stream) -> Iterator[Any]:
        def read(context: tf.distribute.InputContext) -> tf.data.Dataset:
            dataset = stream(context.input_pipeline_id, context.num_input_pipelines)
            self._spec = dataset.element_spec
            return dataset

        return iter(self._strategy.distribute_datasets_from_function(read))

    def run(self, shards: Iterator[Any], first: int, rates: list[float]) -> np.ndarray:
        """Take a step at each rate, and return the sum of their results."""
        padded = tf.constant(rates + [0.0] * (-len(rates) % 64), tf.float32)
        return self._steps(shards, tf.constant(first), tf.constant(len(rates)), padded).numpy()

    def _loop(
        self, shards: Iterator[Any], first: tf.Tensor, count: tf.Tensor, rates: tf.Tensor
    ) -> tf.Tensor:
        def step(shard: Shard, rate: tf.Tensor, number: tf.Tensor) -> tf.Tensor:
            # Some strategies take a first axis for a batch, and forget its length.
            shaped = tf.nest.map_structure(
                lambda tensor, spec: tf.ensure_shape(tensor, spec.shape), shard, self._spec
            )
            return self._step(shaped, rate, number)

        def body(done: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            results = self._strategy.run(step, (next(shards), rates[done], first + done))
            return done + 1, totals + self._strategy.reduce("sum", results, axis=None)

        start = tf.constant(0), tf.zeros(2)
        return tf.while_loop(lambda done, _: done < count, body, start, parallel_iterations=1)[1]


class MultiWorkerRunner(Runner):
    """The replicas are in several processes, each of which runs the whole program."""

    def __init__(self, strategy: tf.distribute.Strategy, step: Step, eagerly: bool) -> None:
        super().__init__(strategy, step, eagerly)
        self._mean = tf.function(self._mean_of_replicas, autograph=False)
        self._copy = tf.function(self._copy_first_replica, autograph=False)

    def align(self, run: str, variables: Sequence[keras.Variable]) -> None:
        digest = np.frombuffer(hashlib.sha256(run.encode()).digest(), np.uint8).astype(np.float32)
        if self.in_any_process(not np.allclose(self._mean(digest), digest, rtol=0, atol=1e-4)):
            raise InputError(
                "The workers differ in their data, options or checkpoint. Give all of them the "
                "same command, with input and --out on a file system that they share."
            )
        # Each worker has computed a start, and another processor may give other eigenvectors.
        self._copy([variable.value for variable in variables])

    def in_any_process(self, condition: bool) -> bool:
        return bool(self._mean(tf.constant([float(condition)]))[0] > 0)

    def _copy_first_replica(self, variables: list[tf.Variable]) -> None:
        for variable in variables:
            self._strategy.run(copy_first_replica, (variable,))

    def _mean_of_replicas(self, values: tf.Tensor) -> tf.Tensor:
        return self._strategy.reduce("mean", self._strategy.run(tf.identity, (values,)), axis=None)


class AsynchronousRunner(Runner):
    """The paper's training: workers add to the parameter servers' rows, without locks.

    The chief reads the shards and hands each to a free worker. A worker therefore holds nothing,
    and if it dies, its shard goes to another.
    """

    def __init__(self, strategy: tf.distribute.Strategy, step: Step) -> None:
        if strategy.num_replicas_in_sync > 1:
            raise InputError(
                "A parameter-server worker uses one GPU. Start a worker for each, "
                "with CUDA_VISIBLE_DEVICES."
            )
        devices = (tf.DeviceSpec.from_string(d.name) for d in tf.config.list_logical_devices("CPU"))
        self.workers = len({device.task for device in devices if device.job == "worker"})
        self._strategy = tf.distribute.OneDeviceStrategy("/job:chief/task:0/device:CPU:0")
        self._coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
        self._step = tf.function(lambda *inputs: strategy.run(step, inputs), autograph=False)

    def feed(self, stream: Stream) -> Iterator[Any]:
        return iter(stream(0, 1))

    def run(self, shards: Iterator[Any], first: int, rates: list[float]) -> np.ndarray:
        totals = np.zeros(2)
        queued: collections.deque[Any] = collections.deque()
        for number, rate in enumerate(rates, first):
            inputs = next(shards), tf.constant(rate, tf.float32), tf.constant(number)
            queued.append(self._coordinator.schedule(self._step, inputs))
            if len(queued) > _QUEUED_A_WORKER * self.workers:
                totals += queued.popleft().fetch()
        self._coordinator.join()
        return sum((result.fetch() for result in queued), totals)


def make_runner(strategy: tf.distribute.Strategy, step: Step, eagerly: bool) -> Runner:
    if isinstance(strategy, tf.distribute.ParameterServerStrategy):
        return AsynchronousRunner(strategy, step)
    if isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
        return MultiWorkerRunner(strategy, step, eagerly)
    return Runner(strategy, step, eagerly)


@contextlib.contextmanager
def explained_failures() -> Iterator[None]:
    """Turn the failures of machines, which TensorFlow reports in pages, into advice."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise TrainingError(
            "A device ran out of memory. Lower --dim, --block-size or --max-vocab."
        ) from error
    except _LOST_CONNECTION as error:
        raise TrainingError(
            "A process of the cluster has stopped or cannot be reached. "
            "Start the run again with --resume."
        ) from error
