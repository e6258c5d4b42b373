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
from trainer.counting.inputs import is_headed_pairs
from trainer.counting.tables.collecting import collect
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.overlap import without_repeats
from trainer.counting.tables.pieces import Space
from trainer.counting.tables.returns import netted
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.reading.formats.columnar import is_frame
from trainer.reading.formats.headers import order_of
from trainer.reading.sources.folders import kinds_in
from trainer.reading.table import Table
from trainer.reading.tables.lists import is_list_of_lists
from trainer.reading.tables.opening import Pairs, open_table, read_pairs


def read_like(model: Factorization, source: Any, options: dict[str, Any]) -> Table:
    """Reads counts or real values, whichever the model has. A pair may stand more than once.

    Exports that overlap count once, and returns are netted. See `read_lines_like` for the rest.
    """
    table = read_lines_like(model, source, options, Space()).by_pair()
    if table.is_real:
        return table.in_memory()
    overlap = _reading_config(model, options).table.overlap
    net = table.with_lines(netted(without_repeats(table, overlap).lines)).in_memory()
    if not len(net.values):
        raise InputError("The table has no counts above 0, once its returns are taken off.")
    return net if len(net.values) == len(table.lines) else net.trimmed()


def read_lines_like(
    model: Factorization, source: Any, options: dict[str, Any], space: Space
) -> TableLines:
    """Reads a table's lines as they stand, with its keys spelled as the model's are.

    A file whose suffix says nothing is read as the model's table was, or else as pairs.

    Args:
        source: what `open_table` takes, or `{row: {column: value}}`.
        options: the user's keywords: `input`, `encoding`, and those of `TableOptions`.
        space: where the lines are kept.
    """
    model.specification.kind.require_table("This")
    config = _reading_config(model, options)
    if isinstance(source, str | os.PathLike):
        config = _with_columns_of_log(model, config)

    if isinstance(source, Mapping):
        source = _as_pairs(source)
        input_kind: str | None = "pairs"
    else:
        input_kind = config.counting.input or _guess_input(model, source, config)
    real = not model.specification.kind.absent_is_zero
    opened = open_table(
        source,
        input=input_kind,
        real=real,
        encoding=config.counting.encoding,
        options=config.table,
        headings=_trained_headings(model),
        weights=model.config.table.event_weights,
    )
    table = collect(opened, real, space)
    if input_kind == "pairs" and config.table.columns is None:
        _check_order(model, table.headings, table.is_swapped, table.row_keys, table.column_keys)
    row_keys = model.rows.spellings.of_all(table.row_keys)
    table = table.with_guests_spelled(model.columns.spellings)
    return table.respelled(row_keys, model.columns.spellings.of_all(table.column_keys))


def read_pairs_like(model: Factorization, source: Any, options: dict[str, Any]) -> Pairs:
    """Reads every pair of a table, in order, with its count or real value if it has one.

    The arguments are those of `read_lines_like`. Times, sessions and names are not read.
    """
    config = _reading_config(model, options)
    config = config.replace(TableOptions, time=None, session=None, name_column=None)
    trained_headings = _trained_headings(model)
    input_kind = config.counting.input or "pairs"
    pairs, report = read_pairs(
        source,
        input=input_kind,
        real=not model.specification.kind.absent_is_zero,
        encoding=config.counting.encoding,
        options=config.table,
        headings={role: name for role, name in trained_headings.items() if role != "time"},
        weights=model.config.table.event_weights,
    )
    if input_kind == "pairs" and config.table.columns is None:
        _check_order(model, report.headings, report.is_swapped, pairs.rows, pairs.columns)
    return pairs


def cells_in(model: Factorization, table: Table) -> np.ndarray:
    """The table's cells by their positions in the model, with a pair's counts summed.

    An unknown key gets a position past those of the model's keys.
    """
    rows = positions_in(model.rows, table.row_keys)[table.rows]
    columns = positions_in(model.columns, table.column_keys)[table.columns]
    cells = make_cells(rows, columns, table.values)
    return summed(cells) if model.specification.kind.absent_is_zero else cells


def known_cells(model: Factorization, cells: np.ndarray) -> np.ndarray:
    """Those of some `cells_in` a model whose row and column it has."""
    return cells[(cells["row"] < len(model.rows)) & (cells["column"] < len(model.columns))]


