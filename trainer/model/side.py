"""The rows or the columns of a trained model, and how a key is found among them."""

import dataclasses
import functools
import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from trainer.errors import InputError
from trainer.model import sphere
from trainer.model.encoder import Encoded
from trainer.model.lexicon import Lexicon
from trainer.model.suggestions import suggest
from trainer.reading.tokens import LONGEST_PHRASE, WordRules

NUDGES = "nudges"
"""The extra that holds what was added to the factors after training. A warm start takes it off."""

Lists = tuple[np.ndarray, np.ndarray]
"""`(starts, entries)`: key `i` has `entries[starts[i]:starts[i + 1]]`."""


@dataclasses.dataclass(frozen=True)
class Features:
    """Those of a side's keys, as positions in `names`."""

    names: Sequence[str]
    lists: Lists

    @functools.cached_property
    def holders(self) -> np.ndarray:
        """How many keys have each feature."""
        return np.bincount(self.lists[1], minlength=len(self.names))

    def of(self, key: int) -> list[str]:
        starts, entries = self.lists
        return [self.names[at] for at in entries[starts[key] : starts[key + 1]]]


class UnknownKeyError(InputError, KeyError):
    """A word, row or column is not in the model. `suggestions` are keys that look like it."""

    def __init__(self, key: str, noun: str, suggestions: Sequence[str]) -> None:
        super().__init__(key, noun, suggestions)
        self.key, self.noun, self.suggestions = key, noun, list(suggestions)

    def __str__(self) -> str:
        shown = self.key if len(self.key) <= 80 else self.key[:80] + "..."
        message = f"The {self.noun} {shown!r} is not in the model."
        if self.suggestions:
            message += f" Did you mean {' or '.join(map(repr, self.suggestions))}?"
        return message


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Side:
    """The rows, or the columns, of a factorization. Keys are in order of falling frequency.

    Attributes:
        keys: `n` distinct strings.
        vectors: `[n, dim]` float32, what lookups and similarities use.
        factors: `[n, dim]` float32, the model's own θ or β.
        biases: `[n]` float32.
        frequencies: `[n]` float64: a word's occurrences, or a table row's filled cells.
        extras: the other `[n]` numbers by name. A posterior adds `deviations` and
            `vector_deviations`, the `[n, dim]` standard deviations of `factors` and `vectors`.
        noun: what a message calls a key.
        names: `n` names to show, empty for a key without one; `None` if the model has no names.
    """

    keys: Sequence[str]
    vectors: np.ndarray
    factors: np.ndarray
    biases: np.ndarray
    frequencies: np.ndarray
    extras: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    noun: str = "key"
    word_rules: WordRules | None = None
    stored_norms: np.ndarray | None = None
    names: Sequence[str] | None = None
    features: Features | None = None

    def __len__(self) -> int:
        return len(self.keys)

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.noun}s>"

    def __contains__(self, key: str) -> bool:
        return self.find([key])[0] >= 0 or _folded(str(key)) in self._named

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        """Each key's position."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @functools.cached_property
    def _named(self) -> dict[str, list[int]]:
        named: dict[str, list[int]] = {}
        for position, name in enumerate(self.names or ()):
            if name:
                named.setdefault(_folded(name), []).append(position)
        return named

    @functools.cached_property
    def norms(self) -> np.ndarray:
        """`[n]` lengths of `vectors`."""
        return sphere.norms(self.vectors) if self.stored_norms is None else self.stored_norms

    @functools.cached_property
    def lexicon(self) -> Lexicon:
        """For words: what turns any text into a vector."""
        return Lexicon(self.keys, self.frequencies)

    @property
    def numbers(self) -> dict[str, np.ndarray]:
        return {"bias": self.biases} | {name: x for name, x in self.extras.items() if x.ndim == 1}

    def encode(self, positions: np.ndarray | slice, dtype: Any = np.float32) -> Encoded:
        """What the encoder made of these keys when training ended."""
        numbers = {name: np.asarray(x[positions], dtype) for name, x in self.numbers.items()}
        return Encoded(np.asarray(self.factors[positions], dtype), numbers)

    def normalize(self, key: str) -> str:
        """The spelling under which training counted a key."""
        return self.word_rules.normalize(key.strip()) if self.word_rules else key

    def with_phrases(self, words: list[str]) -> list[str]:
        """The tokens of these words: see `model.lexicon`."""
        may_start = map(self.lexicon.phrase_starts.__contains__, itertools.pairwise(words))
        tokens: list[str] = []
        covered = 0
        for start in itertools.compress(itertools.count(), may_start):
            for end in range(min(start + LONGEST_PHRASE, len(words)), max(start + 1, covered), -1):
                if (phrase := " ".join(words[start:end])) in self.positions:
                    tokens += [*words[covered:start], phrase]
                    covered = end
                    break
        return tokens + words[covered:]

    def find(self, keys: Iterable[str]) -> np.ndarray:
        """The int64 position of each key, as it is or else normalized; -1 if it is unknown."""
        known = self.positions
        found = (
            known[key] if key in known else known.get(self.normalize(key), -1)
            for key in map(str, keys)
        )
        return np.fromiter(found, np.int64)

    def resolve(self, keys: Sequence[str]) -> np.ndarray:
        """As `find`, but what is no key may be a name. One that several keys have is an error."""
        positions = self.find(keys)
        for at in np.flatnonzero(positions < 0).tolist() if self.names else ():
            positions[at], *others = found = self._named.get(_folded(str(keys[at])), [-1])
            if others:
                some = ", ".join(repr(self.keys[position]) for position in found[:5])
                raise InputError(
                    f"{len(found)} {self.noun}s are named {keys[at]!r}, such as {some}. "
                    "Give the identifier."
                )
        return positions

    def names_of(self, keys: Sequence[str]) -> dict[str, list[str]]:
        """The `name` field of some answers, if there are names. An unknown key's is empty."""
        if not (names := self.names):
            return {}
        return {"name": [names[at] if at >= 0 else "" for at in self.resolve(keys).tolist()]}

    def label(self, position: int) -> str:
        """A key's name, or else the key."""
        return (self.names[position] if self.names else "") or self.keys[position]

    def locate(self, keys: Iterable[str]) -> np.ndarray:
        """As `resolve`, but an unknown key is an `UnknownKeyError`."""
        keys = list(keys)
        positions = self.resolve(keys)
        if (positions < 0).any():
            key = str(keys[positions.argmin()])
            suggestions = suggest(self.normalize(key), self.keys, self.positions)
            raise UnknownKeyError(key, self.noun, self._names_like(key) or suggestions)
        return positions

    def _names_like(self, text: str) -> list[str]:
        names, words = list(self._named), _folded(text).split()
        holding = [
            name for name in names if any(map(str.isalpha, text)) and all(x in name for x in words)
        ]
        near = holding[:3] or suggest(
            _folded(text), names, dict(zip(names, range(len(names)), strict=True))
        )
        return [self.label(self._named[name][0]) for name in near]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
