"""`Model.index` and `Model.search`.

Every `trainer.load` imports this module, so it imports the rest of search where that is needed.
"""

from __future__ import annotations

import logging
import os
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from trainer import store
from trainer.config.options import whole
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.text.embedding import query_vector, words_of

if TYPE_CHECKING:
    from trainer.text.search.index import Index

logger = logging.getLogger(__name__)


def index(
    model: Factorization, texts: Any, out: store.PathLike | None = None, **options: Any
) -> Index:
    """Prepares some texts for `search`, which then need not read them for each query.

    Args:
        texts: a list of them, a file's path or, with `text_column`, a frame. The folder of a
            stored index is opened.
        out: a folder or URL at which to store the index.
        **options: the reading options of `lambert index`.
    """
    from trainer.text.search import format, sources

    side = words_of(model)
    if out is not None:
        format.check_output(out)
    made = sources.as_index(side, texts, options)
    if not len(made.wording.words):
        raise InputError("None of the texts has a word, so there is nothing to index.")
    if out is not None:
        format.save_index(made, out)
        stems = f"with {made.language.title()} stems" if made.language else "without stems"
        logger.info("Saved an index of %s texts, %s, in %s", f"{len(made):,}", stems, out)
    return made


def search(
    model: Factorization,
    texts: Any,
    query: str | None = None,
    top: int = 10,
    *,
    queries: store.PathLike | Iterable[str] | None = None,
    out: store.PathLike | None = None,
    **options: Any,
) -> list[Any]:
    """The texts that match a query best, by BM25 and the vectors together.

    Args:
        texts: as for `index`, or what that gave.
        top: the most matches for a query.
        queries: in place of `query`, a list of them, or a file with one on each line.
        out: a file in which to write `query,line,rank,score` too, in the format of its suffix.
        **options: the reading options of `lambert search`.

    Returns:
        A list of `Match`, best first, which is empty if nothing matches. For `queries`, such a list
        for each.

    Raises:
        InputError: if neither the texts nor the model have anything like the one `query`.
    """
    from trainer.store import records
    from trainer.text.search import matches, runs, sources

    side = words_of(model)
    top = whole("--top", top, 1)
    if (query is None) == (queries is None):
        raise InputError("Give either a query or --queries.")
    if out is not None:
        runs.check_path(os.fspath(out), [texts, queries])
    if queries is not None:
        asked, options = sources.read_queries(queries, texts, options)
    elif isinstance(query, str):
        asked = [query]
    else:
        raise InputError(f"The query is {reprlib.repr(query)}. Give a string, or use `queries`.")

    by_query = matches.matches_of(sources.as_index(side, texts, options), asked, top)
    if query is not None and not by_query[0]:
        try:
            query_vector(side, query)
        except InputError as error:
            raise InputError(f"No text matches: {error}") from None
    if out is not None:
        records.write_file(runs.HEADER, [runs.as_columns(by_query)], os.fspath(out))
    return by_query if query is None else by_query[0]
