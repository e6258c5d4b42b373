"""Reads a table that a trained model has not seen, and finds its keys in the model."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.config import Config
from trainer.config.counting import CountOptions, TableHeadings, TableOptions
from trainer.config.options import refuse
from trainer.counting.cells import make_cells, summed
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.reading.columnar import is_frame
from trainer.reading.folders import kinds_in
from trainer.reading.headings import swapped
from trainer.reading.lists import is_list_of_lists
from trainer.reading.table import Table
from trainer.reading.tables import Pairs, read_pairs, read_table


def read_like(model: Factorization, source: Any, options: dict[str, Any]) -> Table:
    """Read counts or real values, as the model has. A pair may stand more than once.

    A file whose suffix says nothing is read as the model's own table was, or else as pairs.
    """
    specification = model.specification
    if specification.kind.symmetric:
        raise InputError("This needs the model of a table, and that one is of text.")
    config, stored = _parse(options), model.config.table
    is_picked = config.table.columns or config.table.further_columns
    is_file = isinstance(source, str | os.PathLike)
    if is_file and stored.time and not (_headings(model) or is_picked):  # a log without a header
        config = config.replace(
            TableOptions, columns=stored.columns, time=stored.time, name_column=stored.name_column
        )
    kind, reading = _reading(model, config)
    if isinstance(source, Mapping):
        source, kind = _as_pairs(source), "pairs"
    kind = kind or _kind_like(model, source, reading["options"])
    table = read_table(source, input=kind, **reading)
    _check_order(model, table.headings, reading["options"])
    return table


def read_pairs_like(model: Factorization, source: Any, options: dict[str, Any]) -> Pairs:
    """Every pair of a table, in order, with its count or real value if it has one."""
    kind, reading = _reading(
        model, _parse(options).replace(TableOptions, time=None, name_column=None)
    )
    reading["headings"] = {role: x for role, x in reading["headings"].items() if role != "time"}
    pairs, headings = read_pairs(source, input=kind or "pairs", **reading)
    _check_order(model, headings, reading["options"])
    return pairs


def cells_in(model: Factorization, table: Table) -> np.ndarray:
    """The table's cells, with a pair's counts summed. Unknown keys come after the model's."""
    sides = []
    for side, keys in ((model.rows, table.row_keys), (model.columns, table.column_keys)):
        positions = side.find(keys)
        sides.append(np.where(positions < 0, len(side) + np.arange(len(keys)), positions))
    cells = make_cells(sides[0][table.rows], sides[1][table.columns], table.values)
    return summed(cells) if model.specification.kind.absent_is_zero else cells


def _parse(options: dict[str, Any]) -> Config:
    config = Config.parse(options, [CountOptions, TableOptions])
    unused = config.replace(CountOptions, input=None, encoding=None).given(CountOptions)
    refuse(unused, "does not apply here")
    return config


def _headings(model: Factorization) -> dict[str, str]:
    return model.config[TableHeadings].headings or {}


def _reading(model: Factorization, config: Config) -> tuple[str | None, dict[str, Any]]:
    """The `input` that the user gave, and the readers' other arguments."""
    date_order = config.table.date_order or model.config.table.date_order
    return config.counting.input, {
        "real": not model.specification.kind.absent_is_zero,
        "encoding": config.counting.encoding,
        "options": config.replace(TableOptions, date_order=date_order).table,
        "headings": _headings(model),
    }


def _kind_like(model: Factorization, source: Any, layout: TableOptions) -> str | None:
    first = source[0] if isinstance(source, list | tuple) and source else source
    if is_frame(source) or layout.columns or layout.further_columns:
        return "pairs"
    own = model.config.counting.input
    if not isinstance(first, str | os.PathLike):
        return own if own in ("lists", "baskets") and is_list_of_lists(source) else None
    kinds = kinds_in(first)
    return kinds.pop() if kinds in ({"pairs"}, {"matrix"}) else own or "pairs"


def _check_order(model: Factorization, headings: dict[str, str], layout: TableOptions) -> None:
    """Numbered users and items are found on either side, so a swap would give wrong answers."""
    ours, theirs = (
        [own.get(role, "").casefold() for role in ("row", "column")]
        for own in (_headings(model), headings)
    )
    if layout.columns is None and all(ours) and theirs != ours == theirs[::-1]:
        row, column = headings["row"], headings["column"]
        raise InputError(
            f"The model's rows are {column!r}, and this table begins with {row!r}. "
            f"Give --columns {swapped(headings)!r}."
        )


def _as_pairs(rows: Mapping[Any, Any]) -> pa.Table:
    if not all(isinstance(own, Mapping) for own in rows.values()):
        raise InputError("Give each row's values by column: {row: {column: value}}.")
    cells = [(str(row), str(key), x) for row, own in rows.items() for key, x in own.items()]
    names = ("row", "column", "value")
    return pa.table({name: [cell[index] for cell in cells] for index, name in enumerate(names)})
