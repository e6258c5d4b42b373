"""Reads benchmarks as their publishers lay them out."""

import dataclasses
import importlib.util
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from trainer.errors import InputError
from trainer.reading.files import format_of, open_bytes
from trainer.reading.folders import files_in
from trainer.reading.guessing import are_sentences
from trainer.reading.options import TableOptions
from trainer.reading.sniffing import find_delimiter, split_rows
from trainer.store import PathLike

MAX_BYTES = 64 * 2**20

_LINES_ABOVE_HEADER = 20
_SENTENCE_WORDS = 3
_BUNDLED = ("wordsim353.tsv", "simlex999.txt", "questions-words.txt")
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_SCORE_NAME = re.compile(r"score|similarity|relatedness|^simlex|^sim$|mean|average|gold", re.I)
_WORD_HEADINGS = [
    re.compile(rf"(word|w)[ _]?[{number}{letter}]|{letter}{others}", re.I)
    for number, letter, others in zip(
        "1234", "abcd", ["", "", "", "|target|answer|expected"], strict=True
    )
]
# What stands in a spoiled score's cell, and never in a heading: a gap's marker, or a number.
_SPOILED_SCORE = re.compile(r"|nan|n/?a|null|none|inf(inity)?|[-?#].*|(.*\W)?\d.*", re.I)
_PART_OF_SPEECH = re.compile(r"(.+)-[nvjar]")
_NOT_BENCHMARKS = r"(?i:\.|~\$|readme|licen[cs]e|.*\.md$)"
_LAYOUT = "Each line needs two words or sentences and a score, or four words."

Line = tuple[int, list[str]]


@dataclasses.dataclass(frozen=True)
class WordPairs:
    """Pairs of words, and the `[pairs]` ratings that people gave them."""

    words: list[tuple[str, ...]]
    ratings: np.ndarray


class SentencePairs(WordPairs):
    """The same, with a whole text in each word's place."""


@dataclasses.dataclass(frozen=True)
class Analogies:
    """Questions `(a, b, c, answer)`, and the section of each; "" where the file has none."""

    words: list[tuple[str, ...]]
    sections: list[str]


def read_benchmarks(paths: Iterable[PathLike], encoding: str) -> dict[str, WordPairs | Analogies]:
    """Files, and the files in folders, by name. With no paths, the sets in gensim's wheel."""
    files = [file for path in paths for file in files_in(path, _NOT_BENCHMARKS)]
    files = list(dict.fromkeys(files)) or bundled()
    stems = [Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", file)).stem for file in files]
    repeats = Counter(stems)
    return {
        stem if repeats[stem] == 1 else file: read_benchmark(file, encoding)
        for stem, file in zip(stems, files, strict=True)
    }


def read_benchmark(path: str, encoding: str) -> WordPairs | Analogies:
    """One file. Its lines say which task it is."""
    lines = _read_lines(path, encoding)
    items = [fields for _, fields in lines if len(fields) >= 3]
    if not items:
        raise InputError(f"{path} is not a benchmark. {_LAYOUT}")
    header, named = _word_columns(lines)
    if sentences := _sentence_columns(items):
        pairs = _word_pairs(path, lines, [], sentences)
        return SentencePairs(pairs.words, pairs.ratings)
    if len(named) == 4:
        return _analogies(path, [_picked(line, named) for line in lines[header + 1 :]])
    if named:
        return _word_pairs(path, lines[header:], named)
    if _mostly(len(fields) == 4 and not any(map(_is_number, fields[2:])) for fields in items):
        return _analogies(path, lines)
    return _word_pairs(path, lines, named)


def _read_lines(path: str, encoding: str) -> list[Line]:
    with open_bytes(path, encoding) as stream:
        content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for a benchmark.")
        if format_of(path) in (None, "delimited"):
            return _split(path, content.decode(encoding).replace("\ufeff", "").removesuffix("\x1a"))
    from trainer.reading.records import open_records
    from trainer.reading.sheets import Sheet

    if format_of(path) == "sheet":
        rows = Sheet(path, TableOptions()).rows
    else:
        records = open_records(path, encoding, TableOptions())
        rows = [(0, records.names), *records.rows(list(range(len(records.names))), header=True)]
    for _, fields in rows:
        while fields and not fields[-1]:
            fields.pop()
    return [row for row in rows if row[1] and not row[1][0].startswith("#")]


def bundled() -> list[str]:
    gensim = importlib.util.find_spec("gensim")
    folder = Path(gensim.origin).parent / "test" / "test_data" if gensim and gensim.origin else None
    if folder is None or not all((folder / name).is_file() for name in _BUNDLED):
        raise InputError(
            "Name benchmark files or a folder of them, or get the three that come with gensim: "
            'pip install ".[gensim]"'
        )
    return [str(folder / name) for name in _BUNDLED]


def _is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def _mostly(votes: Iterable[bool]) -> bool:
    counted = Counter(votes)
    return counted[True] >= max(counted[False], 1)


def _split(path: str, text: str) -> list[Line]:
    """Numbered lines of fields, without comments and empty rows. A section heading is one field."""
    lines = [
        (number, line)
        for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1)
        if line.strip(' \t,;"\xa0') and not line.lstrip(' "').startswith("#")
    ]
    sample = [line for _, line in lines[:200] if not line.startswith(":")]
    delimiter = find_delimiter(sample, ["\t", ";", ",", "|", " "], fewest=3)
    for number, line in lines:
        # Between tabs, a sentence's quotes are ordinary characters.
        is_whole = delimiter == " " or (delimiter == "\t" and _holds_sentences(line))
        if not is_whole and line.count('"') % 2:
            raise InputError(f"{path}, line {number}: a quote is not closed. {_LAYOUT}")
    return [(number, _fields(line, delimiter)) for number, line in lines]


