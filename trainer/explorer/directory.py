"""Finds a side's keys by what the user types: the key itself, or its display name."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import TypedDict

import numpy as np

from trainer.errors import InputError
from trainer.explorer.options import ExploreOptions
from trainer.model.keys.suggestions import suggest
from trainer.model.side import Side
from trainer.queries import Model
from trainer.reading.tables.labels import read_names

_END = "\0"  # follows each label in the string that is searched
_MARKS = re.compile(r"[\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Of the labels that look the same as a text, only this many are compared with it.
_MOST_EQUAL = 100
_MOST_SUGGESTIONS = 4


class Entry(TypedDict):
    """A key, and what the page shows for it."""

    key: str
    name: str


class NotFoundError(LookupError):
    """Nothing has the typed text as its key or name."""

    def __init__(self, text: str, noun: str, suggestions: list[Entry]) -> None:
        super().__init__(f"The {noun} “{text}” is not in the model.")
        self.text = text
        self.suggestions = suggestions


class Directory:
    """Searches one long string of all labels, which takes milliseconds for a million keys.

    A label is a key or a name, as `_fold` spells it. Keys come by falling frequency, so the first
    matches are the likeliest ones.

    Args:
        names: the display names, by their keys' positions.
    """

    def __init__(self, side: Side, names: Mapping[int, str]) -> None:
        self.side = side
        self._names = names
        labels = [_fold(key) + _END for key in side.keys]
        for position, name in names.items():
            labels[position] = _fold(name) + _END + labels[position]
        self._text = _END + "".join(labels)
        # For each key, the index in `_text` of the mark that ends its labels.
        self._ends = np.cumsum(np.fromiter(map(len, labels), np.int64, len(labels)))
        # Of the keys that share a name, the most frequent is written last, and so is kept.
        self._positions_by_name = {
            _fold(names[position]): position for position in sorted(names, reverse=True)
        }
        side.find(side.keys[:1])  # Builds the index now, and not in the first request.

    def entry(self, key: str) -> Entry:
        """A known key with its name."""
        return Entry(key=key, name=self._names.get(self.side.positions[key], key))

    def support(self, key: str) -> float:
        """A word's occurrences, or the filled cells of a table's row or column."""
        return float(self.side.frequencies[self.side.positions[key]])

    def naming(self, model: Model) -> Model:
        """The model with these names for its columns, so that its reasons use them too."""
        if not self._names:
            return model
        names = [self._names.get(position, "") for position in range(len(self.side))]
        return dataclasses.replace(model, columns=dataclasses.replace(self.side, names=names))

    def complete(self, text: str, top: int) -> list[Entry]:
        """Labels equal to `text`, then those that start with it, then those that hold it."""
        folded = _fold(text)
        candidates = itertools.chain(
            self._equal(text), self._matches(_END + folded), self._matches(folded)
        )
        entries: dict[str, Entry] = {}
        for key in candidates:
            entries[key] = self.entry(key)
            if len(entries) == top:
                break
        return list(entries.values())

    def typed(self, text: str) -> Entry | None:
        """What a person means by `text`: a name goes before an identifier."""
        for key in self._equal(text):
            if self.side.positions[key] in self._names or key == self.side.normalize(text):
                return self.entry(key)
        return None

    def resolve(self, text: str) -> str:
        """The key that `text` stands for in an address: an identifier goes before a name."""
        (position,) = self.side.find([text])
        if position >= 0:
            return self.side.keys[position]
        entry = self.typed(text)
        if entry is None:
            raise NotFoundError(text, self.side.noun, self._suggestions(text))
        return entry["key"]

    def _equal(self, text: str) -> list[str]:
        """The exact name, then the exact identifier, then those that look the same."""
        folded = _fold(text)
        if not folded:
            return []
        stripped = text.strip()

        def flaws(key: str) -> tuple[bool, ...]:
            name = self.entry(key)["name"]
            is_other_name = name != stripped
            is_other_in_any_case = name.casefold() != stripped.casefold()
            is_unnamed = name == key
            return is_other_name, is_other_in_any_case, is_unnamed, key != text

        keys = itertools.islice(self._matches(_END + folded + _END), _MOST_EQUAL)
        return sorted(keys, key=flaws)

    def _suggestions(self, text: str) -> list[Entry]:
        beginning_alike = itertools.islice(self._matches(_END + _fold(text)), 2)
        candidates = [*self._equal(text), *beginning_alike, *self._spelled_alike(text)]
        keys = list(dict.fromkeys(candidates))[:_MOST_SUGGESTIONS]
        return [self.entry(key) for key in keys] or self.complete(text, 3)

    def _spelled_alike(self, text: str) -> list[str]:
        """The keys whose names are spelled like `text`, or else those that are themselves."""
        side, by_name = self.side, self._positions_by_name
        names = suggest(_fold(text), list(reversed(by_name)), by_name) if by_name else []
        if names:
            return [side.keys[by_name[name]] for name in names]
        return suggest(side.normalize(text), side.keys, side.positions)

    def _matches(self, pattern: str) -> Iterator[str]:
        """Each key whose labels hold `pattern`, once. `_END` in it matches a label's boundary."""
        is_anchored = pattern.startswith(_END)
        start = 0
        while True:
            index = self._text.find(pattern, start)
            if not 0 <= index < len(self._text) - 1:
                return
            # A label follows the mark that ends the one before.
            index_in_label = index + 1 if is_anchored or index == 0 else index
            position = int(np.searchsorted(self._ends, index_in_label))
            yield self.side.keys[position]
            end = int(self._ends[position])
            start = end if is_anchored else end + 1


def directories_of(model: Model, options: ExploreOptions) -> tuple[Directory, Directory]:
    """Those of the rows and of the columns. A model of text has one for both."""
    is_text = model.specification.kind.symmetric
    if is_text and (options.names or options.row_names):
        raise InputError("--names and --row-names apply to tables, not to words. Leave them out.")
    rows = Directory(model.rows, _names(model.rows, options.row_names, options))
    if is_text:
        return rows, rows
    return rows, Directory(model.columns, _names(model.columns, options.names, options))


def _names(side: Side, path: str | None, options: ExploreOptions) -> dict[int, str]:
    """The display name at each position: the file's, or else the model's own."""
    stored = {position: name for position, name in enumerate(side.names or ()) if name}
    if path is None:
        return stored
    listed = read_names(path, side.keys, encoding=options.encoding, picked=options.name_columns)
    names = dict(zip(side.find(listed).tolist(), listed.values(), strict=True))
    names.pop(-1, None)  # the file may list keys that the model lacks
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
        text = _ACCENTS.sub("", decomposed)
    text = text.casefold()
    if text.isalnum():
        return text
    return _MARKS.sub("", text) or text.strip().replace(_END, " ")
