"""Tells prose from what only comes in a text file: a table, JSON, a web page or subtitles.

Prose may hold numbers, tags, tabs and small tables. So a file is judged by lines from all over
its first megabytes, and only one that is nearly all of another shape is refused.
"""

import collections
import csv
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_JUDGED_LINES = 200
_TITLE_LINES = 5
_FEWEST_LINES = 5
_JUDGED_CHARACTERS = 2000

_NUMBER = re.compile(r"[-+]?(?:\d++(?:[.,]\d++)?+|\.\d++)(?:[eE][-+]?\d++)?+")
_IDENTIFIER = re.compile(r"(?=\D*\d)[\w-]+:?")
_ENUMERATOR = re.compile(r"\(?\w{1,4}[.)]|\d+:\d+|[-*•]")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_PAGE = re.compile(r"(?i)\s*(?:<!doctype html|<\?xml |<html[^>]*>\s*<)")
_TAG = re.compile(r"(?i)</?(?:a|b|br|div|em|h\d|i|img|li|p|span|strong|td|tr|ul)(?: [^<>]*)?/?>")
_TIME_CODE = re.compile(r"(?m)^[\d:]+[,.]\d{3} --> [\d:]+[,.]\d{3}")
_SENTENCE_ENDS = tuple(".!?,;:…。！？")

_TABLE = "Say what it is with --input pairs, --input matrix or --input lists"
_LISTS = "If a line is a row and its columns, give --input lists; if only columns, --input baskets"
_COLUMN = "To count one column only, name it with --text-column"


class Doubt(NamedTuple):
    """What a file seems to hold, what to do if so, and whether it surely is no prose."""

    holds: str
    remedy: str
    is_sure: bool


def doubt_about(text: str) -> Doubt | None:
    """Why the start of a file may not be prose."""
    return _markup(text[: 1 << 16]) or _table(_judged_lines(text))


def are_sentences(cells: Sequence[str], words: int) -> bool:
    """Whether cells are mostly this many words or more, or several words and a stop."""
    sizes = [len(cell.split()) for cell in cells]
    ended = (cell.rstrip(" \"'”’").endswith(_SENTENCE_ENDS) for cell in cells)
    long = sum(size >= words or (size > 1 and end) for size, end in zip(sizes, ended, strict=True))
    return 2 * long > len(cells)


def _markup(text: str) -> Doubt | None:
    lines = text.count("\n") + 1
    if _JSON.match(text) and 2 * len(re.findall(r'(?m)^\s*[\[\]{}"]', text)) >= sum(
        bool(line.strip()) for line in text.split("\n")
    ):
        return Doubt("JSON", "Name the key that holds the text with --text-column", True)
    if "-->" in text and len(_TIME_CODE.findall(text)) > max(1, lines / 12):
        return Doubt("subtitles, whose time codes would count as words", "Remove those", True)
    is_page = bool(_PAGE.match(text)) and "</" in text
    tags = _TAG.findall(text) if "<" in text else []
    if is_page or (len(tags) >= 10 and sum(map(len, tags)) > len(text) / 100):
        return Doubt("HTML or XML, whose tags would count as words", "Extract the text", is_page)
    return None


