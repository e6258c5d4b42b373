"""The cells or events behind the model of a table, to which an update adds the new ones."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from trainer.component import counting_sections, feature_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, TableHeadings, TableOptions
from trainer.config.event_weights import spell_weights
from trainer.config.options import Option
from trainer.counting.counts import Counts
from trainer.counting.fingerprints import Inputs, Source, of_table
from trainer.counting.forgotten import Forgotten
from trainer.counting.tables.erasing import erased
from trainer.counting.tables.joining import appended, joined, settled, unsettled
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import Space, open_space
from trainer.counting.tables.storing import counts_of
from trainer.counting.tables.summary import say_what_was_read
from trainer.errors import EmptyInputError, InputError
from trainer.jobs.forgetting import find_forgotten
from trainer.jobs.stand_ins import without_replaced
from trainer.jobs.stored_data import Extension, StoredData
from trainer.jobs.trained_table import tested_table, trained_table
from trainer.model.factorization import Factorization
from trainer.model.matching import picked_columns, read_lines_like
from trainer.model.record import Withheld
from trainer.model.side import Side
from trainer.store import PathLike

logger = logging.getLogger(__name__)


class StoredTable(StoredData):
    """The record that a model keeps of its table.

    Args:
        forget: the rows to erase from it, and from the new data.
    """

    noun = "a table"

    def __init__(self, model: Factorization, forget: Sequence[str]) -> None:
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
        self._forget = forget

    def unused(self, given: Config) -> Iterable[Option]:
        return given.replace(CountOptions, input=None, encoding=None).given(CountOptions)

    @contextlib.contextmanager
    def extended(self, new: Any, out: PathLike, given: Config) -> Iterator[Extension]:
        with open_space(given.resources) as space:
            extension = self._extension(new, given, space)
        yield extension

    def _extension(self, new: Any, given: Config, space: Space) -> Extension:
        """Reads the `new` data, erases the rows to forget, and joins what is left."""
        model = self._model
        lines = None
        if new is not None:
            with _saying_if_empty():
                lines = self._new_lines(new, given, space)
        trained, tested = trained_table(model, space), tested_table(model, space, lines)
        forgotten = Forgotten()
        if self._forget:
            tables = [table for table in (trained, tested, lines) if table]
            forgotten = find_forgotten(model, self._forget, tables)
            trained = erased(trained, forgotten)
            tested, lines = (table and erased(table, forgotten) for table in (tested, lines))
        config = self._counting_config(given, lines)

        keeps_its_test = new is None and model.part(Withheld) and len(trained.lines)
        if tested and keeps_its_test:
            counts = counts_of(trained.by_pair(), config, keeping=trained.shape)
            return Extension(counts, forgotten=forgotten, withheld=_as_withheld(tested, config))

        known = _with_tested(trained, tested, lines)
        whole = None
        if lines:
            with _saying_if_empty():
                whole = self._joined(known, lines, given)
        if whole is None:
            is_rebuilt = model.data is None or given.given(*feature_sections())
            if not (is_rebuilt or tested or forgotten):
                logger.info("There is nothing to add.")
                return Extension()
            # Training was not to know of the returns among the tested events.
            whole = settled(unsettled(known)) if tested else known.by_pair()

        config = config.replace(TableOptions, date_order=whole.date_order)
        whole = dataclasses.replace(whole, inputs=(lines or known).inputs)
        counts = counts_of(whole, config, keeping=known.shape)
        added = max(len(whole.lines) - len(trained.lines), 0)  # returns may cancel more
        if new is not None:
            _say_what_is_added(added, trained, counts)
        return Extension(counts, added / len(whole.lines), forgotten=forgotten)

    def _counting_config(self, given: Config, new: TableLines | None) -> Config:
        """How the model's table was read, with any kinds of event or sessions that `new` adds."""
        config = self._model.config.only(*counting_sections(), TableHeadings)
        config = config.replace(TableOptions, events=self._events(given))
        if new is None or not given.table.session or config.table.session:
            return config
        headings = config[TableHeadings].headings
        if headings and "session" in new.headings:
            headings = headings | {"session": new.headings["session"]}
        config = config.replace(TableHeadings, headings=headings)
        return config.replace(TableOptions, session=given.table.session)

    def _events(self, given: Config) -> str | None:
        """The model's `--events`, with any further kinds that this update weighs."""
        stored = self._model.config.table
        weights, more = stored.event_weights, given.table.event_weights
        for kind, weight in weights.items():
            if more.get(kind, weight) != weight:
                raise InputError(
                    f"The model's events have {kind}={weight:g}, and cannot be weighed again. "
                    "Keep that weight, or train on all the events."
                )
        if more.keys() <= weights.keys():
            return stored.events
        return spell_weights(weights | more)

    def _new_lines(self, new: Any, given: Config, space: Space) -> TableLines:
        """The lines of the files that the model has not had. Their `inputs` follow the model's.

        Raises:
            EmptyInputError: if there are none.
        """
        model, record = self._model, self._record
        inputs = Inputs.from_array(record.inputs)
        may_grow = record.events is not None or not model.specification.kind.absent_is_zero
        new = inputs.new_part_of(Source(new).without_blanks(), may_grow)
        lines = self._read(new, given, space)
        inputs = inputs.with_content(of_table(lines)).with_files(Source(new))
        say_what_was_read(lines)
        if self._takes_baskets(given):
            lines = _numbered_after(model.rows, lines)
        return dataclasses.replace(lines, inputs=inputs)

    def _joined(self, known: TableLines, new: TableLines, given: Config) -> TableLines:
        """Raises `EmptyInputError` if all the `new` lines are among the `known` ones."""
        whole = joined(known, new, given.table.overlap)
        is_discrete = self._model.config.likelihood.discrete
        if is_discrete and any(list(whole.lines.map("Checking the counts", _has_fractions))):
            raise InputError("The model is of whole counts, and some new ones are not. Round them.")
        return whole

    def _read(self, new: Any, given: Config, space: Space) -> TableLines:
        model = self._model
        reading = self._first_layout(given) | given.only(CountOptions, TableOptions)
        reading = reading.replace(TableOptions, events=self._events(given))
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
        return layout | picked_columns(stored)


