"""Reads a workbook's table, from one sheet or several, as the text table it would be saved as."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells import PADDING, is_word
from trainer.reading.fields import Batch
from trainer.reading.grid import MAX_NOTE_ROWS, Grid
from trainer.reading.lines import Origins
from trainer.reading.workbooks import load_sheets
from trainer.store import PathLike

_HEAD_ROWS = 1000
_BATCH_ROWS = 1 << 16
# A sheet of one column and at most this many rows is a cover page.
_MAX_COVER_ROWS = 20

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

    def extend(self, other: "Sheet") -> None:
        """Appends the data of a sheet with the same headings, in any order."""
        self.all_rows = [row for row in self.all_rows if row[0] < self._end]
        self._end = float("inf")
        offset = self.all_rows[-1][0]
        self.origins.add(other.name, offset + 1)
        # Sorting both headers pairs their columns, also where a heading repeats.
        order = np.argsort(other.names, stable=True)[np.argsort(self.names, stable=True).argsort()]
        for columns, numbers in other.read(order.tolist(), header=True):
            rows = map(list, zip(*(cells.to_pylist() for cells in columns), strict=True))
            self.all_rows += zip((offset + numbers).tolist(), rows, strict=True)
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
    for name in later if is_headed else ():
        cells = sheets[name][1]
        is_copy = any(cells == sheets[earlier][1] for earlier in read)
        tops = ([_spell(cell, ".").strip() for cell in row] for row in cells[:MAX_NOTE_ROWS])
        if not is_copy and any(sorted(top) == sorted(sheet.names) for top in tops):
            other = Sheet(f"{path}, sheet {name!r}", *sheets[name], options)
            if sorted(other.names) == sorted(sheet.names):
                sheet.extend(other)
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


def _is_table(cells: list[list[Any]]) -> bool:
    return len(cells) > _MAX_COVER_ROWS or max(map(len, cells)) > 1


def _spell(cell: Any, decimal_mark: str) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal_mark)
