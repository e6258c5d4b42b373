"""Finds the position of a key, as it was typed or by its name."""

import functools
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from trainer.errors import InputError
from trainer.model.keys.suggestions import MOST_SUGGESTIONS, suggest
from trainer.reading.cells.identifiers import Spellings
from trainer.reading.text.tokens import WordRules

# The limits of what an error message shows.
_LONGEST_SHOWN_KEY = 80
_MOST_SHOWN_KEYS = 5


class UnknownKeyError(InputError, KeyError):
    """A word, row or column is not in the model. `suggestions` are keys that look like it."""

    def __init__(self, key: str, noun: str, suggestions: Sequence[str]) -> None:
        super().__init__(key, noun, suggestions)
        self.key = key
        self.noun = noun
        self.suggestions = list(suggestions)

    def __str__(self) -> str:
        shown = self.key
        if len(shown) > _LONGEST_SHOWN_KEY:
            shown = shown[:_LONGEST_SHOWN_KEY] + "..."
        message = f"The {self.noun} {shown!r} is not in the model."
        if self.suggestions:
            message += f" Did you mean {' or '.join(map(repr, self.suggestions))}?"
        return message


class KeyIndex:
    """The lookups of a `Side`, which holds and describes the four attributes.

    There are three, and each builds on the one before. `find` takes keys, `resolve` also takes
    names, and `locate` refuses what is unknown.
    """

    keys: Sequence[str]
    noun: str
    word_rules: WordRules | None
    names: Sequence[str] | None

    def __len__(self) -> int:
        return len(self.keys)

    def __contains__(self, key: str) -> bool:
        return self.find([key])[0] >= 0 or _fold_name(str(key)) in self._positions_by_name

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        """Each key's position."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @functools.cached_property
    def spellings(self) -> Spellings:
        """For a table: what finds the identifier `12347` under `12347.0`, and the reverse."""
        return Spellings(self.keys)

    def normalize(self, key: str) -> str:
        """The spelling under which training counted a key."""
        return self.word_rules.normalize(key.strip()) if self.word_rules else self.spellings.of(key)

    def find(self, keys: Iterable[str]) -> np.ndarray:
        """The int64 position of each key, as it is or else normalized; -1 if it is unknown."""
        known = self.positions
        found = (
            known[key] if key in known else known.get(self.normalize(key), -1)
            for key in map(str, keys)
        )
        return np.fromiter(found, np.int64)

    def resolve(self, keys: Sequence[str]) -> np.ndarray:
        """As `find`, but a string that is no key may be a name.

        Raises:
            InputError: if several keys have that name.
        """
        positions = self.find(keys)
        if self.names:
            for index in np.flatnonzero(positions < 0).tolist():
                positions[index] = self._find_name(keys[index])
        return positions

    def locate(self, keys: Iterable[str]) -> np.ndarray:
        """As `resolve`, but the first unknown key is an `UnknownKeyError`."""
        keys = list(keys)
        positions = self.resolve(keys)
        if (positions < 0).any():
            unknown = str(keys[positions.argmin()])
            suggestions = self._suggest_names(unknown)
            if not suggestions:
                suggestions = suggest(self.normalize(unknown), self.keys, self.positions)
            raise UnknownKeyError(unknown, self.noun, suggestions)
        return positions

    def names_of(self, keys: Sequence[str]) -> dict[str, list[str]]:
        """The `name` column of a table of answers, or no column if the keys have no names.

        The name of an unknown key is empty.
        """
        names = self.names
        if not names:
            return {}
        positions = self.resolve(keys).tolist()
        return {"name": [names[position] if position >= 0 else "" for position in positions]}

    def label(self, position: int) -> str:
        """A key's name, or else the key."""
        if self.names and self.names[position]:
            return self.names[position]
        return self.keys[position]

    @functools.cached_property
    def _positions_by_name(self) -> dict[str, list[int]]:
        """For each folded name, the keys that have it."""
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names or ()):
            if name:
                positions.setdefault(_fold_name(name), []).append(position)
        return positions

    def _find_name(self, name: str) -> int:
        positions = self._positions_by_name.get(_fold_name(str(name)), [-1])
        if len(positions) > 1:
            shown = [repr(self.keys[position]) for position in positions[:_MOST_SHOWN_KEYS]]
            raise InputError(
                f"{len(positions)} {self.noun}s are named {name!r}, such as {', '.join(shown)}. "
                "Give the identifier."
            )
        return positions[0]

    def _suggest_names(self, text: str) -> list[str]:
        """The names that contain all the words of the text, or else those that look like it."""
        names = list(self._positions_by_name)
        folded = _fold_name(text)
        matches = []
        if any(character.isalpha() for character in text):
            words = folded.split()
            matches = [name for name in names if all(word in name for word in words)]
        if not matches:
            ranks = {name: rank for rank, name in enumerate(names)}
            matches = suggest(folded, names, ranks)
        return [self.label(self._positions_by_name[name][0]) for name in matches[:MOST_SUGGESTIONS]]


def _fold_name(name: str) -> str:
    """The form in which names are compared: case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
