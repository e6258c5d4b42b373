"""Finds a side's keys by what the user types: the key itself, or its display name."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

import numpy as np

from trainer.config.counting import TableHeadings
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
# Of the labels that hold every typed word, only this many are checked for where they hold them.
_MOST_CANDIDATES = 1000
# Unicode does not decompose these into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("łøđðħıŧ’", "loddhit'", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)


class Entry(TypedDict):
    """A key, and what the page shows for it."""

    key: str
    name: str


class FieldError(InputError):
    """One field of a question holds a text that cannot be used, such as an unknown key."""

    def __init__(
        self, message: str, field: str, text: str, suggestions: Sequence[Entry] = ()
    ) -> None:
        super().__init__(message)
        self.field = field
        self.text = text
        self.suggestions = list(suggestions)


class Directory:
    """Searches one long string of all labels, which takes milliseconds for a million keys.

    A label is a key or a name, as `_fold` spells it. Keys come by falling frequency, so the first
    matches are the likeliest ones.

    Args:
        names: the display names, by their keys' positions.
        noun: what a message calls a key, such as the table's heading.
    """

    def __init__(self, side: Side, names: Mapping[int, str], noun: str) -> None:
        self.side = side
        self.noun = noun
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
        """Labels equal to `text`, and then those that hold its words, in any order."""
        at_starts, within = self._holding(text, top)
        keys = dict.fromkeys([*self._equal(text), *at_starts, *within])
        return [self.entry(key) for key in itertools.islice(keys, top)]

    def typed(self, text: str) -> Entry | None:
        """What a person means by `text`, if it is one key. A name goes before an identifier."""
        meant = self._meant(text)
        return self.entry(meant[0]) if len(meant) == 1 else None

    def resolve(self, text: str, field: str) -> str:
        """The key that `text` stands for in an address: an identifier goes before a name.

        Raises:
            FieldError: for this `field` of the question, if there is no such key, or several.
        """
        for position in self.side.find([text, text.strip()]):
            if position >= 0:
                return self.side.keys[position]
        meant = self._meant(text)
        if len(meant) == 1:
            return meant[0]
        if meant:
            message = f"More than one {self.noun} has the name “{text}”."
            raise FieldError(message, field, text, [self.entry(key) for key in meant])
        message = f"The {self.noun} “{text}” is not in the model."
        raise FieldError(message, field, text, self._suggestions(text))

    def _meant(self, text: str) -> list[str]:
        """The keys that `text` names equally well, or else the one that it identifies."""
        identifiers = {self.side.normalize(text), self.side.normalize(text.strip())}
        keys = [
            key
            for key in self._equal(text)
            if self.side.positions[key] in self._names or key in identifiers
        ]
        named = [key for key in keys if _fold(self._name_of(key)) == _fold(text)]
        typed = text.casefold().split()  # case and spacing alone do not tell two products apart
        exact = [key for key in named if self._name_of(key).casefold().split() == typed]
        return exact or (named if named[:1] == keys[:1] else keys[:1])

    def _name_of(self, key: str) -> str:
        return self._names.get(self.side.positions[key], "")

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

        positions = itertools.islice(self._matches(_END + folded + _END), _MOST_EQUAL)
        return sorted((self.side.keys[position] for position in positions), key=flaws)

    def _holding(self, text: str, top: int) -> tuple[list[str], list[str]]:
        """The keys whose labels hold every word of `text`, each list by falling frequency.

        Returns:
            `top` or more in which each of those begins a word, if there are so many; and others.
        """
        words = _words(text) or [_fold(text)]
        rarest = min(words, key=self._text.count) if len(words) > 1 else words[0]
        holding = (
            position
            for position in self._matches(rarest)
            if all(word in self._labels(position) for word in words)
        )
        at_starts: list[int] = []
        within: list[int] = []
        for position in itertools.islice(holding, _MOST_CANDIDATES):
            key = self.side.keys[position]
            key_words = _words(f"{self._names.get(position, '')} {key}")
            starts = all(any(held.startswith(word) for held in key_words) for word in words)
            (at_starts if starts else within).append(position)
            if len(at_starts) == top:
                break
        # These may lie beyond the candidates, or run over several words as `acd` does in `AC/DC`.
        at_starts += itertools.islice(self._matches(_END + _fold(text)), top)
        keys = self.side.keys
        return [keys[at] for at in sorted(set(at_starts))], [keys[at] for at in within]

    def _labels(self, position: int) -> str:
        return self._text[self._ends[position - 1] if position else 0 : self._ends[position]]

    def _suggestions(self, text: str) -> list[Entry]:
        """A name that has the typed words goes first. A word may well be misspelled instead."""
        at_starts, within = self._holding(text, _MOST_SUGGESTIONS)
        leading = at_starts if self._names else at_starts[:2]
        keys = [*self._equal(text), *leading, *self._spelled_alike(text)] or within[:3]
        return [self.entry(key) for key in list(dict.fromkeys(keys))[:_MOST_SUGGESTIONS]]

    def _spelled_alike(self, text: str) -> list[str]:
        """The keys whose names are spelled like `text`, or else those that are themselves."""
        side, by_name = self.side, self._positions_by_name
        names = suggest(_fold(text), list(reversed(by_name)), by_name) if by_name else []
        if names:
            return [side.keys[by_name[name]] for name in names]
        return suggest(side.normalize(text), side.keys, side.positions)

    def _matches(self, pattern: str) -> Iterator[int]:
        """Each position whose labels hold `pattern`, once. `_END` matches a label's boundary."""
        is_anchored = pattern.startswith(_END)
        start = 0
        while True:
            index = self._text.find(pattern, start)
            if not 0 <= index < len(self._text) - 1:
                return
            # A label follows the mark that ends the one before.
            index_in_label = index + 1 if is_anchored or index == 0 else index
            position = int(np.searchsorted(self._ends, index_in_label))
            yield position
            end = int(self._ends[position])
            start = end if is_anchored else end + 1


def directories_of(model: Model, options: ExploreOptions) -> tuple[Directory, Directory]:
    """Those of the rows and of the columns. A model of text has one for both."""
    is_text = model.specification.kind.symmetric
    if is_text and (options.names or options.row_names):
        raise InputError("--names and --row-names apply to tables, not to words. Leave them out.")
    headings = model.config[TableHeadings].headings or {}

    def directory(side: Side, path: str | None) -> Directory:
        return Directory(side, _names(side, path, options), headings.get(side.noun, side.noun))

    rows = directory(model.rows, options.row_names)
    return rows, rows if is_text else directory(model.columns, options.names)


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
    text = _plain(text)
    if text.isalnum():
        return text
    return _MARKS.sub("", text) or text.strip().replace(_END, " ")


def _words(text: str) -> list[str]:
    """Each as `_fold` spells it."""
    return [word for word in _MARKS.split(_plain(text).replace("'", "")) if word]


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unaccented.casefold().translate(_PLAIN_LETTERS)
