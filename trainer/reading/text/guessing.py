"""Tells prose from what only comes in a text file: a table, JSON, a web page or subtitles.

Prose may hold numbers, tags, tabs and small tables. So a file is judged by lines from all over
its first megabytes, and only one that is nearly all of another shape is refused.
"""

import collections
import re
from collections.abc import Sequence
from typing import NamedTuple

from trainer.reading.formats.splitting import DELIMITERS, presence, split_line
from trainer.reading.text.markup import STAMP, replaced

STOPS = ".!?…。！？؟۔।"
_PAUSES = STOPS + ",;:"
# A sample is so many evenly spaced stretches of so many characters.
_STRETCHES = 16
_STRETCH = 4096
_MIN_LINES = 5  # fewer prove no pattern
_MOST = 0.8

_KIND = re.compile(
    r"\s*+(?:(?P<RTF>\{\\rtf)"
    r"|(?P<HTML>(?:<[?!][^>]*>\s*){0,9}(?i:<!doctype html|<(?:html|head|body)\b[^>]*>\s*[<\n]))"
    r"|(?P<subtitles>WEBVTT|\[Script Info\]|(?:.*\n){0,3}\d+ *\n[\d:,.]+ --> \d)"
    r'|(?P<JSON>(?:\[\s*)?\{\s*"[^"\n]*"\s*:(?!.*\w[.!?] *\n))|(?P<XML><\?xml ))'
)
_NUMBER = re.compile(r'"?[-+]?(?:\d++(?:[.,:]\d++)?+|\.\d++)(?:[eE][-+]?\d++)?+"?')
_CODE = re.compile(r"(?=\D*\d)[\w.-]+:?")
_ENUMERATOR = re.compile(r"\(?\w{1,4}[.)]|\d+:\d+|[-*•]")
_TABLE_REMEDY = "Say which with --input pairs, --input matrix, --input lists or --input baskets"
_COLUMN_REMEDY = "Name the column or key that holds the text with --text-column"


class Doubt(NamedTuple):
    """What a file seems to hold, whether it surely is no prose, and what to do if so."""

    holds: str
    is_sure: bool
    remedy: str = _TABLE_REMEDY


def kind_of(text: str) -> str | None:
    """Returns `HTML`, `RTF`, `subtitles`, `JSON` or `XML`, if a text begins as those do."""
    start = _KIND.match(text, 0, _STRETCHES * _STRETCH)
    return start.lastgroup if start else None


def doubt_about(text: str) -> Doubt | None:
    """Returns why the start of a file may not be prose, or `None` if nothing suggests so."""
    if kind := kind_of(text):
        return Doubt(kind, True, _COLUMN_REMEDY if kind == "JSON" else "Extract the text")
    lines = [line.strip() for line in replaced(sampled_lines(text), [STAMP])]
    lines = [line for line in lines if line and not line.startswith(("# ", "%", "```"))]
    common = [delimiter for delimiter in DELIMITERS if presence(lines, delimiter) > len(lines) / 2]
    return next(filter(None, (_split_at(lines, delimiter) for delimiter in common)), None)


