"""Reads a delimited text file as batches of string columns, with their line numbers."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trainer.data.reading import sniffing
from trainer.data.reading.files import open_text, suffix_of
from trainer.data.reading.options import TableOptions
from trainer.errors import InputError
from trainer.store import PathLike

Batch = tuple[list[pa.Array], np.ndarray]
"""Columns of equal length, and the number of the line or record that each row came from."""

_CHUNK_CHARACTERS = 1 << 23
_CHUNK_CELLS = 1 << 18
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = 40
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")


def _chunks(stream: TextIO) -> Iterator[str]:
    while chunk := stream.read(_CHUNK_CHARACTERS):
        yield chunk + stream.readline()


class DelimitedFile:
    """A CSV, TSV or similar file.

    Arrow parses every chunk in which a line is a full row. The csv module, ten times slower,
    takes the others: it copes with padding and blank lines, and knows the line of a fault.

    Attributes:
        delimiter: what separates the fields.
        width: the number of fields in a row.
        head: the first rows below any title, with their line numbers.
    """

    def __init__(self, path: PathLike, encoding: str, options: TableOptions) -> None:
        if suffix_of(path) in _SPREADSHEETS:
            raise InputError(f"{path} is a spreadsheet. Save it as CSV first.")
        self.path, self._encoding = path, encoding
        with open_text(path, encoding) as stream:
            lines = stream.readlines(_SAMPLE_CHARACTERS) + list(
                itertools.islice(stream, _SAMPLE_LINES)
            )
        candidates = ["\t", "::", ";", ",", "|", " "]
        if options.decimal == "comma":  # then only a quoted number can stand between commas
            candidates = [mark for mark in candidates if mark != "," or '"' in "".join(lines)]
        if suffix_of(path) in (".csv", ".tsv"):
            candidates.remove(" ")
        self.delimiter = options.separator or sniffing.find_delimiter(lines, candidates)
        self._quoted, self._multiline, self._trim = True, False, not options.keep_spaces
        self._skip_padding = self._trim
        with self._named_errors():
            self._inspect_quotes()
            rows = list(self._split(lines, 1))
        self.width, _ = sniffing.usual_width(rows)
        self.head = rows[sniffing.count_title_rows(rows, self.width) :]
        if not self.width or not self.head:
            raise InputError(f"{path} is empty.")

    def batches(self, skip_header: bool) -> Iterator[Batch]:
        """Every row from the first of `head`, or from the second. Blank lines are left out."""
        if len(self.head) <= skip_header:
            return
        line = self.head[skip_header][0]
        with open_text(self.path, self._encoding) as stream, self._named_errors():
            for _ in range(line - 1):
                stream.readline()
            if self._multiline:
                yield from self._gather(self._split(stream, line))
                return
            for chunk in _chunks(stream):
                count = chunk.count("\n") + (chunk[-1] not in "\r\n")
                if "\r" in chunk:
                    count += chunk.count("\r") - chunk.count("\r\n")
                if columns := self._parse_regular(chunk, count):
                    yield self._trimmed(columns), np.arange(line, line + count)
                else:
                    yield from self._gather(self._split(io.StringIO(chunk, newline=""), line))
                line += count

    def _split(self, lines: TextIO | list[str], start: int) -> Iterator[sniffing.Row]:
        return sniffing.split_rows(lines, self.delimiter, self._quoted, self._skip_padding, start)

    def _trimmed(self, columns: list[pa.Array]) -> list[pa.Array]:
        return [pc.utf8_trim(cells, " \u00a0") for cells in columns] if self._trim else columns

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise InputError(f"{self.path} is not a table: {error}. Check --delimiter.") from error

    def _inspect_quotes(self) -> None:
        """Settle what quotes mean in this file, since one stray quote can swallow many rows."""
        with open_text(self.path, self._encoding) as stream:
            if not any('"' in chunk for chunk in _chunks(stream)):
                return
        if len(self.delimiter) > 1:
            self._quoted = False
            return
        rows = last_line = 0
        with open_text(self.path, self._encoding) as stream:
            reader = csv.reader(
                stream, delimiter=self.delimiter, skipinitialspace=True, strict=True
            )
            try:
                for _ in reader:
                    rows, last_line = rows + 1, reader.line_num
            except csv.Error as error:
                if self.delimiter in "\t |":  # such files are often written with no quoting at all
                    self._quoted = False
                    return
                raise InputError(
                    f"{self.path}, line {last_line + 1}: a quote is not closed at the end of its "
                    'field. Quote the whole field, and write a quote inside it as "".'
                ) from error
        self._multiline = last_line > rows
        mark = re.escape(self.delimiter)
        protected = rf'(?m)(^|{mark})"( [^"]*|[^"]* )"({mark}|\r?$)'
        with open_text(self.path, self._encoding) as stream:  # spaces inside quotes are meant
            self._trim = self._trim and not any(
                pc.match_substring_regex(chunk, protected).as_py() for chunk in _chunks(stream)
            )

    def _parse_regular(self, chunk: str, lines: int) -> list[pa.Array] | None:
        padding = []  # spaces that Arrow would take for fields, or that would hide a quote from it
        if self.delimiter == " ":
            padding = ["  ", "\n ", " \n", " \r"]
        elif self._skip_padding and '"' in chunk:
            padding = [self.delimiter + (' "' if self._trim else " "), self.delimiter + "  "]
        irregular = chunk[0] == " " or any(spaces in chunk for spaces in padding)
        if irregular or len(self.delimiter.encode()) > 1:
            return None
        data, names = chunk.encode(), [str(index) for index in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(data) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, quote_char=self._quoted and '"'),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        return [cells.combine_chunks() for cells in table] if len(table) == lines else None

    def _gather(self, rows: Iterator[sniffing.Row]) -> Iterator[Batch]:
        full = (row for row in rows if len(row[1]) == self.width or self._mend(*row))
        while batch := list(itertools.islice(full, _CHUNK_CELLS // self.width + 1)):
            lines, fields = zip(*batch, strict=True)
            columns = [pa.array(cells, pa.string()) for cells in zip(*fields, strict=True)]
            yield self._trimmed(columns), np.array(lines)

    def _mend(self, line: int, fields: list[str]) -> bool:
        """Cut a row's trailing delimiters, and say whether it holds anything."""
        if not sniffing.filled(fields):
            return False
        if len(fields) < self.width or sniffing.filled(fields[self.width :]):
            raise InputError(
                f"{self.path}, line {line}: {len(fields)} field(s) where other lines have "
                f"{self.width}, split at {self.delimiter!r}: {self.delimiter.join(fields)[:50]!r}. "
                "Correct the line, or give --delimiter."
            )
        del fields[self.width :]
        return True
