"""The `tf.data` pipeline of shards.

Every shard has the same shapes. It is a dict of

- `values`, `[cells]`: the filled cells, then padding;
- `weight`: 1, or 1/2 for a diagonal shard of a symmetric matrix, which holds each pair twice;
- `source`: the number of the `Shards` that made it;
- `for_kernels`, if a CPU's compiled loops may multiply the filled cells;
- `period`, if the counts have periods: the one whose cells these are;
- `bounds`, `[2]`, if cells are masked: see `trainer.counting.selection`;
- `rows` and `columns`, each a dict of
  - `ids`, `[block size]`: rows of the model's table, with 0 for padding;
  - `places`, `[cells]`: each filled cell's place in `ids`, with 0 for padding;
  - `share`: the part of these keys' prior that this shard carries;
  - `salts`, `[block size]`, if cells are masked;
  - `draws` and `draw_weights`, `[draws]`, in the sampled mode: see the module `sampling`.
"""

import functools
import itertools
import math
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import tensorflow as tf

from trainer.config.training import ShardOptions
from trainer.counting.shards.blocks import Layout, choose_layout
from trainer.counting.shards.devices import current_device
from trainer.counting.shards.sampling import Sampler
from trainer.counting.shards.spool import Spool
from trainer.errors import InputError

if TYPE_CHECKING:
    from trainer.counting.counts import Counts

Shard = dict[str, Any]
SIDES = ("rows", "columns")

# A call into Python costs more than a shard's bytes do, so each makes several shards.
_CELLS_A_CALL = 2**19
_MOST_SHARDS_A_CALL = 16
_CACHE_LINE = 64  # bytes
# A shard's cells are padded to a multiple of this. Each then starts on a cache line, and small
# tables share a compiled program, which takes longer to make than all their steps.
_CELLS_MULTIPLE = 1024
_SOURCES: "weakref.WeakValueDictionary[int, Shards]" = weakref.WeakValueDictionary()
_SOURCE_NUMBERS = itertools.count()

_without_autograph = tf.autograph.experimental.do_not_convert


def make_dataset(
    counts: "Counts", options: ShardOptions, layout: Layout | None = None, cells: int = 1
) -> tf.data.Dataset:
    """One epoch, in a new order each time. A `layout` overrules the `options`.

    Shards are padded to at least `cells`, so that two datasets can share a compiled step.
    """
    layout = layout or choose_layout(counts, options, current_device().costs)
    shards = Shards(counts, options, layout, cells)

    def next_epoch() -> tf.data.Dataset:
        key = tf.numpy_function(shards.next_pass, [], tf.int64)
        return shards.tickets(tf.ensure_shape(key, [2]), len(shards))

    dataset = shards.read(_deferred(next_epoch))
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(shards)))
    dataset.shards = shards
    return dataset


def shards_of(dataset: Any, vocabulary: int) -> "Shards":
    """What is behind `counts.dataset()`, however it has been composed since.

    Args:
        dataset: whatever the user gave for one.
        vocabulary: the checksum of the keys that its counts must have.
    """
    if not isinstance(dataset, tf.data.Dataset):
        raise InputError(f"Give counts.dataset(), not a {type(dataset).__name__}.")
    spec = dataset.element_spec
    if not (isinstance(spec, dict) and "source" in spec and spec["source"].shape.rank == 0):
        raise InputError("Give counts.dataset() as it is. Each shard is a batch already.")
    sources = (_SOURCES.get(int(shard["source"])) for shard in dataset)
    shards = getattr(dataset, "shards", None) or next(sources, None)
    if shards is None:
        raise InputError("This dataset is empty, or was stored. Make it with counts.dataset().")
    if shards.counts.vocabulary_checksum != vocabulary:
        raise InputError("This dataset has other rows or columns than the model's counts.")
    return shards


def source_of(shard: Any) -> "Shards | None":
    """What made one shard, or `None` if its dataset is gone."""
    if not (isinstance(shard, dict) and "source" in shard and np.ndim(shard["source"]) == 0):
        raise InputError("Give one shard, such as next(iter(counts.dataset())).")
    return _SOURCES.get(int(shard["source"]))


def cell_places(shard: Shard) -> list[tf.Tensor]:
    """The filled cells' `[cells]` places in the block of rows, and in the block of columns."""
    return [shard[side]["places"] for side in SIDES]


def mirror_image(shard: Shard) -> Shard:
    """A shard of a symmetric matrix, with its rows and columns swapped."""
    return {**shard, "rows": shard["columns"], "columns": shard["rows"]}


def padded_stream(
    dataset: tf.data.Dataset, replicas: int, reader: int, readers: int
) -> tf.data.Dataset:
    """One reader's part of a dataset, after which every replica gets shards that hold nothing."""
    if replicas == 1:
        return dataset
    blank = tf.nest.map_structure(
        lambda spec: tf.zeros(spec.shape, spec.dtype), dataset.element_spec
    )
    blanks = tf.data.Dataset.from_tensors(blank).repeat()
    return dataset.concatenate(blanks).shard(readers, reader)


