"""Reads a file of features: an identifier, and then categories, tags or free text."""

import functools
import unicodedata
from collections.abc import Container

import regex

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.headers import Column, Role, has_header
from trainer.reading.missing import is_missing_category
from trainer.reading.records import Records, open_records
from trainer.reading.tokens import WORD_PATTERN
from trainer.store import PathLike

Features = dict[str, list[str]]
"""By identifier. A feature is `HEADING: VALUE`, in lower case."""

# A longer piece of text will not recur whole, so only its words are kept.
_MAX_CATEGORY_WORDS = 4
_WORD = regex.compile(WORD_PATTERN)
_LETTER = regex.compile(r"\pL")


def read_features(path: PathLike, known: Container[str], encoding: str = "utf-8") -> Features:
    """Reads the features of each identifier, which may stand on many lines.

    Each cell gives its `|`-separated pieces and their words, so no column needs a type.

    Args:
        path: a table whose first column holds the identifiers.
        known: the identifiers that are in use. They tell a first line of data from a header.
        encoding: that of a text file.
    """
    records = open_records(path, encoding, TableOptions())
    if len(records.names) < 2:
        raise InputError(f"{path} needs an identifier, and then at least one column of features.")
    header = records.grid is None or _guess_header(records, known)

    features_by_key: dict[str, dict[str, None]] = {}  # the inner dict is a set that keeps its order
    for position, name in enumerate(records.names[1:], 1):
        heading = name.casefold() if header else f"field {position + 1}"
        for _, (key, *cells) in records.rows([0, position], header):
            features = features_by_key.setdefault(key, {})
            for cell in cells:
                for value in _values(cell):
                    features[f"{heading}: {value}"] = None
    return {key: list(features) for key, features in features_by_key.items() if key}


@functools.lru_cache(2**12)
def _values(cell: str) -> list[str]:
    values = []
    for spaced_piece in unicodedata.normalize("NFKC", cell).casefold().split("|"):
        piece = " ".join(spaced_piece.split())
        if is_missing_category(piece):
            continue
        words = _WORD.findall(piece) if _LETTER.search(piece) else []
        if len(words) <= _MAX_CATEGORY_WORDS:
            values.append(piece)
        values += words
    return values


def _guess_header(records: Records, known: Container[str]) -> bool:
    assert records.grid is not None
    key, *first_cells = records.names
    if key in known:
        return False
    values_below = set()
    for _, fields in records.grid.head[1:]:
        for cell in fields[1:]:
            values_below.update(_values(cell))
    categories = [Column(Role.CATEGORY, cell.casefold(), values_below) for cell in first_cells]
    return bool(has_header([Column(Role.IDENTIFIER, key), *categories]))
