"""Reads a table that a trained model has not seen, and finds its keys in the model."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.data.cells import make_cells
from trainer.data.counting.options import CountOptions
from trainer.data.reading.files import kind_of_input
from trainer.data.reading.options import TableOptions
from trainer.data.reading.table import Table
from trainer.data.reading.tables import read_table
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
    if isinstance(source, Mapping):
        source, kind = _as_pairs(source), "pairs"
    elif kind is None and isinstance(source, str | os.PathLike) and kind_of_input(source) == "text":
        kind = specification.options.get("input") or "pairs"
    (layout,) = split_options(rest, TableOptions)
    table = read_table(source, input=kind, real=real, encoding=encoding, options=layout)
    if real:
        return table
    width = np.int64(len(table.column_keys))
    codes, places = np.unique(table.rows * width + table.columns, return_inverse=True)
    rows, columns = (own.astype(np.int32) for own in np.divmod(codes, width))
    return Table(
        table.row_keys, table.column_keys, rows, columns, np.bincount(places, table.values)
    )


def cells_in(model: StoredModel, table: Table) -> np.ndarray:
    """The table's cells at the model's positions, with -1 for an unknown key."""
    rows = model.rows.find(table.row_keys)[table.rows]
    return make_cells(rows, model.columns.find(table.column_keys)[table.columns], table.values)


def _as_pairs(rows: Mapping[Any, Any]) -> pa.Table:
    if not all(isinstance(own, Mapping) for own in rows.values()):
        raise InputError("Give each row's values by column: {row: {column: value}}.")
    cells = [(str(row), str(key), x) for row, own in rows.items() for key, x in own.items()]
    names = ("row", "column", "value")
    return pa.table({name: [cell[index] for cell in cells] for index, name in enumerate(names)})
