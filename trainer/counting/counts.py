"""Stored counts: a sparse matrix in shards on disk, with a vocabulary for each side."""

import contextlib
import dataclasses
import functools
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer import store
from trainer.config import Config
from trainer.config.options import whole
from trainer.config.training import ShardOptions
from trainer.counting.cells import Marginals, marginals
from trainer.counting.kinds import Kind
from trainer.counting.selection import Selection, is_selected
from trainer.errors import InputError
from trainer.store import PathLike, scratch
from trainer.store.paths import is_remote

if TYPE_CHECKING:
    import scipy.sparse

FORMAT_VERSION = 1
SHARD_CELLS = 2**21
EVENTS = "events.npy"


@dataclasses.dataclass(frozen=True)
class Keys:
    """One side's keys by falling frequency: a word's occurrences, or a row's filled cells."""

    keys: list[str]
    frequencies: np.ndarray
    names: list[str] | None = None  # to show in their place; empty for a key without one

    def __len__(self) -> int:
        return len(self.keys)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """A matrix of counts or real values, from `count_text`, `count_table` or `load_counts`."""

    kind: Kind
    rows: Keys
    columns: Keys  # for text, these are `rows`
    config: Config  # what the input was counted with
    _files: store.Snapshot
    _manifest: dict[str, Any]
    _owner: object = None  # keeps a temporary folder alive
    selection: Selection | None = None
    _prefix: str = ""  # of the files of one period

    def __repr__(self) -> str:
        return f"<Counts of {self.kind}: {self.shape[0]:,} x {self.shape[1]:,}>"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def symmetric(self) -> bool:
        return self.kind.symmetric

    @property
    def observed_share(self) -> float:
        """The share of all cells that no mask hides."""
        hidden = self.selection
        return hidden.upper - hidden.lower if hidden and hidden.masked else 1.0

    @property
    def fingerprint(self) -> str:
        """Differs between counts whose keys, cells or held-out cells differ."""
        return f"{self._manifest['checksum']:08x} {self.selection}"

    @functools.cached_property
    def vocabulary_checksum(self) -> int:
        """Equal for counts whose keys are the same, and in the same order."""
        return zlib.crc32(repr((self.rows.keys, self.columns.keys)).encode())

    @property
    def filled(self) -> int:
        """The number of filled cells, less any held-out ones."""
        return int(self.marginals[0].cells.sum())

    @functools.cached_property
    def marginals(self) -> list[Marginals]:
        """The sums and filled cells of each row and each column, less any held-out cells."""
        if self.selection or self._prefix:
            return marginals(self.parts(), self.shape, self.symmetric)
        rows, columns = (self.array(f"{s}-marginals.npy").copy() for s in ("row", "column"))
        return [Marginals(*rows), Marginals(*columns)]

    @property
    def events(self) -> np.ndarray | None:
        """A log's, as `make_events` orders them. A split by `split` does not divide them."""
        return self.array(EVENTS) if EVENTS in self._files.names else None

    @functools.cached_property
    def periods(self) -> list["Counts"]:
        """Each period's own counts, with the same keys and the same cells held out."""
        found = []
        for at, shards in enumerate(self._manifest.get("period_shards", ())):
            keys = Keys(self.rows.keys, self.array(period_prefix(at) + "frequencies.npy"))
            manifest = {"shards": shards, "checksum": self._manifest["checksum"]}
            own: dict[str, Any] = {"rows": keys, "columns": keys, "_manifest": manifest}
            found.append(dataclasses.replace(self, **own, _prefix=period_prefix(at)))
        return found

    def parts(self) -> Iterator[np.ndarray]:
        """Yield the filled cells, a few million at a time; for text, the lower triangle."""
        salts = self.selection.salts(self.shape, self.symmetric) if self.selection else None
        for index in range(self._manifest["shards"]):
            cells = self.array(self._prefix + shard_name(index))
            if self.selection and salts:
                lots = salts[0][cells["row"]], salts[1][cells["column"]]
                cells = cells[is_selected(*lots, self.selection.bounds)]
            yield cells

    def all_cells(self) -> np.ndarray:
        return np.concatenate(list(self.parts()))

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """The whole matrix in memory. Real values observed twice in a cell are summed."""
        import scipy.sparse

        cells = self.all_cells()
        matrix = scipy.sparse.csr_array(
            (cells["value"], (cells["row"], cells["column"])), shape=self.shape
        )
        return (matrix + scipy.sparse.tril(matrix, -1).T).tocsr() if self.symmetric else matrix

    def split(self, fraction: float, seed: int = 0) -> tuple["Counts", "Counts"]:
        """Hold out a random share of the cells, empty or not. Returns `(training, test)`.

        Each part masks the other's cells. Splitting a part again divides that part's cells.
        """
        if not 0 < fraction < 1:
            raise InputError(f"The held-out fraction must be between 0 and 1, not {fraction}.")
        seed = whole("seed", seed, 0)
        own = self.selection or Selection(seed)
        cut = own.lower + fraction * (own.upper - own.lower)
        training = dataclasses.replace(own, lower=cut)
        test = dataclasses.replace(own, upper=cut, masked=True)
        return (
            dataclasses.replace(self, selection=training),
            dataclasses.replace(self, selection=test),
        )

    def dataset(self, **options: Any) -> Any:
        """One epoch of shards for `model.fit`, as a `tf.data.Dataset`.

        Args:
            **options: `mode` and `block_size`, as `lambert train` takes them.
        """
        from trainer.counting.shards.dataset import make_dataset

        return make_dataset(self, ShardOptions.parse(options))

    def save(self, path: PathLike) -> None:
        """Store the counts in a folder that `load_counts` and `lambert train` read."""
        if self.selection:
            raise InputError("A split cannot be saved. Save the whole, and split it again.")
        with store.publishing(path, "counts") as folder:
            for name in self._files.names:
                (folder / name).write_bytes(self._files.map(name))

    def array(self, name: str) -> np.ndarray:
        """One of the stored `.npy` files. Its private map is writable, as compiled loops expect."""
        file: Any = self._files.map(name)
        try:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            return np.frombuffer(file, dtype, offset=file.tell()).reshape(shape)
        except ValueError as error:
            raise InputError(f"{self._files.folder / name} is damaged. Count again.") from error


