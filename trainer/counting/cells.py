"""Filled cells: the record that counts are stored in, and their sums."""

import bisect
import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from trainer.counting import npy

Array = np.ndarray

CELL = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])
"""A filled cell, by the positions of its keys."""

EVENT = np.dtype([*CELL.descr, ("time", "<f8")])
"""A line of a log, at some seconds since 1970. A cell is the sum of its events."""


@dataclasses.dataclass(frozen=True)
class Marginals:
    """For each row, or each column: the sum of its values, and its number of filled cells."""

    sums: np.ndarray
    cells: np.ndarray


def make_cells(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """An array of `CELL` from three arrays of one length."""
    cells = np.empty(len(values), CELL)
    cells["row"] = rows
    cells["column"] = columns
    cells["value"] = values
    return cells


def codes_of(cells: np.ndarray) -> np.ndarray:
    """One int64 for each cell, which sorts the cells by row and then by column."""
    return cells["row"].astype(np.int64) << 32 | cells["column"]


def order_of(cells: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """The positions that sort cells by row, by column, and then by `within`. Ties keep their order.

    Where they fit, a cell and its position are packed into one integer. Sorting those is several
    times quicker than a stable `argsort`.
    """
    if not len(cells):
        return np.empty(0, np.intp)
    rows, columns = cells["row"].astype(np.int64), cells["column"].astype(np.int64)
    codes = (rows - rows.min()) * (np.ptp(columns) + 1) + (columns - columns.min())
    if within is not None:
        first_order = np.argsort(within, kind="stable")
        codes = codes[first_order]
    position_bits = len(codes).bit_length()
    if int(codes.max()).bit_length() + position_bits < 64:
        order = np.sort(codes << position_bits | np.arange(len(codes))) & (2**position_bits - 1)
    else:
        order = np.argsort(codes, kind="stable")
    return order if within is None else first_order[order]


def make_events(cells: np.ndarray, times: np.ndarray) -> np.ndarray:
    """An array of `EVENT`, in the order of their cells and then of time.

    A pair's lines of one moment become one event, with the sum of their values.
    """
    order = order_of(cells, times)
    cells, times = cells.take(order), times[order]
    is_new_cell = np.diff(codes_of(cells), prepend=-1) != 0
    is_new_time = np.diff(times, prepend=0) != 0
    firsts = np.flatnonzero(is_new_cell | is_new_time)

    events = np.empty(len(firsts), EVENT)
    events["row"] = cells["row"][firsts]
    events["column"] = cells["column"][firsts]
    events["value"] = np.add.reduceat(cells["value"], firsts)
    events["time"] = times[firsts]
    return events


def renumbered(lines: Array, row_ids: Array, column_ids: Array) -> Array:
    """The lines with each key's new position. Those of a key whose position is -1 are left out."""
    lines = lines.copy()
    lines["row"] = row_ids[lines["row"]]
    lines["column"] = column_ids[lines["column"]]
    is_kept = (lines["row"] | lines["column"]) >= 0
    return lines if is_kept.all() else lines.compress(is_kept)


def in_whole_rows(records: np.ndarray) -> Iterator[np.ndarray]:
    """As `npy.in_parts`, for cells or events in the order of their rows. No row is divided."""
    rows = records["row"]
    start = 0
    while start < len(records):
        last_row = rows[min(start + npy.PART_ITEMS, len(records)) - 1]
        stop = bisect.bisect_right(rows, last_row, start)  # NumPy's would copy all the rows
        yield records[start:stop]
        npy.release(records)
        start = stop


def cells_of(events: np.ndarray) -> np.ndarray:
    """`summed`, and quicker, for events or cells that are in the order of their cells."""
    is_first = np.diff(codes_of(events), prepend=-1) != 0
    sums = np.bincount(np.cumsum(is_first) - 1, events["value"])
    return make_cells(events["row"][is_first], events["column"][is_first], sums)


def end_of(times: np.ndarray) -> float:
    """A log's "now". Counting has moved its strays, so that is its last moment."""
    return float(times.max())


def span_of(events: np.ndarray) -> tuple[float, float]:
    """The first and the last time of some events, which may be larger than memory."""
    ends = np.array([(part["time"].min(), part["time"].max()) for part in npy.in_parts(events)])
    return float(ends.min()), float(ends.max())


def summed(cells: np.ndarray) -> np.ndarray:
    """One cell for each pair among some cells or events, in order, with the sum of its values."""
    codes, inverse = np.unique_inverse(codes_of(cells))
    return make_cells(codes >> 32, codes & 0xFFFFFFFF, np.bincount(inverse, cells["value"]))


def marginals(parts: Iterable[Array], shape: tuple[int, int], symmetric: bool) -> list[Marginals]:
    """The marginals of the rows and of the columns.

    Args:
        parts: arrays of cells. Those of a symmetric matrix are its lower triangle.
    """
    if symmetric:
        from trainer.counting.triangle import add_marginals  # a table's query cannot wait for numba

        sums, filled = np.zeros((2, shape[0]))
        for cells in parts:
            add_marginals(cells, sums, filled)
        return [Marginals(sums, filled), Marginals(sums, filled)]

    totals = {"row": np.zeros((2, shape[0])), "column": np.zeros((2, shape[1]))}
    for cells in parts:
        values = cells["value"].copy()
        for side, (sums, filled) in totals.items():
            ids = cells[side].astype(int)
            sums += np.bincount(ids, values, minlength=len(sums))
            filled += np.bincount(ids, minlength=len(filled))
    return [Marginals(*totals["row"]), Marginals(*totals["column"])]
