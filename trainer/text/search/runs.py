"""The matches of many queries as one table, which TREC calls a run."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.errors import InputError
from trainer.store import records
from trainer.store.paths import canonical

if TYPE_CHECKING:
    from trainer.text.search.matches import Match

HEADER = ("query", "line", "rank", "score")


def check_path(path: str, inputs: Iterable[Any]) -> None:
    """Refuses to write a run in an unknown format, or over those `inputs` that are files."""
    records.check_path(path)
    if canonical(path) in (canonical(one) for one in inputs if isinstance(one, str | os.PathLike)):
        raise InputError(f"--out would replace the input {path}. Name another file.")


def as_columns(by_query: Sequence[Sequence["Match"]]) -> records.Batch:
    """A column for each name in the `HEADER`. Queries and ranks count from 1."""
    counts = [len(matches) for matches in by_query]
    return [
        np.repeat(np.arange(1, len(counts) + 1), counts),
        np.array([match.line for matches in by_query for match in matches], np.int64),
        np.array([rank for count in counts for rank in range(1, count + 1)], np.int64),
        np.array([match.score for matches in by_query for match in matches], np.float64),
    ]
