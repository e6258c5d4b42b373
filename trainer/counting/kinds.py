"""The kinds of data. Each answers for itself, so that no caller asks which one it is."""

import enum
import math

from trainer.config import Config
from trainer.errors import InputError
from trainer.reading.text.tokens import WordRules


class Kind(enum.StrEnum):
    """What a matrix holds. Its value is its name in a manifest."""

    TEXT = "text"
    COUNTS = "counts"
    REAL = "real"

    @property
    def label(self) -> str:
        """What a message calls this kind of data."""
        labels = {
            Kind.TEXT: "text",
            Kind.COUNTS: "a table of counts",
            Kind.REAL: "a table of real values",
        }
        return labels[self]

    @property
    def nouns(self) -> tuple[str, str]:
        """What a message calls a key of each side."""
        return ("word", "word") if self.symmetric else ("row", "column")

    @property
    def symmetric(self) -> bool:
        """Whether the rows are the columns. If not, a row has seen the columns that it fills."""
        return self is Kind.TEXT

    @property
    def absent_is_zero(self) -> bool:
        """If so, a pair's values add up. If not, an absent cell is missing and may be anything."""
        return self is not Kind.REAL

    @property
    def absent_value(self) -> float:
        """The value of a cell that the data lacks: 0, or NaN if that is not known."""
        return 0.0 if self.absent_is_zero else math.nan

    @property
    def ranked(self) -> bool:
        """Whether a model is judged by how it ranks the columns that a row lacks."""
        return self is Kind.COUNTS

    def word_rules(self, config: Config) -> WordRules | None:
        """How keys were normalized under this config; `None` if they match exactly."""
        return config[WordRules] if self.symmetric else None

    def require_text(self, needed_by: str, advice: str = "") -> None:
        """Raises `InputError` unless a model of this kind is one of text.

        Args:
            needed_by: what the user asked for, such as a flag. The message starts with it.
            advice: a sentence that ends the message.
        """
        self._require(self.symmetric, f"{needed_by} needs a model of text", advice)

    def require_table(self, needed_by: str) -> None:
        """Like `require_text`, for a table of counts or of real values."""
        self._require(not self.symmetric, f"{needed_by} needs the model of a table")

    def require_counts(self, needed_by: str) -> None:
        """Like `require_text`, for a table of counts."""
        self._require(self.ranked, f"{needed_by} needs the model of a table of counts")

    def _require(self, is_met: bool, need: str, advice: str = "") -> None:
        if not is_met:
            raise InputError(f"{need}, and this one is of {self.label}. {advice}".rstrip())


def inherited_word_rules(stored: Config) -> Config:
    """The word rules that came with a version, which more text must be counted by as well."""
    rules = stored[WordRules]
    return Config({"plain_letters": rules.plain_letters, "plain_prose": rules.plain_prose})
