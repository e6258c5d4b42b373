"""Finds a side's keys by what the user types: the key itself, or its display name."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import TypedDict

import numpy as np

from trainer.errors import InputError
from trainer.explorer.options import ExploreOptions
from trainer.model.side import Side
from trainer.model.suggestions import suggest
from trainer.queries import Model
from trainer.reading.labels import read_names

_END = "\0"
_MARKS = re.compile(r"[\W_]+")
_MOST_EQUAL = 100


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
        self._named = {_fold(names[at]): at for at in sorted(names, reverse=True)}
        side.find(side.keys[:1])  # Builds the index now, and not in the first request.

    def entry(self, key: str) -> Entry:
        """A known key with its name."""
        return Entry(key=key, name=self._names.get(self.side.positions[key], key))

    def support(self, key: str) -> float:
        return float(self.side.frequencies[self.side.positions[key]])

    def naming(self, model: Model) -> Model:
        """The model with these names for its columns, so that its reasons use them too."""
        if not self._names:
            return model
        names = [self._names.get(at, "") for at in range(len(self.side))]
        return dataclasses.replace(model, columns=dataclasses.replace(self.side, names=names))

    def complete(self, text: str, top: int) -> list[Entry]:
        """Labels equal to `text`, then those that start with it, then those that hold it."""
        folded, found = _fold(text), dict.fromkeys(self._equal(text)[:top])
        for pattern in (_END + folded, folded):
            for key in self._matches(pattern):
                if len(found) == top:
                    break
                found[key] = None
        return [self.entry(key) for key in found]

    def typed(self, text: str) -> Entry | None:
        """What a person means by `text`: a name goes before an identifier."""
        for key in self._equal(text):
            if self.side.positions[key] in self._names or key == self.side.normalize(text):
                return self.entry(key)
        return None

    def resolve(self, text: str) -> str:
        """The key that `text` stands for in an address: an identifier goes before a name."""
        (at,) = self.side.find([text])
        if at >= 0:
            return self.side.keys[at]
        if entry := self.typed(text):
            return entry["key"]
        raise NotFoundError(text, self.side.noun, self._suggestions(text))

    def _equal(self, text: str) -> list[str]:
        """The exact name, then the exact identifier, then those that look the same."""

        def distance(key: str) -> tuple[bool, ...]:
            name, own = self.entry(key)["name"], text.strip()
            return name != own, name.casefold() != own.casefold(), name == key, key != text

        found = self._matches(_END + _fold(text) + _END) if _fold(text) else ()
        return sorted(
            (key for key, _ in zip(found, range(_MOST_EQUAL), strict=False)), key=distance
        )

    def _suggestions(self, text: str) -> list[Entry]:
        side, folded = self.side, _fold(text)
        begun = [key for key, _ in zip(self._matches(_END + folded), range(2), strict=False)]
        names = suggest(folded, list(reversed(self._named)), self._named) if self._named else []
        near = [side.keys[self._named[name]] for name in names]
        near = near or suggest(side.normalize(text), side.keys, side.positions)
        keys = list(dict.fromkeys([*self._equal(text), *begun, *near]))[:4]
        return list(map(self.entry, keys)) or self.complete(text, 3)

    def _matches(self, pattern: str) -> Iterator[str]:
        start = 0
        while 0 <= (place := self._text.find(pattern, start)) < len(self._text) - 1:
            # A label follows the mark that ends the one before.
            inside = place + 1 if pattern.startswith(_END) or place == 0 else place
            position = int(np.searchsorted(self._ends, inside))
            yield self.side.keys[position]
            start = int(self._ends[position]) + (not pattern.startswith(_END))


Directories = dict[str, Directory]
"""Of the sides `row` and `column`."""


def directories_of(model: Model, options: ExploreOptions) -> Directories:
    if model.specification.kind.symmetric and (options.names or options.row_names):
        raise InputError("--names and --row-names apply to tables, not to words. Leave them out.")
    rows = Directory(model.rows, _names(model.rows, options.row_names, options))
    if model.specification.kind.symmetric:
        return {"row": rows, "column": rows}
    columns = Directory(model.columns, _names(model.columns, options.names, options))
    return {"row": rows, "column": columns}


def _names(side: Side, path: str | None, options: ExploreOptions) -> dict[int, str]:
    """The display name at each position: the file's, or else the model's own."""
    stored = {position: name for position, name in enumerate(side.names or ()) if name}
    if path is None:
        return stored
    listed = read_names(path, encoding=options.encoding, picked=options.name_columns)
    names = dict(zip(side.find(listed).tolist(), listed.values(), strict=True))
    names.pop(-1, None)
    if not names:
        raise InputError(
            f"{path} names no {side.noun} of the model, such as {side.keys[0]!r}. "
            "Pick its columns with --name-columns ID,NAME."
        )
    return stored | names


def _fold(text: str) -> str:
    """Without case or accents, and without spaces and marks unless those are all it has."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text).replace("’", "'")
        text = "".join(letter for letter in decomposed if not "\u0300" <= letter <= "\u036f")
    text = text.casefold()
    return text if text.isalnum() else _MARKS.sub("", text) or text.strip().replace(_END, " ")
