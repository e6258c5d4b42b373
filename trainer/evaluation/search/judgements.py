"""Reads TREC's judgements of relevance, in which a query and a text are named by their lines."""

import os
import re
import reprlib
from collections.abc import Container, Sequence
from typing import NamedTuple

from trainer.errors import InputError
from trainer.reading.sources.files import open_text
from trainer.store import PathLike

_LINE = re.compile(r"([0-9]{1,18})\s+\S+\s+([0-9]{1,18})\s+([-+]?[0-9]{1,9}(?:\.[0-9]+)?)")
_LONGEST_LINE = 1000

Grades = dict[int, dict[int, float]]
"""By the line of the query, and then by that of the text."""


class Judgement(NamedTuple):
    """One line of the file. Its `place` is what a message calls it."""

    place: str
    query: int
    line: int
    grade: float


def read_judgements(path: PathLike, encoding: str) -> list[Judgement]:
    """Reads lines of `QUERY 0 LINE GRADE`. Blank ones and `#` comments are skipped."""
    judgements = []
    with open_text(path, encoding, newline=None, pipe=True) as stream:
        for number, text in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), ""), 1):
            text = text.lstrip("\ufeff").strip()
            if not text or text.startswith("#"):
                continue
            place = f"{os.fspath(path)}, line {number}"
            fields = _LINE.fullmatch(text)
            if not fields:
                raise InputError(
                    f"{place}: {reprlib.repr(text)} is no judgement. Write the query's line, 0, "
                    "the text's line and a grade, with spaces between and no header: 1 0 28 1"
                )
            judgements.append(Judgement(place, int(fields[1]), int(fields[2]), float(fields[3])))
    return judgements


def relevant_grades(
    judgements: list[Judgement], queries: Sequence[str], lines: Container[int]
) -> Grades:
    """The grades above 0, of the queries that have any.

    Args:
        lines: those at which a text starts.

    Raises:
        InputError: if a judgement names a line that is not there, or contradicts another.
    """
    all_grades: dict[tuple[int, int], float] = {}
    relevant: Grades = {}
    hint = "Lines count from 1, with the blank ones."
    for place, query, line, grade in judgements:
        if not 1 <= query <= len(queries) or not queries[query - 1].strip():
            raise InputError(f"{place}: there is no query on line {query}. {hint}")
        if line not in lines:
            raise InputError(f"{place}: there is no text on line {line}. {hint}")
        earlier = all_grades.setdefault((query, line), grade)
        if earlier != grade:
            raise InputError(f"{place}: this pair has the grade {earlier:g} above. Keep only one.")
        if grade > 0:
            relevant.setdefault(query, {})[line] = grade
    return dict(sorted(relevant.items()))
