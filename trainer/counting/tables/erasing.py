"""Takes some rows out of a table, with all that only they have left in it."""

import dataclasses
import itertools
from collections.abc import Collection, Sequence

import numpy as np

from trainer.counting import npy, paging
from trainer.counting.cells import Array, renumbered
from trainer.counting.forgotten import Forgotten
from trainer.counting.tables.joining import originals_of
from trainer.counting.tables.lines import TableLines

_LABEL = "Forgetting"


def rows_in(tables: Sequence[TableLines]) -> list[str]:
    """The identifiers of the tables' rows, also of those whose every purchase was returned."""
    return [key for table in _with_originals(tables) for key in table.row_keys]


def traces_of(rows: frozenset[str], tables: Sequence[TableLines]) -> Forgotten:
    """These rows, with the columns and the sessions that they have in any of the tables."""
    columns: set[str] = set()
    sessions: set[int] = set()
    for table in _with_originals(tables):
        for lines in table.lines.map(_LABEL, _of_rows, _is_among(table.row_keys, rows)):
            columns.update(table.column_keys[column] for column in np.unique(lines["column"]))
            sessions.update(np.unique(lines["session"]).tolist())
    return Forgotten(rows, touched=frozenset(columns), sessions=frozenset(sessions))


def erased(table: TableLines, forgotten: Forgotten) -> TableLines:
    """The table without the forgotten keys, and without what only the rows have had.

    A guest who logs in has lines without a row, so the guests of the rows' sessions go too.
    """
    rows, columns = forgotten.rows, forgotten.columns
    is_row_kept = ~_is_among(table.row_keys, rows)
    is_used = np.zeros(len(table.column_keys), bool)
    for used in table.lines.map(_LABEL, _columns_of_rows, is_row_kept):
        is_used[used] = True
    is_column_kept = is_used | ~_is_among(table.column_keys, forgotten.touched)
    is_column_kept &= ~_is_among(table.column_keys, columns)

    ids = {"row_ids": _new_ids(is_row_kept), "column_ids": _new_ids(is_column_kept)}
    return dataclasses.replace(
        table,
        row_keys=list(itertools.compress(table.row_keys, is_row_kept)),
        column_keys=list(itertools.compress(table.column_keys, is_column_kept)),
        lines=table.lines.rewritten(_LABEL, renumbered, **ids),
        originals=_other_originals(table.originals, rows, columns),
        guests=table.guests and table.guests.without(forgotten.sessions, columns),
    )


def _with_originals(tables: Sequence[TableLines]) -> list[TableLines]:
    return [*tables, *filter(None, map(originals_of, tables))]


def _other_originals(
    originals: Array | None, rows: Collection[str], columns: Collection[str]
) -> Array | None:
    if originals is None:
        return None
    row_keys, column_keys = (
        np.array([key.encode() for key in keys], bytes) for keys in (rows, columns)
    )
    others = paging.joined(
        part[~np.isin(part["row"], row_keys) & ~np.isin(part["column"], column_keys)]
        for part in npy.in_parts(originals)
    )
    return others if len(others) else None


def _is_among(keys: list[str], some: Collection[str]) -> Array:
    return np.fromiter((key in some for key in keys), bool, len(keys))


def _new_ids(is_kept: Array) -> Array:
    return np.where(is_kept, np.cumsum(is_kept) - 1, -1).astype(np.int32)


def _of_rows(lines: Array, is_wanted: Array) -> Array:
    return lines.compress(is_wanted[lines["row"]])


def _columns_of_rows(lines: Array, is_wanted: Array) -> Array:
    return np.unique(lines["column"][is_wanted[lines["row"]]])
