"""Tells a collection's language from its stop words, and gives the stems of its words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Running text has 0.2 to 0.5 of its words on its language's list. A related language that has no
# list of its own reaches about half of this.
_LEAST_STOP_SHARE = 0.12
# A second language with this many stop words for each of the first one's makes a mixture.
_MIXED_RATIO = 0.25
# Titles have few stop words. They pass for English only if this share of their words is ASCII.
_LEAST_ASCII_SHARE = 0.98


class Language(NamedTuple):
    """How the words of a collection become BM25's terms.

    Attributes:
        name: that of a Snowball stemmer, or `None` to leave the words as they are.
        stop_words: the words that give no term.
    """

    name: str | None = None
    stop_words: frozenset[str] = frozenset()


def language_of(counts: Mapping[str, int]) -> Language:
    """The language of a collection, from how often each of its lower-case words occurs."""
    stop_lists = _stop_lists()

    def occurrences(words: frozenset[str]) -> int:
        # A single letter is a word in too many languages to tell them apart.
        return sum(counts.get(word, 0) for word in words if len(word) > 1)

    name = max(stop_lists, key=lambda name: occurrences(stop_lists[name]))
    stop_words = stop_lists[name]
    stop_count = occurrences(stop_words)
    total = sum(counts.values())
    ascii_count = sum(count for word, count in counts.items() if word.isascii())
    is_terse_english = name == "english" and ascii_count >= _LEAST_ASCII_SHARE * total
    if stop_count < _LEAST_STOP_SHARE * total and not is_terse_english:
        return Language()

    # One language's stop word is another's noun, as `war` and `die` are.
    other_count = max(occurrences(others - stop_words) for others in stop_lists.values())
    is_mixed = other_count > _MIXED_RATIO * stop_count
    return Language(name, frozenset() if is_mixed else stop_words)


def stems_of(words: Sequence[str], language: str | None) -> list[str]:
    """The stem of each word, by the Snowball stemmer of that name."""
    if language is None:
        return list(words)
    import Stemmer

    return Stemmer.Stemmer(language, maxCacheSize=0).stemWords(words)


def _stop_lists() -> dict[str, frozenset[str]]:
    """By the name of the language's stemmer. English is first, so that it wins a tie."""
    from bm25s import stopwords  # a query of a stored index need not wait for it

    lists = {
        "english": stopwords.STOPWORDS_EN_PLUS,
        "danish": stopwords.STOPWORDS_DANISH,
        "dutch": stopwords.STOPWORDS_DUTCH,
        "french": stopwords.STOPWORDS_FRENCH,
        "german": stopwords.STOPWORDS_GERMAN,
        "italian": stopwords.STOPWORDS_ITALIAN,
        "norwegian": stopwords.STOPWORDS_NORWEGIAN,
        "portuguese": stopwords.STOPWORDS_PORTUGUESE,
        "russian": stopwords.STOPWORDS_RUSSIAN,
        "spanish": stopwords.STOPWORDS_SPANISH,
        "swedish": stopwords.STOPWORDS_SWEDISH,
        "turkish": stopwords.STOPWORDS_TURKISH,
    }
    return {name: frozenset(words) for name, words in lists.items()}
