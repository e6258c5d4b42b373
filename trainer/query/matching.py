"""Reads a table that a trained model has not seen, and finds its keys in the model."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.data.cells import make_cells
from trainer.data.counting.options import CountOptions
from trainer.data.reading.columnar import is_frame
from trainer.data.reading.folders import kinds_in
from trainer.data.reading.lists import is_list_of_lists
from trainer.data.reading.options import TableOptions
from trainer.data.reading.table import Table
from trainer.data.reading.tables import Pairs, read_pairs, read_table
from trainer.errors import InputError
from trainer.options import split_options
from trainer.query.model import StoredModel


def read_like(model: StoredModel, source: Any, options: dict[str, Any]) -> Table:
    """Read counts or real values, as the model has. A pair's counts are summed.

    A file whose suffix says nothing is read as the model's own table was, or else as pairs.
    """
    specification = model.specification
    if specification.kind.symmetric:
        raise InputError("This needs the model of a table, and that one is of text.")
    rest, real = dict(options), not specification.kind.absent_is_zero
    kind, encoding = rest.pop("input", None), rest.pop("encoding", CountOptions.encoding)
    (layout,) = split_options(rest, TableOptions)
    if isinstance(source, Mapping):
        source, kind = _as_pairs(source), "pairs"
    table = read_table(
        source,
        input=kind or _kind_like(model, source, layout),
        real=real,
        encoding=encoding,
        options=layout,
    )
    _check_order(model, table.headings, layout)
    if real:
        return table
    width = np.int64(len(table.column_keys))
    codes, places = np.unique(table.rows * width + table.columns, return_inverse=True)
    rows, columns = (own.astype(np.int32) for own in np.divmod(codes, width))
    return Table(
        table.row_keys, table.column_keys, rows, columns, np.bincount(places, table.values)
    )


def read_pairs_like(model: StoredModel, source: Any, options: dict[str, Any]) -> Pairs:
    """Every pair of a table, in order, with its count or real value if it has one."""
    rest, real = dict(options), not model.specification.kind.absent_is_zero
    kind, encoding = rest.pop("input", None), rest.pop("encoding", CountOptions.encoding)
    (layout,) = split_options(rest, TableOptions)
    pairs, headings = read_pairs(
        source, input=kind or "pairs", real=real, encoding=encoding, options=layout
    )
    _check_order(model, headings, layout)
    return pairs


def cells_in(model: StoredModel, table: Table) -> np.ndarray:
    """The table's cells at the model's positions, with -1 for an unknown key."""
    rows = model.rows.find(table.row_keys)[table.rows]
    return make_cells(rows, model.columns.find(table.column_keys)[table.columns], table.values)


def _kind_like(model: StoredModel, source: Any, layout: TableOptions) -> str | None:
    first = source[0] if isinstance(source, list | tuple) and source else source
    if is_frame(source) or layout.columns:
        return "pairs"
    own = model.specification.options.get("input")
    if not isinstance(first, str | os.PathLike):
        return own if own in ("lists", "baskets") and is_list_of_lists(source) else None
    kinds = kinds_in(first)
    return kinds.pop() if kinds in ({"pairs"}, {"matrix"}) else own or "pairs"


def _check_order(model: StoredModel, headings: dict[str, str], layout: TableOptions) -> None:
    """Numbered users and items are found on either side, so a swap would give wrong answers."""
    ours, theirs = (
        [own.get(role, "").casefold() for role in ("row", "column")]
        for own in (model.specification.options.get("headings") or {}, headings)
    )
    if layout.columns is None and all(ours) and theirs != ours == theirs[::-1]:
        row, column, *value = headings.values()
        raise InputError(
            f"The model's rows are {column!r}, and this table begins with {row!r}. "
            f"Give --columns {','.join([column, row, *value])!r}."
        )


def _as_pairs(rows: Mapping[Any, Any]) -> pa.Table:
    if not all(isinstance(own, Mapping) for own in rows.values()):
        raise InputError("Give each row's values by column: {row: {column: value}}.")
    cells = [(str(row), str(key), x) for row, own in rows.items() for key, x in own.items()]
    names = ("row", "column", "value")
    return pa.table({name: [cell[index] for cell in cells] for index, name in enumerate(names)})
