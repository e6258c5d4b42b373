"""Turns queries into the matches that a user gets."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trainer.text.embedding import embed_texts
from trainer.text.search import words
from trainer.text.search.index import Index
from trainer.text.search.query import Query
from trainer.text.search.ranking import Ranking, rank

_QUERIES_AT_ONCE = 1024


class _Fields(NamedTuple):
    line: int
    cosine: float
    text: str


class Match(_Fields):
    """A text that `search` found. It unpacks as `(line, cosine, text)`.

    Attributes:
        line: counted from 1, among a file's lines, a table's rows, or the items of a list.
        cosine: with the query, or 0 if either has no vector.
        score: what ranks it. It is over 1 if the text has the query, or a name in it, exactly. It
            is 0 or less if the text has none of the query's words, and is only near in meaning.
    """

    score: float

    def __repr__(self) -> str:
        return f"{super().__repr__().removesuffix(')')}, score={self.score!r})"

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {"score": self.score}


def matches_of(index: Index, queries: Sequence[str], top: int) -> list[list[Match]]:
    """The best matches of each query."""
    found = []
    # Each step takes many queries, so that its code and its tables stay in the processor's cache.
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        batch = prepared(index, queries[start : start + _QUERIES_AT_ONCE])
        found += _as_matches(index, [rank(index, query, vector, top) for query, vector in batch])
    return found


def prepared(index: Index, queries: Sequence[str]) -> list[tuple[Query, np.ndarray]]:
    """Each query in the index's terms, with its `[dim]` vector."""
    in_terms = [Query.of(index, text) for text in words.cleaned(list(queries))]
    return list(zip(in_terms, embed_texts(index.side, queries), strict=True))


def _as_matches(index: Index, rankings: list[Ranking]) -> list[list[Match]]:
    joined = map(np.concatenate, zip(*rankings, strict=True))
    positions, scores, cosines = joined if len(rankings) > 1 else rankings[0]
    lines, texts = index.documents.lines[positions], index.documents.texts(positions)
    matches = list(map(Match, lines.tolist(), cosines.tolist(), texts))
    for match, score in zip(matches, scores.tolist(), strict=True):
        match.score = score
    ends = itertools.accumulate((len(ranking.positions) for ranking in rankings), initial=0)
    return [matches[start:stop] for start, stop in itertools.pairwise(ends)]
