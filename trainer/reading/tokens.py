"""What a word is. Counting, lookup and export all use these rules."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

# Both patterns are valid for `regex` and for RE2, which a SavedModel uses. A word is letters and
# digits with their combining marks; an apostrophe or a zero-width joiner may stand inside it.
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
WORD_PATTERN = _RUN + "(?:['’\u200c\u200d]" + _RUN + ")*"
SPACE_PATTERN = "[\\p{Z}\t-\r\x1c-\x1f\x85]+"
LONGEST_PHRASE = 4  # in words
# The soft hyphen and the word joiner only tell a typesetter where a line may break.
_UNPRINTED = {"\u00ad": "", "\u2060": ""}
_LIGATURES = {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"}
_ASCII_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*", re.ASCII)
# A table for `bytes.translate` that turns all but letters and digits into spaces.
_ONLY_WORDS = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256))


@dataclasses.dataclass(frozen=True)
class WordRules:
    """How text is split into words, and how those are spelled.

    The defaults are for counts from another tool, whose words stay as they are.

    Attributes:
        tokenizer: `words` finds `WORD_PATTERN`, and `whitespace` splits at spaces.
        keep_case: whether upper case stays.
        plain_letters: typesetting is undone, and `İ` is lower-cased to `i`. What was stored without
            this field was counted without these rules, and so is looked up without them.
    """

    tokenizer: str = "whitespace"
    keep_case: bool = True
    plain_letters: bool = False

    @functools.cached_property
    def unprinted(self) -> dict[str, str]:
        """Replacements to make before text is split, or they would cut a word in two."""
        return _UNPRINTED if self.plain_letters and self.tokenizer == "words" else {}

    @functools.cached_property
    def respelled(self) -> dict[str, str]:
        """Replacements to make in a word."""
        if self.tokenizer != "words":
            return {}
        return {"’": "'"} | (_UNPRINTED | _LIGATURES if self.plain_letters else {})

    @functools.cached_property
    def lowered(self) -> dict[str, str]:
        """Replacements to make after lower-casing, which leaves the dot of `İ` on top of `i`."""
        return {"i\u0307": "i"} if self.plain_letters and not self.keep_case else {}

    def normalize(self, word: str) -> str:
        """Returns the spelling that a word is counted under: NFC, lowered unless `keep_case`."""
        if word.isascii():
            return word if self.keep_case else word.lower()
        for old, new in self.respelled.items():
            word = word.replace(old, new)
        word = word if self.keep_case else word.lower()
        for old, new in self.lowered.items():
            word = word.replace(old, new)
        return unicodedata.normalize("NFC", word)

    def split(self, text: str) -> list[str]:
        """Returns the normalized words of one text. Counting finds the same ones in a corpus."""
        if text.isascii():
            return self._split_ascii(text)
        for old, new in self.unprinted.items():
            text = text.replace(old, new)
        words = _word_pattern().findall(text) if self.tokenizer == "words" else text.split()
        return list(map(self.normalize, words))

    def _split_ascii(self, text: str) -> list[str]:
        """The fast path."""
        if not self.keep_case:
            text = text.lower()
        if self.tokenizer != "words":
            return text.split()
        if "'" in text:
            return _ASCII_WORD.findall(text)
        return text.encode().translate(_ONLY_WORDS).decode().split()


@functools.cache
def _word_pattern() -> Any:
    import regex  # most queries split no text, and need not wait for it

    return regex.compile(WORD_PATTERN)


def phrases_among(keys: Sequence[str]) -> dict[tuple[int, ...], int]:
    """Finds the keys that are a few other keys with spaces between them.

    Returns:
        Each such phrase's position in `keys`, by the positions of its words.
    """
    positions = dict(zip(keys, range(len(keys)), strict=True))
    phrases = {}
    for position, key in enumerate(keys):
        if " " not in key:
            continue
        words = key.split(" ")
        if len(words) <= LONGEST_PHRASE and all(word in positions for word in words):
            phrases[tuple(positions[word] for word in words)] = position
    return phrases
