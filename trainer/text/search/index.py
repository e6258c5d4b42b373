"""What search knows of a collection of texts: plain arrays, which a folder stores as they are."""

import dataclasses
import functools
import zlib
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from trainer.model.parts import Part
from trainer.model.side import Side
from trainer.text.search import words
from trainer.text.search.language import stems_of

NO_TERM = -1
"""The term of a stop word."""

UNSEEN = -2
"""The id of a word or a term that no text has."""

_SAMPLED_VECTORS = 16


@dataclasses.dataclass(frozen=True)
class Documents(Part):
    """The `n` texts themselves.

    Attributes:
        lines: `[n]`, the line from 1 at which each starts.
        starts, letters: text `t` is the UTF-8 in `letters[starts[t]:starts[t + 1]]`.
        vectors: `[n, dim]`, what `embed` gives.
    """

    prefix: ClassVar[str] = "documents"
    lines: np.ndarray
    starts: np.ndarray
    letters: np.ndarray
    vectors: np.ndarray

    def texts(self, positions: np.ndarray) -> list[str]:
        """The texts at these positions."""
        letters = self.letters.data
        spans = zip(
            self.starts[positions].tolist(), self.starts[1:][positions].tolist(), strict=True
        )
        return [str(letters[start:stop], "utf-8", "surrogatepass") for start, stop in spans]


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The texts' words, and the stems that are BM25's terms.

    Attributes:
        words, stems, stop_words: in lower case.
        terms: `[words]`, the position of each one's stem, or `NO_TERM`.
    """

    prefix: ClassVar[str] = "vocabulary"
    words: Sequence[str]
    stems: Sequence[str]
    stop_words: Sequence[str]
    terms: np.ndarray

    @functools.cached_property
    def word_ids(self) -> dict[str, int]:
        """Each word's position."""
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @functools.cached_property
    def stem_ids(self) -> dict[str, int]:
        """Each stem's position."""
        return dict(zip(self.stems, range(len(self.stems)), strict=True))


@dataclasses.dataclass(frozen=True)
class Wording(Part):
    """All the texts' words in order, in which an exact name is looked up.

    Attributes:
        starts, words, shapes: text `t` has the `words[starts[t]:starts[t + 1]]`, in those `shapes`.
        place_starts, places: word `w` stands at the `places[place_starts[w]:place_starts[w + 1]]`.
    """

    prefix: ClassVar[str] = "wording"
    starts: np.ndarray
    words: np.ndarray
    shapes: np.ndarray
    place_starts: np.ndarray
    places: np.ndarray


@dataclasses.dataclass(frozen=True)
class Postings(Part):
    """BM25's weights, by term.

    Attributes:
        starts, texts, weights: term `t` is in the `texts[starts[t]:starts[t + 1]]`, with those
            `weights`.
    """

    prefix: ClassVar[str] = "postings"
    starts: np.ndarray
    texts: np.ndarray
    weights: np.ndarray


@dataclasses.dataclass(frozen=True)
class Neighbours(Part):
    """The `[n, neighbours]` `positions` of each text's nearest texts, and their `shares` in it."""

    prefix: ClassVar[str] = "neighbours"
    positions: np.ndarray
    shares: np.ndarray


@dataclasses.dataclass(frozen=True)
class Fingerprint(Part):
    """Tells one model from another, wherever it is stored.

    Attributes:
        checksums: `[2]`, of the keys and of their frequencies.
        vectors: `[few, dim]`, those of some keys.
    """

    prefix: ClassVar[str] = "model"
    checksums: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, side: Side) -> Self:
        """That of a model's words."""
        keys = "\n".join(side.keys).encode("utf-8", "surrogatepass")
        frequencies = side.frequencies.astype("<f8").tobytes()
        sampled = np.linspace(0, len(side) - 1, _SAMPLED_VECTORS).astype(int)
        return cls(np.array([zlib.crc32(keys), zlib.crc32(frequencies)]), side.vectors[sampled])

    def matches(self, other: "Fingerprint") -> bool:
        """Whether both are of one model. Vectors that are derived may differ in their last bits."""
        return (
            np.array_equal(self.checksums, other.checksums)
            and self.vectors.shape == other.vectors.shape
            and np.allclose(self.vectors, other.vectors, rtol=1e-5, atol=1e-6)
        )


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Index:
    """Some texts, ready to be searched with one model. `Model.index` makes or opens one.

    Attributes:
        side: that model's words.
        language: the name of the stemmer, or `None` if words are taken as they are.
        known_share: the share of the texts' words that the model knows, without stop words.
    """

    side: Side
    language: str | None
    known_share: float
    documents: Documents
    vocabulary: Vocabulary
    wording: Wording
    postings: Postings
    neighbours: Neighbours

    def __len__(self) -> int:
        return len(self.documents.lines)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} texts>"

    def term_of(self, word: str) -> int:
        """The term of a lower-case word, or else `NO_TERM` or `UNSEEN`."""
        vocabulary = self.vocabulary
        if word in vocabulary.word_ids:
            return vocabulary.terms.item(vocabulary.word_ids[word])
        if word in vocabulary.stop_words:
            return NO_TERM
        (stem,) = stems_of([word], self.language)
        return vocabulary.stem_ids.get(stem, UNSEEN)

    def matching_words(self, query: str, text: str) -> set[str]:
        """The lower-case words of a text that share a stem with a word of the query."""
        asked, held = (
            set(map(words.word_of, words.spellings_of(one))) for one in words.cleaned([query, text])
        )
        terms = {self.term_of(word) for word in asked} - {NO_TERM, UNSEEN}
        return {word for word in held if self.term_of(word) in terms} or asked & held
