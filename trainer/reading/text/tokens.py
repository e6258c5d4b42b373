"""What a word is. Counting, lookup and export all use these rules."""

import dataclasses
import functools
import re
import unicodedata
from typing import Any

# All patterns are valid for `regex` and for RE2, which a SavedModel uses. A word is letters and
# digits with their combining marks; an apostrophe or a zero-width joiner may stand inside it.
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
WORD_PATTERN = _RUN + "(?:['’\u200c\u200d]" + _RUN + ")*"
# So may other apostrophes, a middle dot, a geresh, and a gershayim or the quote typed for it.
_MARKED_WORD = '(?:[א-ת]+["”])?' + _RUN + "(?:['’‘´′＇·׳״\u200c\u200d]" + _RUN + ")*׳?"
SPACE_PATTERN = "[\\p{Z}\t-\r\x1c-\x1f\x85]+"
UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
    "\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # kana
    "々-〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff\U000e0100-\U000e01ef]"  # Han
)
"""A character of a script that puts no spaces between its words."""
LONGEST_PHRASE = 4  # in words
# The soft hyphen and the word joiner only tell a typesetter where a line may break.
_UNPRINTED = {"\u00ad": "", "\u2060": ""}
_LIGATURES = {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"}
_INNER_MARKS = {"[ʼ‘´′＇]": "'", "([א-ת])'": r"\1׳", '([א-ת])["”]': r"\1״", "ŀ": "l·", "Ŀ": "L·"}
_ASCII_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*", re.ASCII)
# A table for `bytes.translate` that turns all but letters and digits into spaces.
_ONLY_WORDS = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256))


@dataclasses.dataclass(frozen=True)
class WordRules:
    """How text is split into words, and how those are spelled.

    The defaults are for counts from another tool, whose words stay as they are. What was stored
    without a field was counted without its rules, and so is looked up and updated without them.

    Attributes:
        tokenizer: `words` finds `word_pattern`, and `whitespace` splits at spaces.
        keep_case: whether upper case stays.
        plain_letters: typesetting is undone, and `İ` is lower-cased to `i`.
        plain_prose: documents give their text, wrapped lines are joined, more marks may stand
            inside a word, and `words` `finds_prose`.
    """

    tokenizer: str = "whitespace"
    keep_case: bool = True
    plain_letters: bool = False
    plain_prose: bool = False

    @functools.cached_property
    def finds_prose(self) -> bool:
        """Whether markup is left out, and `UNSPACED` runs are set apart and cut into words."""
        return self.plain_prose and self.tokenizer == "words"

    @functools.cached_property
    def word_pattern(self) -> str:
        """What `words` finds."""
        return _MARKED_WORD if self.plain_prose else WORD_PATTERN

    @functools.cached_property
    def unprinted(self) -> dict[str, str]:
        """Characters to replace before text is split, or they would cut a word in two."""
        unprinted = _UNPRINTED | ({"`": "'"} if self.plain_prose else {})
        return unprinted if self.plain_letters and self.tokenizer == "words" else {}

    @functools.cached_property
    def respelled(self) -> dict[str, str]:
        """Patterns to replace in a word, in this order."""
        typeset = _UNPRINTED | _LIGATURES if self.plain_letters else {}
        marks = _INNER_MARKS if self.plain_prose else {}
        return {"’": "'"} | typeset | marks if self.tokenizer == "words" else {}

    @functools.cached_property
    def lowered(self) -> dict[str, str]:
        """Replacements to make after lower-casing, which leaves the dot of `İ` on top of `i`."""
        return {"i\u0307": "i"} if self.plain_letters and not self.keep_case else {}

    @functools.cached_property
    def _any_respelled(self) -> re.Pattern[str]:
        return re.compile("|".join(self.respelled))

    def normalize(self, word: str) -> str:
        """Returns the spelling that a word is counted under: NFC, lowered unless `keep_case`."""
        if word.isascii():
            return word if self.keep_case else word.lower()
        if self._any_respelled.search(word):
            for old, new in self.respelled.items():
                word = re.sub(old, new, word)
        word = word if self.keep_case else word.lower()
        for old, new in self.lowered.items():
            word = word.replace(old, new)
        return unicodedata.normalize("NFC", word)

    def split(self, text: str) -> list[str]:
        """Returns the normalized words of one text. An `UNSPACED` run is still one of them."""
        for old, new in self.unprinted.items():
            text = text.replace(old, new)
        if self.tokenizer != "words":
            return list(map(self.normalize, text.split()))
        if text.isascii():  # the fast path
            text = self.normalize(text)
            if "'" in text:
                return _ASCII_WORD.findall(text)
            return text.encode().translate(_ONLY_WORDS).decode().split()
        if self.finds_prose:
            text = compiled(f"{UNSPACED}+").sub(r" \g<0> ", text)
        return list(map(self.normalize, compiled(self.word_pattern).findall(text)))


@functools.cache
def compiled(pattern: str) -> Any:
    """Compiles a pattern with `regex`, which knows Unicode's classes."""
    import regex  # most queries split no text, and need not wait for it

    return regex.compile(pattern)
