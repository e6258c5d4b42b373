"""Finds a side's keys by what the user types: the key itself, or its display name."""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import TypedDict

import numpy as np

from trainer.model.side import Side, UnknownKeyError

_END = "\0"


class Entry(TypedDict):
    """A key, and what the page shows for it."""

    key: str
    name: str


class NotFoundError(LookupError):
    """Nothing has the typed text as its key or name."""

    def __init__(self, text: str, noun: str, suggestions: list[Entry]) -> None:
        super().__init__(f"The {noun} “{text}” is not in the model.")
        self.text, self.suggestions = text, suggestions


class Directory:
    """Searches one long string of all labels, which takes milliseconds for a million keys.

    Keys come by falling frequency, so the first matches are the likeliest ones.
    """

    def __init__(self, side: Side, names: Mapping[int, str]) -> None:
        self.side, self._names = side, names
        labels = [_fold(key) + _END for key in side.keys]
        for position, name in names.items():
            labels[position] = _fold(name) + _END + labels[position]
        self._text = _END + "".join(labels)
        self._ends = np.cumsum(np.fromiter(map(len, labels), np.int64, len(labels)))
        side.find(side.keys[:1])  # Builds the index now, and not in the first request.

    def entry(self, key: str) -> Entry:
        """A known key with its name."""
        return Entry(key=key, name=self._names.get(self.side.positions[key], key))

    def complete(self, text: str, top: int) -> list[Entry]:
        """Labels equal to `text`, then those that start with it, then those that hold it."""
        folded = _fold(text)
        patterns = [_END + folded + _END] * bool(folded) + [_END + folded, folded]
        found: dict[str, None] = {}
        for pattern in patterns:
            for key in self._matches(pattern):
                if len(found) == top:
                    break
                found[key] = None
        return [self.entry(key) for key in found]

    def resolve(self, text: str) -> str:
        """The key that `text` stands for."""
        if text not in self.side and self._names:
            for key in self._matches(_END + _fold(text) + _END):
                if _fold(self.entry(key)["name"]) == _fold(text):
                    return key
        try:
            return self.side.keys[self.side.locate([text])[0]]
        except UnknownKeyError as error:
            near = [self.entry(key) for key in error.suggestions]
            raise NotFoundError(text, self.side.noun, near or self.complete(text, 3)) from error

    def _matches(self, pattern: str) -> Iterator[str]:
        start = 0
        while 0 <= (place := self._text.find(pattern, start)) < len(self._text) - 1:
            # A label follows the mark that ends the one before.
            inside = place + 1 if pattern.startswith(_END) or place == 0 else place
            position = int(np.searchsorted(self._ends, inside))
            yield self.side.keys[position]
            start = int(self._ends[position]) + (not pattern.startswith(_END))


def _fold(text: str) -> str:
    """Without case, accents or surrounding spaces."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text).replace("’", "'")
        text = "".join(letter for letter in decomposed if not "\u0300" <= letter <= "\u036f")
    return text.casefold().strip().replace(_END, " ")
