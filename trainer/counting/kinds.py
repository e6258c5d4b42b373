"""The kinds of data. Each answers for itself, so that no caller asks which one it is."""

import enum

from trainer.config import Config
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
    def ranked(self) -> bool:
        """Whether a model is judged by how it ranks the columns that a row lacks."""
        return self is Kind.COUNTS

    def word_rules(self, config: Config) -> WordRules | None:
        """How keys were normalized under this config; `None` if they match exactly."""
        return config[WordRules] if self.symmetric else None


def inherited_word_rules(stored: Config) -> Config:
    """The word rules that came with a version, which more text must be counted by as well."""
    rules = stored[WordRules]
    return Config({"plain_letters": rules.plain_letters, "plain_prose": rules.plain_prose})
