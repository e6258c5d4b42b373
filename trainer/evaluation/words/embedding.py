"""Words and vectors from any source, matched to a benchmark's spelling as gensim matches them."""

import functools
import os
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from trainer import store
from trainer.errors import InputError
from trainer.evaluation.words.options import EvaluationOptions
from trainer.evaluation.words.vector_files import read_vectors
from trainer.model import sphere
from trainer.model.factorization import Factorization
from trainer.model.format import open_model
from trainer.model.side import Side
from trainer.reading.text.tokens import WordRules
from trainer.text.options import PhraseOptions


class Embedding:
    """Vectors whose words are matched without regard to case, unless `keep_case`.

    Attributes:
        keys, vectors, norms: `n` words, their `[n, dim]` vectors, and the `[n]` lengths of those.
        positions: the first word with each folded spelling; words come by falling frequency.
        canonical: `[n]`, for each word the position of the first with its folded spelling.
        origin: the words of the model that these are from, if they are from one.
        has_phrases: whether that model was trained with `--phrases`.
    """

    def __init__(
        self,
        keys: Sequence[str],
        vectors: np.ndarray,
        keep_case: bool,
        origin: Side | None = None,
        has_phrases: bool = False,
    ) -> None:
        self.keys = keys
        self.vectors = vectors
        self.keep_case = keep_case
        self.origin = origin
        self.has_phrases = has_phrases
        self.norms = sphere.norms(vectors)
        if not np.isfinite(self.norms).all():
            word = keys[int(np.isfinite(self.norms).argmin())]
            raise InputError(f"The vector of {word!r} holds NaN or infinity. Remove it.")
        self.positions: dict[str, int] = {}
        firsts = (
            self.positions.setdefault(self.fold(key), position) for position, key in enumerate(keys)
        )
        self.canonical = np.fromiter(firsts, np.int64, len(keys))

    @functools.cached_property
    def side(self) -> Side:
        """For embedding texts. Another tool's words get our rules, and Zipf's frequencies."""
        if self.origin and self.origin.word_rules:
            keys, vectors, rules = self.keys, self.vectors, self.origin.word_rules
            frequencies = self.origin.frequencies[self.origin.find(keys)]
        else:
            rules = WordRules("words", self.keep_case, plain_letters=True, plain_prose=True)
            firsts = list(self.positions.values())
            keys = [rules.normalize(self.keys[position]) for position in firsts]
            vectors = self.vectors[firsts]
            frequencies = len(keys) / np.arange(1.0, len(keys) + 1)
        return Side(keys, vectors, vectors, np.zeros(len(keys)), frequencies, word_rules=rules)

    def fold(self, word: str) -> str:
        """The spelling under which words are compared."""
        word = unicodedata.normalize("NFC", word).replace("’", "'")
        return word if self.keep_case else word.upper()

    def find(self, items: Sequence[Sequence[str]]) -> np.ndarray:
        """The position of each word of each item, or -1."""
        distinct = {word for item in items for word in item}
        found = {word: self.positions.get(self.fold(word), -1) for word in distinct}
        return np.array([[found[word] for word in item] for item in items], np.int64)

    def units(self, positions: np.ndarray) -> np.ndarray:
        """Unit vectors, with the shape of `positions` and then `dim`."""
        return self.vectors[positions] / self.norms[positions][..., None]

    def restricted(self, folded: Collection[str]) -> "Embedding":
        """Only the words with one of these folded spellings."""
        kept = [position for position, key in enumerate(self.keys) if self.fold(key) in folded]
        keys = [self.keys[position] for position in kept]
        return Embedding(keys, self.vectors[kept], self.keep_case, self.origin, self.has_phrases)


def as_embedding(source: Any, options: EvaluationOptions) -> Embedding:
    """From a model, a path, gensim's `KeyedVectors`, or a `(words, vectors)` pair."""
    if isinstance(source, str | os.PathLike):
        source = _read(os.fspath(source), options)
    origin = None
    has_phrases = False
    if isinstance(source, Factorization):
        origin = source.rows
        has_phrases = source.config[PhraseOptions].phrases
        source = origin.keys, origin.vectors
    elif hasattr(source, "index_to_key"):
        source = source.index_to_key, source.vectors
    if not isinstance(source, tuple) or len(source) != 2:
        raise InputError(
            f"Cannot evaluate a {type(source).__name__}. Give a loaded model, a path, "
            "gensim's KeyedVectors, or a tuple of words and vectors."
        )
    keys, vectors = list(source[0]), np.asarray(source[1], np.float32)
    if vectors.ndim != 2 or len(keys) != len(vectors):
        raise InputError(f"There are {len(keys)} words for vectors of shape {vectors.shape}.")
    first = slice(options.max_vocab)
    return Embedding(keys[first], vectors[first], options.keep_case, origin, has_phrases)


def _read(path: str, options: EvaluationOptions) -> Any:
    """The model in a folder, or the words and vectors in a file."""
    if os.path.isdir(path) or store.kind_of(path):
        return open_model(path)
    return read_vectors(path, options.encoding, options.max_vocab)
