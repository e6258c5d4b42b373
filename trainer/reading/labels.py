"""Reads lists of identifiers, and the names to show for them."""

import itertools
from collections.abc import Iterator

from trainer.errors import InputError
from trainer.reading.delimited import Batch
from trainer.reading.fields import as_keys
from trainer.reading.files import format_of
from trainer.reading.lines import TextFile
from trainer.reading.options import TableOptions
from trainer.reading.records import names_identifiers, open_grid, open_records
from trainer.store import PathLike


def read_names(
    path: PathLike, *, encoding: str = "utf-8", picked: str | None = None
) -> dict[str, str]:
    """Display names by identifier, from a table's first two columns or those `picked` (ID,NAME)."""
    records = open_records(path, encoding, TableOptions())
    if len(records.names) < 2:
        raise InputError(f"{path} needs two columns: an identifier, and the name to show for it.")
    names: dict[str, str] = {}
    first, second = records.names[:2]
    backwards = first.lower() in ("name", "title") and names_identifiers(second)
    header = backwards or names_identifiers(first)
    positions = [1, 0] if backwards else [0, 1]
    if picked is not None:
        positions = [records.position(column) for column in picked.split(",")]
    for columns, lines in records.read(positions, header):
        keys, shown = (as_keys(cells, records.place(lines)).to_pylist() for cells in columns)
        names.update((key, name) for key, name in zip(keys, shown, strict=True) if key and name)
    return names


def read_key_list(path: PathLike, *, encoding: str = "utf-8") -> list[str]:
    """Identifiers, one a line; from a file of records such as a `.csv`, its first column."""
    return _read_columns(path, encoding)[0]


def read_labels(path: PathLike, encoding: str) -> list[str]:
    """A matrix's labels: the column with the fewest repeats, as 10x's `genes.tsv` has several."""
    return max(_read_columns(path, encoding), key=lambda labels: len(set(labels)))


def _read_columns(path: PathLike, encoding: str) -> list[list[str]]:
    format = format_of(path)
    if format in (None, "delimited"):
        lines = [key for line in TextFile(path, encoding).lines() if (key := line.strip(" \t\r\n"))]
        if not lines or format is None:
            return [lines]
    batches: Iterator[Batch]
    if format in ("delimited", "sheet"):
        grid = open_grid(path, encoding, TableOptions())
        width, batches = grid.width, grid.batches(skip_header=False)
    else:
        records = open_records(path, encoding, TableOptions())
        width = len(records.names)
        batches = records.read(list(range(width)), header=True)
    columns: list[list[str]] = [[] for _ in range(width)]
    for batch, _ in batches:
        keys = [as_keys(cells, lambda _: str(path)).to_pylist() for cells in batch]
        for labels, own in zip(columns, keys, strict=True):
            labels += itertools.compress(own, keys[0])
    return columns
