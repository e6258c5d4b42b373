"""Cuts Chinese, Japanese, Thai and the like into words, by ICU's dictionaries.

A query cannot count on ICU, as a SavedModel lacks it: see `Lexicon.segmented`.
"""

import re
import unicodedata

import numpy as np

from trainer.reading.tokens import UNSPACED

# Text with spaces between its words is left as it is. ICU finds 1.1 words in each of those of a
# segmented Chinese newspaper, and several in each run of ordinary text.
_FEWEST_WORDS_A_RUN = 1.4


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
