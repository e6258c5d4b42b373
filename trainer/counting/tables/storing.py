"""Stores a table's lines as counts: chooses the keys, and puts the cells in their order."""

import dataclasses

import numpy as np

from trainer.config import Config
from trainer.config.counting import CountOptions
from trainer.counting.cells import (
    Array,
    cells_of,
    codes_of,
    make_cells,
    make_events,
    order_of,
    renumbered,
)
from trainer.counting.counts import HISTORY, ORIGINALS, Counts, Keys
from trainer.counting.history import STEP, as_history
from trainer.counting.kinds import Kind
from trainer.counting.npy import appending, write_array
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import Pieces, rows_of
from trainer.counting.writing import NewCounts, creating, most_frequent
from trainer.errors import InputError


def counts_of(table: TableLines, config: Config, keeping: tuple[int, int] = (0, 0)) -> Counts:
    """Temporary counts of a table, with every key that has a cell. See `write_table`."""
    with creating(None) as new:
        write_table(new, table, config, CountOptions(), keeping)
    return new.open()


def write_table(
    new: NewCounts,
    table: TableLines,
    config: Config,
    limits: CountOptions,
    keeping: tuple[int, int],
) -> None:
    """Stores the keys that `limits` keep, with their cells, and any events and history.

    Args:
        table: of counts, it is grouped `by_pair` and settled.
        config: the options that it was read under.
        keeping: how many of the first rows, and of the first columns, stay even without a cell.
    """
    row_cells, column_cells = np.zeros(table.shape[0], int), np.zeros(table.shape[1], int)
    for of_rows, of_columns in table.lines.map("Counting", _filled, table.shape, table.is_real):
        row_cells += of_rows
        column_cells += of_columns
    rows, row_ids = _choose_keys("row", table.row_keys, row_cells, limits, keeping[0])
    columns, column_ids = _choose_keys(
        "column", table.column_keys, column_cells, limits, keeping[1]
    )
    if table.names:
        names = [table.names.get(key, "") for key in columns.keys]
        columns = dataclasses.replace(columns, names=names)

    lines = table.lines.changed(renumbered, row_ids=row_ids, column_ids=column_ids)
    sort = _as_events if table.is_dated else _as_observations if table.is_real else _as_cells
    records = lines.in_order("Sorting", sort)
    if not len(records):
        raise InputError("No cell lies in a kept row and a kept column. Lower --min-count.")
    write = new.write_events if table.is_dated else new.write_cells
    shards = write(records.read("Writing"))
    del records  # or its spills would lie beside those of the history

    if table.is_ordered:
        _write_history(new, lines)
    if table.guests:
        table.guests.write(new.folder)
    if table.originals is not None:
        with (new.folder / ORIGINALS).open("wb") as file:
            write_array(file, table.originals)
    table.inputs.write(new.folder)
    new.finish(Kind.REAL if table.is_real else Kind.COUNTS, rows, columns, shards, config)


def _write_history(new: NewCounts, lines: Pieces) -> None:
    history = lines.in_order("Putting the events in order", as_history, _row_and_second)
    with appending(new.folder / HISTORY, STEP) as append:
        for steps in history.read("Writing their order"):
            append(steps)


def _row_and_second(lines: Array) -> Array:
    """A key that rises along a history, and lets even a huge row be sorted in pieces."""
    return rows_of(lines) << 32 | np.clip(lines["time"], 0, 2**32 - 1).astype(np.int64)


def _filled(lines: Array, shape: tuple[int, int], is_real: bool) -> tuple[Array, Array]:
    """The filled cells of each row and each column. Each real value is a cell of its own."""
    codes = codes_of(lines)
    if not is_real:
        codes.sort()
        codes = codes[np.diff(codes, prepend=-1) != 0]
    rows, columns = codes >> 32, codes & 0xFFFFFFFF
    return np.bincount(rows, minlength=shape[0]), np.bincount(columns, minlength=shape[1])


def _choose_keys(
    side: str, keys: list[str], filled: Array, limits: CountOptions, keeping: int
) -> tuple[Keys, Array]:
    """`most_frequent` of a side's keys, by their numbers of `filled` cells."""
    is_dropped = (filled == 0) & (np.arange(len(keys)) >= keeping)
    kept, new_ids = most_frequent(keys, np.where(is_dropped, -1, filled), limits)
    if not len(kept):
        raise InputError(
            f"No {side} has --min-count {limits.min_count} filled cells: the highest count is "
            f"{filled.max()}. Lower --min-count."
        )
    return kept, new_ids


def _as_events(lines: Array) -> Array:
    return make_events(lines, lines["time"])


def _as_observations(lines: Array) -> Array:
    lines = lines.take(order_of(lines))
    return make_cells(lines["row"], lines["column"], lines["value"])


def _as_cells(lines: Array) -> Array:
    return cells_of(lines.take(order_of(lines)))
