"""Reads lists, where a line is a row and then its columns, and baskets, which name no row."""

import collections
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading import delimiters, json_lines
from trainer.reading.cells import PADDING
from trainer.reading.columnar import is_frame
from trainer.reading.headers import Column, Role, has_header, is_numbered_heading
from trainer.reading.lines import TextFile
from trainer.reading.pairs import PairBatch
from trainer.reading.records import open_records, stored_format
from trainer.reading.report import Report, shown
from trainer.reading.sheets import Sheet
from trainer.reading.splitting import Row, SplitError, split_line, unclosed_quote

_BATCH_LINES = 1 << 13
# The layout is worked out from this many rows.
_HEAD_ROWS = 1000
# A title has at most this many rows, and is followed by the only blank line among the first rows.
_MAX_TITLE_ROWS = 4
_ROWS_AROUND_TITLE = 10
_SHOWN_COLUMNS = 5
# A comment, or the line by which Excel names a delimiter.
_NOTE = re.compile(r"# |sep=")
_QUOTED_FIELD = re.compile(r'"[^"]*"')

_Where = Callable[[int], str]


def is_list_of_lists(source: object) -> bool:
    """Whether it is a list or tuple of one or more collections."""
    return isinstance(source, list | tuple) and bool(source) and all(map(_is_collection, source))


def list_batches(
    parts: list[Any], encoding: str, options: TableOptions, report: Report
) -> Iterator[PairBatch]:
    """Yields the pairs of lines such as `ann milk jam`, from files, a frame or a list of lists."""
    report.layout = "lists: a row and then its columns"
    for part in parts:
        rows, where = _open(part, encoding, options)
        if not options.delimiter:
            rows = _unpacked(rows)
        yield from _as_pairs(rows, where, report)


def basket_batches(
    parts: list[Any], encoding: str, options: TableOptions, report: Report
) -> Iterator[PairBatch]:
    """The same for lines such as `milk,jam`. Baskets are numbered from 1, on through all parts."""
    report.layout = "baskets: rows numbered from 1, and their columns"
    basket_keys = map(str, itertools.count(1))
    for part in parts:
        baskets, where = _open(part, encoding, options)
        rows = ((line, [next(basket_keys), *items]) for line, items in baskets)
        yield from _as_pairs(rows, where, report)


def _as_pairs(rows: Iterator[Row], where: _Where, report: Report) -> Iterator[PairBatch]:
    while batch := list(itertools.islice(rows, _BATCH_LINES)):
        yield _pairs_of_batch(batch, where, report)


def _pairs_of_batch(batch: list[Row], where: _Where, report: Report) -> PairBatch:
    lacks_key = [not fields or not fields[0] for _, fields in batch]
    faults = {"an empty row identifier": np.array(lacks_key)}
    is_sound = report.add(faults, lambda index: where(batch[index][0]))
    sound = [fields for _, fields in itertools.compress(batch, is_sound.tolist())]

    row_keys = [fields[0] for fields in sound]
    column_lists = [list(filter(None, fields[1:])) for fields in sound]  # empty ones are padding
    sizes = np.array([len(columns) for columns in column_lists], np.int64)
    report.unused["as they list no column."] += int(np.count_nonzero(sizes == 0))
    if sizes.any() and not report.first:
        first = int(np.flatnonzero(sizes)[0])
        report.first = _describe_list(row_keys[first], column_lists[first])

    row_of_pair = np.repeat(np.arange(len(row_keys)), sizes)
    rows = pa.array(row_keys, pa.string()).take(row_of_pair)
    columns = pa.array(list(itertools.chain.from_iterable(column_lists)), pa.string())
    return PairBatch(rows, columns, None)


def _describe_list(row: str, columns: list[str]) -> str:
    description = f"{shown(row)} with {', '.join(map(shown, columns[:_SHOWN_COLUMNS]))}"
    if len(columns) > _SHOWN_COLUMNS:
        description += f" and {len(columns) - _SHOWN_COLUMNS:,} more"
    return description


def _open(part: Any, encoding: str, options: TableOptions) -> tuple[Iterator[Row], _Where]:
    """Returns the numbered rows below any header, and what says where one stands."""
    if is_list_of_lists(part):
        return _as_rows(enumerate(part, 1), "List {}".format), "list {}".format

    part_format = "frame" if is_frame(part) else stored_format(part, encoding)
    has_named_columns = part_format in ("frame", "parquet") or (
        part_format == "json" and _starts_with_object(TextFile(part, encoding))
    )
    if options.columns or has_named_columns:
        records = open_records(part, encoding, options)
        if options.columns:
            positions, header = records.pick(options.columns.split(","))
        else:
            positions, header = list(range(len(records.names))), True
        return records.rows(positions, header or bool(options.header)), records.where

    if part_format == "sheet":
        sheet = Sheet(part, options)
        rows = itertools.dropwhile(lambda row: _NOTE.match(row[1][0]), sheet.rows)
        return _below_header(rows, options.header), sheet.where

    file = TextFile(part, encoding)
    if part_format == "json":
        return _as_rows(json_lines.values_in(file), file.where), file.where
    return _below_header(_split_file(file, options), options.header), file.where


