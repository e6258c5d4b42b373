"""Notes each line's document and period while a corpus is read."""

import array
import itertools
import logging
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading import text
from trainer.reading.report import shown
from trainer.usage.options import FILES, UseOptions
from trainer.usage.transcript import Calendar

_ROWS_AT_ONCE = 1 << 10

logger = logging.getLogger(__name__)


class Origins:
    """Without `--periods` and `--document` it reads as `reading.text` does, and notes nothing.

    Attributes:
        documents, periods: after `settle`, each line's document and each document's period.
    """

    def __init__(self, options: UseOptions, layout: TableOptions) -> None:
        self.options, self._layout = options, layout
        self.is_noting = options.periods is not None or options.document is not None
        self.calendar = Calendar()
        self._columns = {
            name: own
            for name in ("periods", "document")
            if (own := getattr(options, name)) not in (None, FILES)
        }
        self._input = ""  # the name of the one being read, under `--periods files`
        self._values: dict[str, int] = {}  # those of the periods' column, or the inputs' names
        self._places: list[tuple[Callable[[int], str], int]] = []  # where each first stands
        self._named: dict[tuple[str, int], int] = {}  # the documents, by their names and values
        self._of_lines, self._of_documents = array.array("i"), array.array("i")
        self._skipped = 0

    def read_text(self, paths: Sequence[Any], encoding: str, insisted: bool) -> Iterator[str]:
        if not self.is_noting:
            return text.text_pieces(paths, encoding, insisted)
        for name, column in self._columns.items():
            raise InputError(
                f"--{name} {column} names a column, but this is read as plain text. "
                f"Give --text-column, or --{name} files."
            )
        return self._each(paths, lambda own: text.text_pieces(own, encoding, insisted, self._piece))

    def read_column(self, sources: list[Any], column: str, encoding: str) -> Iterator[str]:
        if self.options.document == FILES:
            raise InputError("--document files is for plain text. For a table, name a column.")
        read = self._cells if self.is_noting else None
        return self._each(
            sources, lambda own: text.column_pieces(own, column, encoding, self._layout, read)
        )

    def settle(self) -> None:
        """Find the periods, once all the text has been read."""
        if not self.is_noting:
            return
        from trainer.usage.periods import reading as periods

        if self._skipped:
            named = " or ".join(map(repr, self._columns.values()))
            logger.warning("Left out %s rows with an empty %s.", f"{self._skipped:,}", named)
        values, column, cuts = list(self._values), self.options.periods, self.options.cuts
        order = self._layout.date_order
        of_values = np.arange(len(values))
        if column == FILES:
            self.calendar = Calendar(values, True)
        elif column is not None and cuts is None:
            self.calendar, of_values = periods.of_values(values, column, order)
        elif column is not None and cuts is not None:
            edges = [cut.strip() for cut in cuts.split(",")]
            self.calendar, of_values = periods.of_spans(values, edges, column, order, self._where)
        self.periods = of_values[np.array(self._of_documents, np.int32)].astype(np.int32)
        self.documents = np.array(self._of_lines, np.int32)
        if self._named and column not in (None, FILES):
            self._join_documents()

    def _each(self, sources: Sequence[Any], read: Callable[[Any], Iterator[str]]) -> Iterator[str]:
        if self.options.periods != FILES:
            yield from read(sources)
            return
        from trainer.usage.periods.reading import inputs_by_period

        for self._input, source in inputs_by_period(sources).items():
            self._values[self._input] = len(self._values)
            yield from read([source])

    def _piece(self, file: str, piece: str) -> None:
        lines, value = piece.count("\n"), self._values.setdefault(self._input, 0)
        if self.options.document == FILES:
            self._note(file, value, lines)
        else:
            first = len(self._of_documents)
            self._of_lines.extend(range(first, first + lines))
            self._of_documents.extend(itertools.repeat(value, lines))

    def _cells(self, records: Any, positions: list[int], header: bool) -> Iterator[str]:
        more, is_named = (
            records.pick(list(self._columns.values())) if self._columns else ([], False)
        )
        for (flag, column), position in zip(self._columns.items(), more, strict=True):
            if position == positions[0]:
                raise InputError(f"--{flag} {column} is the text itself. Name another column.")
        batches = records.read([*more, *positions], header or is_named, _ROWS_AT_ONCE)
        for line, labels, cell in _labelled(records, batches):
            own = dict(zip(self._columns, labels, strict=True))
            if not cell.strip():
                cell, value = "", -1
            elif not all(labels):
                self._skip(records.where(line), self._columns[list(own)[labels.index("")]])
                continue
            else:
                value = self._values.setdefault(own.get("periods", self._input), len(self._values))
            if value == len(self._places):
                self._places.append((records.where, line))
            if value < 0:  # it has no words, and so needs no document of its own
                self._of_lines.append(0)
            else:
                self._note(own.get("document"), value, 1 + cell.count("\n") + cell.count("\r"))
            yield cell

    def _note(self, name: str | None, value: int, lines: int) -> None:
        new = len(self._of_documents)
        document = new if name is None else self._named.setdefault((name, value), new)
        if document == new:
            self._of_documents.append(value)
        self._of_lines.extend(itertools.repeat(document, lines))

    def _skip(self, place: str, column: str) -> None:
        if not self._layout.skip_bad_rows:
            raise InputError(
                f"{place}: the column {column!r} is empty. Fill it in, or give --skip-bad-rows."
            )
        self._skipped += 1

    def _where(self, value: int) -> str:
        where, line = self._places[value]
        return where(line)

    def _join_documents(self) -> None:
        """A document's rows may have several dates within one period."""
        joined: dict[tuple[str, int], int] = {}
        parts = zip((name for name, _ in self._named), self.periods.tolist(), strict=True)
        numbers = np.array([joined.setdefault(part, len(joined)) for part in parts], np.int32)
        self.documents = numbers[self.documents]
        self.periods = np.array([period for _, period in joined], np.int32)
        firsts: dict[str, int] = {}
        if split := {name: 0 for name, own in joined if firsts.setdefault(name, own) != own}:
            logger.warning(
                "%s documents, such as %s, lie in several periods. Each part counts as one.",
                *(f"{len(split):,}", shown(next(iter(split)))),
            )


def _labelled(records: Any, batches: Iterator[Any]) -> Iterator[tuple[int, list[str], str]]:
    """Each record's number, its labels without spaces around them, and its text."""
    from trainer.reading.fields import as_keys
    from trainer.reading.records import as_lists

    for (*labels, cells), lines in batches:
        place = records.place(lines)
        columns = [as_keys(own, place).to_pylist() for own in labels]
        for line, words, *own in zip(lines.tolist(), as_lists(cells, place), *columns, strict=True):
            yield line, [unicodedata.normalize("NFC", x.strip()) for x in own], " ".join(words)