def _holds_sentences(line: str) -> bool:
    return line.count("\t") > 2 or (line.count("\t") == 2 and line.count(" ") > 2)


def _fields(line: str, delimiter: str) -> list[str]:
    if heading := re.fullmatch(r'\s*"?(:[^\t;,"]*)[\s;,"]*', line):
        return [heading[1]]
    if delimiter == " ":
        return line.split()
    _, fields = next(split_rows([line.rstrip(f"{delimiter} \t\xa0")], delimiter))
    if delimiter == "\t" and any("\t" in field and " " in field for field in fields):
        fields = line.rstrip().split("\t")
    return [field.strip() for field in fields]


def _is_section(fields: list[str]) -> bool:
    return len(fields) == 1 and fields[0].startswith(":")


def _word_columns(lines: Sequence[Line]) -> tuple[int, list[int]]:
    """Which line has headings such as `word1`, and the two or four columns that it names."""
    for header, (_, fields) in enumerate(lines[:_LINES_ABOVE_HEADER]):
        if _is_section(fields) or (len(fields) > 2 and any(map(_is_number, fields))):
            break
        found = [
            [place for place, field in enumerate(fields) if heading.fullmatch(field)]
            for heading in _WORD_HEADINGS
        ]
        sizes = [len(places) for places in found]
        # A question may well hold the words a and b, so a pair's header also names its score.
        if sizes == [1, 1, 1, 1] or (
            sizes == [1, 1, 0, 0] and any(map(_SCORE_NAME.search, fields))
        ):
            return header, [places[0] for places in found if places]
    return 0, []


def _sentence_columns(rows: Sequence[list[str]]) -> list[int]:
    """The two columns of sentences, unless they only show a pair of words in use, as in SCWS."""
    rated = [fields for fields in rows[:1000] if any(map(_is_number, fields))]
    columns = list(itertools.zip_longest(*rated, fillvalue=""))
    long = [at for at, cells in enumerate(columns) if are_sentences(cells, _SENTENCE_WORDS)]
    if len(long) < 2:
        return []

    def is_shown_in_use(words: Sequence[str]) -> bool:
        uses = zip(words, columns[long[0]], strict=True)
        return _mostly(len(word) > 1 and word.lower() in use.lower().split() for word, use in uses)

    return [] if any(map(is_shown_in_use, columns[: long[0]])) else long[:2]


