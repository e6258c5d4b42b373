"""Reads a file of features: an identifier, and then categories, tags or free text."""

import functools
import unicodedata
from collections.abc import Collection

import regex

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.list_cells import split_list
from trainer.reading.cells.missing import is_missing_category
from trainer.reading.formats.records import Records, open_records
from trainer.reading.tables.labels import find_keys
from trainer.reading.text.tokens import WORD_PATTERN
from trainer.store import PathLike

Fields = dict[str, list[tuple[str, str]]]
"""By identifier, its distinct pairs of a heading and a whole value. Both are `folded`."""

Features = dict[str, list[str]]
"""By identifier. A feature is `HEADING: VALUE`, in lower case."""

# A longer piece of text will not recur whole, so only its words are kept.
_MAX_CATEGORY_WORDS = 4
_WORD = regex.compile(WORD_PATTERN)
_LETTER = regex.compile(r"\pL")


def read_fields(
    path: PathLike, known: Collection[str], heading: str = "", encoding: str = "utf-8"
) -> Fields:
    """Reads the values of each identifier, which may stand on many lines.

    Each cell gives its listed or `|`-separated pieces, so no column needs a type.

    Args:
        path: a table with a column of identifiers.
        known: the identifiers that are in use. They show that column, and tell data from a header.
        heading: the table's own name for them, if it has one.
        encoding: that of a text file.
    """
    records = open_records(path, encoding, TableOptions())
    key_position, positions = find_keys(records, known, heading)
    if not positions:
        raise InputError(f"{path} needs an identifier, and then at least one column of features.")
    header = not records.is_grid or _has_header(records, key_position, positions, known)

    pairs_by_key: dict[str, dict[tuple[str, str], None]] = {}  # a dict is a set with an order
    for position in positions:
        title = folded(records.names[position]) if header else f"field {position + 1}"
        for _, (key, *cells) in records.rows([key_position, position], header):
            pairs = pairs_by_key.setdefault(key, {})
            for cell in cells:
                pairs.update(dict.fromkeys(_pairs(title, cell)))
    return {key: list(pairs) for key, pairs in pairs_by_key.items() if key}


def as_features(fields: Fields) -> Features:
    """What a model learns from: each short value, and the words of every value."""
    return {
        key: list(dict.fromkeys(name for pair in pairs for name in _features(*pair)))
        for key, pairs in fields.items()
    }


def folded(text: str) -> str:
    """The form in which headings and values are compared: case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@functools.lru_cache(2**12)
def _pairs(title: str, cell: str) -> list[tuple[str, str]]:
    listed = split_list(cell) if cell.startswith(("[", "{", "('")) else None
    pieces = map(folded, cell.split("|") if listed is None else listed)
    return [(title, piece) for piece in pieces if not is_missing_category(piece)]


@functools.lru_cache(2**12)
def _features(title: str, value: str) -> list[str]:
    words = _WORD.findall(value) if _LETTER.search(value) else []
    terms = [value, *words] if len(words) <= _MAX_CATEGORY_WORDS else words
    return [f"{title}: {term}" for term in terms]


def _has_header(records: Records, key: int, others: list[int], known: Collection[str]) -> bool:
    """A new product may well stand first, but then it would share a feature with some other."""
    if records.names[key] in known:
        return False
    if not records.names[key]:
        return True
    by_keys = records.has_header([key])
    return records.has_header([key, *others]) is not False if by_keys is None else by_keys
