"""Works out the layout of a text table or a sheet, once, from its first and its last rows.

From the top there may be titles, a header, further header rows, the data, and notes. Where exports
are joined end to end, all that stands above the data recurs.
"""

import abc
import itertools
import logging
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.cells.fields import Batch, to_numpy
from trainer.reading.cells.words import PADDING, count_filled, has_digit, is_word
from trainer.reading.formats.columns import Records
from trainer.reading.formats.headers import are_numbers, is_header, order_of, resembles
from trainer.reading.formats.splitting import Row, usual_width
from trainer.reading.sources.lines import Origins

LISTS_ADVICE = (
    "If a line is a basket of columns, give --input baskets; if it is a row and then its columns, "
    "--input lists; if it is prose, --input text."
)
MAX_NOTE_ROWS = 30

_MAX_FURTHER_HEADERS = 3
# Keys are short. Among longer cells, a note cannot be told by its words.
_MAX_KEY_WORDS = 5
# As pandas and R write an index, and as they name it when they have read it back.
_INDEX_HEADINGS = ("", "Unnamed: 0", "...1")
_NOTE = re.compile(
    r"(?i)(sources?|notes?):|(exported|generated|downloaded|printed)(:| (on|at|by|from) )|©"
    r"|\(?\d+ (row|record)(s|\(s\))?( [a-z]+)?[.)]?$|[-=+]{5}|```"
)
_RULER = re.compile(r"[-=:+ ]*---[-=:+ ]*")
_MISSPELLED_NUMBER = re.compile(r"\W*\d[\W\d]*|\W?[\d.,]+ ?\w{0,3}")

logger = logging.getLogger(__name__)


class Grid(Records):
    """Rows of text cells, of which `head` are the first and `tail` the last.

    Attributes:
        width: the number of fields in a row of data.
        head: the first rows that hold anything, without titles and notes.
        has_index: whether the first column is headed as an unnamed index is.
    """

    is_grid = True

    def __init__(self, name: str, origins: Origins, head: list[Row], tail: list[Row]) -> None:
        self.width, self._evenness = usual_width(head)
        titles = count_title_rows(head, self.width)
        self.head = [row for row in head[titles:] if count_filled(row[1])]
        if not self.head:
            raise InputError(f"{name} is empty.")
        # Databases and Markdown underline the header.
        self.head[1:2] = [row for row in self.head[1:2] if not _RULER.fullmatch("".join(row[1]))]
        self._titles = [fields for _, fields in head[:titles]]
        self._header_rows = 1
        self._start = head[titles][0]
        self._end = self._find_end(tail)
        self.head = [row for row in self.head if row[0] < self._end]

        # R's `write.table` names every row, and writes no heading above those names.
        first = self.head[0][1]
        self._lacks_corner = len(first) == self.width - 1 and bool(self.below(len(first)))
        names = [""] * self._lacks_corner + first + [""] * self.width
        super().__init__(name, names[: self.width], origins)
        positions = self.data_positions
        while len(positions) > 1 and not (self.names[positions[-1]] or self.below(positions[-1])):
            positions.pop()
        self.has_index = self.names[0] in _INDEX_HEADINGS and len(positions) > 1
        if self.has_index and len(positions) > 2 and is_word(self.names[positions[-1]]):
            del positions[0]
        if self._end < np.inf:
            logger.info("%s and any below it are notes, not data.", self.where(int(self._end)))

    @abc.abstractmethod
    def _batches(self, start: int) -> Iterator[Batch]:
        """Yields every column of the rows from the number `start`, and before `_end`."""

    def batches(self, header: bool) -> Iterator[Batch]:
        """Yields every column of the data, with its empty rows."""
        skipped = self._header_rows if header else 0
        if skipped >= len(self.head):
            return
        above = self._titles + [fields for _, fields in self.head[:skipped]]
        recurring = [fields for fields in above if any(map(is_word, fields))]
        for batch in self._batches(self.head[skipped][0] if header else self._start):
            for fields in recurring:
                batch = _without_row(batch, fields)
            if header and self.width > 1:
                self._refuse_other_header(batch)
            if len(batch[1]):
                yield batch

    def read(self, positions: list[int], header: bool, batch_rows: int = 0) -> Iterator[Batch]:
        for batch in self.batches(header):
            columns, lines = batch if self._keeps_empty_rows else _without_row(batch, [])
            if len(lines):
                yield [columns[position] for position in positions], lines

    def below(self, position: int, skipped: int = 1) -> list[str]:
        """Returns a column's filled cells in `head`, without the first row and its repeats."""
        rows = (fields for _, fields in self.head[skipped:] if fields != self.head[0][1])
        cells = (fields[position].strip() for fields in rows if position < len(fields))
        return list(filter(None, cells))

    def has_header(self, positions: list[int]) -> bool | None:
        return is_header([(self.names[position], self.below(position)) for position in positions])

    def skip_further_headers(self) -> None:
        # Such a row has words where the data has numbers, and nothing like the data's keys.
        count = 0
        for index, (_, fields) in enumerate(self.head[1:-1][:_MAX_FURTHER_HEADERS], 1):
            columns = [(cell.strip(), self.below(at, index + 1)) for at, cell in enumerate(fields)]
            units = [cell for cell, below in columns if cell and are_numbers(below)]
            has_key = any(has_digit(cell) and resembles(cell, below) for cell, below in columns)
            recurs = any(cell in below[_MAX_FURTHER_HEADERS:] for cell, below in columns)
            are_units = all(map(is_word, units)) and not any(
                map(_MISSPELLED_NUMBER.fullmatch, units)
            )
            if len(fields) != self.width or has_key or recurs or not are_units:
                break
            count = index if units or count else 0
        if count:
            self._header_rows = 1 + count
            line, fields = self.head[1]
            message = "%s: %d row(s) without a number, from %r, are taken for part of the header."
            logger.warning(message, self.where(line), count, ", ".join(fields)[:50])

    def uneven(self, line: int, fields: list[str]) -> InputError:
        """Returns the error for a row that has too many or too few fields."""
        return InputError(
            f"{self.where(line)}: {len(fields)} field(s) where other lines have {self.width}: "
            f"{(self.delimiter or '|').join(fields[:50])[:50]!r}. Correct the line, or give "
            f"--delimiter or --decimal. {LISTS_ADVICE}"
        )

    def _refuse_other_header(self, batch: Batch) -> None:
        """A joined export may order or spell its headings otherwise."""
        names = [name.lower() for name in self.names]
        # Pairs of words may hold `to,from`, and a matrix any of its columns' numbers.
        if not (self.width > 2 or order_of(*names)) or not all(map(is_word, names)):
            return
        columns, lines = batch
        is_heading = pc.is_in(pc.ascii_lower(columns[0]), pa.array(names))
        if is_heading.true_count:
            rows = zip(*(cells.filter(is_heading).to_pylist() for cells in columns), strict=True)
            for line, fields in zip(lines[to_numpy(is_heading)], rows, strict=True):
                if sorted(map(str.lower, fields)) == sorted(names):
                    raise InputError(
                        f"{self.where(line)} is another header, unlike the first. Give each "
                        "export as a file of its own, and name the columns with --columns."
                    )

    def _as_batch(self, rows: list[Row]) -> Batch:
        """Turns rows into columns. A row may be wider only by trailing delimiters."""
        kept = [row for row in rows if len(row[1]) == self.width or self._is_data(*row)]
        cells = list(itertools.islice(zip(*(row[1] for row in kept), strict=False), self.width))
        columns = [pa.array(column, pa.string()) for column in cells or [()] * self.width]
        return columns, np.array([line for line, _ in kept], np.int64)

    def _is_data(self, line: int, fields: list[str]) -> bool:
        """Whether a row of another width is data, or to be skipped. Refuses any other."""
        if not count_filled(fields) or fields in self._titles:
            return False
        if len(fields) > self.width and not count_filled(fields[self.width :]):
            return True
        if _NOTE.match(" ".join(fields).strip()):
            return False
        raise self.uneven(line, fields)

    def _find_end(self, tail: list[Row]) -> float:
        """The number of the first note below the data, if there is one."""
        data = [row for _, row in self.head[1:] if self._is_full(row) and not _NOTE.match(row[0])]
        keys = [row[0] for row in data]
        most_words = max((len(key.split()) for key in keys), default=_MAX_KEY_WORDS + 1)
        if self.width == 1 and not are_numbers(keys):
            return np.inf
        end = np.inf
        filled = [row for row in tail if row[0] >= self.head[0][0] and count_filled(row[1])]
        for (previous, _), (line, fields) in reversed(list(itertools.pairwise(filled))):
            text = " ".join(fields).strip()
            is_short = len(fields) < self.width
            may_be_note = is_word(fields[0]) and (is_short or most_words <= _MAX_KEY_WORDS)
            is_prose = " " in text and (len(fields) == 1 or len(fields[0].split()) > most_words)
            is_apart = line > previous + 1 and (is_short or count_filled(fields) == 1)
            # `Printed on Demand` may be a key, and is one beside a key of the rows above.
            is_pair = any(fields[1:2]) and any(row[1:2] == fields[1:2] for row in data)
            if may_be_note and not is_pair and _NOTE.match(text):
                end = line
            elif self._is_full(fields) and not (self.width == 1 and is_word(text)):
                break
            elif may_be_note and (is_prose or is_apart):
                end = line
        return end

    def _is_full(self, fields: list[str]) -> bool:
        has_width = len(fields) >= self.width and not count_filled(fields[self.width :])
        return has_width and count_filled(fields) >= min(2, self.width)


