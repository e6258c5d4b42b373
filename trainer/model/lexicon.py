"""What turns a text into a vector, apart from the vectors: weights, phrases and n-grams.

It all follows from the keys and their frequencies, so every stored model of text has it.
`query.embedding` applies it to arrays, and `export.text_graph` to tensors.

1. A text is split into words. A phrase among the keys stands in for its words, unless it lies
   inside a longer one. What remains are the tokens.
2. A known token gives its unit vector. For an unseen one, each known word gets a score from the
   n-grams that they share, and the guess is the direction of a mean of the best ones.
3. The text's vector is the direction of the sum, in which rare tokens weigh more.
"""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from trainer.model.ngrams import NgramIndex
from trainer.reading.tokens import LONGEST_PHRASE

LONGEST_GUESSED = 100
"""A longer run of letters is no word, and gets no guess."""

LEAST_SCORE = 0.2
"""A word counts by the square of what its score, as a share of the best one's, has above this."""

_LENGTH_POWER = -0.5
# A word with this share of the text has half the weight of a rare one (Arora, Liang and Ma 2017).
_HALF_WEIGHT = 3e-4


@dataclasses.dataclass(frozen=True, eq=False)
class Lexicon:
    keys: Sequence[str]
    frequencies: np.ndarray

    @functools.cached_property
    def weights(self) -> np.ndarray:
        """`[keys + 1]` float32. The last is that of an unseen word, as if it were the rarest."""
        counts = np.maximum(self.frequencies, 1)
        shares = np.append(counts, counts.min()) / counts.sum()
        return (_HALF_WEIGHT / (_HALF_WEIGHT + shares)).astype(np.float32)

    @functools.cached_property
    def context_weights(self) -> np.ndarray:
        """`[keys]` float32, for `model.uses`. Small words say more of a use than of a text."""
        return (1e-2 / (1e-2 + self.frequencies / self.frequencies.sum())).astype(np.float32)

    @functools.cached_property
    def phrase_starts(self) -> frozenset[tuple[str, ...]]:
        """The first two words of each phrase."""
        split = (key.split(" ") for key in self.keys if " " in key)
        return frozenset(tuple(words[:2]) for words in split if len(words) <= LONGEST_PHRASE)

    @functools.cached_property
    def ngrams(self) -> NgramIndex:
        return NgramIndex.of(self.keys)

    @functools.cached_property
    def scales(self) -> np.ndarray:
        """float32 factors on the indexed words' scores: a long word shares much by chance."""
        indexed = self.keys[: self.ngrams.positions.max(initial=0) + 1]
        return np.array([len(key) + 2 for key in indexed], np.float32) ** _LENGTH_POWER
