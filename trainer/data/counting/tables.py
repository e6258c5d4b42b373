"""Turns a table into stored counts."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse

from trainer.data.cells import make_cells
from trainer.data.counting.options import CountOptions
from trainer.data.counts import SHARD_CELLS, Counts, Keys, creating, shard_name
from trainer.data.kinds import Kind
from trainer.data.reading.headings import warn_of_order
from trainer.data.reading.options import TableOptions
from trainer.data.reading.tables import read_table
from trainer.errors import InputError
from trainer.options import split_options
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
    kept, layout = split_options(options, CountOptions, TableOptions)
    if kept.text_column is not None:
        raise InputError("text_column does not apply to a table's cells. Call count_text.")
    with creating(out) as new:
        table = read_table(
            source, input=kept.input, real=real, encoding=kept.encoding, options=layout
        )
        keys, headings = (table.row_keys, table.column_keys), table.headings
        if layout.columns is None:
            warn_of_order(headings)
        matrix = scipy.sparse.coo_array(
            (table.values, (table.rows, table.columns)), shape=(len(keys[0]), len(keys[1]))
        )
        del table
        if not real:
            matrix = matrix.tocsr().tocoo()  # sums a pair's counts
        rows, row_numbers = _by_frequency("row", keys[0], matrix.row, kept)
        columns, column_numbers = _by_frequency("column", keys[1], matrix.col, kept)
        cells = make_cells(row_numbers[matrix.row], column_numbers[matrix.col], matrix.data)
        del matrix
        cells = cells[(cells["row"] >= 0) & (cells["column"] >= 0)]
        if not len(cells):
            raise InputError("No cell lies in a kept row and a kept column. Lower --min-count.")
        order = np.argsort(cells["row"] * np.int64(len(columns)) + cells["column"], kind="stable")
        starts = range(0, len(cells), SHARD_CELLS)
        for index, start in enumerate(starts):
            np.save(new.folder / shard_name(index), cells[order[start : start + SHARD_CELLS]])
        settings = {**dataclasses.asdict(kept), **dataclasses.asdict(layout), "headings": headings}
        new.finish(Kind.REAL if real else Kind.COUNTS, rows, columns, len(starts), settings)
    return new.open()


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
