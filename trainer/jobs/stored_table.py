"""The cells or events behind the model of a table, to which an update adds the new ones."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from trainer.component import counting_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, ResourceOptions, TableHeadings, TableOptions
from trainer.config.options import Option
from trainer.counting.counts import Counts
from trainer.counting.joining import joined
from trainer.counting.tables import counts_of
from trainer.errors import InputError
from trainer.jobs.stored_data import StoredData
from trainer.model.factorization import Factorization
from trainer.model.matching import read_lines_like
from trainer.model.side import Side
from trainer.reading.table import Table
from trainer.store import PathLike

logger = logging.getLogger(__name__)


class StoredTable(StoredData):
    """The record that a model holds of its table."""

    noun = "a table"

    def __init__(self, model: Factorization) -> None:
        if model.place is None:
            raise InputError(
                "This model holds only the rows that were folded in. Update the one on disk."
            )
        if model.record is None:
            raise InputError(
                f"{model.label} is from a release that did not store its cells. Train once on all "
                "the data, the old and the new. That model can be updated."
            )
        self._model = model
        self._record = model.record

    def unused(self, given: Config) -> Iterable[Option]:
        rest = given.replace(CountOptions, input=None, encoding=None)
        return rest.replace(ResourceOptions, threads=None).given(CountOptions, ResourceOptions)

    @contextlib.contextmanager
    def extended(self, new: Any, out: PathLike, given: Config) -> Iterator[tuple[Counts, float]]:
        model = self._model
        if self._record.events is not None and self._record.test is not None:
            logger.warning("The model lacks the events that it was tested on, unless NEW has them.")
        old = self._old_table()
        whole = joined(old, self._read(new, given), given.table.overlap)
        if model.config.likelihood.discrete and (whole.values % 1).any():
            raise InputError("The model is of whole counts, and some new ones are not. Round them.")
        added = max(len(whole.values) - len(old.values), 0)  # returns may cancel more
        logger.info(
            "Adding %s %s. %s rows and %s columns get their first.",
            f"{added:,}",
            "cells" if old.times is None else "events",
            len(whole.row_keys) - len(old.row_keys),
            len(whole.column_keys) - len(old.column_keys),
        )
        config = model.config.only(*counting_sections(), TableHeadings)
        config = config.replace(TableOptions, date_order=whole.date_order)
        yield counts_of(whole, model.specification.kind, config), added / len(whole.values)

    def _old_table(self) -> Table:
        model, events = self._model, self._record.events
        cells = model.filled_cells() if events is None else events
        return Table(
            _keys_with_cells(model.rows),
            _keys_with_cells(model.columns),
            cells["row"],
            cells["column"],
            cells["value"],
            times=None if events is None else events["time"],
        )

    def _read(self, new: Any, given: Config) -> Table:
        model = self._model
        reading = self._habits(given) | given.only(CountOptions, TableOptions)
        table = read_lines_like(model, new, reading.to_dict())
        if model.config.table.time and table.times is None:
            raise InputError(
                "The model learns from time. Say when the new events were, with --time COLUMN."
            )
        if not model.config.table.time and table.times is not None:
            raise InputError(
                "The model was trained without --time. Leave it out, or train on all the events."
            )
        if (given.counting.input or model.config.counting.input) == "baskets":
            return _numbered_after(model.rows, table)
        are_columns_new = (model.columns.find(table.column_keys) < 0).all()
        if are_columns_new and (model.rows.find(table.column_keys) >= 0).any():
            raise InputError(
                "The new table's columns are the model's rows. Swap them with --columns."
            )
        return table

    def _habits(self, given: Config) -> Config:
        """The next export of a log is written as the last one was."""
        stored = self._model.config.table
        habits = Config().replace(
            TableOptions, skip_bad_rows=stored.skip_bad_rows, keep_spaces=stored.keep_spaces
        )
        is_picked = given.table.columns or given.table.further_columns
        if is_picked or self._model.config[TableHeadings].headings:
            return habits
        return habits.replace(
            TableOptions, columns=stored.columns, time=stored.time, name_column=stored.name_column
        )


def _keys_with_cells(side: Side) -> list[str]:
    """Without the keys that only have features, which come after all others."""
    if not side.features:
        return list(side.keys)
    return list(side.keys[: np.flatnonzero(side.frequencies)[-1] + 1])


def _numbered_after(rows: Side, baskets: Table) -> Table:
    """Baskets are numbered by their lines, so new ones go on from the model's last."""
    last = max((int(key) for key in rows.keys if key.isdecimal()), default=0)
    keys = [str(last + int(key)) for key in baskets.row_keys]
    return dataclasses.replace(baskets, row_keys=keys)