@contextlib.contextmanager
def _saying_if_empty() -> Iterator[None]:
    """New data that adds nothing is no error."""
    try:
        yield
    except EmptyInputError as nothing:
        logger.info("%s", nothing)


def _with_tested(
    trained: TableLines, tested: TableLines | None, new: TableLines | None
) -> TableLines:
    """All that a model knows of its table, before the `new` lines are added."""
    known = trained
    if tested:
        logger.info("The %s events that the model was tested on join it.", f"{len(tested.lines):,}")
        known = appended(trained, tested)
    return without_replaced(known, new) if new and len(new.lines) and known.is_dated else known


def _say_what_is_added(lines: int, trained: TableLines, counts: Counts) -> None:
    logger.info(
        "Adding %s %s. %s rows and %s columns get their first.",
        f"{lines:,}",
        "events" if trained.is_ordered else "cells",
        len(counts.rows) - len(trained.row_keys),
        len(counts.columns) - len(trained.column_keys),
    )


def _as_withheld(tested: TableLines, config: Config) -> Withheld | None:
    if not len(tested.lines):
        return None
    counts = counts_of(tested.by_pair(), config)
    assert counts.history is not None
    return Withheld.of(counts.history, counts.rows, counts.columns, counts.guests)


def _has_fractions(lines: np.ndarray) -> bool:
    return bool((lines["value"] % 1).any())


def _numbered_after(rows: Side, baskets: TableLines) -> TableLines:
    """Baskets are numbered by their lines, so new ones go on from the model's last."""
    last = max((int(key) for key in rows.keys if key.isdecimal()), default=0)
    keys = [str(last + int(key)) for key in baskets.row_keys]
    return dataclasses.replace(baskets, row_keys=keys)
