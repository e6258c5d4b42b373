"""Reads stored counts: a sparse matrix in shards on disk, with a vocabulary for each side.

The layouts differ on disk. Text is symmetric, so only its lower triangle is stored, and it may have
a further matrix for each period. A dated log has its events beside its cells. The methods of
`Counts` answer for all of them. `trainer.counting.writing` makes the files.
"""

import dataclasses
import functools
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer import store
from trainer.config import Config
from trainer.config.options import whole
from trainer.config.training import ShardOptions
from trainer.counting.cells import Marginals, in_whole_rows, marginals, span_of
from trainer.counting.history import Guests, of_events
from trainer.counting.kinds import Kind
from trainer.counting.selection import Selection, is_selected
from trainer.errors import InputError
from trainer.store import PathLike

if TYPE_CHECKING:
    import scipy.sparse

FORMAT_VERSION = 1
EVENTS = "events.npy"
HISTORY = "history.npy"
GUESTS = "guests.npy"
GUEST_KEYS = "guest-keys"
ORIGINALS = "originals.npy"
LINE_VALUES = "line-values.npy"


def shard_name(index: int) -> str:
    """The name of the file that holds one run of cells."""
    return f"shard-{index:05}.npy"


def period_prefix(index: int) -> str:
    """What the names of one period's files start with."""
    return f"period-{index:02}-"


