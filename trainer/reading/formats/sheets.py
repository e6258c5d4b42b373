"""Reads a workbook's table, from one sheet or several, as the text table it would be saved as."""

import collections
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.fields import Batch
from trainer.reading.cells.words import PADDING, is_word
from trainer.reading.formats.grid import MAX_NOTE_ROWS, Grid
from trainer.reading.formats.splitting import Row
from trainer.reading.formats.workbooks import load_sheets
from trainer.reading.sources.lines import Origins
from trainer.store import PathLike

_HEAD_ROWS = 1000
_BATCH_ROWS = 1 << 16
# A sheet of one column and at most this many rows is a cover page.
_MAX_COVER_ROWS = 20
# Fewer rows may all stand in another sheet by chance.
_MIN_EXCERPT_ROWS = 3

_Tally = collections.Counter[tuple[str, ...]]

logger = logging.getLogger(__name__)


class Sheet(Grid):
    """A sheet whose cells are spelled as text.

    Attributes:
        all_rows: with any titles and notes, and with the data of the sheets that continue it.
    """

    def __init__(
        self, name: str, first_row: int, cells: list[list[Any]], options: TableOptions
    ) -> None:
        mark = "," if options.decimal == "comma" else "."
        padding = "" if options.keep_spaces else PADDING
        texts = (
            [cell.strip(padding) if type(cell) is str else _spell(cell, mark) for cell in row]
            for row in cells
        )
        self.all_rows = list(enumerate(texts, first_row))
        head, tail = self.all_rows[:_HEAD_ROWS], self.all_rows[-MAX_NOTE_ROWS:]
        super().__init__(name, Origins(name, "row"), head, tail)

    def data(self, names: list[str]) -> list[Row]:
        """Returns the rows below the header, with their columns in the order of these headings."""
        # Sorting both headers pairs their columns, also where a heading repeats.
        ranks = np.argsort(_folded(names), stable=True).argsort()
        order = np.argsort(_folded(self.names), stable=True)[ranks]
        rows: list[Row] = []
        for columns, numbers in self.read(order.tolist(), header=True):
            fields = map(list, zip(*(cells.to_pylist() for cells in columns), strict=True))
            rows += zip(numbers.tolist(), fields, strict=True)
        return rows

    def extend(self, name: str, rows: list[Row]) -> None:
        """Appends the `data` of the sheet `name`."""
        self.all_rows = [row for row in self.all_rows if row[0] < self._end]
        self._end = float("inf")
        offset = self.all_rows[-1][0]
        self.origins.add(name, offset + 1)
        self.all_rows += [(offset + number, fields) for number, fields in rows]
        self.head += [row for row in self.all_rows[:_HEAD_ROWS] if row[0] > offset]

    def _batches(self, start: int) -> Iterator[Batch]:
        rows = [row for row in self.all_rows if start <= row[0] < self._end]
        for first in range(0, len(rows), _BATCH_ROWS):
            yield self._as_batch(rows[first : first + _BATCH_ROWS])


def open_sheets(path: PathLike, encoding: str, options: TableOptions) -> Sheet:
    """Opens `options.sheet`, or else the first table and the other sheets with its headings."""
    sheets = load_sheets(path, encoding)
    if options.sheet is not None:
        by_name = {name.casefold().strip(): name for name in sheets}
        if not (picked := by_name.get(options.sheet.casefold().strip())):
            listed = ", ".join(map(repr, sheets))
            raise InputError(f"{path} has no sheet {options.sheet!r} with cells. It has {listed}.")
        sheets = {picked: sheets[picked]}
    if not sheets:
        raise InputError(f"{path} is empty.")

    first, *later = [name for name, (_, cells) in sheets.items() if _is_table(cells)] or sheets
    sheet = Sheet(str(path), *sheets[first], options)
    is_headed = options.header is not False and any(map(is_word, sheet.names))
    read = [first]
    headings = sorted(_folded(sheet.names))
    tallies: dict[str, _Tally] = {}
    for name in later if is_headed else ():
        tops = ([_spell(cell, ".") for cell in row] for row in sheets[name][1][:MAX_NOTE_ROWS])
        if not any(sorted(_folded(top)) == headings for top in tops):
            continue
        other = Sheet(f"{path}, sheet {name!r}", *sheets[name], options)
        if sorted(_folded(other.names)) != headings:
            continue
        tallies = tallies or {first: _tally(sheet.data(sheet.names))}
        data = other.data(sheet.names)
        if (tally := _tally(data)) not in tallies.values():  # else it is a copy, perhaps sorted
            if not options.time:  # a log's overlap is found by its times
                _refuse_excerpt(other.name, tally, tallies)
            sheet.extend(other.name, data)
            tallies[name] = tally
            read.append(name)
    # A text cell such as 2,5 must not turn the number 1.234 into a thousand.
    rows = (row for name in read for row in sheets[name][1])
    has_fractions = any(type(cell) is float and cell % 1 for row in rows for cell in row)
    sheet.decimal = options.decimal or ("point" if has_fractions else None)

    listed = ", ".join(map(repr, read))
    if others := [repr(name) for name in sheets if name not in read]:
        message = "Only the sheet %s of %s is read, and not %s. --sheet picks another."
        logger.warning(message, listed, path, ", ".join(others[:5]))
    elif len(read) > 1:
        logger.info("The sheets %s of %s are read as one table. --sheet picks one.", listed, path)
    return sheet


def _folded(names: list[str]) -> list[str]:
    return [name.strip().casefold() for name in names]


def _tally(rows: list[Row]) -> _Tally:
    return collections.Counter(tuple(fields) for _, fields in rows)


def _refuse_excerpt(name: str, rows: _Tally, earlier: dict[str, _Tally]) -> None:
    """Refuses a sheet that is a filtered copy of another, or that gathers the others."""
    for other, other_rows in earlier.items():
        part, whole = sorted([rows, other_rows], key=collections.Counter.total)
        # Rows that recur within a sheet, as ratings do, may well recur in the next.
        if len(part) >= max(_MIN_EXCERPT_ROWS, 0.8 * part.total()) and part <= whole:
            raise InputError(
                f"{name} repeats {part.total():,} rows of the sheet {other!r}, which would count "
                "twice. Pick one with --sheet, or save those to add up as separate files."
            )


def _is_table(cells: list[list[Any]]) -> bool:
    return len(cells) > _MAX_COVER_ROWS or max(map(len, cells)) > 1


def _spell(cell: Any, decimal_mark: str) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal_mark)
