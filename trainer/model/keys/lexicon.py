"""What turns a text into a vector, apart from the vectors: weights, phrases and n-grams.

It all follows from the keys and their frequencies, so every stored model of text has it.
`trainer.text.embedding` applies it to arrays, and `trainer.text.graph` to tensors.

1. A text is split into words, and a run without spaces, as of Chinese, into the longest keys. A
   phrase among the keys stands in for its words, unless it lies inside a longer one. What remains
   are the tokens.
2. A known token gives its unit vector. For an unseen one, each known word gets a score from the
   n-grams that they share, and the guess is the direction of a mean of the best ones.
3. The text's vector is the direction of the sum, in which rare tokens weigh more.
"""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from trainer.model.keys.ngrams import NgramIndex
from trainer.reading.text.tokens import LONGEST_PHRASE, UNSPACED, compiled

LONGEST_GUESSED = 100
"""A longer run of letters is no word, and gets no guess."""

LETTER = r"\P{M}\p{M}*|\p{M}+"
"""A character with its marks. No word ends inside one."""

LONGEST_SEGMENT = 16
"""The most letters in a word that is found in a run without spaces."""

LEAST_SCORE = 0.2
"""A known word's weight in a guess is `(score / best score - LEAST_SCORE) ** 2`, if it is above."""

# A known word's score is multiplied by this power of its length.
_LENGTH_POWER = -0.5
# A word with this share of the text has half the weight of a rare one (Arora, Liang and Ma 2017).
_HALF_WEIGHT_SHARE = 3e-4
# The same in the context of a word's use. Small words say more about a use than about a text.
_CONTEXT_HALF_WEIGHT_SHARE = 1e-2


@dataclasses.dataclass(frozen=True, eq=False)
class Lexicon:
    """A vocabulary. Each of its tables is computed when it is first used.

    Attributes:
        keys: `n` words and phrases, by falling frequency.
        frequencies: their `[n]` occurrences.
    """

    keys: Sequence[str]
    frequencies: np.ndarray

    @functools.cached_property
    def weights(self) -> np.ndarray:
        """The `[n + 1]` float32 weights of tokens in a text.

        The last is that of an unseen word, which counts as the rarest known one.
        """
        counts = np.maximum(self.frequencies, 1)
        shares = np.append(counts, counts.min()) / counts.sum()
        return _inverse_frequency_weights(shares, _HALF_WEIGHT_SHARE)

    @functools.cached_property
    def context_weights(self) -> np.ndarray:
        """The `[n]` float32 weights of tokens in the context of a word's use."""
        shares = self.frequencies / self.frequencies.sum()
        return _inverse_frequency_weights(shares, _CONTEXT_HALF_WEIGHT_SHARE)

    @functools.cached_property
    def phrase_starts(self) -> frozenset[tuple[str, ...]]:
        """The first two words of each phrase."""
        phrases = (key.split(" ") for key in self.keys if " " in key)
        return frozenset(tuple(words[:2]) for words in phrases if len(words) <= LONGEST_PHRASE)

    @functools.cached_property
    def unspaced_words(self) -> frozenset[str]:
        """The keys that are words of a script without spaces."""
        return frozenset(filter(re.compile(f"{UNSPACED}+").fullmatch, self.keys))

    def segmented(self, words: list[str]) -> list[str]:
        """The words, with each run of a script without spaces cut into the longest keys."""
        if not self.unspaced_words:
            return words
        starts_run = compiled(UNSPACED).match
        cut_words = (self._segments(word) if starts_run(word) else (word,) for word in words)
        return list(itertools.chain.from_iterable(cut_words))

    def _segments(self, run: str) -> Iterator[str]:
        """Takes the longest key, from the left. Letters that start none make one unseen word."""
        letters = compiled(LETTER).findall(run)
        start = unseen_start = 0
        while start < len(letters):
            prefixes = list(itertools.accumulate(letters[start : start + LONGEST_SEGMENT]))
            key = next(filter(self.unspaced_words.__contains__, reversed(prefixes)), None)
            if key is None:
                start += 1
                continue
            if unseen_start < start:
                yield "".join(letters[unseen_start:start])
            yield key
            start = unseen_start = start + prefixes.index(key) + 1
        if unseen_start < start:
            yield "".join(letters[unseen_start:])

    @functools.cached_property
    def ngrams(self) -> NgramIndex:
        """Which of the frequent words have which n-grams."""
        return NgramIndex.of(self.keys)

    @functools.cached_property
    def scales(self) -> np.ndarray:
        """float32 factors on the indexed words' scores, as a long word shares much by accident."""
        indexed_count = self.ngrams.positions.max(initial=0) + 1
        padded_lengths = [len(key) + 2 for key in self.keys[:indexed_count]]
        return np.array(padded_lengths, np.float32) ** _LENGTH_POWER


def _inverse_frequency_weights(shares: np.ndarray, half_weight_share: float) -> np.ndarray:
    return (half_weight_share / (half_weight_share + shares)).astype(np.float32)
