"""Reads benchmarks as their publishers lay them out: which task it is, and in which columns."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from trainer.errors import InputError
from trainer.evaluation.words.benchmark_files import (
    LAYOUT_ADVICE,
    MIN_FIELDS,
    benchmark_files,
    read_rows,
)
from trainer.reading.cells.missing import is_missing
from trainer.reading.formats.splitting import Row
from trainer.reading.text.guessing import are_sentences
from trainer.store import PathLike

_MAX_ROWS_ABOVE_HEADER = 20
# What a column holds is judged by this many rows.
_JUDGED_ROWS = 1000
_SENTENCE_WORDS = 3
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_SCORE_HEADING = re.compile(r"(?i)score|similarity|relatedness|^simlex|^sim$|mean|average|gold")
_WORD_HEADINGS = (
    re.compile(r"(?i)(word|w)[ _]?[1a]|a"),
    re.compile(r"(?i)(word|w)[ _]?[2b]|b"),
    re.compile(r"(?i)(word|w)[ _]?[3c]|c"),
    re.compile(r"(?i)(word|w)[ _]?[4d]|d|target|answer|expected"),
)
# Beside a mark for a missing value, what stands in a spoiled score's cell and never in a heading.
_SPOILED_SCORE = re.compile(r"(?i)inf(inity)?|[-?#].*|(.*\W)?\d.*")
_PARTS_OF_SPEECH = frozenset("nvjar")
_TAGGED_WORD = re.compile(r".+-[nvjar]")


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


@dataclasses.dataclass(frozen=True)
class _PairColumns:
    """The positions of a pair's two texts, and of the numbers that may be its rating."""

    first: int
    second: int
    numbers: list[int]

    @property
    def last_text(self) -> int:
        return max(self.first, self.second)


