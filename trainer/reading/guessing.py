"""Tells prose from what only comes in a text file: a table, JSON, a web page or subtitles.

Prose may hold numbers, tags, tabs and small tables. So a file is judged by lines from all over
its first megabytes, and only one that is nearly all of another shape is refused.
"""

import collections
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from trainer.reading.delimiters import DELIMITERS, presence
from trainer.reading.splitting import split_line

# Markup is looked for in this much of the start.
_MARKUP_CHARACTERS = 1 << 16
# A table is looked for in the first lines and in evenly spaced ones, each cut to a length.
_FIRST_LINES = 50
_SPACED_LINES = 200
_JUDGED_CHARACTERS = 2000
_JUDGED_NUMBER_CHARACTERS = 200
_MAX_TITLE_LINES = 4
# Fewer lines than this prove no pattern.
_MIN_LINES = 5
# The shares of lines and of cells that count as nearly all, and as most.
_NEARLY_ALL = 0.9
_MOST = 0.8

_NUMBER = re.compile(r"[-+]?(?:\d++(?:[.,]\d++)?+|\.\d++)(?:[eE][-+]?\d++)?+")
_IDENTIFIER = re.compile(r"(?=\D*\d)[\w-]+:?")
_ENUMERATOR = re.compile(r"\(?\w{1,4}[.)]|\d+:\d+|[-*•]")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_JSON_LINE = re.compile(r'(?m)^\s*[\[\]{}"]')
_PAGE_START = re.compile(r"(?i)\s*(?:<!doctype html|<\?xml |<html[^>]*>\s*<)")
_TAG = re.compile(r"(?i)</?(?:a|b|br|div|em|h\d|i|img|li|p|span|strong|td|tr|ul)(?: [^<>]*)?/?>")
_TIME_CODE = re.compile(r"(?m)^[\d:]+[,.]\d{3} --> [\d:]+[,.]\d{3}")
_SENTENCE_ENDS = tuple(".!?,;:…。！？")
_COMMENT_STARTS = ("# ", "%", "```")

_TABLE_REMEDY = "Say what it is with --input pairs, --input matrix or --input lists"
_LISTS_REMEDY = (
    "If a line is a row and its columns, give --input lists; if only columns, --input baskets"
)
_COLUMN_REMEDY = "To count one column only, name it with --text-column"

_Column = Sequence[str]


class Doubt(NamedTuple):
    """What a file seems to hold, what to do if so, and whether it surely is no prose."""

    holds: str
    remedy: str
    is_sure: bool


def doubt_about(text: str) -> Doubt | None:
    """Returns why the start of a file may not be prose, or `None` if nothing suggests so."""
    start = text[:_MARKUP_CHARACTERS]
    return _json(start) or _subtitles(start) or _html(start) or _table(_judged_lines(text))


def are_sentences(cells: Sequence[str], min_words: int) -> bool:
    """Whether most cells have `min_words` words or more, or several words and a stop."""
    sentences = sum(len(cell.split()) >= min_words or _ends_as_sentence(cell) for cell in cells)
    return sentences > len(cells) / 2


def _ends_as_sentence(cell: str) -> bool:
    return cell.rstrip(" \"'”’").endswith(_SENTENCE_ENDS) and len(cell.split()) > 1


def _json(text: str) -> Doubt | None:
    if not _JSON_START.match(text):
        return None
    filled_lines = sum(bool(line.strip()) for line in text.split("\n"))
    if len(_JSON_LINE.findall(text)) < filled_lines / 2:
        return None
    return Doubt("JSON", "Name the key that holds the text with --text-column", is_sure=True)


def _subtitles(text: str) -> Doubt | None:
    line_count = text.count("\n") + 1
    if "-->" not in text or len(_TIME_CODE.findall(text)) <= max(1, line_count / 12):
        return None
    return Doubt("subtitles, whose time codes would count as words", "Remove those", is_sure=True)