def positions_in(side: Side, keys: list[str]) -> np.ndarray:
    """The keys' positions in a side. An unknown key gets one past those of the side's."""
    positions = side.find(keys)
    past_the_end = len(side) + np.arange(len(keys))
    return np.where(positions < 0, past_the_end, positions)


def picked_columns(options: TableOptions) -> Config:
    """Those of some options that say which columns of a table are read."""
    return Config().replace(
        TableOptions,
        columns=options.columns,
        time=options.time,
        session=options.session,
        name_column=options.name_column,
    )


def _reading_config(model: Factorization, options: dict[str, Any]) -> Config:
    """The user's options. Dates are in the order of the model's table, unless the user says so."""
    config = Config.parse(options, [CountOptions, TableOptions])
    unused = config.replace(CountOptions, input=None, encoding=None).given(CountOptions)
    refuse(unused, "does not apply here")
    date_order = config.table.date_order or model.config.table.date_order
    return config.replace(TableOptions, date_order=date_order)


def _with_columns_of_log(model: Factorization, config: Config) -> Config:
    """If the model's table was a log without a header, a new file has its columns."""
    trained = model.config.table
    if not trained.time or _trained_headings(model) or _picks_columns(config.table):
        return config
    return config | picked_columns(trained)


def _trained_headings(model: Factorization) -> dict[str, str]:
    """The headings of the model's table, by role."""
    return model.config[TableHeadings].headings or {}


def _picks_columns(options: TableOptions) -> bool:
    return bool(options.columns or options.further_columns)


def _guess_input(model: Factorization, source: Any, config: Config) -> str | None:
    """The `--input` of a source, or `None` to leave it to the reader."""
    if is_frame(source) or _picks_columns(config.table) or config.table.events:
        return "pairs"
    trained_input = model.config.counting.input
    first = source[0] if isinstance(source, list | tuple) and source else source
    if isinstance(first, str | os.PathLike):
        kinds_by_suffix = kinds_in(first)
        if trained_input == "sequences" and kinds_by_suffix != {"matrix"}:
            # As pairs, `ann,7,9` would be nine of the column 7.
            return "pairs" if is_headed_pairs(first, config.counting) else trained_input
        if kinds_by_suffix in ({"pairs"}, {"matrix"}):
            return kinds_by_suffix.pop()
        return trained_input or "pairs"
    if trained_input in ("lists", "sequences", "baskets") and is_list_of_lists(source):
        return trained_input
    return None


def _check_order(
    model: Factorization,
    headings: dict[str, str],
    is_swapped: bool,
    rows: list[str],
    columns: list[str],
) -> None:
    """Asks which column holds the rows, where neither the headings nor the keys settle that.

    Numbered users and items are found on either side, so a wrong order would go unseen.

    Args:
        headings, is_swapped: those of the new table, as it was read.
        rows, columns: its keys.
    """
    trained = _trained_headings(model)
    trained_keys = trained.get("row", ""), trained.get("column", "")
    keys = headings.get("row", ""), headings.get("column", "")
    if list(map(str.casefold, keys)) == list(map(str.casefold, trained_keys)) and all(keys):
        return
    may_be_as_exported = model.config[TableHeadings].swapped and not headings
    may_be_as_trained = is_swapped and not order_of(*trained_keys)
    if not (may_be_as_exported or may_be_as_trained):
        return
    if _known(model, rows, columns) <= _known(model, columns, rows):
        raise InputError(
            "The table's keys do not show whether its first or its second column holds the "
            f"model's rows, such as {model.rows.keys[0]!r}. Say so with --columns."
        )


def _known(model: Factorization, rows: list[str], columns: list[str]) -> int:
    """How many of these keys the model has, on these sides."""
    return int((model.rows.find(rows) >= 0).sum() + (model.columns.find(columns) >= 0).sum())


def _as_pairs(values_by_row: Mapping[Any, Any]) -> pa.Table:
    rows, columns, values = [], [], []
    for row, values_by_column in values_by_row.items():
        if not isinstance(values_by_column, Mapping):
            raise InputError("Give each row's values by column: {row: {column: value}}.")
        for column, value in values_by_column.items():
            rows.append(str(row))
            columns.append(str(column))
            values.append(value)
    return pa.table({"row": rows, "column": columns, "value": values})
