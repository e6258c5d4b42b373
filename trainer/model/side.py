"""The rows or the columns of a trained model."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trainer.counting import paging
from trainer.model import sphere
from trainer.model.derived import Affine, Derived, TableField
from trainer.model.encoder import Encoded
from trainer.model.keys.index import KeyIndex
from trainer.model.keys.lexicon import Lexicon
from trainer.reading.text.tokens import LONGEST_PHRASE, WordRules

NUDGES = "nudges"
"""The extra that holds what was added to the factors after training. A warm start subtracts it."""

DEVIATIONS = "deviations"
"""The extra that holds a posterior's `[n, dim]` standard deviations of the factors."""

VECTOR_DEVIATIONS = "vector_deviations"
"""The same for the vectors."""

HELD_OUT = "held_out"
"""The extra that holds how many of a table key's filled cells training did not see, if any."""

Lists = tuple[np.ndarray, np.ndarray]
"""`(starts, entries)`: key `i` has `entries[starts[i]:starts[i + 1]]`."""


@dataclasses.dataclass(frozen=True)
class Features:
    """The features of a side's keys, such as an item's genres.

    Attributes:
        names: all the features.
        lists: those of each key, as positions in `names`.
    """

    names: Sequence[str]
    lists: Lists

    @functools.cached_property
    def holders(self) -> np.ndarray:
        """How many keys have each feature."""
        _, entries = self.lists
        return np.bincount(entries, minlength=len(self.names))

    def of(self, key: int) -> list[str]:
        """The names of the features of the key at this position."""
        starts, entries = self.lists
        return [self.names[feature] for feature in entries[starts[key] : starts[key + 1]]]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Side(KeyIndex):
    """The rows, or the columns, of a factorization. Keys are in order of falling frequency.

    Attributes:
        keys: `n` distinct strings. `KeyIndex` has the methods that find them.
        vectors: `[n, dim]` float32, what lookups and similarities use.
        factors: `[n, dim]` float32, the model's θ or β. A stored text's contexts compute these two
            when they are first used, which `vectors_at`, `products` and `encode` spare a query.
        biases: `[n]` float32.
        frequencies: `[n]` float64: a word's occurrences, or a table row's filled cells.
        extras: the other `[n]` parameters by name, and any `[n, dim]` arrays such as `DEVIATIONS`.
        noun: what a message calls a key.
        word_rules: how words were normalized; `None` for identifiers, which must match exactly.
        stored_norms: `norms`, if a file has them, so that a query need not read every vector.
        names: `n` names to show, empty for a key without one; `None` if the model has no names.
        features: those of the keys, if the model was trained with any.
    """

    keys: Sequence[str]
    vectors: TableField = TableField()  # noqa: RUF009
    factors: TableField = TableField()  # noqa: RUF009
    biases: np.ndarray  # type: ignore[misc]  # a `TableField` is no default
    frequencies: np.ndarray  # type: ignore[misc]
    extras: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    noun: str = "key"
    word_rules: WordRules | None = None
    stored_norms: np.ndarray | None = None
    names: Sequence[str] | None = None
    features: Features | None = None

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.noun}s>"

    @functools.cached_property
    def norms(self) -> np.ndarray:
        """The `[n]` lengths of `vectors`."""
        if self.stored_norms is not None:
            return self.stored_norms
        return paging.transformed(sphere.norms, self.vectors)

    @functools.cached_property
    def lexicon(self) -> Lexicon:
        """For words: what turns any text into a vector."""
        return Lexicon(self.keys, self.frequencies)

    @property
    def parameters(self) -> dict[str, np.ndarray]:
        """The `[n]` parameters by name: the bias, and the extras of that shape."""
        parameters = {name: array for name, array in self.extras.items() if array.ndim == 1}
        return {"bias": self.biases} | parameters

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        """The `[k, dim]` vectors at `[k]` positions."""
        vectors = vars(self)["vectors"]
        if isinstance(vectors, Derived):
            return vectors.image(vectors.source[positions])
        return vectors[positions]

    def products(self, vector: np.ndarray, block: slice = slice(None)) -> np.ndarray:
        """The inner products of the vectors, or of a block of them, with a `[dim]` float32 one."""
        vectors = vars(self)["vectors"]
        if isinstance(vectors, Affine):
            return vectors.products(vector, block)
        return self.vectors[block] @ vector

    def trained_cells(self, positions: np.ndarray | slice) -> np.ndarray:
        """For a table: how many filled cells these keys were fitted to."""
        held_out = self.extras[HELD_OUT][positions] if HELD_OUT in self.extras else 0
        return np.maximum(self.frequencies[positions] - held_out, 0)

    def encode(self, positions: np.ndarray | slice, dtype: Any = np.float32) -> Encoded:
        """The factors and parameters of these keys, as they were when training ended."""
        if isinstance(positions, np.ndarray) and positions.ndim == 1:
            factors = np.asarray(self._factors_at(positions), dtype)
        else:
            factors = np.asarray(self.factors[positions], dtype)
        parameters = {
            name: np.asarray(array[positions], dtype) for name, array in self.parameters.items()
        }
        return Encoded(factors, parameters)

    def split(self, texts: list[str]) -> Iterator[list[str]]:
        """The normalized words of each text, found by the rules that the keys were counted with."""
        rules = self.word_rules or WordRules()
        if not rules.finds_prose:
            return map(rules.split, texts)
        from trainer.reading.text import markup  # most queries split no text

        return (
            rules.split(text) if text.isascii() else self.lexicon.segmented(rules.split(text))
            for text in markup.plain(texts)
        )

    def with_phrases(self, words: list[str]) -> list[str]:
        """The tokens of a text: its words, with the known phrases joined. See `Lexicon`."""
        # These iterators skip the many words that start no phrase without a loop in Python.
        may_start = map(self.lexicon.phrase_starts.__contains__, itertools.pairwise(words))
        starts = itertools.compress(itertools.count(), may_start)

        tokens: list[str] = []
        covered = 0  # the number of words that the tokens so far stand for
        for start in starts:
            longest_end = min(start + LONGEST_PHRASE, len(words))
            # A phrase has two words or more, and must reach beyond the one before it.
            for end in range(longest_end, max(start + 1, covered), -1):
                phrase = " ".join(words[start:end])
                if phrase in self.positions:
                    tokens += words[covered:start]
                    tokens.append(phrase)
                    covered = end
                    break
        return tokens + words[covered:]

    def _factors_at(self, positions: np.ndarray) -> np.ndarray:
        factors = vars(self)["factors"]
        if isinstance(factors, Derived):
            return factors.image(paging.take(factors.source, positions))
        return paging.take(factors, positions)
