"""Opens a table that comes in many files.

Working out a layout costs as much as parsing thousands of rows, so small files that begin like
the one before them are read together.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO, TypeVar

import msgspec

from trainer.config.counting import TableOptions
from trainer.reading.cells.fields import Batch, repeated
from trainer.reading.cells.words import count_filled, has_digit
from trainer.reading.formats.columns import BATCH
from trainer.reading.formats.delimited import DelimitedFile
from trainer.reading.formats.headers import is_identifier_heading
from trainer.reading.formats.records import Records, open_records
from trainer.reading.sources.files import format_of, open_text
from trainer.reading.sources.folders import partitions_of
from trainer.reading.sources.lines import TextFile, count_lines, split_lines

Choice = TypeVar("Choice")

# Files below the first size are joined, until together they pass the second.
_SMALL_CHARACTERS = 1 << 20
_JOINED_CHARACTERS = 1 << 23
_LONGEST_HEADER = 1 << 12


def open_parts(
    parts: list[Any],
    encoding: str,
    options: TableOptions,
    choose: Callable[[Records, TableOptions], tuple[Choice, bool]],
) -> Iterator[tuple[Records, Choice, bool]]:
    """Yields the records of each part or of several joined ones, and what `choose` said of them.

    `choose` says which columns to read from some records, and whether they have a header.
    """
    waiting = parts[::-1]  # the next one is last
    while waiting:
        part = waiting.pop()
        records = open_records(part, encoding, options)
        partitions = partitions_of(part) if isinstance(part, str) else {}
        if added := {name: value for name, value in partitions.items() if not records.has(name)}:
            records = _Partitioned(records, added)
        columns, header = choose(records, options)
        yield records, columns, header
        if isinstance(records, DelimitedFile) and records.head[0][0] == 1:  # it has no title
            known = msgspec.structs.replace(options, delimiter=records.delimiter, header=header)
            while (joined := _JoinedFiles(waiting, records, header, encoding)).text:
                joined_records = DelimitedFile(joined, known).checked()
                yield joined_records, *choose(joined_records, known)


class _Partitioned(Records):
    """A file's records, and then a column for each `column=value` folder above it."""

    def __init__(self, file: Records, partitions: dict[str, str | None]) -> None:
        super().__init__(file.name, [*file.names, *partitions], file.origins, len(partitions))
        self.data_positions = file.data_positions
        self.is_grid, self.delimiter, self.decimal = file.is_grid, file.delimiter, file.decimal
        self._file = file
        self._constants = dict(zip(self.outer_positions, partitions.values(), strict=True))

    def read(self, positions: list[int], header: bool, batch_rows: int = BATCH) -> Iterator[Batch]:
        inner = self._inner(positions)
        for columns, lines in self._file.read(inner, header, batch_rows):
            cells = {at: repeated(value, len(lines)) for at, value in self._constants.items()}
            cells |= dict(zip(inner, columns, strict=True))
            yield [cells[position] for position in positions], lines

    def has_header(self, positions: list[int]) -> bool | None:
        return self._file.has_header(self._inner(positions))

    def pick(self, columns: Sequence[str]) -> tuple[list[int], bool]:
        """A folder's name proves no header."""
        positions, _ = super().pick(columns)
        inner = (x for x, at in zip(columns, positions, strict=True) if at not in self._constants)
        return positions, self._file.pick(list(inner))[1]

    def _inner(self, positions: list[int]) -> list[int]:
        return [position for position in positions if position not in self._constants] or [0]


class _JoinedFiles(TextFile):
    """Takes the next files off `waiting`, as long as they are small and laid out as `model` is."""

    def __init__(
        self, waiting: list[Any], model: DelimitedFile, header: bool, encoding: str
    ) -> None:
        super().__init__(waiting[-1] if waiting else "", encoding)
        texts: list[str] = []
        size = line_count = 0
        while (
            waiting
            and format_of(waiting[-1]) in (None, "delimited")
            and not partitions_of(waiting[-1])
        ):
            with open_text(waiting[-1], encoding) as stream:
                text = stream.read(_SMALL_CHARACTERS)
            first = split_lines(text[:_LONGEST_HEADER]).readline()
            if len(text) == _SMALL_CHARACTERS or not _is_alike(first, text, model, header):
                break
            path = waiting.pop()
            if texts:
                self.origins.add(path, line_count + 1)
                if header:  # an empty row keeps the numbers of the lines
                    text = model.delimiter * (model.width - 1) + "\n" + text[len(first) :]
            texts.append(text if text.endswith("\n") else text + "\n")
            size += len(text)
            line_count += count_lines(texts[-1])
            if size > _JOINED_CHARACTERS:
                break
        self.text = "".join(texts)

    def open(self) -> TextIO:
        return io.TextIOWrapper(io.BytesIO(self.text.encode()), "utf-8", newline="")


def _is_alike(first: str, text: str, model: DelimitedFile, header: bool) -> bool:
    """Whether a file has no note below, and the same header or else digits in the same fields."""
    last = text.rstrip("\r\n").rpartition("\n")[2].split(model.delimiter)
    if len(last) < model.width or count_filled(last) < min(2, model.width):
        return False
    fields = first.rstrip("\r\n").split(model.delimiter)
    model_fields = model.file.sample[0].rstrip("\r\n").split(model.delimiter)
    if header:
        return fields == model_fields
    if first.startswith(("#", "%")) or any(is_identifier_heading(f.strip('" ')) for f in fields):
        return False
    return list(map(has_digit, fields)) == list(map(has_digit, model_fields))