def load_counts(path: PathLike) -> Counts:
    """Open the counts that `lambert count` or `Counts.save` stored."""
    return store.read(path, _open)


def shard_name(index: int) -> str:
    return f"shard-{index:05}.npy"


def period_prefix(index: int) -> str:
    return f"period-{index:02}-"


def _open(folder: Path, owner: object = None) -> Counts:
    manifest = store.read_manifest(folder, "counts", FORMAT_VERSION)

    def keys(side: str) -> Keys:
        frequencies = np.load(folder / f"{side}-frequencies.npy")
        is_named = f"{side}-names" in manifest["files"]
        names = store.read_keys(folder / f"{side}-names") if is_named else None
        return Keys(list(store.read_keys(folder / f"{side}-keys")), frequencies, names)

    kind, rows = Kind(manifest["kind"]), keys("row")
    columns = rows if kind.symmetric else keys("column")
    files = store.Snapshot(folder, [*manifest["files"], "manifest.json"])
    return Counts(kind, rows, columns, Config(manifest["options"]), files, manifest, owner)


@dataclasses.dataclass(frozen=True)
class NewCounts:
    """Counts being written: put the shards in `folder`, call `finish`, and `open` afterwards."""

    folder: Path
    _out: PathLike
    _owner: object = None

    def __fspath__(self) -> str:
        return str(self.folder)

    def finish(
        self,
        kind: Kind,
        rows: Keys,
        columns: Keys,
        shards: int,
        config: Config,
        period_shards: Sequence[int] = (),
    ) -> None:
        checksum = 0

        def parts() -> Iterator[np.ndarray]:
            nonlocal checksum
            for index in range(shards):
                cells = np.asarray(np.load(self.folder / shard_name(index), mmap_mode="c"))
                checksum = zlib.crc32(cells.data, checksum)
                yield cells

        shape = len(rows), len(columns)
        sums = marginals(parts(), shape, kind.symmetric)
        for side, keys, own in zip(("row", "column"), (rows, columns), sums, strict=True):
            store.write_keys(self.folder / f"{side}-keys", keys.keys)
            np.save(self.folder / f"{side}-frequencies.npy", keys.frequencies)
            np.save(self.folder / f"{side}-marginals.npy", [own.sums, own.cells])
            checksum = zlib.crc32("\0".join(keys.keys).encode(), checksum)
            if keys.names:
                store.write_keys(self.folder / f"{side}-names", keys.names)
        if (self.folder / EVENTS).exists():
            checksum = zlib.crc32(np.load(self.folder / EVENTS, mmap_mode="r").data, checksum)
        for name in ("documents.npy", "periods.npy") if period_shards else ():
            checksum = zlib.crc32(np.load(self.folder / name, mmap_mode="r").data, checksum)
        content = {
            "kind": kind,
            "shape": shape,
            "cells": int(sums[0].cells.sum()),
            "total": float(sums[0].sums.sum()),
            "options": config.to_dict(),
            "shards": shards,
            "checksum": checksum,
        }
        content |= {"period_shards": list(period_shards)} if period_shards else {}
        store.write_manifest(self.folder, "counts", FORMAT_VERSION, content)

    def open(self) -> Counts:
        return store.read(self._out, lambda folder: _open(folder, self))


@contextlib.contextmanager
def creating(out: PathLike | None) -> Iterator[NewCounts]:
    """Write counts to `out`, whole or not at all, or else to a folder that lasts while they do."""
    if isinstance(out, NewCounts):  # another process has begun them, and will keep them
        yield out
        return
    if out is not None:
        store.check_output(out, "counts")
        if not is_remote(out):
            with store.publishing(out, "counts") as folder:
                yield NewCounts(folder, out)
            return
    temporary = scratch.workspace()
    new = NewCounts(temporary.folder, temporary.folder, temporary)
    try:
        with scratch.explaining_full_disk(new.folder):
            yield new
        if out is not None:  # The local ones stay in use, so nothing is downloaded again.
            new.open().save(out)
    except BaseException:
        temporary.remove()
        raise
