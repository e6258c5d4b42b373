"""Opens a table in any format as `Records`."""

import itertools
import os
import re
from typing import Any

import msgspec

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.number_reader import is_number
from trainer.reading.cells.words import is_word
from trainer.reading.formats.columnar import Frame, Parquet, is_frame
from trainer.reading.formats.columns import Records
from trainer.reading.formats.delimited import DelimitedFile
from trainer.reading.formats.grid import Grid
from trainer.reading.formats.json_records import JsonFile, starts_as_json
from trainer.reading.formats.sheets import open_sheets
from trainer.reading.sources.files import format_of, open_bytes
from trainer.reading.sources.folders import files_in
from trainer.reading.sources.lines import TextFile

# How `.xlsx` and `.xls` files and web pages begin, or what is left of a cut-off file.
_SHEET_START = re.compile(rb"PK\x03|\xd0\xcf|\x09[\0-\x08]|(\xef\xbb\xbf)?\s*<|$")


def open_records(source: Any, encoding: str, options: TableOptions) -> Records:
    """Opens a text table, a workbook, JSON, Parquet, a pandas frame or an Arrow table."""
    file_format = stored_format(source, encoding)
    if options.sheet is not None and file_format != "sheet":
        raise InputError("--sheet picks a sheet of a workbook. Leave it out for other tables.")
    if file_format == "frame":
        return Frame(source)
    if file_format == "parquet":
        return Parquet(source)
    if file_format == "json":
        return JsonFile(TextFile(source, encoding))
    if file_format == "sheet":
        return open_sheets(source, encoding, options)
    return DelimitedFile(TextFile(source, encoding), options).checked()


def open_column(source: Any, column: str, encoding: str, options: TableOptions) -> Records:
    """As `open_records`, for one column of numbers. A line such as `3,57` may then be one."""
    is_later = column.isdecimal() and column != "1"
    if options.delimiter or is_later or stored_format(source, encoding) != "delimited":
        return open_records(source, encoding, options)
    lines = [line.strip() for line in TextFile(source, encoding).sample[:200] if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")]  # a comment is no heading
    above = list(itertools.takewhile(is_word, lines))
    with_comma = [line for line in lines[len(above) :] if "," in line]
    numbers = list(filter(is_number, with_comma))
    if "," in "".join(above[-1:]) or len(numbers) <= 0.9 * len(with_comma):
        return open_records(source, encoding, options)
    # A heading or a whole number has no comma, and a second field has no leading zero.
    is_proven = len(with_comma) < len(lines) or any(re.search(r",0\d", line) for line in numbers)
    if not is_proven and not options.decimal:
        raise InputError(
            f"{source}: a line such as {numbers[0]!r} may be one number or two fields. "
            "Give --decimal comma or --decimal point for one number, or --delimiter comma."
        )
    return open_records(source, encoding, msgspec.structs.replace(options, delimiter="tab"))


def open_grid(path: Any, encoding: str, options: TableOptions) -> Grid:
    """Opens a workbook, or else a text table, whose rows need be no records."""
    if stored_format(path, encoding) == "sheet":
        return open_sheets(path, encoding, options)
    return DelimitedFile(TextFile(path, encoding), options)


def stored_format(source: Any, encoding: str) -> str:
    """Returns `frame`, `parquet`, `json`, `sheet` or `delimited`. Shops name any table `.xls`."""
    if is_frame(source):
        return "frame"
    by_suffix = format_of(source)
    if by_suffix == "sheet":
        with open_bytes(source) as stream:
            return "sheet" if _SHEET_START.match(stream.read(256)) else "delimited"
    if not by_suffix and os.path.isdir(source) and format_of(files_in(source)[0]) == "parquet":
        return "parquet"
    return by_suffix or ("json" if starts_as_json(TextFile(source, encoding)) else "delimited")
