"""Notes each line's document and period while a corpus is read."""

import array
import collections
import functools
import logging
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.report import shown
from trainer.reading.text import streaming
from trainer.reading.text.tokens import WordRules
from trainer.usage.options import FILES, UseOptions
from trainer.usage.transcript import FEWEST_DOCUMENTS, Calendar

_BATCH_ROWS = 1024

logger = logging.getLogger(__name__)


class Origins(NamedTuple):
    """Where a text's lines come from: each line's document, and each document's period."""

    calendar: Calendar
    documents: np.ndarray
    periods: np.ndarray


class OriginReader:
    """Reads a text as `streaming` does, and notes what `--periods` and `--document` ask for.

    While it reads, a document has only a label: its value in the periods' column, or the name of
    its input. `finish` turns the labels into periods.
    """

    def __init__(self, options: UseOptions, layout: TableOptions, rules: WordRules) -> None:
        self._options = options
        self._layout = layout
        self._rules = rules
        flags = {"--periods": options.periods, "--document": options.document}
        self._columns = {flag: name for flag, name in flags.items() if name not in (None, FILES)}
        self._input_name = ""  # of the one being read, under `--periods files`
        self._labels: dict[str, int] = {}
        self._label_places: list[Callable[[], str]] = []  # each says where a label first stands
        self._named_documents: dict[tuple[str, int], int] = {}  # by name and label
        # For each cell, or piece of a file: its document, and its number of lines.
        self._part_documents = array.array("i")
        self._part_lines = array.array("i")
        self._document_labels = array.array("i")
        self._file_sizes: collections.Counter[int] = collections.Counter()  # by document
        self._skipped_rows = 0

    def read_text(self, paths: Sequence[Any], encoding: str, insisted: bool) -> Iterator[str]:
        """The pieces of plain text files. See `reading.text.streaming.text_pieces`."""
        if self._columns:
            flag, column = next(iter(self._columns.items()))
            raise InputError(
                f"{flag} {column} names a column, but this is read as plain text. "
                f"Give --text-column, or {flag} files."
            )

        def read(inputs: Any) -> Iterator[str]:
            return streaming.text_pieces(inputs, encoding, insisted, self._rules, self._note_piece)

        return self._read_inputs(paths, read)

    def read_column(self, sources: list[Any], column: str, encoding: str) -> Iterator[str]:
        """The pieces of a table's text column. See `reading.text.streaming.column_pieces`."""
        if self._options.document == FILES:
            raise InputError("--document files is for plain text. For a table, name a column.")

        def read(inputs: Any) -> Iterator[str]:
            return streaming.column_pieces(
                inputs,
                column,
                encoding,
                self._layout,
                self._rules,
                self._read_cells,
                self._note_cells,
            )

        return self._read_inputs(sources, read)

    def finish(self) -> Origins:
        """Finds the periods, once all the text has been read."""
        if self._skipped_rows:
            columns = " or ".join(map(repr, self._columns.values()))
            logger.warning("Left out %s rows with an empty %s.", f"{self._skipped_rows:,}", columns)
        calendar, label_periods = self._find_periods()
        periods = label_periods[np.array(self._document_labels, np.int32)].astype(np.int32)
        documents = np.repeat(np.array(self._part_documents, np.int32), self._part_lines)
        origins = Origins(calendar, documents, periods)
        if self._file_sizes and self._options.document is None:
            sizes = np.array([self._file_sizes[file] for file in range(len(periods))])
            return _split_large_files(origins, sizes)
        if self._named_documents and self._options.periods not in (None, FILES):
            return _join_documents(origins, [name for name, _ in self._named_documents])
        return origins

    def _find_periods(self) -> tuple[Calendar, np.ndarray]:
        """The periods, and the index of each label's."""
        from trainer.usage.periods import reading

        labels = list(self._labels)
        column = self._options.periods
        date_order = self._layout.date_order
        if column is None:
            return Calendar(), np.arange(len(labels))
        if column == FILES:
            return Calendar(labels, period_order=True), np.arange(len(labels))
        if self._options.cuts is None:
            return reading.of_values(labels, column, date_order)
        cuts = [cut.strip() for cut in self._options.cuts.split(",")]
        return reading.of_spans(labels, cuts, column, date_order, self._first_place)

    def _first_place(self, label: int) -> str:
        return self._label_places[label]()

    def _read_inputs(
        self, sources: Sequence[Any], read: Callable[[Any], Iterator[str]]
    ) -> Iterator[str]:
        """Reads the sources together or, if each is a period, one at a time."""
        if self._options.periods != FILES:
            yield from read(sources)
            return
        from trainer.usage.periods.reading import inputs_by_period

        for name, source in inputs_by_period(sources).items():
            self._input_name = name
            self._label_index(name)
            yield from read([source])

    def _note_piece(self, file: str, piece: str) -> None:
        label = self._label_index(self._input_name)
        self._note_document(file, label)
        self._part_lines.append(piece.count("\n"))
        self._file_sizes[self._named_documents[file, label]] += len(piece)

    def _note_cells(self, texts: list[str]) -> None:
        self._part_lines.extend(1 + cell.count("\n") for cell in texts)

    def _read_cells(self, records: Any, positions: list[int], header: bool) -> Iterator[str]:
        """Yields the text of each record, and notes its other columns."""
        label_positions: list[int] = []
        if self._columns:
            label_positions, is_named = records.pick(list(self._columns.values()))
            header = header or is_named
        for (flag, column), position in zip(self._columns.items(), label_positions, strict=True):
            if position == positions[0]:
                raise InputError(f"{flag} {column} is the text itself. Name another column.")

        batches = records.read([*label_positions, *positions], header, _BATCH_ROWS)
        for line, values, cell in _labelled_cells(records, batches):
            if not cell.strip():  # it has no words, and so needs no document of its own
                self._part_documents.append(0)
                yield ""
            elif not all(values):
                empty_column = list(self._columns.values())[values.index("")]
                self._skip_row(records.where(line), empty_column)
            else:
                by_flag = dict(zip(self._columns, values, strict=True))
                label = self._label_index(by_flag.get("--periods", self._input_name))
                if label == len(self._label_places):
                    self._label_places.append(functools.partial(records.where, line))
                self._note_document(by_flag.get("--document"), label)
                yield cell

    def _label_index(self, label: str) -> int:
        return self._labels.setdefault(label, len(self._labels))

    def _note_document(self, name: str | None, label: int) -> None:
        """Gives the next part to the document of this name, or to a new one if there is none."""
        document = new_document = len(self._document_labels)
        if name is not None:
            document = self._named_documents.setdefault((name, label), new_document)
        if document == new_document:
            self._document_labels.append(label)
        self._part_documents.append(document)

    def _skip_row(self, place: str, column: str) -> None:
        if not self._layout.skip_bad_rows:
            raise InputError(
                f"{place}: the column {column!r} is empty. Fill it in, or give --skip-bad-rows."
            )
        self._skipped_rows += 1


