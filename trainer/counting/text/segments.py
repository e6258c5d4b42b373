"""Cuts Chinese, Japanese, Thai and the like into words, by ICU's dictionaries.

A query cannot count on ICU, as a SavedModel lacks it: see `Lexicon.segmented`.
"""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.counting.text.chunks import Chunks
from trainer.reading.text.tokens import UNSPACED

# Text with spaces between its words is left as it is. ICU finds 1.1 words in each of those of a
# segmented Chinese newspaper, and several in each run of ordinary text.
_FEWEST_WORDS_A_RUN = 1.4
# So is text that only quotes a name now and then. No piece of `wiki17` has a fifth of this.
_FEWEST_CHARACTERS_A_CHUNK = 0.02


def find_unspaced(chunks: Chunks) -> tuple[pa.Array, np.ndarray]:
    """Which distinct chunks have a run to segment, and how often each of those occurs."""
    is_unspaced = ~pc.string_is_ascii(chunks.distinct).to_numpy(zero_copy_only=False)
    occurrences = np.zeros(0, np.int64)
    if is_unspaced.any():
        counts = pc.count_substring_regex(chunks.distinct.filter(is_unspaced), UNSPACED).to_numpy()
        is_unspaced[is_unspaced] = counts > 0
        occurrences = chunks.counts[is_unspaced]
        characters = occurrences @ counts[counts > 0]
        is_unspaced &= characters >= _FEWEST_CHARACTERS_A_CHUNK * len(chunks.ids)
    return pa.array(is_unspaced), occurrences


def set_apart(strings: pa.Array) -> pa.Array:
    """The strings with spaces around each `UNSPACED` run."""
    return pc.replace_substring_regex(strings, f"{UNSPACED}+", r" \0 ")


def segmented(texts: list[str], occurrences: np.ndarray) -> list[str]:
    """The texts with a space between any two words, unless someone has segmented them already.

    Args:
        texts: whose `UNSPACED` runs stand between spaces.
        occurrences: `[texts]`, how often each stands in the corpus.
    """
    from icu4py.breakers import WordBreaker  # most corpora need not load its dictionaries

    def with_spaces(run: re.Match[str]) -> str:
        return " ".join(WordBreaker(unicodedata.normalize("NFC", run[0]), ""))

    runs = re.compile(f"{UNSPACED}+")
    results, run_counts = zip(*(runs.subn(with_spaces, text) for text in texts), strict=True)
    cuts = [new.count(" ") - old.count(" ") for old, new in zip(texts, results, strict=True)]
    run_count = occurrences @ run_counts
    word_count = run_count + occurrences @ cuts
    return list(results) if word_count >= _FEWEST_WORDS_A_RUN * run_count else texts
