"""Finds the names and codes in a query, and the texts that have them exactly.

BM25 sees neither stop words nor the order of words, and a stem makes `Manning` a `man`. So these
are looked up in the texts' own wording, and the texts that have them come first.
"""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from trainer.text.search import words
from trainer.text.search.bm25 import Bm25, highest
from trainer.text.search.index import NO_TERM, UNSEEN, Index
from trainer.text.search.occurrences import SAME_CASE, SAME_MARKS, find_occurrences
from trainer.text.search.query import Query

# A name in more texts than this is a topic, which BM25 weighs better. A code is never one.
_MOST_TEXTS = 5
# A query with more terms describes a topic, and only a rare code in it is what is asked for.
_MOST_TERMS = 8
# A name gives way to a text that holds this many times as much of the query: `Chinese lunar rover
# lands` does not ask for the one text with `Chinese`. Tuned on the STS Benchmark's sentences.
_OUTWEIGHING = 2
_RIVALS = 10  # that text is looked for among this many of BM25's best
# Such as XK-4471, v2.1.3, C++, .NET, max_len, R&D and numpy.ndarray, but not e.g. or 2nd.
_CODE = re.compile(r"(?!\d+(st|nd|rd|th|s)$)(?=.*\d|.*[+#_&]|.*\.\w\w)")
_NUMBER = re.compile(r"[-.]?\d+(\.\d+)?")
_BEST_GRADE = SAME_MARKS + SAME_CASE

Span = tuple[int, int]
"""Where some words of a query start and stop."""


def exact_matches(index: Index, query: Query, bm25: Bm25) -> list[np.ndarray]:
    """Some sets of the positions of texts. The more of them a text is in, the earlier it comes."""
    whole = 0, len(query.words)
    found = list(_of_whole_query(index, query))
    is_short = len(query.terms) - query.terms.count(NO_TERM) <= _MOST_TERMS
    names: set[Span] = set()
    in_codes: set[int] = set()
    for span, spelling in _marked_runs(query):
        if _NUMBER.fullmatch(spelling):
            names.add(span)
        elif _CODE.match(spelling):
            in_codes.update(range(*span))
            if span != whole:
                texts = _closest(index, query, span)
                found += [texts] if is_short or len(texts) <= _MOST_TEXTS else []

    if is_short:
        names.update(_capitalized_runs(query), _proper_nouns(index, query))
        for span in _outermost(names - {whole}):
            if in_codes.isdisjoint(range(*span)):
                found.append(_of_name(index, query, span, bm25))
    return [texts for texts in found if len(texts)]


def is_code(query: Query) -> bool:
    """Whether the query is one code or number and nothing else, so that its parts are no match."""
    whole = 0, len(query.words)
    return any(span == whole and _CODE.match(spelling) for span, spelling in _marked_runs(query))


def _of_whole_query(index: Index, query: Query) -> Iterator[np.ndarray]:
    """The texts that have all of it word for word, and once more those that are closest to it."""
    texts, grades = _occurrences(index, query, (0, len(query.words)))
    if not len(texts):
        return
    closest = texts[grades == grades.max()]
    # `vitamin a` and `the who` need their stop words, but `the battery` is just a battery.
    needs_stop_word = NO_TERM in (query.terms[1:] or query.terms)
    if len(texts) <= _MOST_TEXTS or needs_stop_word or is_code(query):
        yield texts
        yield closest
    elif len(closest) <= _MOST_TEXTS or query.spellings[-1][0].isupper():
        yield closest


def _of_name(index: Index, query: Query, span: Span, bm25: Bm25) -> np.ndarray:
    """The texts that a name inside a longer query puts first."""
    texts, grades = _occurrences(index, query, span)
    terms = [term for term in query.terms[slice(*span)] if term != NO_TERM]
    # Only its capitals tell a name from common words: `Red Hat` from `red hat`, `IT` from `it`.
    has_rare_term = any(0 < count <= _MOST_TEXTS for count in query.text_counts[slice(*span)])
    texts = texts[grades == (grades.max(initial=0) if has_rare_term else _BEST_GRADE)]

    first, *others = query.spellings[slice(*span)]
    if not terms and (others or not first.istitle()):  # a lone `It` may start any sentence
        return texts
    if not 0 < len(texts) <= _MOST_TEXTS:
        return texts[:0]
    if not terms:
        return texts
    most_covered = bm25.coverage(highest(bm25.scores, _RIVALS)).max()
    return texts[bm25.coverage(texts) * _OUTWEIGHING > most_covered]


def _outermost(spans: set[Span]) -> Iterator[Span]:
    """Those that lie inside no other."""
    reached = 0
    for start, stop in sorted(spans, key=lambda span: (span[0], -span[1])):
        if stop > reached:
            yield start, stop
            reached = stop


def _marked_runs(query: Query) -> Iterator[tuple[Span, str]]:
    """Each word or run of joined words that is more than letters, such as `v2.1`, as typed."""
    spellings = query.spellings
    if "".join(spellings).isalpha():
        return
    for start, stop in itertools.pairwise([*_run_starts(query), len(spellings)]):
        if not (spelling := "".join(spellings[start:stop])).isalpha():
            yield (start, stop), spelling


def _run_starts(query: Query) -> Iterator[int]:
    """The words that are not joined to the one before. A code in Chinese text has no spaces."""
    end = 0
    for at, spelling in enumerate(query.spellings):
        start = query.text.find(spelling, end)
        gap, end = query.text[end:start], start + len(spelling)
        is_unspaced = spelling[0].isalnum() and not (query.spellings[at - 1] + spelling).isascii()
        if at == 0 or is_unspaced or gap not in ("", "@", "/", ":"):
            yield at


def _capitalized_runs(query: Query) -> Iterator[Span]:
    """But for a capital that a sentence needs anyway."""
    if not any(query.shapes):
        return
    capitals = (shape & words.CAPITALIZED for shape in query.shapes)
    start = 0
    for is_capitalized, run in itertools.groupby(capitals):
        stop = start + len(list(run))
        spellings = query.spellings[start:stop]
        is_needed = spellings == ["I"] or (stop == 1 and spellings[0].istitle())
        if is_capitalized and not is_needed:
            yield start, stop
        start = stop


def _proper_nouns(index: Index, query: Query) -> Iterator[Span]:
    """The rare words that the texts always start with a capital, however they were typed."""
    wording = index.wording
    for at, count in enumerate(query.text_counts):
        word = query.word_ids[at]
        if 0 < count <= _MOST_TEXTS and word != UNSEEN:
            places = wording.places[wording.place_starts[word] : wording.place_starts[word + 1]]
            shapes = wording.shapes[places].tolist()
            if all(shape & ~words.JOINED == words.CAPITALIZED for shape in shapes):
                yield at, at + 1


def _closest(index: Index, query: Query, span: Span) -> np.ndarray:
    texts, grades = _occurrences(index, query, span)
    return texts[grades == grades.max(initial=0)]


def _occurrences(index: Index, query: Query, span: Span) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the texts that have these words in a row, and their grades."""
    name = query.word_ids[slice(*span)]
    if not name or UNSEEN in name:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    shapes = query.shapes[slice(*span)]
    if not any(shapes) and query.terms.count(NO_TERM) == len(query.terms):
        shapes = [words.CAPITALIZED] * len(shapes)  # `the who` most likely means the band
    wording = index.wording
    return find_occurrences(
        np.array(name, np.int32),
        np.array(shapes, np.uint8),
        wording.starts,
        wording.words,
        wording.shapes,
        wording.place_starts,
        wording.places,
    )