def _split_large_files(origins: Origins, sizes: np.ndarray) -> Origins:
    """Makes each line a document in a period that has too few files, or is mostly one file.

    Args:
        origins: with a document for each file.
        sizes: `[files]`, in characters.
    """
    is_split = np.zeros(len(sizes), bool)
    for period in range(len(origins.calendar)):
        is_in_period = origins.periods == period
        period_sizes = sizes[is_in_period]
        is_split[is_in_period] = (
            len(period_sizes) < FEWEST_DOCUMENTS or 2 * period_sizes.max() > period_sizes.sum()
        )
    files = origins.documents
    starts_document = is_split[files] | (np.diff(files, prepend=-1) != 0)
    documents = np.cumsum(starts_document, dtype=np.int32) - 1
    return Origins(origins.calendar, documents, origins.periods[files[starts_document]])


def _join_documents(origins: Origins, names: list[str]) -> Origins:
    """Joins the documents that have one name and one period, as their rows' dates may differ."""
    joined: dict[tuple[str, int], int] = {}
    new_indices = [
        joined.setdefault((name, period), len(joined))
        for name, period in zip(names, origins.periods.tolist(), strict=True)
    ]

    first_periods: dict[str, int] = {}
    split = [name for name, period in joined if first_periods.setdefault(name, period) != period]
    if split:
        message = "%s documents, such as %s, lie in several periods. Each part counts as one."
        logger.warning(message, f"{len(set(split)):,}", shown(split[0]))

    documents = np.array(new_indices, np.int32)[origins.documents]
    periods = np.array([period for _, period in joined], np.int32)
    return Origins(origins.calendar, documents, periods)


def _labelled_cells(records: Any, batches: Iterator[Any]) -> Iterator[tuple[int, list[str], str]]:
    """Each record's number, its other values without spaces around them, and its text."""
    from trainer.reading.cells.fields import as_keys, as_lists

    for (*other_columns, text_column), lines in batches:
        place = records.place(lines)
        columns = [as_keys(column, place).to_pylist() for column in other_columns]
        texts = as_lists(text_column, place)
        for line, words, *values in zip(lines.tolist(), texts, *columns, strict=True):
            normalized = [unicodedata.normalize("NFC", value.strip()) for value in values]
            yield line, normalized, " ".join(words)
