"""The rows or the columns of a loaded model: finding keys, and ranking by cosine."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from trainer.errors import InputError
from trainer.saved import sphere
from trainer.saved.factors import Side
from trainer.saved.suggestions import suggest

_CACHED_NUMBERS = 600_000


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


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StoredSide(Side):
    """A `Side` whose arrays are memory-mapped.

    Attributes:
        norms: `[n]` lengths of `vectors`.
        noun: what a key is called in messages: `word`, `row` or `column`.
        normalize: gives the spelling under which training counted a key.
    """

    norms: np.ndarray
    noun: str
    normalize: Callable[[str], str]

    def __len__(self) -> int:
        return len(self.keys)

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.noun}s>"

    def __contains__(self, key: str) -> bool:
        return self.find([key])[0] >= 0

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        """Each key's position."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def find(self, keys: Iterable[str]) -> np.ndarray:
        """The int64 position of each key, as it is or else normalized; -1 if it is unknown."""
        known = self.positions
        found = (
            known[key] if key in known else known.get(self.normalize(key), -1)
            for key in map(str, keys)
        )
        return np.fromiter(found, np.int64)

    def locate(self, keys: Iterable[str]) -> np.ndarray:
        """As `find`, but an unknown key is an `UnknownKeyError`."""
        keys = list(keys)
        positions = self.find(keys)
        if (positions < 0).any():
            key = str(keys[positions.argmin()])
            suggestions = suggest(self.normalize(key), self.keys, self.positions)
            raise UnknownKeyError(key, self.noun, suggestions)
        return positions

    def cosines(self, vector: np.ndarray) -> np.ndarray:
        """`[n]` cosines with one `[dim]` vector."""
        return np.clip(self.vectors @ sphere.unit(vector).astype(np.float32) / self.norms, -1, 1)

    def cosines_with_each(self, vectors: np.ndarray) -> np.ndarray:
        """`[k, n]` cosines with a few `[k, dim]` vectors."""
        # The time goes into reading the table, which a matrix product would also copy. Here each
        # part is read from memory once, and for the other vectors from the processor's cache.
        units, step = sphere.unit(vectors), max(_CACHED_NUMBERS // vectors.shape[1], 1)
        products = np.empty((len(units), len(self)), np.float32)
        for start in range(0, len(self), step):
            part = slice(start, start + step)
            for unit, row in zip(units, products, strict=True):
                np.matmul(self.vectors[part], unit, out=row[part])
        products /= self.norms
        return products

    def best(self, scores: np.ndarray, top: int, without: np.ndarray) -> list[tuple[str, float]]:
        """The `top` keys by `[n]` scores, but for the positions `without`. Ties go by frequency."""
        if top < 1:
            raise InputError(f"--top must be at least 1, not {top}.")
        rank = max(len(scores) - top - len(without), 0)
        candidates = np.flatnonzero(scores >= np.partition(scores, rank)[rank])
        candidates = candidates[~np.isin(candidates, without)]
        chosen = candidates[np.argsort(-scores[candidates], kind="stable")[:top]]
        return [(self.keys[position], float(scores[position])) for position in chosen]