def count_title_rows(rows: list[Row], width: int) -> int:
    """Returns how many of the first rows of a table of this width stand above its header."""
    titles = 0
    for _, fields in rows:
        filled = count_filled(fields)
        # An empty row of the full width may be a matrix's first, unless a title precedes it.
        is_blank = not filled and (titles > 0 or len(fields) != width)
        is_comment = filled and fields[0].startswith(("#", "%")) and len(fields) != width
        if not (is_blank or is_comment or (width > filled == 1 and is_word(fields[0]))):
            break
        titles += 1

    # Notes of several fields are skipped only if a row of names, fuller than any of them, follows.
    most_filled = 0
    for index, (_, fields) in enumerate(rows[titles:MAX_NOTE_ROWS], titles):
        filled = count_filled(fields)
        names = filter(str.strip, fields)
        is_fuller = filled > most_filled or (index == titles + 1 and _is_below_groups(rows, index))
        if is_fuller and len(fields) == width and all(map(is_word, names)):
            titles = index
        most_filled = max(most_filled, filled)
    return titles


def _is_below_groups(rows: list[Row], index: int) -> bool:
    """Whether a row is headed as `customer,product` is, below other words that head groups."""
    above, fields = ([*row, "", ""][:2] for _, row in rows[index - 1 : index + 1])
    return bool(order_of(*fields)) and not has_digit("".join(above))


def _without_row(batch: Batch, fields: list[str]) -> Batch:
    """Drops the rows that hold these fields and then nothing."""
    columns, lines = batch
    is_same = np.ones(len(lines), bool)
    for cells, field in zip(columns, itertools.chain(fields, itertools.repeat("")), strict=False):
        is_same &= to_numpy(pc.equal(cells, field.strip(PADDING)))
        if not is_same.any():
            return batch
    return [cells.filter(~is_same) for cells in columns], lines[~is_same]
