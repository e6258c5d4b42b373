"""The `tf.data` pipeline of shards.

Every shard has the same shapes. It is a dict of

- `values`, `[cells]`: the filled cells, then padding;
- `weight`: 1, or 1/2 for a diagonal shard of a symmetric matrix, which holds each pair twice;
- `source`: the number of the `Shards` that made it;
- `for_kernels`, if the layout was made for a CPU's compiled loops;
- `period`, if the counts have periods: the one whose cells these are;
- `bounds`, `[2]`, if cells are masked: see `trainer.counting.selection`;
- `rows` and `columns`, each a dict of
  - `ids`, `[block size]`: rows of the model's table, with 0 for padding;
  - `places`, `[cells]`: each filled cell's place in `ids`, with 0 for padding;
  - `share`: the part of these keys' prior that this shard carries;
  - `salts`, `[block size]`, if cells are masked;
  - `draws` and `draw_weights`, `[draws]`, in the sampled mode: see `sampling`.
"""

import functools
import itertools
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from trainer.config.training import ShardOptions
from trainer.counting.shards.blocks import Layout, choose_layout
from trainer.counting.shards.devices import has_kernels
from trainer.counting.shards.sampling import Sampler
from trainer.counting.shards.spool import Spool
from trainer.errors import InputError

if TYPE_CHECKING:
    from trainer.counting.counts import Counts

Shard = dict[str, Any]
SIDES = ("rows", "columns")


_CELLS_A_CALL, _MOST_SHARDS_A_CALL = 2**19, 16
_SOURCES: "weakref.WeakValueDictionary[int, Shards]" = weakref.WeakValueDictionary()
_NUMBERS = itertools.count()


def make_dataset(
    counts: "Counts", options: ShardOptions, layout: Layout | None = None, cells: int = 1
) -> tf.data.Dataset:
    """One epoch, in a new order each time. A `layout` overrules the `options`.

    Shards are padded to at least `cells`, so that two datasets can share a compiled step.
    """
    layout = layout or choose_layout(counts, options, has_kernels(tf.distribute.get_strategy()))
    shards = Shards(counts, options, layout, cells)

    def tickets(_: tf.Tensor) -> tf.data.Dataset:
        key = tf.numpy_function(shards.next_pass, [], tf.int64)
        return shards.tickets(tf.ensure_shape(key, [2]), len(shards))

    once = tf.data.Dataset.range(1).flat_map(tf.autograph.experimental.do_not_convert(tickets))
    dataset = shards.read(once).apply(tf.data.experimental.assert_cardinality(len(shards)))
    dataset.shards = shards
    return dataset


def shards_of(dataset: Any, vocabulary: int) -> "Shards":
    """What is behind `counts.dataset()`, however it has been composed since."""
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


