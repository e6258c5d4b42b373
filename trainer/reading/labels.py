"""Reads lists of identifiers, and the names to show for them."""

import itertools
from collections.abc import Iterator

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.fields import Batch, as_keys
from trainer.reading.files import format_of
from trainer.reading.headers import Column, Role, has_header, is_identifier_heading
from trainer.reading.lines import TextFile
from trainer.reading.records import open_grid, open_records
from trainer.store import PathLike


def read_names(
    path: PathLike, *, encoding: str = "utf-8", picked: str | None = None
) -> dict[str, str]:
    """Reads display names.

    Args:
        path: a table whose first two columns are the identifier and the name, or are headed as the
            name and the identifier.
        encoding: that of a text file.
        picked: other columns, as `ID,NAME`.

    Returns:
        The names by identifier, without the rows that leave either empty.
    """
    records = open_records(path, encoding, TableOptions())
    if len(records.names) < 2:
        raise InputError(f"{path} needs two columns: an identifier, and the name to show for it.")
    first, second = records.names[:2]
    is_name_first = first.lower() in ("name", "title") and is_identifier_heading(second)
    positions = [1, 0] if is_name_first else [0, 1]
    # The rows below are not compared: a header that is taken for data only names an unused key.
    header = bool(has_header([Column(Role.IDENTIFIER, records.names[positions[0]])]))
    if picked is not None:
        positions = [records.position(column) for column in picked.split(",")]

    names_by_key = {}
    for columns, lines in records.read(positions, header):
        keys, names = (as_keys(cells, records.place(lines)).to_pylist() for cells in columns)
        for key, name in zip(keys, names, strict=True):
            if key and name:
                names_by_key[key] = name
    return names_by_key


def read_key_list(path: PathLike, *, encoding: str = "utf-8") -> list[str]:
    """Reads identifiers, one a line; from a file of records such as a `.csv`, its first column."""
    return _read_columns(path, encoding)[0]


def read_labels(path: PathLike, encoding: str) -> list[str]:
    """Reads a matrix's labels: the column with the fewest repeats. 10x's `genes.tsv` has two."""
    return max(_read_columns(path, encoding), key=lambda labels: len(set(labels)))


def _read_columns(path: PathLike, encoding: str) -> list[list[str]]:
    """Every column of a file that has no header, without the rows whose first cell is empty."""
    file_format = format_of(path)
    if file_format is None:
        return [_filled_lines(path, encoding)]
    if file_format == "delimited" and not _filled_lines(path, encoding):
        return [[]]

    batches: Iterator[Batch]
    if file_format in ("delimited", "sheet"):
        grid = open_grid(path, encoding, TableOptions())
        width = grid.width
        batches = grid.batches(skip_header=False)
    else:
        records = open_records(path, encoding, TableOptions())
        width = len(records.names)
        batches = records.read(list(range(width)), header=True)

    columns: list[list[str]] = [[] for _ in range(width)]
    for batch, _ in batches:
        batch_keys = [as_keys(cells, lambda _: str(path)).to_pylist() for cells in batch]
        for column, keys in zip(columns, batch_keys, strict=True):
            column.extend(itertools.compress(keys, batch_keys[0]))
    return columns


def _filled_lines(path: PathLike, encoding: str) -> list[str]:
    stripped = (line.strip(" \t\r\n") for line in TextFile(path, encoding).lines())
    return [line for line in stripped if line]