class Order(NamedTuple):
    """What decides the shards of a run, one after another."""

    seed: int
    epoch_length: int  # an epoch that is longer than the dataset repeats a few shards
    shuffle: bool = True


class Shards:
    """The shards of a matrix, readable in any order.

    Args:
        counts: the matrix. If it has periods, each period has shards of its own.
        options: those from which the layout was chosen.
        layout: how the matrix is cut.
        cells: the least length to which a shard's cells are padded.
    """

    def __init__(self, counts: "Counts", options: ShardOptions, layout: Layout, cells: int) -> None:
        self.counts = counts
        self.options = options
        self.layout = layout
        self._block_pairs = layout.pairs()
        self._matrices = counts.matrices
        self._spools = [Spool(matrix, layout) for matrix in self._matrices]
        fullest = max(int(spool.sizes.max()) for spool in self._spools)
        self.cells = math.ceil(max(cells, fullest) / _CELLS_MULTIPLE) * _CELLS_MULTIPLE
        self._mask = counts.selection if counts.observed_share < 1 else None
        self._salts = self._mask.salts(counts.shape, counts.symmetric) if self._mask else None
        self._ids = [functools.cache(blocks.ids) for blocks in layout.sides]
        self._sampler = functools.cache(self._make_sampler)
        self._upcoming = 0, 0  # the seed and the epoch of the next pass over the dataset
        self._number = next(_SOURCE_NUMBERS)
        _SOURCES[self._number] = self

    def __len__(self) -> int:
        return len(self._block_pairs) * len(self._matrices)

    def stream(
        self,
        dataset: tf.data.Dataset,
        order: Order,
        start: Callable[[], int],
        reader: int = 0,
        readers: int = 1,
    ) -> tf.data.Dataset:
        """One reader's part of endless epochs.

        Args:
            dataset: of these shards. If the user has composed it, only the order's seed applies.
            order: with `start`, it decides every shard of a dataset that is as it was made.
            start: gives the number of shards to skip. It is called when the first shard is read,
                since a callback may move a run to a later epoch after `fit` has its dataset.
            reader: this reader's number, from 0.
            readers: how many take the shards in turn.
        """

        def skipped() -> tf.Tensor:
            return tf.ensure_shape(tf.numpy_function(lambda: np.int64(start()), [], tf.int64), [])

        if hasattr(dataset, "shards"):  # as it was made, so no shard need be read to be skipped
            tickets = _deferred(lambda: self._tickets_from(skipped(), order))
            return self.read(tickets.shard(readers, reader))
        self._upcoming = order.seed, 0
        epochs = dataset.repeat()
        rest = _deferred(lambda: epochs.skip(skipped())).with_options(dataset.options())
        return rest.shard(readers, reader)

    def next_pass(self) -> np.ndarray:
        """The key of the next pass over the dataset: its seed and its epoch."""
        seed, epoch = self._upcoming
        self._upcoming = seed, epoch + 1
        return np.array([seed, epoch], np.int64)

    def tickets(self, key: tf.Tensor, length: int, shuffle: bool = True) -> tf.data.Dataset:
        """An epoch of `length` tickets: pairs of a shard's number and the seed of its sample."""
        return tf.data.Dataset.from_tensor_slices(self.ticket_tensors(key, length, shuffle))

    def ticket_tensors(
        self, key: tf.Tensor, length: int, shuffle: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The `[length]` numbers of an epoch's tickets, and their seeds."""
        numbers = tf.range(length) % len(self)
        if shuffle:
            permutation = tf.argsort(tf.random.stateless_uniform([len(self)], key), stable=True)
            numbers = tf.gather(permutation, numbers)
        seeds = tf.random.stateless_uniform([length], key, 0, 2**62, tf.int64)
        return numbers, seeds

    def read(self, tickets: tf.data.Dataset) -> tf.data.Dataset:
        """Turns tickets into shards."""
        example = self.shard(0, 0)
        specs = [tf.TensorSpec((None, *x.shape), x.dtype) for x in tf.nest.flatten(example)]

        def flat_shards(numbers: np.ndarray, seeds: np.ndarray) -> list[np.ndarray]:
            return tf.nest.flatten(self._stacked_shards(numbers, seeds))

        def load(numbers: tf.Tensor, seeds: tf.Tensor) -> Shard:
            arrays = tf.numpy_function(
                flat_shards, [numbers, seeds], [spec.dtype for spec in specs]
            )
            shaped = [tf.ensure_shape(x, spec.shape) for x, spec in zip(arrays, specs, strict=True)]
            return tf.nest.pack_sequence_as(example, shaped)

        shards_a_call = int(np.clip(_CELLS_A_CALL // self.cells, 1, _MOST_SHARDS_A_CALL))
        shards = tickets.batch(shards_a_call).map(_without_autograph(load)).prefetch(1).unbatch()
        # There is nothing to tune, and an iterator can wait many seconds for the tuner to end.
        options = tf.data.Options()
        options.autotune.enabled = False
        # Nor is there anything to fuse, and looking for it delays each `fit`.
        options.experimental_optimization.apply_default_optimizations = False
        return shards.with_options(options)

    def shard(self, number: int, seed: int) -> Shard:
        """One shard, as NumPy arrays. The seed decides its sample of empty cells."""
        stacked = self._stacked_shards(np.array([number]), np.array([seed]))
        return tf.nest.map_structure(lambda array: array[0], stacked)

    def _tickets_from(self, start: tf.Tensor, order: Order) -> tf.data.Dataset:
        def tickets_of(epoch: tf.Tensor) -> tf.data.Dataset:
            key = tf.stack([tf.constant(order.seed, tf.int64), epoch])
            return self.tickets(key, order.epoch_length, order.shuffle)

        epochs = tf.data.Dataset.counter(start // order.epoch_length)
        return epochs.flat_map(_without_autograph(tickets_of)).skip(start % order.epoch_length)

    def _stacked_shards(self, numbers: np.ndarray, seeds: np.ndarray) -> Shard:
        shard, samples = self.stacked(numbers), self.samples(numbers, seeds)
        return shard | {side: shard[side] | samples[side] for side in SIDES}

    def stacked(self, numbers: np.ndarray) -> Shard:
        """Several shards without their samples, as one whose arrays have a further first axis."""
        count = len(numbers)
        periods, pairs = np.divmod(numbers, len(self._block_pairs))
        blocks = self._block_pairs[pairs]
        row_places = _aligned((count, self.cells), np.int32)
        column_places = _aligned((count, self.cells), np.int32)
        values = _aligned((count, self.cells), np.float32)
        for index, (row_block, column_block) in enumerate(blocks.tolist()):
            cells = row_places[index], column_places[index], values[index]
            self._spools[periods[index]].read(row_block, column_block, cells)

        on_diagonal = self.layout.symmetric & (blocks[:, 0] == blocks[:, 1])
        shard: Shard = {
            "values": values,
            "weight": np.where(on_diagonal, np.float32(0.5), np.float32(1)),
            "source": np.full(count, self._number, np.int32),
            "rows": {"places": row_places, **self._side(0, blocks[:, 0])},
            "columns": {"places": column_places, **self._side(1, blocks[:, 1])},
        }
        if self.layout.for_kernels:
            shard["for_kernels"] = np.ones(count, bool)
        if self.counts.periods:
            shard["period"] = periods.astype(np.int32)
        if self._mask:
            shard["bounds"] = np.tile(self._mask.bounds, (count, 1))
        return shard

    def samples(self, numbers: np.ndarray, seeds: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
        """What each side of `stacked` lacks: in the sampled mode, `draws` and `draw_weights`."""
        if self.layout.draws is None:
            return {name: {} for name in SIDES}
        periods, pairs = np.divmod(numbers, len(self._block_pairs))
        tickets = np.column_stack([self._block_pairs[pairs], periods, seeds]).tolist()
        samples = {}
        for side, name in enumerate(SIDES):
            drawn = []
            for *blocks, period, seed in tickets:
                random = np.random.default_rng([seed % 2**63, side])
                drawn.append(self._sampler(side, blocks[side], period).draw(random))
            places, weights = zip(*drawn, strict=True)
            samples[name] = {"draws": np.stack(places), "draw_weights": np.stack(weights)}
        return samples

    def _side(self, side: int, blocks: np.ndarray) -> dict[str, np.ndarray]:
        """What several shards hold of their rows, or of their columns, whatever their cells."""
        ids = np.stack([self._ids[side](block) for block in blocks.tolist()])
        other_side = self.layout.sides[1 - side]
        share = 1 / other_side.count / len(self._matrices)
        arrays = {"ids": ids, "share": np.full(len(blocks), share, np.float32)}
        if self._salts:
            arrays["salts"] = self._salts[side][ids - 1]
        return arrays

    def _make_sampler(self, side: int, block: int, period: int) -> Sampler:
        assert self.layout.draws is not None
        ids = self._ids[side](block)
        marginals = self._matrices[period].marginals[side]
        sizes = marginals.sums if self.counts.symmetric else marginals.cells
        importance = np.where(ids > 0, sizes[ids - 1] + 1, 0)
        return Sampler(importance, self.layout.draws)


def _deferred(make: Callable[[], tf.data.Dataset]) -> tf.data.Dataset:
    """A dataset whose operations in `make` run anew each time that it is iterated over."""
    return tf.data.Dataset.range(1).flat_map(_without_autograph(lambda _: make()))


def _aligned(shape: tuple[int, int], dtype: type[np.generic]) -> np.ndarray:
    """An empty array that starts on a cache line. TensorFlow would copy any other."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
