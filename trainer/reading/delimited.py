"""Reads a delimited text file as batches of string columns, with their line numbers."""

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trainer.errors import InputError
from trainer.reading import sniffing
from trainer.reading.lines import TextFile, count_lines, split_lines
from trainer.reading.options import TableOptions

Batch = tuple[list[pa.Array], np.ndarray]
"""Columns of equal length, and the number of the line or record that each row came from."""

LISTS_ADVICE = (
    "If a line is a basket of columns, give --input baskets; if it is a row and then its columns, "
    "--input lists; if it is prose, --input text."
)
_BATCH_CELLS = 1 << 18
_BATCH_CHARACTERS = 1 << 23


class DelimitedFile:
    """A CSV, TSV or similar file.

    Arrow parses every chunk in which a line is a full row. The csv module, ten times slower,
    takes the others: it copes with padding and blank lines, and knows the line of a fault.

    Attributes:
        delimiter: what separates the fields.
        width: the number of fields in a row.
        head: the first rows below any title, with their line numbers.
        first_line: the file's, without its end.
    """

    def __init__(self, file: TextFile, options: TableOptions) -> None:
        self._file, self.name, self.where = file, file.name, file.where
        self.decimal = options.decimal
        lines = file.sample()
        candidates = ["\t", "::", ";", ",", "|", " "]
        if options.decimal == "comma":  # then only a quoted number can stand between commas
            candidates = [mark for mark in candidates if mark != "," or '"' in "".join(lines)]
        if file.suffix in (".csv", ".tsv"):
            candidates.remove(" ")
        self.delimiter = options.separator or sniffing.find_delimiter(lines, candidates)
        self._quoted, self._multiline, self._trim = True, False, not options.keep_spaces
        self._skip_padding = self._trim
        with self._named_errors():
            self._inspect_quotes()
            rows = list(self._split(lines, 1))
        self.width, self._evenness = sniffing.usual_width(rows)
        self.head = rows[sniffing.count_title_rows(rows, self.width) :]
        if not self.width or not self.head:
            raise InputError(f"{self.name} is empty.")
        self.first_line = lines[0].rstrip("\r\n")
        self.starts_quoted = lines[self.head[0][0] - 1].startswith('"')

    def batches(self, skip_header: bool) -> Iterator[Batch]:
        """Every row from the first of `head`, or from the second. Blank lines are left out."""
        if len(self.head) <= skip_header:
            return
        line = self.head[skip_header][0]
        with self._named_errors():
            if self._multiline:
                yield from self._gather(self._split(self._file.lines(line - 1), line))
                return
            for chunk in self._file.chunks(line - 1):
                count = count_lines(chunk)
                if columns := self._parse_regular(chunk, count):
                    yield self._trimmed(columns), np.arange(line, line + count)
                else:
                    yield from self._gather(self._split(split_lines(chunk), line))
                line += count

    def refuse_ragged(self) -> None:
        """Refuse a file whose lines have all sorts of lengths, before its columns are discussed."""
        for line, fields in self.head if self._evenness < 0.5 else ():
            if len(fields) != self.width and sniffing.filled(fields):
                self._mend(line, list(fields))

    def uneven(self, line: int, fields: list[str]) -> InputError:
        return InputError(
            f"{self.where(line)}: {len(fields)} field(s) where other lines have {self.width}, "
            f"split at {self.delimiter!r}: {self.delimiter.join(fields)[:50]!r}. Correct the line, "
            f"or give --delimiter or --decimal. {LISTS_ADVICE}"
        )

    def _split(self, lines: Iterable[str], start: int) -> Iterator[sniffing.Row]:
        return sniffing.split_rows(lines, self.delimiter, self._quoted, self._skip_padding, start)

    def _trimmed(self, columns: list[pa.Array]) -> list[pa.Array]:
        return [pc.utf8_trim(cells, " \u00a0") for cells in columns] if self._trim else columns

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise InputError(f"{self.name} is not a table: {error}. Check --delimiter.") from error

    def _inspect_quotes(self) -> None:
        """Settle what quotes mean in this file, since one stray quote can swallow many rows."""
        mark = re.escape(self.delimiter)
        protected = rf'(?m)(^|{mark})"( [^"]*|[^"]* )"({mark}|\r?$)'
        is_simple, has_protected = True, False
        for chunk in self._file.chunks():
            if (last := chunk.rfind('"')) < 0:
                continue
            if len(self.delimiter) > 1:
                self._quoted = False
                return
            chunk = chunk[: chunk.find("\n", last) + 1 or None]  # often only a header is quoted
            is_simple = is_simple and self._count_rows(split_lines(chunk))[0] == count_lines(chunk)
            has_protected = has_protected or pc.match_substring_regex(chunk, protected).as_py()
        if not is_simple:
            rows, last_line = self._count_rows(self._file.lines())
            if rows is None and self.delimiter in "\t |":  # often written with no quoting at all
                self._quoted = False
                return
            if rows is None:
                raise InputError(
                    f"{self.where(last_line + 1)}: a quote is not closed at the end of its field. "
                    'Quote the whole field, and write a quote inside it as "".'
                )
            self._multiline = last_line > rows
        self._trim = self._trim and not has_protected  # spaces inside quotes are meant

    def _count_rows(self, lines: Iterable[str]) -> tuple[int | None, int]:
        """The number of rows, or `None` at a stray quote; and the last line of a whole row."""
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        rows = last_line = 0
        try:
            for _ in reader:
                rows, last_line = rows + 1, reader.line_num
        except csv.Error:
            return None, last_line
        return rows, last_line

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
        batch, size = [], 0
        for row in rows:
            if len(row[1]) == self.width or self._mend(*row):
                batch.append(row)
                size += len("".join(row[1]))
                if size > _BATCH_CHARACTERS or len(batch) * self.width > _BATCH_CELLS:
                    yield self._as_batch(batch)
                    batch, size = [], 0
        if batch:
            yield self._as_batch(batch)

    def _as_batch(self, rows: list[sniffing.Row]) -> Batch:
        lines, fields = zip(*rows, strict=True)
        columns = [pa.array(cells, pa.string()) for cells in zip(*fields, strict=True)]
        return self._trimmed(columns), np.array(lines)

    def _mend(self, line: int, fields: list[str]) -> bool:
        """Cut a row's trailing delimiters, and say whether it holds anything."""
        if not sniffing.filled(fields):
            return False
        if len(fields) < self.width or sniffing.filled(fields[self.width :]):
            raise self.uneven(line, fields)
        del fields[self.width :]
        return True
