"""Opens a table that comes in many files.

Working out a layout costs as much as parsing thousands of rows, so small files that begin like
the one before them are read together.
"""

import io
from collections.abc import Callable, Iterator
from typing import Any, TextIO, TypeVar

import msgspec

from trainer.config.counting import TableOptions
from trainer.reading.cells import count_filled, has_digit
from trainer.reading.delimited import DelimitedFile
from trainer.reading.files import format_of, open_text
from trainer.reading.headers import is_identifier_heading
from trainer.reading.lines import TextFile, count_lines, split_lines
from trainer.reading.records import Records, open_records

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
        records = open_records(waiting.pop(), encoding, options)
        columns, header = choose(records, options)
        yield records, columns, header
        if isinstance(records, DelimitedFile) and records.head[0][0] == 1:  # it has no title
            known = msgspec.structs.replace(options, delimiter=records.delimiter, header=header)
            while (joined := _JoinedFiles(waiting, records, header, encoding)).text:
                joined_records = DelimitedFile(joined, known).checked()
                yield joined_records, *choose(joined_records, known)


class _JoinedFiles(TextFile):
    """Takes the next files off `waiting`, as long as they are small and laid out as `model` is."""

    def __init__(
        self, waiting: list[Any], model: DelimitedFile, header: bool, encoding: str
    ) -> None:
        super().__init__(waiting[-1] if waiting else "", encoding)
        texts: list[str] = []
        size = line_count = 0
        while waiting and format_of(waiting[-1]) in (None, "delimited"):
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
