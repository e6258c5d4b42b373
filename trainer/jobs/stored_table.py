"""The cells or events behind the model of a table, to which an update adds the new ones."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from trainer.component import counting_sections, feature_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, ResourceOptions, TableHeadings, TableOptions
from trainer.config.options import Option
from trainer.counting.fingerprints import Inputs, Source, of_table
from trainer.counting.joining import joined
from trainer.counting.tables import counts_of
from trainer.errors import EmptyInputError, InputError
from trainer.jobs.stored_data import Extension, StoredData
from trainer.jobs.trained_table import trained_table, with_tested
from trainer.model.factorization import Factorization
from trainer.model.matching import read_lines_like
from trainer.model.side import Side
from trainer.reading.table import Table
from trainer.store import PathLike

logger = logging.getLogger(__name__)


class StoredTable(StoredData):
    """The record that a model keeps of its table."""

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

    def unused(self, given: Config) -> Iterable[Option]:
        rest = given.replace(CountOptions, input=None, encoding=None)
        return rest.replace(ResourceOptions, threads=None).given(CountOptions, ResourceOptions)

    @contextlib.contextmanager
    def extended(self, new: Any, out: PathLike, given: Config) -> Iterator[Extension]:
        model = self._model
        trained = trained_table(model)
        try:
            whole = self._with_new(trained, new, given)
        except EmptyInputError as nothing:
            whole = with_tested(trained, model)
            is_rebuilt = model.data is None or given.given(*feature_sections())
            if whole is trained and not is_rebuilt:
                logger.info("%s There is nothing to add.", nothing)
                yield Extension()
                return
            logger.info("%s", nothing)

        added = max(len(whole.values) - len(trained.values), 0)  # returns may cancel more
        logger.info(
            "Adding %s %s. %s rows and %s columns get their first.",
            f"{added:,}",
            "cells" if trained.times is None else "events",
            len(whole.row_keys) - len(trained.row_keys),
            len(whole.column_keys) - len(trained.column_keys),
        )
        config = model.config.only(*counting_sections(), TableHeadings)
        config = config.replace(TableOptions, date_order=whole.date_order)
        counts = counts_of(whole, model.specification.kind, config)
        yield Extension(counts, added / len(whole.values))

    def _with_new(self, trained: Table, new: Any, given: Config) -> Table:
        """The model's table, the events that it was tested on, and the `new` lines.

        Raises:
            EmptyInputError: if none of those lines is new.
        """
        model = self._model
        inputs = Inputs.from_array(trained.inputs)
        may_grow = trained.times is not None or not model.specification.kind.absent_is_zero
        new = inputs.new_part_of(Source(new).without_blanks(), may_grow)
        lines = self._read(new, given)
        inputs = inputs.with_content(of_table(lines)).with_files(Source(new))
        if self._takes_baskets(given):
            lines = _numbered_after(model.rows, lines)

        whole = joined(with_tested(trained, model, lines), lines, given.table.overlap)
        if model.config.likelihood.discrete and (whole.values % 1).any():
            raise InputError("The model is of whole counts, and some new ones are not. Round them.")
        return dataclasses.replace(whole, inputs=inputs.to_array())

    def _read(self, new: Any, given: Config) -> Table:
        model = self._model
        reading = self._first_layout(given) | given.only(CountOptions, TableOptions)
        table = read_lines_like(model, new, reading.to_dict())
        if model.config.table.time and table.times is None:
            raise InputError(
                "The model learns from time. Say when the new events were, with --time COLUMN."
            )
        if not model.config.table.time and table.times is not None:
            raise InputError(
                "The model was trained without --time. Leave it out, or train on all the events."
            )
        are_baskets = self._takes_baskets(given)
        are_columns_new = (model.columns.find(table.column_keys) < 0).all()
        if not are_baskets and are_columns_new and (model.rows.find(table.column_keys) >= 0).any():
            raise InputError(
                "The new table's columns are the model's rows. Swap them with --columns."
            )
        return table

    def _takes_baskets(self, given: Config) -> bool:
        return (given.counting.input or self._model.config.counting.input) == "baskets"

    def _first_layout(self, given: Config) -> Config:
        """The next export of a log is written as the last one was."""
        stored = self._model.config.table
        layout = Config().replace(
            TableOptions, skip_bad_rows=stored.skip_bad_rows, keep_spaces=stored.keep_spaces
        )
        is_picked = given.table.columns or given.table.further_columns
        if is_picked or self._model.config[TableHeadings].headings:
            return layout
        return layout.replace(
            TableOptions, columns=stored.columns, time=stored.time, name_column=stored.name_column
        )


def _numbered_after(rows: Side, baskets: Table) -> Table:
    """Baskets are numbered by their lines, so new ones go on from the model's last."""
    last = max((int(key) for key in rows.keys if key.isdecimal()), default=0)
    keys = [str(last + int(key)) for key in baskets.row_keys]
    return dataclasses.replace(baskets, row_keys=keys)
