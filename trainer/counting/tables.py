"""Turns a table into stored counts."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse

from trainer.config import Config
from trainer.config.counting import CountOptions, TableHeadings, TableOptions
from trainer.counting.cells import codes_of, make_cells, make_events
from trainer.counting.counts import EVENTS, Counts, Keys, shard_name
from trainer.counting.kinds import Kind
from trainer.counting.writing import SHARD_CELLS, NewCounts, creating
from trainer.errors import InputError
from trainer.reading.headings import warn_of_order
from trainer.reading.table import Table
from trainer.reading.tables import read_table
from trainer.store import PathLike


def count_table(
    source: Any, out: PathLike | None = None, *, real: bool = False, **options: Any
) -> Counts:
    """Read pairs, lists, baskets or a matrix as counts, or as real values.

    Args:
        source: a path or several, a pandas frame of pairs, a SciPy sparse matrix, a NumPy array
            or, with `input="lists"` or `"baskets"`, a list of lists.
        out: the folder to keep the counts in. By default they last as long as the result.
        real: the values are measurements. A cell without one is then missing, not zero, and a
            pair that stands twice is two observations, not their sum.
        **options: those of `lambert count`, such as `columns="user,item,plays"`.
    """
    return count_cells(source, out, real, Config.parse(options, [CountOptions, TableOptions]))


def count_cells(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    """`count_table`, with its options parsed."""
    kept, layout = config.counting, config.table
    if kept.text_column is not None:
        raise InputError("text_column does not apply to a table's cells. Call count_text.")
    if real and layout.time:
        raise InputError("--time applies to counts, not to real values. Leave one of them out.")
    with creating(out) as new:
        table = read_table(
            source, input=kept.input, real=real, encoding=kept.encoding, options=layout
        )
        if layout.columns is None:
            warn_of_order(table.headings)
        settings = Config.of(kept, layout, TableHeadings(table.headings))
        settings = settings.replace(TableOptions, date_order=table.date_order)
        _write(new, table, Kind.REAL if real else Kind.COUNTS, settings, kept)
    return new.open()


def counts_of(table: Table, kind: Kind, settings: Config) -> Counts:
    """Of all the keys of a table in memory, which was read with these `settings`."""
    with creating(None) as new:
        _write(new, table, kind, settings, CountOptions())
    return new.open()


def _write(new: NewCounts, table: Table, kind: Kind, settings: Config, kept: CountOptions) -> None:
    shape = len(table.row_keys), len(table.column_keys)
    matrix = scipy.sparse.coo_array((table.values, (table.rows, table.columns)), shape=shape)
    if kind.absent_is_zero:
        matrix = matrix.tocsr().tocoo()  # sums a pair's counts
    rows, row_numbers = _by_frequency("row", table.row_keys, matrix.row, kept)
    columns, column_numbers = _by_frequency("column", table.column_keys, matrix.col, kept)
    if table.names:
        names = [table.names.get(key, "") for key in columns.keys]
        columns = dataclasses.replace(columns, names=names)
    cells = make_cells(row_numbers[matrix.row], column_numbers[matrix.col], matrix.data)
    del matrix
    cells = cells[_is_kept(cells)]
    if not len(cells):
        raise InputError("No cell lies in a kept row and a kept column. Lower --min-count.")
    order, starts = np.argsort(codes_of(cells), kind="stable"), range(0, len(cells), SHARD_CELLS)
    for index, start in enumerate(starts):
        np.save(new.folder / shard_name(index), cells[order[start : start + SHARD_CELLS]])
    if table.times is not None:
        lines = make_cells(row_numbers[table.rows], column_numbers[table.columns], table.values)
        is_kept = _is_kept(lines)
        np.save(new.folder / EVENTS, make_events(lines[is_kept], table.times[is_kept]))
    new.finish(kind, rows, columns, len(starts), settings)


def _is_kept(cells: np.ndarray) -> np.ndarray:
    return (cells["row"] >= 0) & (cells["column"] >= 0)


def _by_frequency(
    side: str, keys: list[str], numbers: np.ndarray, options: CountOptions
) -> tuple[Keys, np.ndarray]:
    """The kept keys, and each old number's new one or -1."""
    filled = np.bincount(numbers, minlength=len(keys))
    order = np.argsort(-filled, kind="stable")
    order = order[filled[order] >= (options.min_count or 0)][: options.max_vocab]
    if not len(order):
        raise InputError(
            f"No {side} has --min-count {options.min_count} filled cells: the highest count is "
            f"{filled.max()}. Lower --min-count."
        )
    new_numbers = np.full(len(keys), -1, np.int32)
    new_numbers[order] = np.arange(len(order))
    return Keys([keys[i] for i in order], filled[order].astype(np.float64)), new_numbers
