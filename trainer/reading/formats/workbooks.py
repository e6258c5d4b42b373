"""Loads the cells of a workbook's sheets, or of the tables of a web page that is named as one."""

import html.parser
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from trainer.errors import InputError
from trainer.reading.sources.files import open_bytes
from trainer.reading.sources.lines import check_length
from trainer.store import PathLike

# calamine holds a whole sheet in memory, with the empty cells between the filled ones.
MAX_BYTES = 1 << 29
MAX_CELLS = 1 << 25

# In a sheet's XML, these find a cell's column letters and row number.
_DECLARED_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^<>]*(?<!/)>(?!</)')
# Without these attributes of LibreOffice's, the error's text is the cell's value.
_ODS_ERROR = b' office:string-value="" calcext:value-type="error"'


def load_sheets(path: PathLike, encoding: str) -> dict[str, tuple[int, list[list[Any]]]]:
    """Returns each visible sheet's first filled row, from 1, and its cells from there on."""
    import python_calamine as calamine

    with open_bytes(path, encoding) as stream:
        content = stream.read(MAX_BYTES + 1)
        _check_bytes(path, len(content))
        if content[:256].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            return _Page(content.decode(encoding), str(path)).tables
    try:
        is_packed = zipfile.is_zipfile(io.BytesIO(content))
        source = _unpacked(path, content) if is_packed else io.BytesIO(content)
        workbook = calamine.CalamineWorkbook.from_filelike(source)
        sheets = (
            workbook.get_sheet_by_name(sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        )
        return {each.name: (each.start[0] + 1, _cells(each)) for each in sheets if each.start}
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{path} is cut off, locked or not a workbook ({error}). Save it again as .xlsx or CSV."
        ) from error


def _cells(sheet: Any) -> list[list[Any]]:
    """A cell that is merged with those below it stands in each of their rows."""
    cells = sheet.to_python()
    top, left = sheet.start
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < len(cells[0]):
            for row in cells[first - top + 1 : last - top + 1]:
                row[column - left] = cells[first - top][column - left]
    return cells


def _unpacked(path: PathLike, content: bytes) -> io.BytesIO:
    """The same workbook within the limits, and with errors such as `#DIV/0!` as text.

    calamine would hand those over as empty cells.
    """
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_bytes(path, sum(member.file_size for member in archive.infolist()))
    unpacked = io.BytesIO()
    with zipfile.ZipFile(unpacked, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as source, copy.open(name, "w") as target:
                target.writelines(_xml(path, source) if name.endswith(".xml") else [source.read()])
    unpacked.seek(0)
    return unpacked


def _xml(path: PathLike, source: IO[bytes]) -> Iterator[bytes]:
    """Yields whole tags at a time."""
    rest = b""
    width = height = 0
    is_declared = False
    while block := source.read(1 << 22):
        tags, bracket, rest = (rest + block).rpartition(b"<")
        rest = bracket + rest
        check_length(len(rest), str(path), "a cell")
        # The declared range is quick to find, but may be absent, or hold mere formatting.
        if declared := _DECLARED_LAST_CELL.search(tags, 0, 4096):
            is_declared = _column_number(declared[1]) * int(declared[2]) <= MAX_CELLS
        if filled := [] if is_declared else _FILLED_CELL.findall(tags):
            width = max(width, *map(_column_number, {letters for letters, _ in filled}))
            height = max(height, *(int(row) for _, row in filled))
        if width * height > MAX_CELLS:
            raise InputError(
                f"{path} has a sheet that spans {width * height:,} cells, and the limit is "
                f"{MAX_CELLS:,}. Delete stray cells far from the table, or save it as CSV."
            )
        yield tags.replace(b' t="e"', b' t="str"').replace(_ODS_ERROR, b"")
    yield rest


def _check_bytes(path: PathLike, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} unpacks to more than {MAX_BYTES >> 20} MiB, which is the limit for a "
            "workbook. Save the sheet as CSV."
        )


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    return sum(26**place * (letter - ord("@")) for place, letter in enumerate(reversed(letters)))


class _Page(html.parser.HTMLParser):
    """Gathers a page's tables. A cell that spans others leaves its rows short, to be refused."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__()
        self.tables: dict[str, tuple[int, list[list[Any]]]] = {}
        self._name = name
        self._rows: list[list[str]] = []
        self._is_in_cell = False
        # The parser fails at a `<![` that is not a section of its own kind.
        self.feed(text.replace("<![", "<!("))
        if not self.tables:
            raise InputError(f"{name} is HTML or XML without a table. Save it as .xlsx or CSV.")

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if tag == "table":
            self._rows, self._is_in_cell = [], False
        elif tag == "tr" or (tag in ("td", "th") and not self._rows):
            self._rows.append([])
            self._is_in_cell = False
        if tag in ("td", "th"):
            if not any(self._rows[:1]):
                self.tables[f"table {len(self.tables) + 1}"] = 1, self._rows
            self._rows[-1].append("")
            self._is_in_cell = True
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        self._is_in_cell &= tag not in ("td", "th", "tr", "table")

    def handle_data(self, data: str) -> None:
        if self._is_in_cell:
            check_length(len(data), self._name, "a cell")
            self._rows[-1][-1] += re.sub(r"[ \t\r\n]+", " ", data)