class Shards:
    """The shards of a matrix, readable in any order."""

    def __init__(self, counts: "Counts", options: ShardOptions, layout: Layout, cells: int) -> None:
        self.counts, self.options = counts, options
        self.layout = layout
        self._pairs, self._matrices = self.layout.pairs(), counts.matrices
        self._spools = [Spool(matrix, self.layout) for matrix in self._matrices]
        self.cells = -(-max(cells, *(int(own.sizes.max()) for own in self._spools)) // 64) * 64
        self._mask = counts.selection if counts.observed_share < 1 else None
        self._salts = self._mask.salts(counts.shape, counts.symmetric) if self._mask else None
        self._block = functools.cache(self._describe_block)
        self._number = next(_NUMBERS)
        self.upcoming = 0, 0  # the seed and the epoch of the next pass over the dataset
        _SOURCES[self._number] = self

    def __len__(self) -> int:
        return len(self._pairs) * len(self._matrices)

    def epochs_of(self, dataset: Any, seed: int, replicas: int, start: int, *reader: int) -> Any:
        """As `stream`, for a dataset of these shards that the user may have composed."""
        if hasattr(dataset, "shards"):  # as it was made, so no shard need be read to be skipped
            return self.stream(seed, -(-len(self) // replicas) * replicas, start, *reader)
        self.upcoming = seed, 0
        return dataset.repeat().skip(start).shard(*reader[::-1])

    def next_pass(self) -> np.ndarray:
        seed, epoch = self.upcoming
        self.upcoming = seed, epoch + 1
        return np.array([seed, epoch], np.int64)

    def tickets(self, key: tf.Tensor, length: int) -> tf.data.Dataset:
        """An epoch's pairs of a shard's number and a seed. A longer one repeats a few shards."""
        shuffled = tf.argsort(tf.random.stateless_uniform([len(self)], key), stable=True)
        seeds = tf.random.stateless_uniform([length], key, 0, 2**62, tf.int64)
        indices = tf.gather(shuffled, tf.range(length) % len(self))
        return tf.data.Dataset.from_tensor_slices((indices, seeds))

    def stream(
        self, seed: int, epoch_length: int, start: int, reader: int = 0, readers: int = 1
    ) -> tf.data.Dataset:
        """Endless epochs from the `start`-th shard on, as a function of the arguments alone."""
        keys = tf.data.Dataset.counter(start // epoch_length)
        epochs = keys.flat_map(
            tf.autograph.experimental.do_not_convert(
                lambda epoch: self.tickets(
                    tf.stack([tf.constant(seed, tf.int64), epoch]), epoch_length
                )
            )
        )
        return self.read(epochs.skip(start % epoch_length).shard(readers, reader))

    def read(self, tickets: tf.data.Dataset) -> tf.data.Dataset:
        """Turn pairs of a shard's number and a seed into shards."""
        example = self.shard(0, 0)
        specs = [tf.TensorSpec((None, *x.shape), x.dtype) for x in tf.nest.flatten(example)]

        def flat(indices: np.ndarray, seeds: np.ndarray) -> list[np.ndarray]:
            return tf.nest.flatten(self._several(indices, seeds))

        def load(indices: tf.Tensor, seeds: tf.Tensor) -> Shard:
            arrays = tf.numpy_function(flat, [indices, seeds], [spec.dtype for spec in specs])
            shaped = [tf.ensure_shape(a, spec.shape) for a, spec in zip(arrays, specs, strict=True)]
            return tf.nest.pack_sequence_as(example, shaped)

        # There is nothing to tune, and an iterator can wait many seconds for the tuner to end.
        options = tf.data.Options()
        options.autotune.enabled = False
        # A call into Python costs more than a shard's bytes do, so each makes several.
        together = int(np.clip(_CELLS_A_CALL // self.cells, 1, _MOST_SHARDS_A_CALL))
        shards = tickets.batch(together).map(tf.autograph.experimental.do_not_convert(load))
        shards = shards.prefetch(1).unbatch()
        return shards.with_options(options)

    def shard(self, index: int, seed: int) -> Shard:
        """One shard, as NumPy arrays. The seed decides its sample of empty cells."""
        return tf.nest.map_structure(
            lambda x: x[0], self._several(np.array([index]), np.array([seed]))
        )

    def _several(self, indices: np.ndarray, seeds: np.ndarray) -> Shard:
        periods, pairs = np.divmod(indices, len(self._pairs))
        blocks, count = self._pairs[pairs].T, len(indices)
        cells = [_aligned((count, self.cells), kind) for kind in ("i4", "i4", "f4")]
        for at, (down, across) in enumerate(blocks.T.tolist()):
            self._spools[periods[at]].read(down, across, [own[at] for own in cells])
        diagonal = self.layout.symmetric & (blocks[0] == blocks[1])
        shard: Shard = {"values": cells[2], "weight": np.float32(1) - diagonal / np.float32(2)}
        shard["source"] = np.full(count, self._number, np.int32)
        if self.layout.for_kernels:
            shard["for_kernels"] = np.ones(count, bool)
        if self.counts.periods:
            shard["period"] = periods.astype(np.int32)
        if self._mask:
            shard["bounds"] = np.tile(self._mask.bounds, (count, 1))
        for side, name in enumerate(SIDES):
            own = list(zip(blocks[side].tolist(), periods.tolist(), strict=True))
            shard[name] = {"places": cells[side], **self._side(side, own, seeds)}
        return shard

    def _side(self, side: int, blocks: list[Any], seeds: np.ndarray) -> dict[str, np.ndarray]:
        """Each of `blocks` comes with its period."""
        ids, samplers = zip(*(self._block(side, *block) for block in blocks), strict=True)
        share = 1 / (self.layout.columns, self.layout.rows)[side].count / len(self._matrices)
        own = {"ids": np.stack(ids), "share": np.full(len(blocks), share, np.float32)}
        if self._salts:
            own["salts"] = self._salts[side][own["ids"] - 1]
        if self.layout.draws is not None:
            randoms = (np.random.default_rng([seed % 2**63, side]) for seed in seeds.tolist())
            drawn = [
                sampler.draw(random) for sampler, random in zip(samplers, randoms, strict=True)
            ]
            own["draws"], own["draw_weights"] = map(np.stack, zip(*drawn, strict=True))
        return own

    def _describe_block(self, side: int, block: int, period: int) -> tuple[np.ndarray, Any]:
        ids = (self.layout.rows, self.layout.columns)[side].ids(block)
        if self.layout.draws is None:
            return ids, None
        own = self._matrices[period].marginals[side]
        sizes = (own.sums if self.counts.symmetric else own.cells)[ids - 1] + 1
        return ids, Sampler(np.where(ids > 0, sizes, 0), self.layout.draws)


def _aligned(shape: tuple[int, int], kind: str) -> np.ndarray:
    """An empty array that starts on a cache line. TensorFlow would copy any other."""
    memory = np.empty(shape[0] * shape[1] + 16, kind)
    return memory[-memory.ctypes.data % 64 // 4 :][: shape[0] * shape[1]].reshape(shape)
