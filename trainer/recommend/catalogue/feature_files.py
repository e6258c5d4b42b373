"""Reads a file of features: an identifier, and then categories, tags or free text."""

import functools
import unicodedata
from collections.abc import Container

import regex

from trainer.errors import InputError
from trainer.reading.options import TableOptions
from trainer.reading.records import Records, names_identifiers, open_records
from trainer.reading.tokens import WORD_PATTERN
from trainer.store import PathLike

Features = dict[str, list[str]]
"""By identifier. A feature is `HEADING: VALUE`, in lower case."""

# A longer piece of text will not recur whole, so only its words are kept.
_LONGEST_CATEGORY = 4
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}
_WORD = regex.compile(WORD_PATTERN)


def read_features(path: PathLike, known: Container[str], encoding: str = "utf-8") -> Features:
    """Each cell gives its `|`-separated pieces and their words, so no column needs a type.

    An identifier may stand on many lines. The `known` ones tell data from a line of headings.
    """
    records = open_records(path, encoding, TableOptions())
    if len(records.names) < 2:
        raise InputError(f"{path} needs an identifier, and then at least one column of features.")
    header = _has_header(records, known)
    found: dict[str, dict[str, None]] = {}
    for position, name in list(enumerate(records.names))[1:]:
        heading = name.casefold() if header else f"field {position + 1}"
        for _, (key, *cells) in records.rows([0, position], header):
            own = found.setdefault(key, {})
            own.update((f"{heading}: {x}", None) for cell in cells for x in _values(cell))
    found.pop("", None)
    return {key: list(own) for key, own in found.items()}


@functools.lru_cache(2**12)
def _values(cell: str) -> list[str]:
    values = []
    for piece in unicodedata.normalize("NFKC", cell).casefold().split("|"):
        if (piece := " ".join(piece.split())) not in _MISSING:
            words = _WORD.findall(piece) if regex.search(r"\pL", piece) else []
            values += [piece] * (len(words) <= _LONGEST_CATEGORY) + words
    return values


def _has_header(records: Records, known: Container[str]) -> bool:
    """A new product may well stand first, but then it shares a value with some other."""
    key, *first = records.names
    if records.grid is None or (key not in known and names_identifiers(key)):
        return True
    below = {
        value for _, fields in records.grid.head[1:] for x in fields[1:] for value in _values(x)
    }
    is_numbered = any(map(str.isdigit, key))
    return key not in known and not is_numbered and below.isdisjoint(map(str.casefold, first))