def read_benchmarks(paths: Iterable[PathLike], encoding: str) -> dict[str, WordPairs | Analogies]:
    """Reads files and the files in folders; with no paths, the sets in gensim's wheel.

    Returns:
        Each by its file's name without suffixes, or by its path if another has that name too.
    """
    files = benchmark_files(paths)
    stems = [Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", file)).stem for file in files]
    benchmarks = {}
    for stem, file in zip(stems, files, strict=True):
        name = stem if stems.count(stem) == 1 else file
        benchmarks[name] = read_benchmark(file, encoding)
    return benchmarks


def read_benchmark(path: str, encoding: str) -> WordPairs | Analogies:
    """Reads one file, whose lines say which task it is."""
    rows = read_rows(path, encoding)
    items = _items(rows)
    if not items:
        raise InputError(f"{path} is not a benchmark. {LAYOUT_ADVICE}")
    if sentence_columns := _sentence_columns(items):
        return _sentence_pairs(path, rows, sentence_columns)

    header_index, word_columns = _headed_word_columns(rows)
    if len(word_columns) == 4:
        return _analogies(path, [_picked(row, word_columns) for row in rows[header_index + 1 :]])
    if word_columns:
        return _headed_pairs(path, rows[header_index:], word_columns)
    if _mostly(len(fields) == 4 and not _has_number(fields[2:]) for fields in items):
        return _analogies(path, rows)
    return _plain_pairs(path, rows)


def _items(rows: Sequence[Row]) -> list[list[str]]:
    return [fields for _, fields in rows if len(fields) >= MIN_FIELDS]


def _is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def _has_number(fields: Sequence[str]) -> bool:
    return any(map(_is_number, fields))


def _mostly(votes: Iterable[bool]) -> bool:
    """Whether at least half of the votes, and at least one, are true."""
    counted = Counter(votes)
    return counted[True] >= max(counted[False], 1)


def _is_section(fields: list[str]) -> bool:
    return len(fields) == 1 and fields[0].startswith(":")


def _headed_word_columns(rows: Sequence[Row]) -> tuple[int, list[int]]:
    """Which row has headings such as `word1`, and the two or four columns that it names."""
    for index, (_, fields) in enumerate(rows[:_MAX_ROWS_ABOVE_HEADER]):
        if _is_section(fields) or (len(fields) >= MIN_FIELDS and _has_number(fields)):
            break
        matches = [
            [column for column, field in enumerate(fields) if heading.fullmatch(field)]
            for heading in _WORD_HEADINGS
        ]
        counts = [len(columns) for columns in matches]
        heads_analogies = counts == [1, 1, 1, 1]
        # A question may well hold the words a and b, so a pair's header also names its score.
        heads_pairs = counts == [1, 1, 0, 0] and any(map(_SCORE_HEADING.search, fields))
        if heads_analogies or heads_pairs:
            return index, [columns[0] for columns in matches if columns]
    return 0, []


def _sentence_columns(items: Sequence[list[str]]) -> list[int]:
    """The two columns of sentences, unless they only show a pair of words in use, as in SCWS."""
    rated = [fields for fields in items[:_JUDGED_ROWS] if _has_number(fields)]
    columns = list(itertools.zip_longest(*rated, fillvalue=""))
    positions = [
        position for position, cells in enumerate(columns) if are_sentences(cells, _SENTENCE_WORDS)
    ]
    if len(positions) < 2:
        return []
    sentences = columns[positions[0]]
    for words in columns[: positions[0]]:
        if _mostly(map(_is_word_of, words, sentences)):
            return []
    return positions[:2]


def _is_word_of(word: str, sentence: str) -> bool:
    return len(word) > 1 and word.lower() in sentence.lower().split()


def _picked(row: Row, columns: Sequence[int]) -> Row:
    number, fields = row
    if _is_section(fields):
        return row
    return number, [fields[column] for column in columns if column < len(fields)]


def _analogies(path: str, rows: Sequence[Row]) -> Analogies:
    questions: list[tuple[str, ...]] = []
    sections: list[str] = []
    section = ""
    for number, fields in rows:
        if _is_section(fields):
            if not section and len(questions) == 1:  # that was a title of four words
                questions.clear()
                sections.clear()
            section = fields[0].removeprefix(":").strip()
        elif len(fields) == 4 and all(fields):
            questions.append(tuple(fields))
            sections.append(section)
        elif questions or section:
            given = sum(map(bool, fields))
            raise InputError(f"{path}, line {number}: an analogy needs 4 words, not {given}.")
    if not questions:
        raise InputError(f"{path} has no whole question. {LAYOUT_ADVICE}")
    return Analogies(questions, sections)


def _plain_pairs(path: str, rows: Sequence[Row]) -> WordPairs:
    """The words are the first two columns of text."""
    items = _rated_items(rows)
    texts, numbers = _text_and_number_columns(path, items)
    # SCWS has a letter for the part of speech after each word.
    untagged = [column for column in texts if not _holds_parts_of_speech(items, column)]
    first, second, *_ = untagged if len(untagged) >= 2 else texts
    columns = _pair_columns(first, second, numbers)
    start = _first_pair(rows, columns, len(items[0]))
    return _read_pairs(path, rows[start:], columns, _row_above(rows, start))


def _headed_pairs(path: str, rows: Sequence[Row], word_columns: Sequence[int]) -> WordPairs:
    """The first of `rows` is the header that names the words' columns."""
    items = _rated_items(rows)
    _, numbers = _text_and_number_columns(path, items)
    first, second = word_columns
    columns = _pair_columns(first, second, numbers)
    start = _first_pair(rows, columns, len(items[0]))
    _, header = rows[0]
    return _read_pairs(path, rows[start:], columns, header if start else [])


def _sentence_pairs(
    path: str, rows: Sequence[Row], sentence_columns: Sequence[int]
) -> SentencePairs:
    items = _rated_items(rows)
    _, numbers = _text_and_number_columns(path, items)
    first, second = sentence_columns
    if numbers[-1] <= second:  # STS has an index and then the rating before the sentences
        numbers.reverse()
    columns = _pair_columns(first, second, numbers)
    start = _first_pair(rows, columns, len(items[0]))
    pairs = _read_pairs(path, rows[start:], columns, _row_above(rows, start))
    return SentencePairs(pairs.words, pairs.ratings)


def _rated_items(rows: Sequence[Row]) -> list[list[str]]:
    """The fields of the rows that hold a number, which leaves out a header."""
    items = _items(rows)
    return [fields for fields in items if _has_number(fields)] or items


def _text_and_number_columns(path: str, items: list[list[str]]) -> tuple[list[int], list[int]]:
    texts = []
    numbers = []
    for position, cells in enumerate(itertools.zip_longest(*items[:_JUDGED_ROWS], fillvalue="")):
        if not _mostly(map(bool, cells)):
            continue
        if _mostly(_is_number(cell) for cell in cells if cell):
            numbers.append(position)
        else:
            texts.append(position)
    if len(texts) < 2 or not numbers:
        raise InputError(f"{path} is not a benchmark. {LAYOUT_ADVICE}")
    return texts, numbers


def _holds_parts_of_speech(items: list[list[str]], column: int) -> bool:
    return all(fields[column] in _PARTS_OF_SPEECH for fields in items if column < len(fields))


def _pair_columns(first: int, second: int, numbers: list[int]) -> _PairColumns:
    """Numbers before the words are an index, unless there are no others."""
    after_words = [column for column in numbers if column > max(first, second)]
    return _PairColumns(first, second, after_words or numbers)


def _first_pair(rows: Sequence[Row], columns: _PairColumns, usual_width: int) -> int:
    """The index of the first row below any titles and header."""
    for index, (_, fields) in enumerate(rows):
        if _is_pair(fields, columns, usual_width):
            return index
    return 0


def _is_pair(fields: list[str], columns: _PairColumns, usual_width: int) -> bool:
    """True also if its score is spoiled, or a first pair could pass for a header."""
    if len(fields) <= columns.last_text:
        return False
    score = _field(fields, columns.numbers[0])
    if _is_number(score):
        return True
    if _SCORE_HEADING.search(score) or fields[columns.first].endswith("1"):  # a heading
        return False
    has_both_words = bool(fields[columns.first] and fields[columns.second])
    is_spoiled = is_missing(score) or bool(_SPOILED_SCORE.fullmatch(score))
    return has_both_words and is_spoiled and len(fields) >= usual_width - 1


def _field(fields: list[str], column: int) -> str:
    return fields[column] if column < len(fields) else ""


def _row_above(rows: Sequence[Row], index: int) -> list[str]:
    return rows[index - 1][1] if index else []


def _read_pairs(
    path: str, rows: Sequence[Row], columns: _PairColumns, header: list[str]
) -> WordPairs:
    """The rating is the first number that is headed like a score, or else the first number."""
    headed = [column for column in columns.numbers if _SCORE_HEADING.search(_field(header, column))]
    rating_column = (headed or columns.numbers)[0]
    width = max(columns.last_text, rating_column) + 1

    pairs: list[tuple[str, ...]] = []
    ratings = []
    for number, fields in rows:
        is_rated = len(fields) >= width and _is_number(fields[rating_column])
        if not (is_rated and fields[columns.first] and fields[columns.second]):
            no_score = f"there is no score in column {rating_column + 1}"
            fault = "a word is missing" if is_rated else no_score
            raise InputError(f"{path}, line {number}: {fault}. Mend the line, or put # before it.")
        pairs.append((fields[columns.first], fields[columns.second]))
        ratings.append(float(fields[rating_column].replace(",", ".").replace("−", "-")))
    if all(_TAGGED_WORD.fullmatch(word) for pair in pairs for word in pair):  # MEN's "sun-n"
        pairs = [(first[:-2], second[:-2]) for first, second in pairs]
    return WordPairs(pairs, np.array(ratings))
