"""Reads lists, where a line is a row and then its columns, and baskets, which name no row."""

import collections
import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.errors import InputError
from trainer.reading import json_lines
from trainer.reading.columnar import is_frame
from trainer.reading.lines import TextFile
from trainer.reading.options import TableOptions
from trainer.reading.pairs import PairBatch
from trainer.reading.records import names_identifiers, open_records, stored_format
from trainer.reading.report import Report, shown
from trainer.reading.sheets import Sheet
from trainer.reading.sniffing import Row

_BATCH_LINES = 1 << 13
_HEAD_LINES = 1000
_NOTE = re.compile(r"# |sep=")
_NUMBERED_HEADING = re.compile(r"(?i)(item|product|column|col|v)[ _.]?\d+|item\(s\)")


def is_list_of_lists(source: object) -> bool:
    listed = source if isinstance(source, list | tuple) else ()
    return bool(listed) and all(isinstance(own, list | tuple | set | np.ndarray) for own in listed)


def list_batches(
    parts: list[Any], encoding: str, options: TableOptions, report: Report
) -> Iterator[PairBatch]:
    """The pairs of lines such as `ann milk jam`."""
    report.layout = "lists: a row and then its columns"
    for part in parts:
        rows, where = _open(part, encoding, options)
        yield from _as_pairs(rows if options.delimiter else _unpacked(rows), where, report)


def basket_batches(
    parts: list[Any], encoding: str, options: TableOptions, report: Report
) -> Iterator[PairBatch]:
    """The pairs of lines such as `milk,jam`. Baskets are numbered from 1, on through all parts."""
    report.layout = "baskets: rows numbered from 1, and their columns"
    keys = map(str, itertools.count(1))
    for part in parts:
        rows, where = _open(part, encoding, options)
        yield from _as_pairs(((line, [next(keys), *own]) for line, own in rows), where, report)


def _as_pairs(
    rows: Iterator[Row], where: Callable[[int], str], report: Report
) -> Iterator[PairBatch]:
    while batch := list(itertools.islice(rows, _BATCH_LINES)):
        empty = np.array([not any(fields[:1]) for _, fields in batch])
        report.add({"an empty row identifier": empty}, lambda index: where(batch[index][0]))
        named = [fields for _, fields in batch if any(fields[:1])]
        columns = [list(filter(None, fields[1:])) for fields in named]
        sizes = np.array([len(own) for own in columns], np.int64)
        report.unused["as they list no column."] += int(np.count_nonzero(sizes == 0))
        if sizes.any() and not report.first:
            first = int(np.flatnonzero(sizes)[0])
            listing = ", ".join(map(shown, columns[first][:5]))
            more = f" and {sizes[first] - 5:,} more" if sizes[first] > 5 else ""
            report.first = f"{shown(named[first][0])} with {listing}{more}"
        keys = pa.array([fields[0] for fields in named], pa.string())
        flat = pa.array(list(itertools.chain.from_iterable(columns)), pa.string())
        yield PairBatch(keys.take(np.repeat(np.arange(len(keys)), sizes)), flat, None)


def _open(
    part: Any, encoding: str, options: TableOptions
) -> tuple[Iterator[Row], Callable[[int], str]]:
    """The numbered rows below any header, and what says where one stands."""
    if is_list_of_lists(part):
        return _flattened(enumerate(part, 1), "List {}".format), "list {}".format
    format = "frame" if is_frame(part) else stored_format(part, encoding)
    if options.columns or format in ("frame", "parquet") or _has_objects(part, format, encoding):
        records = open_records(part, encoding, options)
        positions, header = list(range(len(records.names))), True
        if options.columns:
            positions, header = records.pick(options.columns.split(","))
        return records.rows(positions, header or bool(options.header)), records.where
    if format == "sheet":
        sheet = Sheet(part, options)
        rows = itertools.dropwhile(lambda row: _NOTE.match(row[1][0]), sheet.rows)
        return _below_header(rows, options.header), sheet.where
    file = TextFile(part, encoding)
    if format == "json":
        return _flattened(json_lines.values_in(file), file.where), file.where
    return _below_header(_split_file(file, options), options.header), file.where


