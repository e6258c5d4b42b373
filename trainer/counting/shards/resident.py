"""All the shards of a dataset in a device's memory, for a program that takes many steps.

The program reads what the `tf.data` pipeline would give it: the same shards in the same order, with
the same samples. Only a few numbers for each step are sent to it, in advance.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from trainer.counting.shards.dataset import SIDES, Order, Shard, Shards

# TensorFlow keeps a GPU's int32 tensors on the host, and would copy them for each call. So a side's
# large ones are held as uint32.
_UNSIGNED = ("ids", "places")


class Schedule(NamedTuple):
    """What tells some steps apart. The first axis of each array is the step."""

    numbers: Any  # of the shards
    samples: dict[str, dict[str, Any]]  # each side's `draws` and `draw_weights`, if it has them


class ResidentShards:
    """The shards on a device, and a run's place among them.

    Args:
        shards: all are read at once.
        device: TensorFlow's name for it.
        order, start: as `Shards.stream` takes them.

    Attributes:
        cells: a shard without its samples, each of whose tensors has the shards as its first axis.
    """

    def __init__(self, shards: Shards, device: str, order: Order, start: Callable[[], int]) -> None:
        self._shards = shards
        self._order = order
        self._start = start
        self._taken = 0
        self._tickets = functools.lru_cache(1)(functools.partial(_epoch_tickets, shards, order))
        arrays = shards.stacked(np.arange(len(shards)))
        for side in SIDES:
            arrays[side] |= {name: arrays[side][name].view(np.uint32) for name in _UNSIGNED}
        with tf.device(device):
            self.cells = tf.nest.map_structure(tf.constant, arrays)

    def take(self, count: int, length: int) -> Schedule:
        """The schedule of the next `count` steps, padded with zeros to the static `length`."""
        first = self._start() + self._taken
        self._taken += count
        tickets = np.zeros((max(count, 1), 2), np.int64)
        for index in range(count):
            epoch, place = divmod(first + index, self._order.epoch_length)
            tickets[index] = self._tickets(epoch)[place]
        numbers, seeds = tickets.T
        schedule = Schedule(numbers.astype(np.int32), self._shards.samples(numbers, seeds))
        return tf.nest.map_structure(functools.partial(_padded, length=length), schedule)


def resident_bytes(shards: Shards) -> int:
    """The memory that `ResidentShards.cells` takes."""
    one_shard = shards.stacked(np.array([0]))
    return len(shards) * sum(array.nbytes for array in tf.nest.flatten(one_shard))


def shard_at(cells: Shard, schedule: Schedule, step: tf.Tensor) -> Shard:
    """The shard of one step of a schedule."""
    number, samples = tf.nest.map_structure(lambda steps: tf.gather(steps, step), schedule)
    shard = tf.nest.map_structure(lambda stacked: tf.gather(stacked, number), cells)
    for side in SIDES:
        shard[side] |= {name: tf.cast(shard[side][name], tf.int32) for name in _UNSIGNED}
        shard[side] |= samples[side]
    return shard


def _epoch_tickets(shards: Shards, order: Order, epoch: int) -> np.ndarray:
    """`[epoch length, 2]`: each step's shard, and the seed of its sample."""
    with tf.device("CPU"):
        key = tf.constant([order.seed, epoch], tf.int64)
        return np.stack(shards.ticket_tensors(key, order.epoch_length, order.shuffle), axis=1)


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded
