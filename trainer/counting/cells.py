"""Filled cells: the record that counts are stored in, and their sums."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from trainer.reading.table import DAY

Array = np.ndarray
CELL = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])
_LONGEST_PAUSE = 366 * DAY
EVENT = np.dtype([*CELL.descr, ("time", "<f8")])
"""A line of a log, at some seconds since 1970. A cell is the sum of its events."""


@dataclasses.dataclass(frozen=True)
class Marginals:
    """For each row, or each column: the sum of its values, and its number of filled cells."""

    sums: np.ndarray
    cells: np.ndarray


def make_cells(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    cells = np.empty(len(values), CELL)
    cells["row"], cells["column"], cells["value"] = rows, columns, values
    return cells


def codes_of(cells: np.ndarray) -> np.ndarray:
    """One number for each cell, in the order of rows and then of columns."""
    return cells["row"].astype(np.int64) << 32 | cells["column"]


def make_events(cells: np.ndarray, times: np.ndarray) -> np.ndarray:
    """In the order of their cells, and then of time. A pair's lines of one moment are one event."""
    order = np.lexsort((times, codes_of(cells)))
    cells, times = cells[order], times[order]
    firsts = np.flatnonzero(np.diff(codes_of(cells), prepend=-1) | (np.diff(times, prepend=0) != 0))
    events = np.empty(len(firsts), EVENT)
    events["row"], events["column"] = cells["row"][firsts], cells["column"][firsts]
    events["value"], events["time"] = np.add.reduceat(cells["value"], firsts), times[firsts]
    return events


def end_of(times: np.ndarray) -> float:
    """The last time, but for a few that lie beyond the rest by a year, and by the log's length."""
    early, late = (
        np.quantile(times, 0.01, method="higher"),
        np.quantile(times, 0.99, method="lower"),
    )
    return float(times[times <= late + max(late - early, _LONGEST_PAUSE)].max())


def summed(cells: np.ndarray) -> np.ndarray:
    """One cell for each pair among some cells or events, in order."""
    codes, places = np.unique_inverse(codes_of(cells))
    return make_cells(codes >> 32, codes & 0xFFFFFFFF, np.bincount(places, cells["value"]))


def marginals(parts: Iterable[Array], shape: tuple[int, int], symmetric: bool) -> list[Marginals]:
    """Of the rows and of the columns. A symmetric matrix is given as its lower triangle."""
    totals = [np.zeros((2, keys)) for keys in shape]
    if symmetric:
        from trainer.counting.triangle import add_marginals  # a table's query cannot wait for numba

        for cells in parts:
            add_marginals(cells, *totals[0])
        return [Marginals(*totals[0])] * 2
    for cells in parts:
        values = cells["value"].copy()
        for total, side in zip(totals, ("row", "column"), strict=True):
            keys = cells[side].astype(int)
            total += [np.bincount(keys, weights, total.shape[1]) for weights in (values, None)]
    return [Marginals(*total) for total in totals]