def _starts_with_object(file: TextFile) -> bool:
    _, first_value = next(json_lines.values_in(file), (0, None))
    return isinstance(first_value, dict)


def _is_collection(value: object) -> bool:
    return isinstance(value, list | tuple | set | np.ndarray)


def _as_rows(lists: Iterable[tuple[int, Any]], where: _Where) -> Iterator[Row]:
    """Spells the elements of numbered Python or JSON lists. `None` and NaN are padding."""
    for number, keys in lists:
        if not _is_collection(keys) or any(isinstance(key, list | tuple | dict) for key in keys):
            raise InputError(f"{where(number)} is not a flat list of identifiers: {shown(keys)}.")
        if isinstance(keys, set):
            keys = sorted(keys, key=str)
        yield number, ["" if key is None or key != key else str(key) for key in keys]


def _split_file(file: TextFile, options: TableOptions) -> Iterator[Row]:
    delimiter = options.separator or _find_delimiter(file.sample())
    padding = "" if options.keep_spaces else PADDING
    numbered_lines = enumerate(file.lines(), 1)
    for number, line in itertools.dropwhile(lambda pair: _NOTE.match(pair[1]), numbered_lines):
        line = line.rstrip("\r\n")
        if delimiter == " ":
            line = line.replace("\t", " ").strip(" ")
        try:
            fields = split_line(line, delimiter, strict=True)
        except SplitError as error:
            if delimiter in (",", ";"):
                raise unclosed_quote(file.where(number)) from error
            fields = line.split(delimiter)  # such files are often written with no quoting at all
        if delimiter != " ":
            fields = [field.strip(padding) for field in fields]
        yield number, fields


def _find_delimiter(lines: list[str]) -> str:
    """The mark that stands in most lines. Many a basket has one item, and so none at all."""
    unquoted = [_QUOTED_FIELD.sub("x", line).strip() for line in lines]
    return delimiters.find_delimiter(unquoted, delimiters.presence) or " "


def _unpacked(rows: Iterator[Row]) -> Iterator[Row]:
    """Splits `ann<TAB>milk jam` once more: rows of one column each would teach nothing."""
    head = list(itertools.islice(rows, _HEAD_ROWS))
    all_rows = itertools.chain(head, rows)
    delimiter = _inner_delimiter(head)
    if delimiter is None:
        return all_rows
    return ((line, _unpack(fields, delimiter)) for line, fields in all_rows)


def _inner_delimiter(head: list[Row]) -> str | None:
    """What separates the columns, if each row stands once and has them all in its second field."""
    has_third_field = any(any(fields[2:]) for _, fields in head)
    has_distinct_rows = len({tuple(fields[:1]) for _, fields in head}) == len(head)
    if len(head) < 2 or has_third_field or not has_distinct_rows:
        return None
    second_fields = [fields[1] for _, fields in head if len(fields) == 2]
    delimiter = _find_delimiter(second_fields)
    is_common = delimiters.presence(second_fields, delimiter) > len(second_fields) / 2
    return delimiter if is_common else None


def _unpack(fields: list[str], delimiter: str) -> list[str]:
    columns = [key.strip() for field in fields[1:] for key in field.split(delimiter)]
    return fields[:1] + columns


def _below_header(rows: Iterator[Row], header: bool | None) -> Iterator[Row]:
    """The rows without blank ones, a title that a blank one sets apart, and a header."""
    head = [row for row in itertools.islice(rows, _HEAD_ROWS) if any(row[1])]
    rows_with = collections.Counter(field for _, fields in head for field in set(fields))
    recurring = {field for field, count in rows_with.items() if field and count > 1}
    if header is not False:
        head = head[_count_title_rows(head, recurring) :]
    if header is None:
        header = _guess_header(head, recurring)
    if header:
        head = head[1:]
    return itertools.chain(head, (row for row in rows if any(row[1])))


def _count_title_rows(head: list[Row], recurring: set[str]) -> int:
    if len(head) <= _ROWS_AROUND_TITLE:
        return 0
    lines = [line for line, _ in head[:_ROWS_AROUND_TITLE]]
    gaps = [index for index in range(1, len(lines)) if lines[index] > lines[index - 1] + 1]
    if len(gaps) != 1 or gaps[0] > _MAX_TITLE_ROWS:
        return 0
    title = head[: gaps[0]]
    is_unique = all(recurring.isdisjoint(fields) for _, fields in title)
    return len(title) if is_unique else 0


def _guess_header(head: list[Row], recurring: set[str]) -> bool:
    if len(head) < 2:
        return False
    (_, first), (_, second) = head[:2]
    if any(map(is_numbered_heading, second)):  # identifiers such as item7 may stand only once
        return False
    return bool(has_header([Column(Role.ITEM, field, recurring) for field in first if field]))