def _html(text: str) -> Doubt | None:
    is_page = bool(_PAGE_START.match(text)) and "</" in text
    tags = _TAG.findall(text) if "<" in text else []
    has_many_tags = len(tags) >= 10 and sum(map(len, tags)) > len(text) / 100
    if not (is_page or has_many_tags):
        return None
    return Doubt("HTML or XML, whose tags would count as words", "Extract the text", is_page)


def _judged_lines(text: str) -> list[str]:
    """The first lines, and then the lines at evenly spaced places."""
    *lines, rest = text.split("\n", _FIRST_LINES)
    spaced_lines = {}
    for place in range(0, len(rest), len(rest) // _SPACED_LINES + 1):
        start = rest.rfind("\n", 0, place) + 1
        stretch = (place - start) // _JUDGED_CHARACTERS  # a long line counts once for each
        spaced_lines[start, stretch] = rest[start : start + _JUDGED_CHARACTERS].partition("\n")[0]
    lines += spaced_lines.values()
    stripped = (line[:_JUDGED_CHARACTERS].strip() for line in lines)
    return [line for line in stripped if line and not line.startswith(_COMMENT_STARTS)]


def _nearly_all(lines: list[str], fits: Callable[[str], bool], min_lines: int) -> list[str]:
    """The lines that fit, if but for a title they are nearly all; otherwise none."""
    votes = [fits(line) for line in lines]
    title_lines = votes.index(True) if any(votes[: _MAX_TITLE_LINES + 1]) else 0
    fitting = [line for line, vote in zip(lines, votes, strict=True) if vote]
    are_enough_lines = len(fitting) >= max(min_lines, _NEARLY_ALL * (len(lines) - title_lines))
    are_half_the_text = sum(map(len, fitting)) >= sum(map(len, lines)) / 2
    return fitting if are_enough_lines and are_half_the_text else []


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    matches = sum(bool(pattern.fullmatch(cell)) for cell in cells)
    return bool(cells) and matches >= _MOST * len(cells)


def _table(lines: list[str]) -> Doubt | None:
    numeric_lines = _nearly_all(lines, _is_all_numbers, min_lines=2)
    if numeric_lines:
        return _numbers(numeric_lines)
    for delimiter in DELIMITERS:
        if presence(lines, delimiter) > len(lines) / 2 and (doubt := _split_at(lines, delimiter)):
            return doubt
    return None


def _is_all_numbers(line: str) -> bool:
    fields = re.split(r'[\s,;:|"]+', line[:_JUDGED_NUMBER_CHARACTERS].strip('"'))
    if len(line) > _JUDGED_NUMBER_CHARACTERS:
        fields.pop()  # it may have been cut in two
    return bool(fields) and all(_NUMBER.fullmatch(field) for field in fields if field)


def _numbers(lines: list[str]) -> Doubt | None:
    widths = collections.Counter(len(re.split(r"[\s,;:|]+", line)) for line in lines)
    if max(widths) == 1:
        return None
    has_uncut_line = min(map(len, lines)) < _JUDGED_CHARACTERS - 1
    is_ragged = max(widths.values()) < _NEARLY_ALL * len(lines)
    if has_uncut_line and is_ragged:
        remedy = f"{_LISTS_REMEDY}; for a matrix, --input matrix"
        return Doubt("lists of numbers", remedy, is_sure=True)
    return Doubt("columns of numbers", _TABLE_REMEDY, is_sure=True)


def _split_at(lines: list[str], delimiter: str) -> Doubt | None:
    """What the lines seem to be, if this is their delimiter."""
    fields_of = {line: _fields(line, delimiter) for line in lines}
    rows = [fields_of[line] for line in lines]
    [(usual_width, _)] = collections.Counter(map(len, rows)).most_common(1)
    even_lines = _nearly_all(lines, lambda line: len(fields_of[line]) == usual_width, _MIN_LINES)
    columns: list[_Column] = list(zip(*(fields_of[line] for line in even_lines), strict=True))
    if delimiter == " ":
        return _spaced_columns(columns) or _spaced_lists(rows)

    # Prose puts a space after its punctuation, and a table seldom does.
    is_tight = presence(lines, f"{delimiter} ") < len(lines) / 2
    if len(columns) > 1:
        return _delimited_columns(columns, delimiter, is_tight)
    return _delimited_lists(rows, is_sure=is_tight and delimiter != "\t")


def _fields(line: str, delimiter: str) -> list[str]:
    fields = split_line(line, delimiter)
    if delimiter == " ":
        fields = [field for field in fields if field]
    return [field.strip() for field in fields]


def _delimited_columns(columns: list[_Column], delimiter: str, is_tight: bool) -> Doubt | None:
    columns = [cells for cells in columns if any(cells)]
    if len(columns) < 2 or _mostly(_ENUMERATOR, columns[0]):
        return None
    is_numeric = [_mostly(_NUMBER, cells) for cells in columns]
    first_is_distinct = len(set(columns[0])) == len(columns[0])
    are_numbered_lines = len(columns) == 2 and is_numeric[0] and first_is_distinct
    min_words = 4 if len(columns) == 2 else 8
    if are_numbered_lines or any(are_sentences(cells, min_words) for cells in columns):
        if delimiter == "\t" or (is_tight and any(is_numeric)):
            return Doubt("a table with a column of text", _COLUMN_REMEDY, is_sure=False)
        return None
    is_sure = any(is_numeric) or (is_tight and len(columns) <= 3)
    if is_sure or is_tight:
        return Doubt(f"a table split at {delimiter!r}", _TABLE_REMEDY, is_sure)
    return None


def _delimited_lists(rows: list[list[str]], is_sure: bool) -> Doubt | None:
    """Lines such as `milk,jam`: short fields that recur, and hardly a stop."""
    fields = [field for row in rows for field in row if field]
    words = sum(len(field.split()) for field in fields)
    stops = sum(row[-1].endswith(_SENTENCE_ENDS) for row in rows if row)
    reads_as_prose = words > 2 * len(fields) or stops > len(rows) / 10
    fields_recur = len(set(fields)) < len(fields) / 2
    if len(rows) < _MIN_LINES or reads_as_prose or not fields_recur:
        return None
    return Doubt("lists of names", _LISTS_REMEDY, is_sure)


def _spaced_columns(columns: list[_Column]) -> Doubt | None:
    """Lines that are mostly codes and numbers, or one or two varying words and a number."""
    is_numeric = [_mostly(_NUMBER, cells) for cells in columns]
    if not any(is_numeric):
        return None
    coded_columns = sum(
        numeric or _mostly(_IDENTIFIER, cells)
        for numeric, cells in zip(is_numeric, columns, strict=True)
    )
    first_two_vary = all(len(set(cells)) > 1 for cells in columns[:2])
    are_pairs = first_two_vary and len(columns) in (2, 3) and is_numeric[-1]
    if coded_columns > len(columns) / 2 or are_pairs:
        return Doubt("a table split at spaces", _TABLE_REMEDY, is_sure=True)
    return None


def _spaced_lists(rows: list[list[str]]) -> Doubt | None:
    """Lines such as `u7 i3 i12`, which begin with a code that stands nowhere else."""
    firsts = [row[0] for row in rows if row]
    others = [key for row in rows for key in row[1:]]
    if len(rows) < _MIN_LINES or not _mostly(_IDENTIFIER, firsts) or set(firsts) & set(others):
        return None
    remedy = "Say what it is with --input pairs or --input lists"
    if _mostly(_IDENTIFIER, others):
        return Doubt("identifiers", remedy, is_sure=True)
    # A line of prose may begin with its number. Only a stop, not length, tells it from a list.
    sentences = sum(_ends_as_sentence(" ".join(row)) for row in rows)
    if _mostly(_NUMBER, firsts) or sentences > len(rows) / 2:
        return None
    return Doubt("identifiers", remedy, is_sure=False)
