"""Takes the texts and the queries of a search in any form that a user may give them."""

import functools
import os
import reprlib
from collections.abc import Iterable
from typing import Any

from trainer import store
from trainer.config.options import flag
from trainer.errors import InputError
from trainer.model.side import Side
from trainer.store.paths import is_remote
from trainer.text.search import format
from trainer.text.search.index import Fingerprint, Index


def as_index(side: Side, texts: Any, options: dict[str, Any]) -> Index:
    """The index of some texts, for the model with these words.

    Args:
        texts: an index, the folder of one, or whatever `read_texts` takes.
        options: the user's reading options.
    """
    if not is_index(texts):
        from trainer.reading.text.texts import read_texts  # a stored index needs neither
        from trainer.text.search.building import build_index

        return build_index(side, read_texts(texts, options))

    for name, value in options.items():
        if value is not None:
            raise InputError(f"{flag(name)} does not apply to an index. Leave it out.")
    if isinstance(texts, Index):
        if texts.side is not side:
            format.check_model(Fingerprint.of(texts.side), side, "The index")
        return texts
    if not os.path.isdir(texts):
        return format.open_index(side, texts)
    folder = os.stat(texts)
    return _opened(side, texts, (folder.st_dev, folder.st_ino, folder.st_mtime_ns))


def is_index(texts: Any) -> bool:
    """Also true of any other folder, so that opening it explains what is wrong."""
    if not isinstance(texts, str | os.PathLike):
        return isinstance(texts, Index)
    if not is_remote(texts):
        return os.path.isdir(texts) or store.fetch(texts).is_dir()
    from trainer.reading.sources.files import is_web

    return not is_web(texts) and store.kind_of(texts) is not None


def read_queries(
    queries: store.PathLike | Iterable[str], texts: Any, options: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    """The queries, with blank ones in their places, and the options that remain for the `texts`."""
    if not isinstance(queries, str | os.PathLike):
        listed = list(queries)
        for at, query in enumerate(listed):
            if not isinstance(query, str):
                raise InputError(f"queries[{at}] is {reprlib.repr(query)}. Give strings.")
        return listed, options

    from trainer.reading.sources.files import format_of
    from trainer.reading.text.texts import TextsOptions, read_texts

    if format_of(queries):
        raise InputError(f"{queries} is a table. --queries takes plain text, a query on each line.")
    if isinstance(texts, str) and texts == queries == "-":
        raise InputError("The texts and the queries cannot both come from standard input.")
    encoding = TextsOptions.parse(options).encoding
    batches = read_texts(queries, {"encoding": encoding, "input": "text"})
    listed = [query for batch in batches for query in batch.texts]
    if not any(map(str.strip, listed)):
        raise InputError(f"{queries} is empty: it holds no queries.")
    is_file = isinstance(texts, str | os.PathLike) and not is_index(texts)
    return listed, options if is_file else options | {"encoding": None}


@functools.lru_cache(maxsize=1)
def _opened(side: Side, path: store.PathLike, version: tuple[int, ...]) -> Index:
    """A loop over queries opens the folder once. A new index has a new `version`."""
    return format.open_index(side, path)