def _has_objects(path: Any, format: str, encoding: str) -> bool:
    first = itertools.islice(json_lines.values_in(TextFile(path, encoding)), int(format == "json"))
    return any(isinstance(value, dict) for _, value in first)


def _flattened(lists: Iterable[tuple[int, Any]], where: Callable[[int], str]) -> Iterator[Row]:
    for number, own in lists:
        if not is_list_of_lists([own]) or any(isinstance(x, list | tuple | dict) for x in own):
            raise InputError(f"{where(number)} is not a flat list of identifiers: {shown(own)}.")
        keys = sorted(own, key=str) if isinstance(own, set) else own
        yield number, ["" if key is None or key != key else str(key) for key in keys]


def _split_file(file: TextFile, options: TableOptions) -> Iterator[Row]:
    delimiter = options.separator or _find_delimiter(file.sample())
    spaces = "" if options.keep_spaces else " \u00a0"
    lines = itertools.dropwhile(lambda line: _NOTE.match(line[1]), enumerate(file.lines(), 1))
    for number, line in lines:
        try:
            yield number, _split(line.rstrip("\r\n"), delimiter, spaces)
        except csv.Error as error:
            raise InputError(
                f"{file.where(number)}: a quote is not closed at the end of its field. "
                'Quote the whole field, and write a quote inside it as "".'
            ) from error


def _find_delimiter(lines: list[str]) -> str:
    """The mark that stands in most lines. Many a basket has one item, and so none at all."""
    bare = [re.sub(r'"[^"]*"', "x", line).strip() for line in lines if line.strip()]
    counts = {mark: sum(mark in line for line in bare) for mark in ("\t", "::", ";", ",", "|")}
    best = max(counts, key=counts.__getitem__)
    return best if 10 * counts[best] > sum(" " in line for line in bare) else " "


def _split(line: str, delimiter: str, spaces: str) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip(" ")
    fields = line.split(delimiter)
    if '"' in line and len(delimiter) == 1:
        try:
            (fields,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)
        except csv.Error:
            if delimiter in ",;":  # other files are often written with no quoting at all
                raise
    return fields if delimiter == " " else [field.strip(spaces) for field in fields]


def _unpacked(rows: Iterator[Row]) -> Iterator[Row]:
    """Split `ann<TAB>milk jam` once more: rows of one column each would teach nothing."""
    head = list(itertools.islice(rows, _HEAD_LINES))
    rows = itertools.chain(head, rows)
    packed = [fields[1] for _, fields in head if len(fields) == 2]
    if len(head) < 2 or any(any(fields[2:]) for _, fields in head):
        return rows
    delimiter = _find_delimiter(packed)
    is_distinct = len({tuple(fields[:1]) for _, fields in head}) == len(head)
    if not is_distinct or 2 * sum(delimiter in cell for cell in packed) <= len(packed):
        return rows
    return (
        (line, fields[:1] + [key.strip() for cell in fields[1:] for key in cell.split(delimiter)])
        for line, fields in rows
    )


def _below_header(rows: Iterator[Row], header: bool | None) -> Iterator[Row]:
    """Without blank rows, a title that one sets apart, and a header."""
    head = list(itertools.islice(rows, _HEAD_LINES))
    seen = collections.Counter(field for _, fields in head for field in set(fields))

    def stands_alone(some: list[Row]) -> bool:
        return all(seen[field] == 1 for _, fields in some for field in fields if field)

    filled = [row for row in head if any(row[1])]
    if header is not False and len(filled) > 10:
        gaps = [at for at in range(1, 10) if filled[at][0] > filled[at - 1][0] + 1]
        if len(gaps) == 1 and gaps[0] < 5 and stands_alone(filled[: gaps[0]]):
            del filled[: gaps[0]]
    if header is None and len(filled) > 1:
        names = [field for field in filled[0][1] if field]
        header = stands_alone(filled[:1]) and all(
            names_identifiers(name) or _NUMBERED_HEADING.fullmatch(name) for name in names
        )
        # Identifiers such as item7 may happen to stand only once.
        header = header and not any(_NUMBERED_HEADING.fullmatch(key) for key in filled[1][1])
    return itertools.chain(filled[bool(header) :], (row for row in rows if any(row[1])))
