"""Recognizes an identifier in another spelling.

pandas writes `12347` as `12347.0` once its column has a gap. Other programs change a name's Unicode
normal form, or put a no-break space in it. Our own CSV files have `'=1` for `=1`. Any other
difference makes another identifier.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from trainer.reading.cells.formulas import unescape_formula

_WHOLE = re.compile(r"(?m)^-?(?:0|[1-9][0-9]*)$")
_FLOATED = re.compile(r"(?m)^-?(?:0|[1-9][0-9]*)\.0$")
# Beside codes such as 250.1 or 250.00, the code 250.0 is not 250.
_DECIMAL = re.compile(r"(?m)^-?[0-9]+\.(?!0$)[0-9]+$")
_PADDED = re.compile(r"(?m)^0[0-9]+$")


class Spellings:
    """Spells identifiers as some known ones are spelled."""

    def __init__(self, known: Sequence[str]) -> None:
        text = "\n".join(known)
        self._known = set(known)
        self._has_decimals = "." in text and bool(_DECIMAL.search(text))
        self._is_floated = ".0" in text and bool(_FLOATED.search(text)) and not _WHOLE.search(text)
        self._by_look: dict[str, str] = {}
        if not text.isascii():
            self._by_look = {_look(key): key for key in reversed(known) if not key.isascii()}

    def of(self, key: str) -> str:
        """The known spelling of a key. An unknown whole number is written as the known ones are."""
        if key in self._known:
            return key
        if unescape_formula(key) in self._known:
            return unescape_formula(key)
        whole = key[:-2] if _FLOATED.fullmatch(key) else key
        if self._has_decimals or not _WHOLE.fullmatch(whole):
            look = _look(key)
            return look if look in self._known else self._by_look.get(look, key)
        if whole in self._known:
            return whole
        return f"{whole}.0" if self._is_floated or f"{whole}.0" in self._known else whole

    def of_all(self, keys: Iterable[str]) -> list[str]:
        """The same for many keys."""
        return [self.of(key) for key in keys]


def unified(keys: list[str], is_one_file: bool) -> list[str]:
    """Gives the distinct keys of one side one spelling for each identifier.

    Args:
        is_one_file: if so, and it has keys such as `007`, it has not been read as numbers.
    """
    text = "\n".join(keys)
    is_mixed = ".0" in text and _FLOATED.search(text) and _WHOLE.search(text)
    if is_mixed and not _DECIMAL.search(text) and not (is_one_file and _PADDED.search(text)):
        keys = [key[:-2] if _FLOATED.fullmatch(key) else key for key in keys]
    if text.isascii():
        return keys
    first_by_look: dict[str, str] = {}
    return [first_by_look.setdefault(_look(key), key) for key in keys]


def _look(key: str) -> str:
    return unicodedata.normalize("NFC", key).replace("\xa0", " ")
