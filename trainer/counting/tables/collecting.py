"""Takes in what a reader yields: numbers the keys, and keeps the lines in pieces."""

import collections
import itertools
import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from trainer.counting.cells import Array
from trainer.counting.tables.guests import GuestLines
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import LINE, Pieces, Space, as_lines
from trainer.errors import EmptyInputError, InputError
from trainer.reading.cells.fields import is_empty
from trainer.reading.cells.identifiers import Spellings, unified
from trainer.reading.cells.times import settle_order
from trainer.reading.table import Table
from trainer.reading.tables.opening import FilledLines
from trainer.reading.tables.pairs import PairBatch

# Batches are numbered together once their keys take this many bytes. Each time, the known keys are
# hashed again, so the batches also wait until they outweigh those so many times.
_KEY_BYTES_AT_ONCE = 2**25
_TIMES_THE_KNOWN_KEYS = 3
# The row of a guest's line, until those are set apart.
_GUEST = -1

logger = logging.getLogger(__name__)


def collect(opened: Table | FilledLines, real: bool, space: Space) -> TableLines:
    """Reads what `open_table` gave to its end. Keys are numbered in order of appearance."""
    if isinstance(opened, Table):
        return TableLines.of_matrix(opened, real, space)
    report = opened.report
    collector = _Collector()
    batches = space.progress.counted(opened, "Reading", "lines", lambda batch: len(batch.rows))
    lines = Pieces.of(collector.numbered(batches), space)

    date_order = None
    if collector.dated_lines:
        given_order = opened.options.date_order
        reading, date_order = _settle(collector.telling_times, given_order, report.name)
        if collector.dated_lines != len(lines):
            raise InputError(f"Only some files of {report.name} have times. Give --time COLUMN.")
        lines = lines.changed(_with_time, reading=reading)
    guests = None
    if len(collector.guest_columns.keys):
        lines, guests = _apart(lines, collector.guest_columns.keys.to_pylist(), report.name)
    table = TableLines(
        collector.rows.keys.to_pylist(),
        collector.columns.keys.to_pylist(),
        lines,
        is_dated=collector.dated_lines > 0,
        is_sequence=opened.is_sequence,
        has_sessions=collector.has_sessions,
        is_real=real,
        exports=collector.exports,
        names=collector.commonest_names(),
        headings=report.headings,
        is_swapped=report.is_swapped,
        date_order=date_order,
        zeros=opened.zeros,
        guests=guests,
    )
    is_one_file = opened.is_one_file
    table = table.respelled(
        unified(table.row_keys, is_one_file), unified(table.column_keys, is_one_file)
    )
    return table.with_guests_spelled(Spellings(table.column_keys)) if guests else table


def _apart(lines: Pieces, guest_keys: list[str], name: str) -> tuple[Pieces, GuestLines]:
    """The lines that have a row, and those of guests."""
    label = "Setting the guests apart"
    known, guests = lines.rewritten(label, _of_rows), lines.rewritten(label, _of_guests)
    if not len(known):
        raise EmptyInputError(
            f"No line of {name} has a row identifier. To learn from sessions alone, make them "
            "the rows, with --columns SESSION,COLUMN."
        )
    logger.info(
        "%s lines have a session but no row. These anonymous visits teach only what follows what.",
        f"{len(guests):,}",
    )
    return known, GuestLines(guest_keys, guests)


def _of_rows(lines: Array) -> Array:
    return lines.compress(lines["row"] != _GUEST)


def _of_guests(lines: Array) -> Array:
    guests = lines.compress(lines["row"] == _GUEST)
    guests["row"] = guests["session"] & np.iinfo(np.int32).max
    return guests


class _Numbering:
    """Gives strings their positions in `keys`, to which each new one is added."""

    def __init__(self) -> None:
        self.keys = pa.array([], pa.large_string())

    def ids_of(self, parts: Iterable[pa.Array]) -> Array:
        known = len(self.keys)
        strings = [self.keys, *(part.cast(self.keys.type) for part in parts)]
        encoded = pa.concat_arrays(strings).dictionary_encode()
        self.keys = encoded.dictionary
        return encoded.indices.to_numpy()[known:]


