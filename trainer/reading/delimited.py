"""Reads a delimited text file as batches of string columns, with their line numbers."""

import contextlib
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading import delimiters, splitting
from trainer.reading.cells import PADDING, count_filled
from trainer.reading.fields import Batch, as_batch
from trainer.reading.lines import TextFile, count_lines, split_lines
from trainer.reading.titles import count_title_rows

LISTS_ADVICE = (
    "If a line is a basket of columns, give --input baskets; if it is a row and then its columns, "
    "--input lists; if it is prose, --input text."
)
# Files with these are often written with no quoting at all.
_OFTEN_UNQUOTED = ("\t", " ", "|")
# A file is ragged if a smaller share of its first rows has the commonest width.
_MIN_EVENNESS = 0.5


class DelimitedFile:
    """A CSV, TSV or similar file.

    Arrow parses every chunk in which each line is a full row. `splitting`, ten times slower, takes
    the others: it copes with padding and blank lines, and knows the line of a fault.

    Attributes:
        name: its path or URL.
        where: names a line for a message.
        file_numbers: see `TextFile`.
        decimal: the decimal mark that the user gave, if any.
        delimiter: what separates the fields.
        width: the number of fields in a row.
        head: the first rows below any title, with their line numbers.
        first_line: the file's, without its end.
        starts_quoted: whether the first row of `head` begins with a quote.
    """

    def __init__(self, file: TextFile, options: TableOptions) -> None:
        self._file = file
        self.name = file.name
        self.where = file.where
        self.file_numbers = file.file_numbers
        self.decimal = options.decimal
        sample = file.sample()
        self.delimiter = options.separator or _find_delimiter(sample, file.suffix, options.decimal)

        is_simple, has_quotes, quotes_spaces = self._scan_quotes()
        if len(self.delimiter) > 1:
            quoted, self._multiline = not has_quotes, False
        elif is_simple:
            quoted, self._multiline = True, False
        else:
            quoted, self._multiline = self._judge_irregular_quotes()
        self._dialect = splitting.Dialect(self.delimiter, quoted, not options.keep_spaces)
        # Spaces inside quotes are meant.
        self._trims = not options.keep_spaces and not (quoted and quotes_spaces)

        with self._explaining_errors():
            rows = splitting.split_rows(sample, self._dialect)
        self.width, self._evenness = delimiters.usual_width(rows)
        self.head = rows[count_title_rows(rows, self.width) :]
        if not self.width or not self.head:
            raise InputError(f"{self.name} is empty.")
        self.first_line = sample[0].rstrip("\r\n")
        head_line, _ = self.head[0]
        self.starts_quoted = sample[head_line - 1].startswith('"')

    def batches(self, skip_header: bool) -> Iterator[Batch]:
        """Yields every row from the first of `head`, or from the second, without blank lines."""
        first_row = 1 if skip_header else 0
        if first_row >= len(self.head):
            return
        line, _ = self.head[first_row]
        with self._explaining_errors():
            if self._multiline:
                yield from self._parse_irregular(self._file.lines(line - 1), line)
                return
            for chunk in self._file.chunks(line - 1):
                line_count = count_lines(chunk)
                columns = self._parse_regular(chunk, line_count)
                if columns:
                    yield self._trimmed(columns), np.arange(line, line + line_count)
                else:
                    yield from self._parse_irregular(split_lines(chunk), line)
                line += line_count

    def refuse_ragged(self) -> None:
        """Refuses a file whose lines have all sorts of lengths, before its columns are chosen."""
        if self._evenness >= _MIN_EVENNESS:
            return
        for line, fields in self.head:
            if count_filled(fields):
                self._check_width(line, fields)

    def uneven(self, line: int, fields: list[str]) -> InputError:
        """Returns the error for a row that has too many or too few fields."""
        return InputError(
            f"{self.where(line)}: {len(fields)} field(s) where other lines have {self.width}, "
            f"split at {self.delimiter!r}: {self.delimiter.join(fields)[:50]!r}. Correct the line, "
            f"or give --delimiter or --decimal. {LISTS_ADVICE}"
        )

    def _scan_quotes(self) -> tuple[bool, bool, bool]:
        """Looks at the quotes of the whole file, since one stray quote can swallow many rows.

        Returns:
            Whether each line is one well-quoted row; whether there is any quote; and whether some
            quoted field begins or ends with a space.
        """
        delimiter = re.escape(self.delimiter)
        spaces_in_quotes = rf'(?m)(^|{delimiter})"( [^"]*|[^"]* )"({delimiter}|\r?$)'
        is_simple = True
        has_quotes = False
        quotes_spaces = False
        for chunk in self._file.chunks():
            last_quote = chunk.rfind('"')
            if last_quote < 0:
                continue
            has_quotes = True
            if len(self.delimiter) > 1:  # beside such a delimiter, quotes are ordinary characters
                break
            line_end = chunk.find("\n", last_quote)
            if line_end >= 0:  # often only a header is quoted
                chunk = chunk[: line_end + 1]
            if is_simple:
                rows, _ = splitting.count_rows(split_lines(chunk), self.delimiter)
                is_simple = rows == count_lines(chunk)
            if not quotes_spaces:
                quotes_spaces = pc.match_substring_regex(chunk, spaces_in_quotes).as_py()
        return is_simple, has_quotes, quotes_spaces

    def _judge_irregular_quotes(self) -> tuple[bool, bool]:
        """Returns whether quotes enclose fields, and whether some field holds a line break."""
        rows, last_line = splitting.count_rows(self._file.lines(), self.delimiter)
        if rows is not None:
            return True, last_line > rows
        if self.delimiter in _OFTEN_UNQUOTED:
            return False, False
        raise splitting.unclosed_quote(self.where(last_line + 1))

    def _parse_regular(self, chunk: str, line_count: int) -> list[pa.Array] | None:
        """Returns a chunk's columns by Arrow, or `None` unless each line is one full row."""
        if len(self.delimiter.encode()) > 1 or self._has_padding(chunk):
            return None
        data = chunk.encode()
        names = [str(index) for index in range(self.width)]
        quote = '"' if self._dialect.quoted else False
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(data) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, quote_char=quote),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != line_count:
            return None
        return [cells.combine_chunks() for cells in table]

    def _has_padding(self, chunk: str) -> bool:
        """Whether there are spaces that Arrow would take for fields, or that would hide a quote."""
        patterns = []
        if self.delimiter == " ":
            patterns = ["  ", "\n ", " \n", " \r"]
        elif self._dialect.skip_spaces and '"' in chunk:
            after_delimiter = [' "', "  "] if self._trims else [" "]
            patterns = [self.delimiter + spaces for spaces in after_delimiter]
        return chunk.startswith(" ") or any(pattern in chunk for pattern in patterns)

    def _parse_irregular(self, lines: Iterable[str], first_line: int) -> Iterator[Batch]:
        for rows in splitting.split_batches(lines, self._dialect, first_line):
            kept = []
            for row in rows:
                line, fields = row
                if len(fields) == self.width:
                    kept.append(row)
                elif count_filled(fields):
                    self._check_width(line, fields)
                    kept.append((line, fields[: self.width]))
            if kept:
                columns, line_numbers = as_batch(kept)
                yield self._trimmed(columns), line_numbers

    def _check_width(self, line: int, fields: list[str]) -> None:
        """A row may be wider than the table only by trailing delimiters."""
        if len(fields) < self.width or count_filled(fields[self.width :]):
            raise self.uneven(line, fields)

    def _trimmed(self, columns: list[pa.Array]) -> list[pa.Array]:
        if not self._trims:
            return columns
        return [pc.utf8_trim(cells, PADDING) for cells in columns]

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except splitting.SplitError as error:
            raise InputError(f"{self.name} is not a table: {error}. Check --delimiter.") from error


def _find_delimiter(sample: list[str], suffix: str, decimal: str | None) -> str:
    candidates = list(delimiters.DELIMITERS)
    # With a decimal comma, only a quoted number can stand between commas.
    if decimal == "comma" and not any('"' in line for line in sample):
        candidates.remove(",")
    if suffix in (".csv", ".tsv"):
        candidates.remove(" ")
    # A table of one column gets a tab, which splits nothing.
    return delimiters.find_delimiter(sample, delimiters.evenness, candidates) or "\t"
