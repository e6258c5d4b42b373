"""Reads the table that an update adds, as the model's own was read."""

import dataclasses
from typing import Any

from trainer.component import counting_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, TableHeadings, TableOptions
from trainer.config.event_weights import spell_weights
from trainer.counting.fingerprints import Inputs, Source, of_table
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import Space
from trainer.counting.tables.summary import say_what_was_read
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.matching import picked_columns, read_lines_like
from trainer.model.record import Record
from trainer.model.side import Side


class NewTableReader:
    """Reads new lines for a model, and refuses those that do not go with its table.

    Args:
        record: the model's.
        given: the user's options for this update.
    """

    def __init__(self, model: Factorization, record: Record, given: Config) -> None:
        self._model = model
        self._record = record
        self._given = given

    def counting_config(self, new: TableLines | None) -> Config:
        """How the model's table was read, with any kinds of event or sessions that `new` adds."""
        config = self._model.config.only(*counting_sections(), TableHeadings)
        config = config.replace(TableOptions, events=self._events())
        if new is None or not self._given.table.session or config.table.session:
            return config
        headings = config[TableHeadings].headings
        if headings and "session" in new.headings:
            headings = headings | {"session": new.headings["session"]}
        config = config.replace(TableHeadings, headings=headings)
        return config.replace(TableOptions, session=self._given.table.session)

    def _events(self) -> str | None:
        """The model's `--events`, with any further kinds that this update weighs."""
        stored = self._model.config.table
        weights, more = stored.event_weights, self._given.table.event_weights
        for kind, weight in weights.items():
            if more.get(kind, weight) != weight:
                raise InputError(
                    f"The model's events have {kind}={weight:g}, and cannot be weighed again. "
                    "Keep that weight, or train on all the events."
                )
        if more.keys() <= weights.keys():
            return stored.events
        return spell_weights(weights | more)

    def lines(self, new: Any, space: Space) -> TableLines:
        """The lines of the files that the model has not had. Their `inputs` follow the model's.

        Raises:
            EmptyInputError: if there are none.
        """
        model, record = self._model, self._record
        inputs = Inputs.from_array(record.inputs)
        may_grow = record.is_dated or not model.specification.kind.absent_is_zero
        new = inputs.new_part_of(Source(new).without_blanks(), may_grow)
        lines = self._read(new, space)
        inputs = inputs.with_content(of_table(lines)).with_files(Source(new))
        say_what_was_read(lines)
        if self._takes_baskets():
            lines = _numbered_after(model.rows, lines)
        return dataclasses.replace(lines, inputs=inputs)

    def _read(self, new: Any, space: Space) -> TableLines:
        model = self._model
        reading = self._first_layout() | self._given.only(CountOptions, TableOptions)
        reading = reading.replace(TableOptions, events=self._events())
        table = read_lines_like(model, new, reading.to_dict(), space)
        if model.config.table.time and not table.is_dated:
            raise InputError(
                "The model learns from time. Say when the new events were, with --time COLUMN."
            )
        if not model.config.table.time and table.is_dated:
            raise InputError(
                "The model was trained without --time. Leave it out, or train on all the events."
            )
        if model.config.table.session and not table.has_sessions:
            raise InputError(
                "The model learns from sessions. Name their column in the new events, with "
                "--session COLUMN."
            )
        are_baskets = self._takes_baskets()
        are_columns_new = (model.columns.find(table.column_keys) < 0).all()
        if not are_baskets and are_columns_new and (model.rows.find(table.column_keys) >= 0).any():
            raise InputError(
                "The new table's columns are the model's rows. Swap them with --columns."
            )
        return table

    def _takes_baskets(self) -> bool:
        return (self._given.counting.input or self._model.config.counting.input) == "baskets"

    def _first_layout(self) -> Config:
        """The next export of a log is written as the last one was."""
        stored = self._model.config.table
        layout = Config().replace(
            TableOptions, skip_bad_rows=stored.skip_bad_rows, keep_spaces=stored.keep_spaces
        )
        is_picked = self._given.table.columns or self._given.table.further_columns
        if is_picked or self._model.config[TableHeadings].headings:
            return layout
        return layout | picked_columns(stored)


def _numbered_after(rows: Side, baskets: TableLines) -> TableLines:
    """Baskets are numbered by their lines, so new ones go on from the model's last."""
    last = max((int(key) for key in rows.keys if key.isdecimal()), default=0)
    keys = [str(last + int(key)) for key in baskets.row_keys]
    return dataclasses.replace(baskets, row_keys=keys)
