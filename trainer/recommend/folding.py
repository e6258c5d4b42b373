"""Fits new rows of a table against a model's columns, which stay as they are."""

import dataclasses
import logging
from typing import Any

import numpy as np

from trainer.component import SomeModel, components
from trainer.counting import history
from trainer.counting.cells import make_cells, make_events, summed
from trainer.errors import InputError
from trainer.fit.rotation import turned_like
from trainer.model.factorization import Factorization, as_lists
from trainer.model.folding.fitter import RowFitter
from trainer.model.matching import read_like
from trainer.model.probabilities import possible_cells
from trainer.model.record import Record
from trainer.model.side import Side
from trainer.reading.table import Table
from trainer.recommend.order.stored import Transitions, is_of_sequences
from trainer.recommend.signals.blend import blend_of
from trainer.recommend.signals.past import summarize_past
from trainer.recommend.signals.stored import StoredPast

logger = logging.getLogger(__name__)


def fold_in(model: SomeModel, source: Any, **options: Any) -> SomeModel:
    """A model of a table's new rows and the same columns. See `Model.fold_in`."""
    table = read_like(model, source, options)
    if model.config.vectors.power is not None:
        raise InputError("A model trained with --power cannot take new rows. Train without it.")
    fitter = RowFitter(model, is_dated=bool(blend_of(model).horizon))
    cells, events = _cells_and_events(model, table)
    cells = possible_cells(model.specification, cells, "the new rows")
    _warn_of_blank_rows(table, cells)

    count = len(table.row_keys)
    seen = as_lists(cells["row"], cells["column"], count)
    extras = fitter.fit(cells, seen[0])
    factors = extras.pop("factors")
    biases = extras.pop("bias")
    parts = {kind: part for kind, part in model.parts.items() if kind.keeps_with_new_rows}
    parts[Record] = Record(cells["value"], events, history=_history(model, table))
    if model.part(StoredPast):
        of_cells, of_rows = summarize_past(cells, events, count, blend_of(model))
        parts[StoredPast] = StoredPast(of_cells)
        extras |= of_rows

    sizes = np.diff(seen[0]).astype(np.float64)
    rows = Side(table.row_keys, factors, factors, biases, sizes, extras, model.rows.noun)
    if model.has_posterior:
        rows = turned_like(rows, model.columns)
    model = dataclasses.replace(model, rows=rows, seen=seen, parts=parts, data=None, place=None)
    for component in components():
        model = component.fold_in(model)
    return model


def _cells_and_events(model: Factorization, table: Table) -> tuple[np.ndarray, np.ndarray | None]:
    """The table's cells in the model's columns, by row; and for a log's model, its events."""
    columns = model.columns.resolve(table.column_keys)[table.columns]
    is_known = columns >= 0
    if not is_known.all():
        unknown_key = table.column_keys[table.columns[is_known.argmin()]]
        if not is_known.any():
            model.columns.locate([unknown_key])  # raises, and suggests keys that are spelled alike
        message = "%d of %d cells are left out, as the model lacks their columns, such as %r."
        logger.warning(message, (~is_known).sum(), len(columns), unknown_key)
    cells = make_cells(table.rows, columns, table.values)[is_known]

    now = blend_of(model).now
    events = None
    if now is not None:  # lines without a time are of now, and later ones count as such
        times = np.full(len(cells), now) if table.times is None else table.times[is_known]
        events = make_events(cells, times)
    if model.specification.kind.absent_is_zero:
        return summed(cells), events
    return cells[np.argsort(cells["row"], kind="stable")], events


def _history(model: Factorization, table: Table) -> np.ndarray | None:
    """The table's lines in the model's columns and in order, if the model can use that."""
    if not model.part(Transitions):
        return None
    columns = model.columns.resolve(table.column_keys)[table.columns]
    steps = history.of_lines(table.rows, columns, table.values, table.times, table.sessions)
    if is_of_sequences(model):  # its rows are one visit each
        steps["time"], steps["session"] = 0, 0
    return steps[steps["column"] >= 0]


def _warn_of_blank_rows(table: Table, cells: np.ndarray) -> None:
    count = len(table.row_keys)
    blank = np.setdiff1d(np.arange(count), cells["row"])
    if len(blank):
        message = "%d of %d rows have no cell left, such as %r. Their answers are not their own."
        logger.warning(message, len(blank), count, table.row_keys[blank[0]])
