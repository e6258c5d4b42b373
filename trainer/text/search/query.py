"""A query, in the words and terms of one index."""

from typing import NamedTuple, Self

from trainer.text.search import words
from trainer.text.search.index import UNSEEN, Index


class Query(NamedTuple):
    """A query. Each list has an item for each of its words.

    Attributes:
        text: all of it, cleaned.
        spellings, words, shapes: see `trainer.text.search.words`.
        word_ids: positions in the index's vocabulary, or `UNSEEN`.
        terms: the same for their stems, or `NO_TERM` for a stop word.
        text_counts: how many texts have each term.
    """

    text: str
    spellings: list[str]
    words: list[str]
    shapes: list[int]
    word_ids: list[int]
    terms: list[int]
    text_counts: list[int]

    @classmethod
    def of(cls, index: Index, cleaned_text: str) -> Self:
        """Reads a text that `words.cleaned` gave."""
        spellings = words.spellings_of(cleaned_text)
        if cleaned_text.islower() and "".join(spellings).isalnum():  # the fast path
            lower_case, shapes = spellings, [0] * len(spellings)
        else:
            lower_case = list(map(words.word_of, spellings))
            shapes = list(map(words.shape_of, spellings))
        known, term_of_word = index.vocabulary.word_ids, index.vocabulary.terms.data
        word_ids = [known.get(word, UNSEEN) for word in lower_case]
        terms = [
            index.term_of(word) if word_id == UNSEEN else term_of_word[word_id]
            for word, word_id in zip(lower_case, word_ids, strict=True)
        ]
        starts = index.postings.starts.data
        text_counts = [starts[term + 1] - starts[term] if term >= 0 else 0 for term in terms]
        return cls(cleaned_text, spellings, lower_case, shapes, word_ids, terms, text_counts)
