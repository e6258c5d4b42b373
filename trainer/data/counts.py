"""Stored counts: a sparse matrix in shards on disk, with a vocabulary for each side."""

import contextlib
import dataclasses
import functools
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer import store
from trainer.data.cells import Marginals, marginals
from trainer.data.kinds import Kind
from trainer.data.selection import Selection, is_selected
from trainer.errors import InputError
from trainer.store import PathLike

if TYPE_CHECKING:
    import scipy.sparse

FORMAT_VERSION = 1
SHARD_CELLS = 2**21


@dataclasses.dataclass(frozen=True)
class Keys:
    """One side's keys by falling frequency: a word's occurrences, or a row's filled cells."""

    keys: list[str]
    frequencies: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """A matrix of counts or real values, from `count_text`, `count_table` or `load_counts`."""

    kind: Kind
    rows: Keys
    columns: Keys  # for text, these are `rows`
    options: dict[str, Any]  # those that the input was counted with
    _folder: Path
    _manifest: dict[str, Any]
    _owner: object = None  # keeps a temporary folder alive
    selection: Selection | None = None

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
        if self.selection:
            return marginals(self.parts(), self.shape, self.symmetric)
        rows, columns = (np.load(self._folder / f"{s}-marginals.npy") for s in ("row", "column"))
        return [Marginals(*rows), Marginals(*columns)]

    def parts(self) -> Iterator[np.ndarray]:
        """Yield the filled cells, a few million at a time; for text, the lower triangle."""
        salts = self.selection.salts(self.shape, self.symmetric) if self.selection else None
        for index in range(self._manifest["shards"]):
            # Mapping spares a copy. A private map is writable, as compiled loops expect.
            cells = np.asarray(np.load(self._folder / shard_name(index), mmap_mode="c"))
            if self.selection and salts:
                lots = salts[0][cells["row"]], salts[1][cells["column"]]
                cells = cells[is_selected(*lots, self.selection.bounds)]
            yield cells

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """The whole matrix in memory. Real values observed twice in a cell are summed."""
        import scipy.sparse

        cells = np.concatenate(list(self.parts()))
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
        whole = self.selection or Selection(seed)
        cut = whole.lower + fraction * (whole.upper - whole.lower)
        training = dataclasses.replace(whole, lower=cut)
        test = dataclasses.replace(whole, upper=cut, masked=True)
        return (
            dataclasses.replace(self, selection=training),
            dataclasses.replace(self, selection=test),
        )

    def unmasked(self) -> "Counts":
        """The same filled cells, with the held-out ones empty instead of unknown.

        A model whose ranking is tested must train on this: a mask would tell it where to look.
        """
        selection = self.selection and dataclasses.replace(self.selection, masked=False)
        return dataclasses.replace(self, selection=selection)

    def save(self, path: PathLike) -> None:
        """Store the counts in a folder that `load_counts` and `lambert train` read."""
        if self.selection:
            raise InputError("A split cannot be saved. Save the whole, and split it again.")
        store.check_output(path, "counts")
        with store.publishing(path, "counts") as folder:
            shutil.copytree(self._folder, folder, dirs_exist_ok=True)


def load_counts(path: PathLike) -> Counts:
    """Open the counts that `lambert count` or `Counts.save` stored."""
    return _open(store.fetch(path), None)


def shard_name(index: int) -> str:
    return f"shard-{index:05}.npy"


def _open(folder: Path, owner: object) -> Counts:
    manifest = store.read_manifest(folder, "counts", FORMAT_VERSION)

    def keys(side: str) -> Keys:
        frequencies = np.load(folder / f"{side}-frequencies.npy")
        return Keys(list(store.read_keys(folder / f"{side}-keys")), frequencies)

    kind, rows = Kind(manifest["kind"]), keys("row")
    columns = rows if kind.symmetric else keys("column")
    return Counts(kind, rows, columns, manifest["options"], folder, manifest, owner)


@dataclasses.dataclass(frozen=True)
class NewCounts:
    """Counts being written: put the shards in `folder`, call `finish`, and `open` afterwards."""

    folder: Path
    _out: PathLike

    def __fspath__(self) -> str:
        return str(self.folder)

    def finish(
        self, kind: Kind, rows: Keys, columns: Keys, shards: int, options: dict[str, Any]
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
        content = {
            "kind": kind,
            "shape": shape,
            "cells": int(sums[0].cells.sum()),
            "total": float(sums[0].sums.sum()),
            "options": options,
            "shards": shards,
            "checksum": checksum,
        }
        store.write_manifest(self.folder, "counts", FORMAT_VERSION, content)

    def open(self) -> Counts:
        return _open(store.fetch(self._out), self)


@contextlib.contextmanager
def creating(out: PathLike | None) -> Iterator[NewCounts]:
    """Write counts to `out`, whole or not at all, or else to a folder that lasts while they do."""
    if isinstance(out, NewCounts):  # another process has begun them, and will keep them
        yield out
        return
    if out is None:
        temporary = Path(tempfile.mkdtemp(prefix="lambert-"))
        new = NewCounts(temporary, temporary)
        remove = weakref.finalize(new, shutil.rmtree, temporary, ignore_errors=True)
        try:
            yield new
        except BaseException:
            remove()
            raise
        return
    store.check_output(out, "counts")
    with store.publishing(out, "counts") as folder:
        yield NewCounts(folder, out)