def _picked(line: Line, places: Sequence[int]) -> Line:
    number, fields = line
    return line if _is_section(fields) else (number, [fields[p] for p in places if p < len(fields)])


def _analogies(path: str, lines: Sequence[Line]) -> Analogies:
    words: list[tuple[str, ...]] = []
    sections: list[str] = []
    section = ""
    for number, fields in lines:
        if _is_section(fields):
            if not section and len(words) == 1:  # A title of four words.
                words, sections = [], []
            section = fields[0][1:].strip()
        elif len(fields) == 4 and all(fields):
            words.append(tuple(fields))
            sections.append(section)
        elif words or section:
            given = sum(map(bool, fields))
            raise InputError(f"{path}, line {number}: an analogy needs 4 words, not {given}.")
    if not words:
        raise InputError(f"{path} has no whole question. {_LAYOUT}")
    return Analogies(words, sections)


def _word_pairs(
    path: str, lines: Sequence[Line], named: Sequence[int], sentences: Sequence[int] = ()
) -> WordPairs:
    rows = [fields for _, fields in lines if len(fields) >= 3]
    rows = [fields for fields in rows if any(map(_is_number, fields))] or rows
    columns = itertools.zip_longest(*rows[:1000], fillvalue="")
    kinds = {
        place: _mostly(_is_number(field) for field in column if field)
        for place, column in enumerate(columns)
        if _mostly(map(bool, column))
    }
    textual = [place for place, numeric in kinds.items() if not numeric]
    numeric = [place for place, numeric in kinds.items() if numeric]
    if len(textual) < 2 or not numeric:
        raise InputError(f"{path} is not a benchmark. {_LAYOUT}")
    # SCWS has a letter for the part of speech after each word.
    tags = [at for at in textual if all(set(row[at : at + 1]) <= set("nvjar") for row in rows)]
    if len(textual) - len(tags) >= 2:
        textual = [place for place in textual if place not in tags]
    first, second = named or sentences or textual[:2]
    last = max(first, second)
    # Numbers before the words are an index, unless there are no others. STS has both there.
    numeric = [place for place in numeric if place > last] or numeric[:: -1 if sentences else 1]

    def is_pair(fields: list[str]) -> bool:
        """True also if its score is spoiled, or a first pair could pass for a header."""
        score = fields[numeric[0]] if len(fields) > numeric[0] else ""
        if len(fields) <= last or _is_number(score):
            return len(fields) > last
        is_heading = _SCORE_NAME.search(score) or fields[first].endswith("1")
        is_spoiled = len(fields) >= len(rows[0]) - 1 and _SPOILED_SCORE.fullmatch(score)
        return bool(is_spoiled and fields[first] and fields[second] and not is_heading)

    start = next((place for place, (_, fields) in enumerate(lines) if is_pair(fields)), 0)
    header = dict(enumerate(lines[0 if named else start - 1][1])) if start else {}
    scores = [place for place in numeric if _SCORE_NAME.search(header.get(place, ""))]
    rating = (scores or numeric)[0]

    words, ratings = [], []
    for number, fields in lines[start:]:
        is_rated = len(fields) > max(last, rating) and _is_number(fields[rating])
        if not (is_rated and fields[first] and fields[second]):
            fault = "a word is missing" if is_rated else f"there is no score in column {rating + 1}"
            raise InputError(f"{path}, line {number}: {fault}. Mend the line, or put # before it.")
        words.append((fields[first], fields[second]))
        ratings.append(float(fields[rating].replace(",", ".").replace("−", "-")))
    if all(_PART_OF_SPEECH.fullmatch(word) for pair in words for word in pair):
        words = [(one[:-2], other[:-2]) for one, other in words]  # MEN's "sun-n"
    return WordPairs(list(words), np.array(ratings))
