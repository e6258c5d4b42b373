"""What a word is. Counting, lookup and export all use these rules."""

import unicodedata

import regex

# Both patterns are valid for `regex` and for RE2, which a SavedModel uses. A word is letters and
# digits with their combining marks; an apostrophe or a zero-width joiner may stand inside it.
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
WORD_PATTERN = _RUN + "(?:['’\u200c\u200d]" + _RUN + ")*"
SPACE_PATTERN = "[\\p{Z}\t-\r\x1c-\x1f\x85]+"

_WORD = regex.compile(WORD_PATTERN)


def normalize(word: str, tokenizer: str, keep_case: bool) -> str:
    """The spelling under which a word is counted: NFC, and lower case unless `keep_case`."""
    if tokenizer == "words":
        word = word.replace("’", "'")
    return unicodedata.normalize("NFC", word if keep_case else word.lower())


def tokenize(text: str, tokenizer: str, keep_case: bool) -> list[str]:
    """Split text into normalized words."""
    words = _WORD.findall(text) if tokenizer == "words" else text.split()
    return [normalize(word, tokenizer, keep_case) for word in words]