class _Collector:
    """Turns batches into lines, and remembers what is known only at the table's end.

    Attributes:
        telling_times: see `_telling`.
    """

    def __init__(self) -> None:
        self.rows = _Numbering()
        self.columns = _Numbering()
        self.guest_columns = _Numbering()
        self.exports = 1
        self.dated_lines = 0
        self.has_sessions = False
        self.telling_times: list[Array] = []
        self._lines_read = 0
        self._names = _Numbering()
        self._name_counts: collections.Counter[tuple[int, int]] = collections.Counter()

    def numbered(self, batches: Iterable[PairBatch]) -> Iterator[Array]:
        """Yields the lines of several batches at a time. See `_with_readings` for their type."""
        waiting: list[PairBatch] = []
        size = 0
        for batch in batches:
            waiting.append(batch)
            size += sum(keys.nbytes for keys in (batch.rows, batch.columns, batch.names) if keys)
            known_size = self.rows.keys.nbytes + self.columns.keys.nbytes
            if size > max(_KEY_BYTES_AT_ONCE, _TIMES_THE_KNOWN_KEYS * known_size):
                yield self._lines_of(waiting)
                waiting, size = [], 0
        if waiting:
            yield self._lines_of(waiting)

    def commonest_names(self) -> dict[str, str]:
        """Each column's name, by its key. Of two that are as common, it is the first."""
        if not self._name_counts:
            return {}
        keys, names = self.columns.keys.to_pylist(), self._names.keys.to_pylist()
        commonest_last = reversed(self._name_counts.most_common())
        return {keys[column]: names[name] for (column, name), _ in commonest_last if names[name]}

    def _lines_of(self, batches: list[PairBatch]) -> Array:
        readings = max(1 if batch.times is None else batch.times.shape[1] for batch in batches)
        lines = np.zeros(sum(len(batch.rows) for batch in batches), _with_readings(readings))
        lines["position"] = self._lines_read + np.arange(1, len(lines) + 1)
        self._lines_read += len(lines)
        self._number_keys(batches, lines)

        ends = np.cumsum([len(batch.rows) for batch in batches])
        for batch, part in zip(batches, np.split(lines, ends[:-1]), strict=True):
            part["value"] = 1 if batch.values is None else batch.values
            if batch.sessions is not None:
                part["session"] = batch.sessions
                self.has_sessions = True
            if batch.times is not None and batch.files is not None:
                part["time"] = batch.times if readings > 1 else batch.times[:, 0]
                part["export"] = batch.files
                self.exports = int(batch.files[-1]) + 1
                self.dated_lines += len(part)
                self.telling_times.append(_telling(batch.times))
        return lines

    def _number_keys(self, batches: list[PairBatch], lines: Array) -> None:
        """Fills in the rows and the columns of the batches' `lines`."""
        has_row: Array | slice = slice(None)
        if any(batch.sessions is not None for batch in batches):
            masks = [is_empty(batch.rows) for batch in batches]
            marked = list(zip(batches, masks, strict=True))
            is_guest = np.concatenate(masks)
            guests = (batch.columns.filter(mask) for batch, mask in marked)
            lines["row"][is_guest] = _GUEST
            lines["column"][is_guest] = self.guest_columns.ids_of(guests)
            batches, has_row = [batch.only(~mask) for batch, mask in marked], ~is_guest
        lines["row"][has_row] = self.rows.ids_of(batch.rows for batch in batches)
        lines["column"][has_row] = self.columns.ids_of(batch.columns for batch in batches)
        self._count_names(batches, lines["column"][has_row])

    def _count_names(self, batches: list[PairBatch], columns: Array) -> None:
        names = [batch.names.fill_null("") for batch in batches if batch.names is not None]
        if not names:
            return
        is_named = [batch.names is not None for batch in batches]
        columns = columns[np.repeat(is_named, [len(batch.rows) for batch in batches])]
        name_ids = self._names.ids_of(names)
        _, firsts, _, counts = np.unique_all(columns.astype(np.int64) << 32 | name_ids)
        order = np.argsort(firsts)
        pairs = zip(columns[firsts[order]].tolist(), name_ids[firsts[order]].tolist(), strict=True)
        self._name_counts.update(dict(zip(pairs, counts[order].tolist(), strict=True)))


def _with_readings(readings: int) -> np.dtype:
    """`LINE`, with several times if a date such as 01/02/03 can be read in several orders."""
    if readings == 1:
        return LINE
    return np.dtype(
        [(*field[:2], readings) if field[0] == "time" else field for field in LINE.descr]
    )


def _with_time(lines: Array, reading: int) -> Array:
    """The lines as `LINE`, with this one of their readings if they have several."""
    if lines.dtype == LINE:
        return lines
    settled = as_lines(lines[["row", "column", "value", "session", "position", "export"]])
    settled["time"] = lines["time"][:, reading]
    return settled


def _telling(times: Array) -> Array:
    """The few of some `[lines, readings]` times that say as much of their order as all do.

    Those are each reading's earliest, latest and first impossible one, and the first on which any
    two readings differ.
    """
    positions = []
    for reading in times.T:
        positions += [reading.argmin(), reading.argmax()]  # both find a NaN, if there is one
    for first, second in itertools.combinations(times.T, 2):
        positions.append((first != second).argmax())
    return times[np.unique(positions)]


def _settle(parts: list[Array], given: str | None, name: str) -> tuple[int, str | None]:
    """The position of the reading that `settle_order` takes, and the order if that matters."""
    seconds, order = settle_order(parts, given, name)
    readings = max(part.shape[1] for part in parts)
    times = np.concatenate([np.broadcast_to(part, (len(part), readings)) for part in parts])
    return int((times == seconds[:, None]).all(axis=0).argmax()), order
