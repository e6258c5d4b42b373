"""Reads a workbook's first table as the text table that it would be saved as."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells import PADDING, count_filled
from trainer.reading.fields import Batch, as_batch
from trainer.reading.files import open_bytes
from trainer.reading.titles import count_title_rows
from trainer.store import PathLike

# calamine holds a whole sheet in memory, with the empty cells between the filled ones.
MAX_BYTES = 1 << 29
MAX_CELLS = 1 << 25

_HEAD_ROWS = 1000
_BATCH_ROWS = 1 << 16
# A sheet of one column and at most this many rows is a cover page.
_MAX_COVER_ROWS = 20
# In a sheet's XML, these find a cell's column letters and row number.
_DECLARED_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^<>]*(?<!/)><(?!/)')

logger = logging.getLogger(__name__)


class Sheet:
    """A sheet whose cells are spelled as text. It has the attributes of a `DelimitedFile`.

    Attributes:
        rows: every row, titles included, with its number.
    """

    delimiter = None

    def __init__(self, path: PathLike, options: TableOptions) -> None:
        self.name = str(path)
        first_row, cells = _load(path)
        self.decimal = options.decimal
        # A text cell such as 2,5 must not turn the number 1.234 into a thousand.
        if self.decimal is None and _has_fractions(cells):
            self.decimal = "point"

        mark = "," if self.decimal == "comma" else "."
        padding = "" if options.keep_spaces else PADDING
        self.rows = []
        for row_number, row in enumerate(cells, first_row):
            texts = [
                cell.strip(padding) if type(cell) is str else _spell(cell, mark) for cell in row
            ]
            self.rows.append((row_number, texts))

        self.width = len(cells[0])
        first_rows = self.rows[:_HEAD_ROWS]
        self.head = first_rows[count_title_rows(first_rows, self.width) :]
        if not any(count_filled(fields) for _, fields in self.head):
            raise InputError(f"{path} holds no table.")

    def where(self, row: int) -> str:
        """Names a row for a message."""
        return f"{self.name}, row {row}"

    def batches(self, skip_header: bool) -> Iterator[Batch]:
        """Yields every row from the first of `head`, or from the second."""
        skipped = 1 if skip_header else 0
        if skipped >= len(self.head):
            return
        first_wanted, _ = self.head[skipped]
        first_stored, _ = self.rows[0]
        for start in range(first_wanted - first_stored, len(self.rows), _BATCH_ROWS):
            yield as_batch(self.rows[start : start + _BATCH_ROWS])


def _has_fractions(cells: list[list[Any]]) -> bool:
    return any(type(cell) is float and cell % 1 for row in cells for cell in row)


def _spell(cell: Any, decimal_mark: str) -> str:
    if not isinstance(cell, float):  # a workbook has no other kind of number
        return str(cell)
    return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal_mark)


def _load(path: PathLike) -> tuple[int, list[list[Any]]]:
    """Returns the number of the first row that holds anything, and the cells from there on."""
    sheets = _filled_sheets(path)
    if not sheets:
        raise InputError(f"{path} is empty.")
    tables = [sheet for sheet in sheets if sheet.width > 1 or sheet.height > _MAX_COVER_ROWS]
    chosen = (tables or sheets)[0]
    other_names = [repr(sheet.name) for sheet in sheets if sheet is not chosen]
    if other_names:
        logger.warning(
            "Only the sheet %r of %s is read, and not %s. Save any other that you need as a file "
            "of its own.",
            chosen.name,
            path,
            ", ".join(other_names[:5]),
        )
    first_row, _ = chosen.start
    return first_row + 1, chosen.to_python()


def _filled_sheets(path: PathLike) -> list[Any]:
    import python_calamine as calamine

    with open_bytes(path) as stream:
        content = stream.read(MAX_BYTES + 1)
        _check_size(path, content)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = (
            workbook.get_sheet_by_name(sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        )
        return [sheet for sheet in visible if sheet.start]
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} is cut off, locked or not a workbook ({error}). Save it again as .xlsx or CSV."
        ) from error


def _check_size(path: PathLike, content: bytes) -> None:
    _check_bytes(path, len(content))
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_bytes(path, sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        if not member.filename.startswith("xl/worksheets/"):
            continue
        with archive.open(member) as sheet:
            start = sheet.read(4096)
            # The declared range is quick to find, but may be absent, or hold mere formatting.
            if 0 < _extent(_DECLARED_LAST_CELL, start) <= MAX_CELLS:
                continue
            cells = _extent(_FILLED_CELL, start + sheet.read())
        if cells > MAX_CELLS:
            raise InputError(
                f"{path} has a sheet that spans {cells:,} cells, and the limit is "
                f"{MAX_CELLS:,}. Delete stray cells far from the table, or save it as CSV."
            )


def _check_bytes(path: PathLike, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} unpacks to more than {MAX_BYTES >> 20} MiB, which is the limit for a "
            "workbook. Save the sheet as CSV."
        )


def _extent(cell_pattern: re.Pattern[bytes], xml: bytes) -> int:
    """The number of cells from A1 to the last row and the last column that a pattern finds."""
    columns = set()
    height = 0
    for cell in cell_pattern.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    return height * max(map(_column_number, columns), default=0)


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
