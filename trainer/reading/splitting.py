"""Splits lines of text into fields. Every reader of delimited text parses through this module.

`split_rows` and `split_batches` let a quoted field run over several lines, as RFC 4180 does.
`split_line` is for files whose lines stand each on its own, such as baskets and benchmarks.
"""

import contextlib
import csv
import dataclasses
import threading
from collections.abc import Iterable, Iterator

from trainer.errors import InputError
from trainer.reading.lines import LONGEST_LINE

Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its fields."""

# A batch ends when it passes either size.
_BATCH_CELLS = 1 << 18
_BATCH_CHARACTERS = 1 << 23
# The csv module takes a delimiter of one character. This one stands in for `::` and the like.
_UNIT_SEPARATOR = "\x1f"
_LIMIT_LOCK = threading.RLock()


class SplitError(ValueError):
    """Some text cannot be split: a quote is out of place, or a field is too long."""


@dataclasses.dataclass(frozen=True)
class Dialect:
    """How a file's fields are written.

    Attributes:
        delimiter: what separates them. If it is a space, a run of spaces is one delimiter.
        quoted: whether quotes enclose fields, or are ordinary characters.
        skip_spaces: whether spaces after a delimiter are padding.
    """

    delimiter: str
    quoted: bool = True
    skip_spaces: bool = True


def split_rows(lines: Iterable[str], dialect: Dialect) -> list[Row]:
    """Splits a few lines into rows, numbered from 1."""
    with _parsing():
        return list(_rows(lines, dialect, first_line=1))


def split_batches(lines: Iterable[str], dialect: Dialect, first_line: int) -> Iterator[list[Row]]:
    """Splits any number of lines into batches of rows, numbered from `first_line`."""
    rows = _rows(lines, dialect, first_line)
    while batch := _next_batch(rows):
        yield batch


def split_line(line: str, delimiter: str, strict: bool = False) -> list[str]:
    """Splits one line. Spaces may remain around the fields.

    Args:
        line: without its end.
        delimiter: if it is longer than one character, quotes are ordinary characters.
        strict: whether a quote that is out of place raises `SplitError`.
    """
    if '"' not in line or len(delimiter) > 1:
        return line.split(delimiter)

    def parse() -> list[str]:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=strict))

    try:
        return parse()  # few lines are worth the cost of raising the limit
    except csv.Error:
        with _parsing():
            return parse()


def count_rows(lines: Iterable[str], delimiter: str) -> tuple[int | None, int]:
    """Counts rows by the strict rules of quoting.

    Returns:
        The number of rows, or `None` if a quote is out of place; and the number of the line on
        which the last whole row ends.
    """
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = 0
    last_line = 0
    try:
        with _parsing():
            for _ in reader:
                rows += 1
                last_line = reader.line_num
    except SplitError:
        return None, last_line
    return rows, last_line


def unclosed_quote(where: str) -> InputError:
    """Returns the error for a quote that is out of place, in a line such as `a.csv, line 7`."""
    return InputError(
        f"{where}: a quote is not closed at the end of its field. "
        'Quote the whole field, and write a quote inside it as "".'
    )


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    """Lets a field hold a whole document, and turns the csv module's errors into `SplitError`.

    The csv module has one limit on a field's size for the whole process. So the block must not
    yield to a caller, who would find the limit changed.
    """
    with _LIMIT_LOCK:
        previous_limit = csv.field_size_limit()
        csv.field_size_limit(max(previous_limit, LONGEST_LINE))
        try:
            yield
        except csv.Error as error:
            raise SplitError(str(error)) from error
        finally:
            csv.field_size_limit(previous_limit)


def _rows(lines: Iterable[str], dialect: Dialect, first_line: int) -> Iterator[Row]:
    delimiter = dialect.delimiter
    if delimiter == " ":
        lines = (line.lstrip(" ").rstrip(" \r\n") + "\n" for line in lines)
    elif len(delimiter) > 1:
        lines = (line.replace(dialect.delimiter, _UNIT_SEPARATOR) for line in lines)
        delimiter = _UNIT_SEPARATOR
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.skip_spaces or delimiter == " ",
    )
    line_number = first_line
    for fields in reader:
        yield line_number, fields
        line_number = first_line + reader.line_num


def _next_batch(rows: Iterator[Row]) -> list[Row]:
    batch = []
    cells = 0
    characters = 0
    with _parsing():
        for row in rows:
            batch.append(row)
            fields = row[1]
            cells += len(fields) or 1  # a blank line takes memory too
            characters += len("".join(fields))
            if cells > _BATCH_CELLS or characters > _BATCH_CHARACTERS:
                break
    return batch
