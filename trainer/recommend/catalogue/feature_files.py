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

Features = dict[str, list[str]]
"""By identifier. A feature is `HEADING: VALUE`, in lower case."""

# A longer piece of text will not recur whole, so only its words are kept.
_MAX_CATEGORY_WORDS = 4
_WORD = regex.compile(WORD_PATTERN)
_LETTER = regex.compile(r"\pL")


def read_features(
    path: PathLike, known: Collection[str], heading: str = "", encoding: str = "utf-8"
) -> Features:
    """Reads the features of each identifier, which may stand on many lines.

    Each cell gives its listed or `|`-separated pieces and their words, so no column needs a type.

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

    features_by_key: dict[str, dict[str, None]] = {}  # the inner dict is a set that keeps its order
    for position in positions:
        title = records.names[position].casefold() if header else f"field {position + 1}"
        for _, (key, *cells) in records.rows([key_position, position], header):
            features = features_by_key.setdefault(key, {})
            for cell in cells:
                for value in _values(cell):
                    features[f"{title}: {value}"] = None
    return {key: list(features) for key, features in features_by_key.items() if key}


@functools.lru_cache(2**12)
def _values(cell: str) -> list[str]:
    values = []
    listed = split_list(cell) if cell.startswith(("[", "{", "('")) else None
    for spaced_piece in cell.split("|") if listed is None else listed:
        piece = " ".join(unicodedata.normalize("NFKC", spaced_piece).casefold().split())
        if is_missing_category(piece):
            continue
        words = _WORD.findall(piece) if _LETTER.search(piece) else []
        if len(words) <= _MAX_CATEGORY_WORDS:
            values.append(piece)
        values += words
    return values


def _has_header(records: Records, key: int, others: list[int], known: Collection[str]) -> bool:
    """A new product may well stand first, but then it would share a feature with some other."""
    if records.names[key] in known:
        return False
    if not records.names[key]:
        return True
    by_keys = records.has_header([key])
    return records.has_header([key, *others]) is not False if by_keys is None else by_keys
