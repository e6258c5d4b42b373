"""Reads a workbook's first table as the text table that it would be saved as."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.errors import InputError
from trainer.reading import sniffing
from trainer.reading.delimited import Batch
from trainer.reading.files import open_bytes
from trainer.reading.options import TableOptions
from trainer.store import PathLike

# calamine holds a whole sheet in memory, with the empty cells between the filled ones.
MOST_BYTES = 1 << 29
MOST_CELLS = 1 << 25
_HEAD_ROWS = 1000
_BATCH_ROWS = 1 << 16
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^<>]*(?<!/)><(?!/)')

logger = logging.getLogger(__name__)


class Sheet:
    """Stands in for a `DelimitedFile`. `rows` has every row, titles included."""

    delimiter = None

    def __init__(self, path: PathLike, options: TableOptions) -> None:
        self.name = str(path)
        first_row, cells = _load(path)
        # A text cell such as 2,5 must not turn the number 1.234 into a thousand.
        fractions = any(type(x) is float and x % 1 for row in cells for x in row)
        self.decimal = options.decimal or ("point" if fractions else None)
        mark, spaces = (
            "," if self.decimal == "comma" else ".",
            " \u00a0" * (not options.keep_spaces),
        )
        self.rows = [
            (number, [x.strip(spaces) if type(x) is str else _spell(x, mark) for x in row])
            for number, row in enumerate(cells, first_row)
        ]
        self.width = len(cells[0])
        head = self.rows[:_HEAD_ROWS]
        self.head = head[sniffing.count_title_rows(head, self.width) :]
        if not any(sniffing.filled(fields) for _, fields in self.head):
            raise InputError(f"{path} holds no table.")

    def where(self, row: int) -> str:
        return f"{self.name}, row {row}"

    def batches(self, skip_header: bool) -> Iterator[Batch]:
        if len(self.head) <= skip_header:
            return
        first = self.head[skip_header][0] - self.rows[0][0]
        for start in range(first, len(self.rows), _BATCH_ROWS):
            numbers, rows = zip(*self.rows[start : start + _BATCH_ROWS], strict=True)
            columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
            yield columns, np.array(numbers)


def _spell(cell: Any, mark: str) -> str:
    if isinstance(cell, float):  # a workbook has no other kind of number
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", mark)
    return str(cell)


def _load(path: PathLike) -> tuple[int, list[list[Any]]]:
    """The number of the first row that holds anything, and the cells from there on."""
    import python_calamine as calamine

    with open_bytes(path) as stream:
        content = stream.read(MOST_BYTES + 1)
        _check_size(path, content)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = (
            workbook.get_sheet_by_name(sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        )
        filled = [sheet for sheet in sheets if sheet.start]
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} is cut off, locked or not a workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    if not filled:
        raise InputError(f"{path} is empty.")
    # A few lines in one column are a cover page.
    first = next((own for own in filled if own.width > 1 or own.height > 20), filled[0])
    if others := [own.name for own in filled if own is not first]:
        logger.warning(
            "Only the sheet %r of %s is read, and not %s. Save any other that you need as a file "
            "of its own.",
            *(first.name, path, ", ".join(map(repr, others[:5]))),
        )
    return (first.start or (0, 0))[0] + 1, first.to_python()


def _check_size(path: PathLike, content: bytes) -> None:
    is_packed = len(content) <= MOST_BYTES and zipfile.is_zipfile(io.BytesIO(content))
    archive = zipfile.ZipFile(io.BytesIO(content)) if is_packed else None
    members = archive.infolist() if archive else []
    if max(len(content), sum(member.file_size for member in members)) > MOST_BYTES:
        raise InputError(
            f"{path} unpacks to more than {MOST_BYTES >> 20} MiB, which is the limit for a "
            "workbook. Save the sheet as CSV."
        )
    for member in members:
        if archive and member.filename.startswith("xl/worksheets/"):
            with archive.open(member) as sheet:
                start = sheet.read(4096)
                # The declared range is quick to find, but may be absent, or hold mere formatting.
                if 0 < _extent(_LAST_CELL, start) <= MOST_CELLS:
                    continue
                if (cells := _extent(_FILLED_CELL, start + sheet.read())) > MOST_CELLS:
                    raise InputError(
                        f"{path} has a sheet that spans {cells:,} cells, and the limit is "
                        f"{MOST_CELLS:,}. Delete stray cells far from the table, or save it as CSV."
                    )


def _extent(cell: re.Pattern[bytes], xml: bytes) -> int:
    """The number of cells from A1 to the last row and the last column that `cell` finds."""
    columns, height = {b""}, 0
    for found in cell.finditer(xml):
        columns.add(found[1])
        height = max(height, int(found[2]))
    last = max(columns, key=lambda letters: (len(letters), letters))
    return height * sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
