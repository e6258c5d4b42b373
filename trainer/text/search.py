"""Finds the texts that are nearest in meaning to a query, in one pass and in bounded memory."""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trainer.config.options import whole
from trainer.model.factorization import Factorization
from trainer.text.embedding import embed_texts, query_vector, words_of


class Match(NamedTuple):
    """A text that `search` found.

    Attributes:
        line: counted from 1, among a file's lines, a table's rows, or the items of a list.
        cosine: with the query.
    """

    line: int
    cosine: float
    text: str


def search(
    model: Factorization, texts: Any, query: str, top: int = 10, **options: Any
) -> list[Match]:
    """The `top` texts by their cosine with the query, best first.

    Args:
        texts: a list of them, a file's path or, with `text_column`, a frame.
        **options: the reading options of `lambert search`.
    """
    from trainer.reading.text.texts import read_texts  # other queries need not wait for a reader

    side = words_of(model)
    top = whole("--top", top, 1)
    wanted = query_vector(side, query)

    def best_of_each_batch() -> Iterator[Match]:
        for lines, batch in read_texts(texts, options):
            vectors = embed_texts(side, batch, first=lines[0] - 1)
            # Unlike a matrix product, this gives equal texts equal cosines wherever they stand.
            cosines = np.clip(np.einsum("ij,j->i", vectors, wanted), -1, 1)
            order = np.argsort(-cosines, kind="stable")
            has_vector = np.any(vectors, axis=1)
            for at in order[has_vector[order]][:top].tolist():
                yield Match(lines[at], float(cosines[at]), batch[at])

    return heapq.nlargest(top, best_of_each_batch(), key=lambda match: match.cosine)
