"""Turns a table into stored counts."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse

from trainer.config import Config
from trainer.config.counting import CountOptions, TableHeadings, TableOptions
from trainer.counting.cells import codes_of, make_cells, make_events
from trainer.counting.counts import EVENTS, LINE_VALUES, ORIGINALS, Counts, Keys
from trainer.counting.fingerprints import Inputs, Source, of_table
from trainer.counting.joining import settled
from trainer.counting.kinds import Kind
from trainer.counting.overlap import without_repeats
from trainer.counting.returns import check_returns
from trainer.counting.writing import NewCounts, creating, most_frequent
from trainer.errors import InputError
from trainer.reading.table import Table
from trainer.reading.tables import read_table
from trainer.store import PathLike

# A table with more distinct values than this is on no scale of ratings.
_MOST_LINE_VALUES = 101
_FIRST_LINES = 10_000


def count_table(
    source: Any, out: PathLike | None = None, *, real: bool = False, **options: Any
) -> Counts:
    """Reads pairs, lists, baskets or a matrix as counts, or as real values.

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
    options, layout = config.counting, config.table
    if options.text_column is not None:
        raise InputError("text_column does not apply to a table's cells. Call count_text.")
    if real and layout.time:
        raise InputError("--time applies to counts, not to real values. Leave one of them out.")
    with creating(out) as new:
        table = read_table(
            source, input=options.input, real=real, encoding=options.encoding, options=layout
        )
        inputs = Inputs().with_content(of_table(table)).with_files(Source(source))
        table = dataclasses.replace(table, inputs=inputs.to_array())
        if not real:
            table = without_repeats(table, layout.overlap)
            np.save(new.folder / LINE_VALUES, _line_values(table))
            table = _settled(table, layout)
        headings = TableHeadings(table.headings, table.is_swapped or None)
        stored_config = Config.of(options, layout, headings)
        stored_config = stored_config.replace(TableOptions, date_order=table.date_order)
        _write(new, table, Kind.REAL if real else Kind.COUNTS, stored_config, options)
    return new.open()


def counts_of(table: Table, kind: Kind, config: Config) -> Counts:
    """Temporary counts of a table in memory, which was read under `config`. Every key is kept."""
    with creating(None) as new:
        _write(new, table, kind, config, CountOptions())
    return new.open()


def as_table(counts: Counts) -> Table:
    """The inverse of `counts_of`."""
    records = counts.records()
    return Table(
        counts.rows.keys,
        counts.columns.keys,
        records["row"],
        records["column"],
        records["value"],
        times=None if counts.events is None else records["time"],
        names=dict(zip(counts.columns.keys, counts.columns.names or (), strict=False)),
        originals=counts.originals,
        inputs=Inputs.of(counts).to_array(),
    )


def _line_values(table: Table) -> np.ndarray:
    """See `Counts.line_values`."""
    for lines in (table.values[:_FIRST_LINES], table.values):  # the first is a quick way out
        values, frequencies = np.unique_counts(lines)
        if len(values) > _MOST_LINE_VALUES:
            return np.empty((2, 0))
    histogram = np.array([values, frequencies])
    if not table.zeros:
        return histogram
    return np.insert(histogram, np.searchsorted(values, 0), [0, table.zeros], axis=1)


def _settled(table: Table, layout: TableOptions) -> Table:
    """`settled`, without the keys that only cancelled orders had."""
    check_returns(table, layout.skip_bad_rows)
    net = settled(table)
    if not len(net.values):
        raise InputError("The returns cancel every count, so there is nothing to learn from.")
    return net if len(net.values) == len(table.values) else net.trimmed()


def _write(new: NewCounts, table: Table, kind: Kind, config: Config, limits: CountOptions) -> None:
    """Stores the keys that `limits` keep, with their cells and any events."""
    shape = len(table.row_keys), len(table.column_keys)
    matrix = scipy.sparse.coo_array((table.values, (table.rows, table.columns)), shape=shape)
    if kind.absent_is_zero:
        matrix = matrix.tocsr().tocoo()  # sums a pair's counts

    rows, row_ids = _choose_keys("row", table.row_keys, matrix.row, limits)
    columns, column_ids = _choose_keys("column", table.column_keys, matrix.col, limits)
    if table.names:
        names = [table.names.get(key, "") for key in columns.keys]
        columns = dataclasses.replace(columns, names=names)

    cells = make_cells(row_ids[matrix.row], column_ids[matrix.col], matrix.data)
    del matrix
    cells = cells[_is_kept(cells)]
    if not len(cells):
        raise InputError("No cell lies in a kept row and a kept column. Lower --min-count.")
    shards = new.write_cells([cells[np.argsort(codes_of(cells), kind="stable")]])

    if table.times is not None:
        lines = make_cells(row_ids[table.rows], column_ids[table.columns], table.values)
        is_kept = _is_kept(lines)
        np.save(new.folder / EVENTS, make_events(lines[is_kept], table.times[is_kept]))
    if table.originals is not None:
        np.save(new.folder / ORIGINALS, table.originals)
    Inputs.from_array(table.inputs).write(new.folder)
    new.finish(kind, rows, columns, shards, config)


def _is_kept(cells: np.ndarray) -> np.ndarray:
    return (cells["row"] >= 0) & (cells["column"] >= 0)


def _choose_keys(
    side: str, keys: list[str], ids: np.ndarray, limits: CountOptions
) -> tuple[Keys, np.ndarray]:
    """`most_frequent` of a side's keys, by how many of the filled cells' `ids` are theirs."""
    filled = np.bincount(ids, minlength=len(keys))
    kept, new_ids = most_frequent(keys, filled, limits)
    if not len(kept):
        raise InputError(
            f"No {side} has --min-count {limits.min_count} filled cells: the highest count is "
            f"{filled.max()}. Lower --min-count."
        )
    return kept, new_ids
