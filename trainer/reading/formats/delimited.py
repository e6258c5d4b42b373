"""Reads a delimited text file as batches of string columns, with their line numbers."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trainer.config.counting import TableOptions
from trainer.reading.cells.fields import Batch
from trainer.reading.cells.words import PADDING, is_word
from trainer.reading.formats import splitting
from trainer.reading.formats.grid import MAX_NOTE_ROWS, Grid
from trainer.reading.formats.headers import are_numbers
from trainer.reading.sources.files import suffix_of
from trainer.reading.sources.lines import LONGEST_LINE, TextFile, count_lines, split_lines

# Files with these are often written with no quoting at all.
_OFTEN_UNQUOTED = ("\t", " ", "|")
# A file is ragged if a smaller share of its first rows has the commonest width.
_MIN_EVENNESS = 0.5
_TAIL_CHARACTERS = 1 << 14


class DelimitedFile(Grid):
    """A CSV, TSV or similar file.

    Arrow parses every chunk in which each line is a full row. The csv module, ten times slower,
    takes the others: it copes with padding and blank lines, and knows the line of a fault.
    """

    delimiter: str

    def __init__(self, file: TextFile, options: TableOptions) -> None:
        self.file = file
        self.decimal = options.decimal
        self.delimiter = options.separator or _find_delimiter(file, options.decimal)
        self._options = options
        self._dialect = {"quoting": csv.QUOTE_MINIMAL, "skipinitialspace": not options.keep_spaces}
        self._trims = not options.keep_spaces
        splitting.check_field_counts(file.sample, self.delimiter, file.origins.where, 1)
        last_lines, line_count = self._scan()
        head, _ = splitting.split_rows(file.sample, self.delimiter, **self._dialect)
        first_of_tail = line_count - len(last_lines) + 1
        tail, _ = splitting.split_rows(last_lines, self.delimiter, first_of_tail, **self._dialect)
        super().__init__(file.name, file.origins, head, tail)

    def checked(self) -> Self:
        """Refuses a file of ragged lines, or with a short first line that is not R's header."""
        if self._evenness < _MIN_EVENNESS:
            self._as_batch(self.head)
        line, first = self.head[0]
        is_short = len(first) < self.width and self.below(len(first))
        if is_short and not (self._lacks_corner and self._has_row_names()):
            raise self.uneven(line, first)
        return self

    def _has_row_names(self) -> bool:
        if self._options.header is False or self._options.row_names is not None:
            return self._options.header is not False and bool(self._options.row_names)
        line, first = self.head[0]
        columns = [self.below(position) for position in range(self.width)]
        if len(set(columns[0])) < len(columns[0]) or not all(map(is_word, first)):
            return False
        if self.file.sample[line - 1].startswith('"'):
            return True
        # An unquoted decimal comma also makes one field too many.
        is_whole = [all(map(str.isdecimal, column)) for column in columns]
        may_be_decimals = self.delimiter == "," and any(map(all, itertools.pairwise(is_whole)))
        return not may_be_decimals and (is_whole[0] or len(first) > 2)

    def _scan(self) -> tuple[list[str], int]:
        """Settles what quotes mean in the whole file, since a stray one can swallow many rows.

        Returns:
            The last lines, after any that may end a quoted field, and the number of all lines.
        """
        mark = re.escape(self.delimiter)
        spaces_in_quotes = rf'(?m)(^|{mark})"( [^"]*|[^"]* )"({mark}|\r?$)'
        quotes_spaces = is_irregular = False
        tail, line_count = "", 0
        for chunk in self.file.chunks():
            line_count += count_lines(chunk)
            tail = (tail + chunk[-_TAIL_CHARACTERS:])[-_TAIL_CHARACTERS:]
            if '"' in chunk and len(self.delimiter) == 1:
                quotes_spaces = quotes_spaces or _search(spaces_in_quotes, chunk)
                if self.delimiter in _OFTEN_UNQUOTED:
                    is_irregular = is_irregular or not self._is_plainly_quoted(chunk)
        if is_irregular and not self._follows_quoting():
            self._dialect["quoting"] = csv.QUOTE_NONE
        elif quotes_spaces:  # they are meant
            self._trims = False
        last_lines = list(split_lines(tail))[len(tail) == _TAIL_CHARACTERS :][-MAX_NOTE_ROWS:]
        closed = itertools.takewhile(lambda line: line.count('"') % 2 == 0, reversed(last_lines))
        return list(closed)[::-1], line_count

    def _follows_quoting(self) -> bool:
        left: list[str] = []
        for chunk in self.file.chunks():
            if left or '"' in chunk:
                _, left = self._split([*left, *split_lines(chunk)], 1)
            if sum(map(len, left)) > LONGEST_LINE:
                break
        return not left

    def _batches(self, start: int) -> Iterator[Batch]:
        line = start
        left: list[str] = []  # the lines of a row that runs on into the next chunk
        for chunk in self.file.chunks(start - 1):
            line_count = count_lines(chunk)
            if line + line_count > self._end:
                line_count = max(int(self._end) - line, 0)
                chunk = "".join(itertools.islice(split_lines(chunk), line_count))
            columns = None if left else self._parse_regular(chunk, line_count)
            if columns:
                lines = np.arange(line, line + line_count)
            else:
                rows, left = self._split([*left, *split_lines(chunk)], line - len(left))
                columns, lines = self._as_batch(rows)
            line += line_count
            yield list(map(_trimmed, columns)) if self._trims else columns, lines
            if sum(map(len, left)) > LONGEST_LINE:
                break
        if left:
            raise splitting.unclosed_quote(self.where(line - len(left)))

    def _split(self, lines: list[str], first_line: int) -> tuple[list[splitting.Row], list[str]]:
        splitting.check_field_counts(lines, self.delimiter, self.file.origins.where, first_line)
        return splitting.split_rows(lines, self.delimiter, first_line, strict=True, **self._dialect)

    def _parse_regular(self, chunk: str, line_count: int) -> list[pa.Array] | None:
        """Returns a chunk's columns by Arrow, or `None` unless each line is one full row."""
        is_quoted = self._dialect["quoting"] != csv.QUOTE_NONE and '"' in chunk
        if len(self.delimiter.encode()) > 1 or (is_quoted and not self._is_plainly_quoted(chunk)):
            return None
        if self.delimiter == " " and _search(r"(?m)^ |  | \r?$", chunk):
            return None
        data = chunk.encode()
        names = [str(index) for index in range(self.width)]
        types = dict.fromkeys(names, pa.string())
        with contextlib.suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, quote_char=is_quoted and '"'),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
            )
            if len(table) == line_count:
                return [cells.combine_chunks() for cells in table]
        return None

    def _is_plainly_quoted(self, chunk: str) -> bool:
        """Whether each quote that opens a field closes it on its line, with no padding before."""
        mark = re.escape(self.delimiter)
        padding = " *" if self._trims and self.delimiter != " " else ""
        field = rf'("([^"\r\n]|"")*"|{padding}([^" {mark}\r\n][^{mark}\r\n]*)?)'
        return _search(rf"^({field}[{mark}\r\n])*{field}$", chunk)


def _trimmed(cells: pa.Array) -> pa.Array:
    """Most columns hold no space at all, which their bytes show far sooner than a trim."""
    data = bytes(cells.buffers()[2] or b"")
    return pc.utf8_trim(cells, PADDING) if b" " in data or b"\xa0" in data else cells


def _search(pattern: str, text: str) -> bool:
    """RE2 takes linear time, and little of it."""
    return pc.match_substring_regex(text, pattern).as_py()


def _find_delimiter(file: TextFile, decimal: str | None) -> str:
    is_named_table = suffix_of(file.name) in (".csv", ".tsv")
    marks = [mark for mark in splitting.DELIMITERS if not (mark == " " and is_named_table)]
    choices = [marks]
    if decimal == "comma" and not any('"' in line for line in file.sample):  # it comes last
        is_one_column = are_numbers([line.strip() for line in file.sample])
        choices = [[mark for mark in marks if mark != ","], [] if is_one_column else [","]]
    found = (
        splitting.find_delimiter(file.sample, splitting.evenness, each) for each in choices if each
    )
    return next(filter(None, found), "\t")  # a tab splits nothing in a table of one column
