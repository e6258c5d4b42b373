"""Reads back the table that a model was trained on, and the events that it was tested on."""

import dataclasses
import logging

import numpy as np

from trainer.counting.cells import codes_of
from trainer.counting.joining import appended
from trainer.model.carried import Carried
from trainer.model.factorization import Factorization
from trainer.model.matching import cells_in
from trainer.model.record import Withheld
from trainer.model.side import Side
from trainer.reading.table import Table

logger = logging.getLogger(__name__)


def trained_table(model: Factorization) -> Table:
    """The cells of a model that has a record, or its events, under the model's keys."""
    record = model.record
    assert record is not None
    cells = model.filled_cells() if record.events is None else record.events
    carried = model.config[Carried]
    return Table(
        _keys_with_cells(model.rows, carried.rows),
        _keys_with_cells(model.columns, carried.columns),
        cells["row"],
        cells["column"],
        cells["value"],
        times=None if record.events is None else cells["time"],
        date_order=model.config.table.date_order,
        originals=record.originals,
        inputs=record.inputs,
    )


def with_tested(trained: Table, model: Factorization, new: Table | None = None) -> Table:
    """A log with the later events on which its model was tested; the same object if it has none.

    Args:
        trained: what `trained_table` gave.
        new: the lines that an update is about to add.
    """
    withheld = model.part(Withheld)
    later = withheld.as_table() if withheld else _tested_in_version_2(trained, model, new)
    if later is None:
        return trained
    logger.info("The %s events that the model was tested on join it.", f"{len(later.values):,}")
    both = appended(trained, later)
    return dataclasses.replace(both, date_order=trained.date_order, inputs=trained.inputs)


def _tested_in_version_2(trained: Table, model: Factorization, new: Table | None) -> Table | None:
    """That version kept each tested pair's sum alone: no times, and no keys that it lacked.

    Its updates asked for those events again. If `new` lacks most of their pairs,
    the sums stand in for them, as of just after the last event that was trained on.
    """
    assert model.record is not None
    test = model.record.test
    if trained.times is None or test is None:
        return None
    test = test[(test["row"] < len(model.rows)) & (test["column"] < len(model.columns))]
    if not len(test):
        return None
    if new and np.isin(codes_of(test), codes_of(cells_in(model, new))).mean() > 0.5:
        return None
    times = np.full(len(test), trained.times.max() + 1)
    cells = test["row"], test["column"], test["value"]
    return Table(list(model.rows.keys), list(model.columns.keys), *cells, times=times).trimmed()


def _keys_with_cells(side: Side, carried: slice) -> list[str]:
    """Without the keys that were `carried` over or only have features, which follow all others."""
    if not side.features:
        return list(side.keys[: carried.start or None])
    return list(side.keys[: np.flatnonzero(side.frequencies)[-1] + 1])