def sampled_lines(text: str) -> list[str]:
    """Returns runs of lines from all over a text, with an empty line between two runs."""
    starts = range(0, len(text), max(_STRETCH, len(text) // _STRETCHES))
    sample = "\n\n".join(text[start : start + _STRETCH] for start in starts)
    return [line.rstrip() for line in sample.split("\n")]


def ends_with(marks: str, line: str) -> bool:
    """Whether one of the marks ends the line, perhaps inside quotes or brackets."""
    return line.rstrip(" \"'”’»」)").endswith(tuple(marks))


def are_sentences(cells: Sequence[str], min_words: int) -> bool:
    """Whether most cells have `min_words` words or more, or several words and a stop."""
    fits = (len(cell.split()) >= (2 if ends_with(_PAUSES, cell) else min_words) for cell in cells)
    return sum(fits) > len(cells) / 2


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) > _MOST * len(cells)


def _split_at(lines: list[str], delimiter: str) -> Doubt | None:
    """What the lines seem to be, if this is their delimiter."""
    rows = [line.split() if delimiter == " " else split_line(line, delimiter) for line in lines]
    rows = [[field.strip() for field in row] for row in rows]
    fields = [field for row in rows[1:] for field in row if field]  # the first may be a header
    if _mostly(_NUMBER, fields):
        return Doubt("columns of numbers", is_sure=True)
    if len(rows) < _MIN_LINES or _mostly(_ENUMERATOR, [row[0] for row in rows]):
        return None
    [(width, even_count)] = collections.Counter(map(len, rows)).most_common(1)
    even_rows = [row for row in rows if len(row) == width]
    is_even = even_count * width > _MOST * sum(map(len, rows)) and even_count > _MOST * len(rows)
    columns = [cells for cells in zip(*even_rows, strict=True) if is_even and any(cells)]
    if delimiter == " ":
        return _spaced_columns(columns) or _spaced_lists(lines, rows)

    # Prose puts a space after its punctuation, and a table seldom does.
    is_tight = presence(lines, f"{delimiter} ") < len(lines) / 2
    if is_even:
        return _delimited_columns(columns, delimiter, is_tight) if len(columns) > 1 else None
    # Lines such as `milk,jam` have short fields that recur, and hardly a stop.
    are_names = len(" ".join(fields).split()) <= 2 * len(fields) and _stop_share(lines) <= 0.1
    doubt = Doubt("lists of names", is_sure=is_tight and delimiter != "\t")
    return doubt if are_names and len(set(fields)) < len(fields) / 2 else None


def _stop_share(lines: list[str]) -> float:
    return sum(ends_with(_PAUSES, line) for line in lines) / len(lines)


def _delimited_columns(columns: Sequence[Sequence[str]], mark: str, is_tight: bool) -> Doubt | None:
    has_numbers = any(_mostly(_NUMBER, cells) for cells in columns)
    is_numbered = _mostly(_NUMBER, columns[0]) and len(set(columns[0])) == len(columns[0])
    min_words = 4 if len(columns) == 2 else 8
    if (is_numbered and len(columns) == 2) or any(are_sentences(x, min_words) for x in columns):
        is_table = mark == "\t" or (is_tight and has_numbers)
        return Doubt("a table with a column of text", False, _COLUMN_REMEDY) if is_table else None
    is_sure = has_numbers or (is_tight and len(columns) <= 3)
    return Doubt(f"a table split at {mark!r}", is_sure) if is_sure or is_tight else None


def _spaced_columns(columns: Sequence[Sequence[str]]) -> Doubt | None:
    """Lines that are mostly codes and numbers, or one or two varying words and a number."""
    if not any(_mostly(_NUMBER, cells) for cells in columns):
        return None
    are_codes = sum(_mostly(_CODE, cells) for cells in columns) > len(columns) / 2
    first_two_vary = all(len(set(cells)) > 1 for cells in columns[:2])
    are_pairs = first_two_vary and len(columns) in (2, 3) and _mostly(_NUMBER, columns[-1])
    return Doubt("a table split at spaces", is_sure=True) if are_codes or are_pairs else None


def _spaced_lists(lines: list[str], rows: list[list[str]]) -> Doubt | None:
    """Lines such as `u7 i3 i12`, which begin with a code that stands nowhere else."""
    firsts = [row[0] for row in rows]
    others = [key for row in rows for key in row[1:]]
    if not _mostly(_CODE, firsts) or set(firsts) & set(others):
        return None
    # A line of prose may begin with its number. Only a stop, not length, tells it from a list.
    may_be_prose = _mostly(_NUMBER, firsts) or _stop_share(lines) > 0.5
    is_sure = _mostly(_CODE, others)
    return Doubt("identifiers", is_sure) if is_sure or not may_be_prose else None
