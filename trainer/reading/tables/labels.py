"""Reads the files that stand beside a table: lists of identifiers, and what is known of each."""

import re
from collections.abc import Collection

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.fields import as_lists
from trainer.reading.cells.identifiers import Spellings
from trainer.reading.cells.words import is_word
from trainer.reading.formats.columns import Records
from trainer.reading.formats.grid import Grid
from trainer.reading.formats.headers import is_identifier_heading
from trainer.reading.formats.records import open_records
from trainer.reading.sources.files import format_of
from trainer.reading.sources.lines import TextFile
from trainer.store import PathLike

_BATCH_ROWS = 2**14
_KEY_HEADING = re.compile(r"(?i)(.*[ _.])?(id|sku|code|key|isbn|asin)|(?-i:.*[a-z]I[dD])")
_NAME_HEADING = re.compile(r"(?i)(.*[ _.])?(name|title)")


def find_keys(records: Records, known: Collection[str], heading: str = "") -> tuple[int, list[int]]:
    """Finds the identifiers of a file that describes a table's keys.

    Args:
        records: the file.
        known: the table's keys.
        heading: the table's own name for them, if it has one.

    Returns:
        The position of the identifiers, and those of the other columns but for an index.
    """
    names, positions = records.names, records.outer_positions + records.data_positions
    candidates = list(dict.fromkeys([*positions, 0]))
    keys_by_position = _known_keys(records, candidates, known)
    first = positions[0]
    is_key = [bool(_KEY_HEADING.fullmatch(name)) for name in names]

    def rank(position: int) -> tuple[int, int]:
        """A column with known keys wins by its heading, or else by how many it has."""
        name, found = names[position], keys_by_position[position]
        if found and heading and name.casefold() == heading.casefold():
            return 3, 0
        is_plain = is_key[position] or is_identifier_heading(name) or not is_word(name)
        if found and position == first and name and is_plain:
            return 2, 0
        if not is_key[position] and position != first and any(is_key):
            found = set(filter(is_word, found))  # prices and row numbers meet keys by chance
        weight = 3 if is_key[position] else 2 if position == first else 1
        return (1, weight * len(found)) if found else (0, weight)

    key = max(candidates, key=rank)
    return key, [position for position in records.data_positions if position != key]


def _known_keys(
    records: Records, positions: list[int], known: Collection[str]
) -> dict[int, set[str]]:
    """The known keys in each of some columns, from one reading. The first row may hold some too."""
    spellings, keys = Spellings(list(known)), set(known)
    found = {position: keys & {spellings.of(records.names[position])} for position in positions}
    batches = records.read(positions, header=True, batch_rows=_BATCH_ROWS) if keys else ()
    for columns, numbers in batches:
        for position, cells in zip(positions, columns, strict=True):
            distinct = set().union(*as_lists(cells, records.place(numbers)))
            found[position] |= keys.intersection(spellings.of_all(distinct))
    return found


def read_names(
    path: PathLike,
    known: Collection[str] = (),
    heading: str = "",
    *,
    encoding: str = "utf-8",
    picked: str | None = None,
) -> dict[str, str]:
    """Reads display names by identifier, without the rows that leave either empty.

    Args:
        path: a table of identifiers and names.
        known, heading: see `find_keys`.
        encoding: that of a text file.
        picked: the columns, as `ID,NAME`.
    """
    records = open_records(path, encoding, TableOptions())
    if picked is not None:
        positions = [records.position(column) for column in picked.split(",")]
    else:
        key, others = find_keys(records, known, heading)
        if not others:
            raise InputError(f"{path} needs two columns: an identifier, and the name to show.")
        titles = [
            position for position in others if _NAME_HEADING.fullmatch(records.names[position])
        ]
        positions = [key, (titles if titles and key > others[0] else others)[0]]
    # A header that is taken for data only names a key that is not used.
    first_key = records.names[positions[0]]
    header = is_identifier_heading(first_key) or (
        first_key not in known and records.has_header(positions[:1])
    )
    rows = records.rows(positions, bool(header))
    return {cells[0]: cells[1] for _, cells in rows if len(cells) > 1 and all(cells)}


def read_key_list(path: PathLike, *, encoding: str = "utf-8") -> list[str]:
    """Reads identifiers, one a line; from a file of records such as a `.csv`, its first column."""
    return _read_columns(path, encoding)[0]


def read_labels(path: PathLike, encoding: str) -> list[str]:
    """Reads a matrix's labels: the column with the fewest repeats. 10x's `genes.tsv` has two."""
    return max(_read_columns(path, encoding), key=lambda labels: len(set(labels)))


def _read_columns(path: PathLike, encoding: str) -> list[list[str]]:
    """Every column, without the rows whose first cell is empty. Only an index proves a header."""
    if format_of(path) in (None, "delimited"):
        lines = [line.strip(" \t\r\n") for line in TextFile(path, encoding).lines()]
        if format_of(path) is None or not any(lines):
            return [list(filter(None, lines))]
    records = open_records(path, encoding, TableOptions())
    header = isinstance(records, Grid) and records.has_index
    numbered = records.rows(list(range(len(records.names))), header)
    rows = [cells for _, cells in numbered if any(cells[:1])]
    columns = [list(cells) for cells in zip(*rows, strict=False)] or [[]]
    counts_rows = columns[0][:3] in (["0", "1", "2"], ["1", "2", "3"])
    is_index = header and (counts_rows or is_identifier_heading(records.names[1]))
    return columns[1:] if is_index and rows else columns
