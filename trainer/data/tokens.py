"""What a word is. Counting, lookup and export all use these rules."""

import dataclasses
import unicodedata
from collections.abc import Mapping
from typing import Any

# Both patterns are valid for `regex` and for RE2, which a SavedModel uses. A word is letters and
# digits with their combining marks; an apostrophe or a zero-width joiner may stand inside it.
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
WORD_PATTERN = _RUN + "(?:['’\u200c\u200d]" + _RUN + ")*"
SPACE_PATTERN = "[\\p{Z}\t-\r\x1c-\x1f\x85]+"


@dataclasses.dataclass(frozen=True)
class WordRules:
    """The defaults are for counts from another tool, whose words stay as they are."""

    tokenizer: str = "whitespace"
    keep_case: bool = True

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "WordRules":
        names = (field.name for field in dataclasses.fields(cls))
        return cls(**{name: options[name] for name in names if name in options})

    def normalize(self, word: str) -> str:
        """The spelling under which a word is counted: NFC, and lower case unless `keep_case`."""
        if self.tokenizer == "words":
            word = word.replace("’", "'")
        return unicodedata.normalize("NFC", word if self.keep_case else word.lower())
