"""The cells or events behind the model of a table, to which an update adds the new ones."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from trainer.component import feature_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, TableOptions
from trainer.config.options import Option
from trainer.counting.counts import Counts
from trainer.counting.forgotten import Forgotten
from trainer.counting.tables.erasing import erased
from trainer.counting.tables.joining import appended, joined, settled, unsettled
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import Space, open_space
from trainer.counting.tables.storing import counts_of
from trainer.errors import EmptyInputError, InputError
from trainer.jobs.updating.forgetting import find_forgotten
from trainer.jobs.updating.new_table import NewTableReader
from trainer.jobs.updating.stand_ins import without_replaced
from trainer.jobs.updating.stored_data import Extension, StoredData
from trainer.jobs.updating.trained_table import tested_table, trained_table
from trainer.model.factorization import Factorization
from trainer.model.record import Withheld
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
        reader = NewTableReader(model, self._record, given)
        lines = None
        if new is not None:
            with _saying_if_empty():
                lines = reader.lines(new, space)
        trained, tested = trained_table(model, space), tested_table(model, space, lines)
        forgotten = Forgotten()
        if self._forget:
            tables = [table for table in (trained, tested, lines) if table]
            forgotten = find_forgotten(model, self._forget, tables)
            trained = erased(trained, forgotten)
            tested, lines = (table and erased(table, forgotten) for table in (tested, lines))
        config = reader.counting_config(lines)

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

    def _joined(self, known: TableLines, new: TableLines, given: Config) -> TableLines:
        """Raises `EmptyInputError` if all the `new` lines are among the `known` ones."""
        whole = joined(known, new, given.table.overlap)
        is_discrete = self._model.config.likelihood.discrete
        if is_discrete and any(list(whole.lines.map("Checking the counts", _has_fractions))):
            raise InputError("The model is of whole counts, and some new ones are not. Round them.")
        return whole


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