def _judged_lines(text: str) -> list[str]:
    """The first lines, and then the lines at evenly spaced places."""
    *lines, rest = text.split("\n", _JUDGED_LINES // 4)
    found = {}
    for place in range(0, len(rest), len(rest) // _JUDGED_LINES + 1):
        start = rest.rfind("\n", 0, place) + 1
        line = rest[start : start + _JUDGED_CHARACTERS].partition("\n")[0]
        found[start, (place - start) // _JUDGED_CHARACTERS] = line  # a long line weighs more
    lines += found.values()
    stripped = (line[:_JUDGED_CHARACTERS].strip() for line in lines)
    return [line for line in stripped if line and not line.startswith(("# ", "%", "```"))]


def _nearly_all(lines: list[str], fits: Callable[[str], object], fewest: int) -> list[str]:
    """The lines that fit, if but for a title they are nearly all; otherwise none."""
    votes = [bool(fits(line)) for line in lines]
    titles = votes.index(True) if any(votes[:_TITLE_LINES]) else 0
    fitting = [line for line, vote in zip(lines, votes, strict=True) if vote]
    is_enough = len(fitting) >= max(fewest, 0.9 * (len(lines) - titles))
    return fitting if is_enough and 2 * len("".join(fitting)) >= len("".join(lines)) else []


def _numbers_in(line: str) -> int:
    """How many numbers a line is; 0 if it holds anything else."""
    fields = re.split(r'[\s,;:|"]+', line[:200].strip('"'))[: -1 if len(line) > 200 else None]
    return len(fields) if all(_NUMBER.fullmatch(field) for field in fields if field) else 0


def _table(lines: list[str]) -> Doubt | None:
    if numeric := _nearly_all(lines, _numbers_in, 2):
        widths = collections.Counter(len(re.split(r"[\s,;:|]+", line)) for line in numeric)
        if max(widths) == 1:
            return None
        is_whole = min(map(len, numeric)) < _JUDGED_CHARACTERS - 1
        if is_whole and max(widths.values()) < 0.9 * len(numeric):
            return Doubt("lists of numbers", f"{_LISTS}; for a matrix, --input matrix", True)
        return Doubt("columns of numbers", _TABLE, True)
    for delimiter in ("\t", "::", ";", ",", "|", " "):
        if 2 * sum(delimiter in line for line in lines) <= len(lines):
            continue
        rows = {line: _split(line, delimiter) for line in lines}
        width = collections.Counter(len(rows[line]) for line in lines).most_common(1)[0][0]
        even = _nearly_all(lines, {x for x in rows if len(rows[x]) == width}.__contains__, 5)
        columns = list(zip(*(rows[line] for line in even), strict=True))
        if delimiter == " ":
            return _spaced_columns(columns) or _spaced_lists([rows[line] for line in lines])
        is_tight = 2 * sum(f"{delimiter} " in line for line in lines) < len(lines)
        if len(columns) > 1:
            doubt = _marked_columns(columns, delimiter, is_tight)
        else:
            doubt = _marked_lists([rows[line] for line in lines], is_tight and delimiter != "\t")
        if doubt:
            return doubt
    return None


def _split(line: str, delimiter: str) -> list[str]:
    fields = line.split(delimiter)
    if '"' in line and len(delimiter) == 1:
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [field.strip() for field in fields if field or delimiter != " "]


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) >= 0.8 * len(cells) > 0


def _marked_columns(columns: list[tuple[str, ...]], delimiter: str, is_tight: bool) -> Doubt | None:
    columns = [cells for cells in columns if any(cells)]
    if len(columns) < 2 or _mostly(_ENUMERATOR, columns[0]):
        return None
    numeric = [_mostly(_NUMBER, cells) for cells in columns]
    is_numbered = len(columns) == 2 and numeric[0] and len(set(columns[0])) == len(columns[0])
    if is_numbered or any(are_sentences(own, 4 if len(columns) == 2 else 8) for own in columns):
        is_table = delimiter == "\t" or (is_tight and any(numeric))
        return Doubt("a table with a column of text", _COLUMN, False) if is_table else None
    if any(numeric) or (is_tight and len(columns) <= 3):
        return Doubt(f"a table split at {delimiter!r}", _TABLE, True)
    return Doubt(f"a table split at {delimiter!r}", _TABLE, False) if is_tight else None


def _marked_lists(rows: list[list[str]], is_sure: bool) -> Doubt | None:
    fields = [field for row in rows for field in row if field]
    words = sum(len(field.split()) for field in fields)
    stops = sum(row[-1].endswith(_SENTENCE_ENDS) for row in rows if row)
    if len(rows) < _FEWEST_LINES or words > 2 * len(fields) or 10 * stops > len(rows):
        return None
    return Doubt("lists of names", _LISTS, is_sure) if 2 * len(set(fields)) < len(fields) else None


def _spaced_columns(columns: list[tuple[str, ...]]) -> Doubt | None:
    numeric = [_mostly(_NUMBER, cells) for cells in columns]
    if not any(numeric):
        return None
    coded = sum(
        own or _mostly(_IDENTIFIER, cells) for own, cells in zip(numeric, columns, strict=True)
    )
    varied = all(len(set(cells)) > 1 for cells in columns[:2])
    if 2 * coded > len(columns) or (varied and len(columns) in (2, 3) and numeric[-1]):
        return Doubt("a table split at spaces", _TABLE, True)
    return None


def _spaced_lists(rows: list[list[str]]) -> Doubt | None:
    """Lines such as `u7 i3 i12`, which begin with a code that stands nowhere else."""
    firsts, others = [row[0] for row in rows if row], [key for row in rows for key in row[1:]]
    if len(rows) < _FEWEST_LINES or not _mostly(_IDENTIFIER, firsts) or set(firsts) & set(others):
        return None
    is_sure = _mostly(_IDENTIFIER, others)
    if is_sure or not (_mostly(_NUMBER, firsts) or are_sentences(list(map(" ".join, rows)), 1000)):
        return Doubt("identifiers", "Say what it is with --input pairs or --input lists", is_sure)
    return None
