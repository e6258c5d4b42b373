"""Writes a folder of counts, whole or not at all. `trainer.counting.counts` reads it."""

import contextlib
import dataclasses
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from trainer import store
from trainer.config import Config
from trainer.config.counting import CountOptions
from trainer.counting import npy
from trainer.counting.cells import CELL, EVENT, Marginals, cells_of, marginals
from trainer.counting.counts import EVENTS, FORMAT_VERSION, Counts, Keys, open_folder, shard_name
from trainer.counting.kinds import Kind
from trainer.store import PathLike, scratch
from trainer.store.path_options import with_file_names
from trainer.store.paths import is_remote

SHARD_CELLS = 2**21
"""About how many cells one stored shard holds."""

# These say which tokens belong to which period, so the checksum covers them.
_PERIOD_FILES = ("documents.npy", "periods.npy")


def most_frequent(
    keys: list[str], frequencies: np.ndarray, limits: CountOptions
) -> tuple[Keys, np.ndarray]:
    """Chooses the keys to store, by `--min-count` and `--max-vocab`.

    Returns:
        The kept keys by falling frequency, and each given key's position among them, or -1.
    """
    order = np.argsort(-frequencies, kind="stable")
    is_frequent = frequencies[order] >= (limits.min_count or 0)
    order = order[is_frequent][: limits.max_vocab]
    new_ids = np.full(len(keys), -1, np.int32)
    new_ids[order] = np.arange(len(order))
    return Keys([keys[index] for index in order], frequencies[order].astype(np.float64)), new_ids


@dataclasses.dataclass(frozen=True)
class NewCounts:
    """Counts being written: put the shards in `folder`, call `finish`, and `open` afterwards."""

    folder: Path
    _out: PathLike
    _owner: object = None  # keeps a temporary folder alive

    def __fspath__(self) -> str:
        return str(self.folder)

    def write_cells(self, parts: Iterable[np.ndarray]) -> int:
        """Stores a table's cells, which come in order. Returns the number of shards.

        The shards do not depend on how the cells are divided into `parts`.
        """
        shards = room = 0
        with contextlib.ExitStack() as shard:
            for cells in parts:
                while len(cells):
                    if not room:
                        shard.close()
                        path = self.folder / shard_name(shards)
                        append = shard.enter_context(npy.appending(path, CELL))
                        shards, room = shards + 1, SHARD_CELLS
                    fitting, cells = cells[:room], cells[room:]
                    append(fitting)
                    room -= len(fitting)
        return shards

    def write_events(self, parts: Iterable[np.ndarray]) -> int:
        """Stores a log's events and their cells, as `write_cells` does. No part divides a cell."""
        with npy.appending(self.folder / EVENTS, EVENT) as append:

            def stored(events: np.ndarray) -> np.ndarray:
                append(events)
                return cells_of(events)

            return self.write_cells(map(stored, parts))

    def finish(
        self,
        kind: Kind,
        rows: Keys,
        columns: Keys,
        shards: int,
        config: Config,
        period_shards: Sequence[int] = (),
    ) -> None:
        """Writes the keys, the marginals and the manifest beside the shards.

        Args:
            shards: how many shards the folder holds.
            config: the options that the input was counted with.
            period_shards: how many shards each period has, if there are periods.
        """
        shape = len(rows), len(columns)
        checksum = _Checksum()
        row_totals, column_totals = marginals(self._read(shards, checksum), shape, kind.symmetric)
        self._write_side("row", rows, row_totals)
        self._write_side("column", columns, column_totals)

        for keys in (rows, columns):
            checksum.add("\0".join(keys.keys).encode())
        further_files = [EVENTS] if (self.folder / EVENTS).exists() else []
        if period_shards:
            further_files += _PERIOD_FILES
        for name in further_files:
            for part in npy.in_parts(np.load(self.folder / name, mmap_mode="r")):
                checksum.add(part.data)

        content = {
            "kind": kind,
            "shape": shape,
            "cells": int(row_totals.cells.sum()),
            "total": float(row_totals.sums.sum()),
            "options": with_file_names(config).to_dict(),
            "shards": shards,
            "checksum": checksum.value,
        }
        if period_shards:
            content["period_shards"] = list(period_shards)
        store.write_manifest(self.folder, "counts", FORMAT_VERSION, content)

    def open(self) -> Counts:
        """The finished counts. Call it after `creating` has ended."""
        return store.read(self._out, lambda folder: open_folder(folder, self))

    def _read(self, shards: int, checksum: "_Checksum") -> Iterator[np.ndarray]:
        """Yields each shard's cells and adds them to `checksum`, so that they are read once."""
        for index in range(shards):
            cells = np.asarray(np.load(self.folder / shard_name(index), mmap_mode="c"))
            checksum.add(cells.data)
            yield cells

    def _write_side(self, side: str, keys: Keys, totals: Marginals) -> None:
        store.write_keys(self.folder / f"{side}-keys", keys.keys)
        np.save(self.folder / f"{side}-frequencies.npy", keys.frequencies)
        np.save(self.folder / f"{side}-marginals.npy", [totals.sums, totals.cells])
        if keys.names:
            store.write_keys(self.folder / f"{side}-names", keys.names)


@dataclasses.dataclass
class _Checksum:
    """A running CRC-32."""

    value: int = 0

    def add(self, data: bytes | memoryview) -> None:
        self.value = zlib.crc32(data, self.value)


@contextlib.contextmanager
def creating(out: PathLike | None) -> Iterator[NewCounts]:
    """Writes counts to `out`, whole or not at all, or else to a folder that lasts while they do."""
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
