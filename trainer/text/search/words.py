"""The words of texts and queries, as search compares them.

These rules are the same whatever the model. Unlike those of training, they keep addresses, time
stamps and the marks in a code, since users look for those. A *spelling* is a word as it was typed,
with any mark that joins it to what stands before: `XK-4471` has the spellings `XK` and `-4471`.
Each spelling gives a lower-case *word* and a *shape*.
"""

import re
import unicodedata

from trainer.reading.text import markup
from trainer.reading.text.tokens import UNSPACED, compiled

JOINED, CAPITALIZED, UPPER_CASE = 1, 2, 4
"""The bits of a shape."""

_JOINING_MARKS = "-._&"


def _spelling_pattern(run: str) -> str:
    """The `v` of a version is set apart, so that `2.1` finds `v2.1`. `C++` and `C#` stay whole."""
    return rf"[{_JOINING_MARKS}]?(?:[vV](?=\d+\.\d)|{run}(?:\+\+|#(?!\w))?)"


_ASCII_SPELLING = re.compile(_spelling_pattern("[A-Za-z0-9]+"))
_SPELLING = _spelling_pattern(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*")
# Soft hyphens and word joiners are not printed, and editors turn a hyphen into one of the others.
_TYPESETTING = str.maketrans("\u2010\u2011\u2012\u2013\u2212", "-----", "\u00ad\u2060")


def cleaned(texts: list[str]) -> list[str]:
    """The texts without their tags, and with one form for each character."""
    return [
        text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPESETTING)
        for text in markup.without_tags(texts)
    ]


def spellings_of(text: str) -> list[str]:
    """The spellings in a cleaned text. ICU cuts Chinese, Japanese and Thai, as in training."""
    if text.isascii():
        return _ASCII_SPELLING.findall(text)
    return compiled(_SPELLING).findall(compiled(f"{UNSPACED}+").sub(_with_spaces, text))


def word_of(spelling: str) -> str:
    """The word in lower case, where `İ` becomes `i`."""
    return spelling.lstrip(_JOINING_MARKS).lower().replace("i\u0307", "i")


def shape_of(spelling: str) -> int:
    """The bits that say how the word was typed."""
    letters = spelling.lstrip(_JOINING_MARKS)
    is_joined = letters != spelling
    return JOINED * is_joined + CAPITALIZED * letters[0].isupper() + UPPER_CASE * letters.isupper()


def _with_spaces(run: re.Match[str]) -> str:
    from icu4py.breakers import WordBreaker  # most texts need not load its dictionaries

    return f" {' '.join(WordBreaker(run[0], ''))} "