@dataclasses.dataclass(frozen=True)
class Keys:
    """One side's keys, by falling frequency.

    Attributes:
        frequencies: `[keys]`, a word's occurrences, or the filled cells of a row or a column.
        names: to show in place of the keys; empty for a key without one.
    """

    keys: list[str]
    frequencies: np.ndarray
    names: list[str] | None = None

    def __len__(self) -> int:
        return len(self.keys)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """A matrix of counts or real values, from `count_text`, `count_table` or `load_counts`.

    Attributes:
        columns: for text, the same as `rows`.
        config: the options that the input was counted with.
        selection: after `split`, the cells that this part keeps.
    """

    kind: Kind
    rows: Keys
    columns: Keys
    config: Config
    _files: store.Snapshot
    _manifest: dict[str, Any]
    _owner: object = None  # keeps a temporary folder alive
    selection: Selection | None = None
    _prefix: str = ""  # of the files of one period
    _guest_keys: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Counts of {self.kind}: {self.shape[0]:,} x {self.shape[1]:,}>"

    @property
    def options(self) -> dict[str, Any]:
        """The options that the input was counted with, as `lambert info` shows them."""
        return self.config.to_dict()

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.rows), len(self.columns)

    @property
    def symmetric(self) -> bool:
        """Whether the rows are the columns, and the matrix is its own transpose."""
        return self.kind.symmetric

    @property
    def observed_share(self) -> float:
        """The share of all cells that no mask hides."""
        if self.selection and self.selection.masked:
            return self.selection.upper - self.selection.lower
        return 1.0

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

    @property
    def stored_cells(self) -> int:
        """About how many cells `parts` yields. A triangle's diagonal is counted at a half."""
        return self.filled // 2 if self.symmetric else self.filled

    @functools.cached_property
    def marginals(self) -> list[Marginals]:
        """The sums and filled cells of each row and each column, less any held-out cells."""
        if self.selection or self._prefix:
            return marginals(self.parts(), self.shape, self.symmetric)
        rows = self.array("row-marginals.npy").copy()
        columns = self.array("column-marginals.npy").copy()
        return [Marginals(*rows), Marginals(*columns)]

    @functools.cached_property
    def least_value(self) -> float:
        """The least value of all cells, held out or not."""
        return float(min(cells["value"].min(initial=np.inf) for cells in self.whole().parts()))

    @property
    def is_dated(self) -> bool:
        """Whether these are the counts of a log, which has `events`."""
        return self.has_file(EVENTS)

    @property
    def is_sequence(self) -> bool:
        """Whether the lines had an order but no times, so that there is a `history` alone."""
        return self.has_file(HISTORY) and not self.is_dated

    @property
    def events(self) -> np.ndarray | None:
        """A dated log's events, as `make_events` orders them. `split` does not divide them.

        They are mapped, and may be larger than memory. `record_parts` reads them in parts.
        """
        return self.array(EVENTS) if self.is_dated else None

    @functools.cached_property
    def history(self) -> np.ndarray | None:
        """The steps of a log or of sequences, by row and oldest first. `split` leaves them whole.

        Like `events`, they may be larger than memory. See `trainer.counting.history`.
        """
        if self.has_file(HISTORY):
            return self.array(HISTORY)
        return None if self.events is None else of_events(self.events)

    @property
    def guests(self) -> Guests | None:
        """A log's lines that have a session but no row, if there are any."""
        return Guests(self.array(GUESTS), list(self._guest_keys)) if self._guest_keys else None

    @functools.cached_property
    def span(self) -> tuple[float, float]:
        """A dated log's first and last moment, in seconds since 1970."""
        return span_of(self.array(EVENTS))

    @property
    def originals(self) -> np.ndarray | None:
        """A log's `TableLines.originals`, if it had returns or strays."""
        return self.array(ORIGINALS) if self.has_file(ORIGINALS) else None

    @property
    def line_values(self) -> np.ndarray | None:
        """`[2, values]`: the distinct values of a table's lines, and how many lines had each.

        It is empty if they were many, and `None` for real values and for older counts.
        """
        return self.array(LINE_VALUES) if self.has_file(LINE_VALUES) else None

    @functools.cached_property
    def periods(self) -> list["Counts"]:
        """The counts of each period, if any, with the same keys and the same cells held out."""
        periods = []
        for index, shards in enumerate(self._manifest.get("period_shards", ())):
            prefix = period_prefix(index)
            keys = Keys(self.rows.keys, self.array(prefix + "frequencies.npy"))
            manifest = {"shards": shards, "checksum": self._manifest["checksum"]}
            periods.append(
                dataclasses.replace(
                    self, rows=keys, columns=keys, _manifest=manifest, _prefix=prefix
                )
            )
        return periods

    @property
    def matrices(self) -> list["Counts"]:
        """The matrices to train on: one for each period, or else only this one."""
        return self.periods or [self]

    def whole(self) -> "Counts":
        """These counts with no cell held out: what `split` was first called on."""
        return dataclasses.replace(self, selection=None)

    def parts(self) -> Iterator[np.ndarray]:
        """Yields the stored cells, a few million at a time; for text, the lower triangle.

        They are in the order of their rows, and have the fields `row`, `column` and `value`.
        """
        names = [self._prefix + shard_name(index) for index in range(self._manifest["shards"])]
        shards = map(self.array, names)
        if self.selection is None:
            yield from shards
            return
        row_salts, column_salts = self.selection.salts(self.shape, self.symmetric)
        bounds = self.selection.bounds
        for cells in shards:
            yield cells[is_selected(row_salts[cells["row"]], column_salts[cells["column"]], bounds)]

    def both_triangles(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yields the rows, columns and values of every filled cell, stored or mirrored.

        The stored cells come first, so the cells of any one row come in the order of its columns.
        """
        for cells in self.parts():
            yield cells["row"], cells["column"], cells["value"]
        if self.symmetric:
            for cells in self.parts():
                is_below = cells["row"] != cells["column"]
                yield cells["column"][is_below], cells["row"][is_below], cells["value"][is_below]

    def all_cells(self) -> np.ndarray:
        """All that `parts` yields, in one array."""
        return np.concatenate(list(self.parts()))

    def sample_cells(self, most: int) -> np.ndarray:
        """Up to about `most` of the stored cells, at even steps."""
        step = 1 + self.stored_cells // most
        return np.concatenate([cells[::step].copy() for cells in self.parts()])

    def record_parts(self) -> Iterator[np.ndarray]:
        """Yields the finest records that are stored: a dated log's events, or else the cells.

        Events come about a million at a time, in whole rows.
        """
        events = self.events
        return self.parts() if events is None else in_whole_rows(events)

    def records(self) -> np.ndarray:
        """All that `record_parts` yields, in one array."""
        events = self.events
        return self.all_cells() if events is None else events

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """The whole matrix in memory. Real values observed twice in a cell are summed."""
        import scipy.sparse

        cells = self.all_cells()
        positions = cells["row"], cells["column"]
        matrix = scipy.sparse.csr_array((cells["value"], positions), shape=self.shape)
        if self.symmetric:
            return (matrix + scipy.sparse.tril(matrix, -1).T).tocsr()
        return matrix

    def split(self, fraction: float, seed: int = 0) -> tuple["Counts", "Counts"]:
        """Holds out a random share of the cells, empty or not. Returns `(training, test)`.

        Each part masks the other's cells. Splitting a part again divides that part's cells.

        Args:
            fraction: the test part's share of the cells, between 0 and 1.
            seed: the random seed.
        """
        if not 0 < fraction < 1:
            raise InputError(f"The held-out fraction must be between 0 and 1, not {fraction}.")
        seed = whole("seed", seed, 0)
        selection = self.selection or Selection(seed)
        cut = selection.lower + fraction * (selection.upper - selection.lower)
        training = dataclasses.replace(selection, lower=cut)
        test = dataclasses.replace(selection, upper=cut, masked=True)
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
        """Stores the counts in a folder that `load_counts` and `lambert train` read."""
        if self.selection:
            raise InputError("A split cannot be saved. Save the whole, and split it again.")
        with store.publishing(path, "counts") as folder:
            self.copy_into(folder)

    def copy_into(self, folder: Path) -> None:
        """Writes their stored files, the manifest too, into an empty local folder."""
        for name in self._files.names:
            with self._files.open(name) as stored, (folder / name).open("wb") as copy:
                shutil.copyfileobj(stored, copy)

    def has_file(self, name: str) -> bool:
        """Whether the stored counts have a file of this name."""
        return name in self._files.names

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
    """Opens the counts that `lambert count` or `Counts.save` stored.

    Args:
        path: their local folder, or their URL.
    """
    return store.read(path, open_folder)


def open_folder(folder: Path, owner: object = None) -> Counts:
    """Opens the counts in a local folder.

    Args:
        owner: an object to keep alive for as long as the counts are, such as a temporary folder.
    """
    manifest = store.read_manifest(folder, "counts", FORMAT_VERSION)
    kind = Kind(manifest["kind"])
    rows = _read_keys(folder, "row", manifest)
    columns = rows if kind.symmetric else _read_keys(folder, "column", manifest)
    files = store.Snapshot(folder, [*manifest["files"], "manifest.json"])
    guest_keys = tuple(store.read_keys(folder / GUEST_KEYS)) if GUEST_KEYS in files.names else ()
    config = Config(manifest["options"])
    return Counts(kind, rows, columns, config, files, manifest, owner, _guest_keys=guest_keys)


def _read_keys(folder: Path, side: str, manifest: dict[str, Any]) -> Keys:
    frequencies = np.load(folder / f"{side}-frequencies.npy")
    is_named = f"{side}-names" in manifest["files"]
    names = store.read_keys(folder / f"{side}-names") if is_named else None
    return Keys(list(store.read_keys(folder / f"{side}-keys")), frequencies, names)
