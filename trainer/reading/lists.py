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
from trainer.reading import splitting
from trainer.reading.cells import PADDING, is_word
from trainer.reading.fields import is_empty, to_numpy
from trainer.reading.headers import is_identifier_heading
from trainer.reading.json_records import starts_as_json, values_in
from trainer.reading.lines import TextFile
from trainer.reading.list_cells import parse_lists, split_list
from trainer.reading.missing import MissingKeys
from trainer.reading.pairs import PairBatch, pair_batches
from trainer.reading.records import open_records, stored_format
from trainer.reading.report import NO_ROW, Report, shown
from trainer.reading.sheets import open_sheets
from trainer.reading.splitting import Row

_BATCH_LINES = 1 << 13
# The layout is worked out from this many rows.
_HEAD_ROWS = 1000
# A title has at most this many rows, and is followed by the only blank line among the first rows.
_MAX_TITLE_ROWS = 4
_ROWS_AROUND_TITLE = 10
_SHOWN_COLUMNS = 5
# A comment, or the line by which Excel names a delimiter.
_NOTE = re.compile(r"# |sep=")
_ONE_FIELD = re.compile(r'"[^"]*"|\[[^\[\]]*\]$')
_UNQUOTED_LIST = re.compile(r"""([^\["]*?)(\[(?:['"\d]|np\.).*\]|\[\])""")
_NUMBERED_HEADING = re.compile(r"(?i)(item|product|column|col|v)[ _.]?\d+|item\(s\)")

_Where = Callable[[int], str]


def is_list_of_lists(source: object) -> bool:
    """Whether it is a list or tuple of one or more collections."""
    return isinstance(source, list | tuple) and bool(source) and all(map(_is_collection, source))


def list_batches(
    parts: list[Any], encoding: str, options: TableOptions, report: Report
) -> Iterator[PairBatch]:
    """Yields the pairs of lines such as `ann milk jam`, from files, a frame or a list of lists."""
    if options.time:
        for batch in pair_batches(parts, False, encoding, options, report, True, {}):
            if not report.has_lists:
                raise InputError('With --time, a list must stand in one cell, as ["milk", "jam"].')
            yield batch
        return
    report.layout = "lists: a row and then its columns"
    for part in parts:
        rows, where = _open(part, encoding, options, row_fields=1)
        yield from _as_pairs(rows if options.delimiter else _unpacked(rows), where, report)


def basket_batches(
    parts: list[Any], encoding: str, options: TableOptions, report: Report
) -> Iterator[PairBatch]:
    """The same for lines such as `milk,jam`. Baskets are numbered from 1, on through all parts."""
    report.layout = "baskets: rows numbered from 1, and their columns"
    basket_keys = map(str, itertools.count(1))
    for part in parts:
        baskets, where = _open(part, encoding, options, row_fields=0)
        rows = ((line, [next(basket_keys), *items]) for line, items in baskets)
        yield from _as_pairs(rows, where, report)


def _as_pairs(rows: Iterator[Row], where: _Where, report: Report) -> Iterator[PairBatch]:
    missing_rows, missing_columns = MissingKeys(), MissingKeys()

    def pairs_of(batch: list[Row]) -> PairBatch:
        keys = pa.array([fields[0] if fields else "" for _, fields in batch], pa.string())
        is_sound = report.add({NO_ROW: missing_rows.find(keys)}, lambda at: where(batch[at][0]))
        lists = pa.array([fields[1:] for _, fields in batch], pa.list_(pa.string()))
        owners, columns = to_numpy(lists.value_parent_indices()), lists.flatten()
        written = parse_lists(columns, lambda at: where(batch[owners[at]][0]))
        if written is not columns:
            owners, columns = owners[written.value_parent_indices()], written.flatten()
        # Where all lines are filled up to one length, a mark such as `NA` is padding too.
        is_padded = len({len(fields) for _, fields in batch}) == 1
        kept = is_sound[owners] & ~(missing_columns.find if is_padded else is_empty)(columns)
        owners, columns = owners[kept], columns.filter(kept)

        sizes = np.bincount(owners, minlength=len(batch))
        report.unused["as they list no column."] += int(np.count_nonzero(is_sound & (sizes == 0)))
        if len(owners) and not report.first:
            size = sizes[owners[0]]
            listed = ", ".join(map(shown, columns[: min(size, _SHOWN_COLUMNS)]))
            more = f" and {size - _SHOWN_COLUMNS:,} more" if size > _SHOWN_COLUMNS else ""
            report.first = f"{shown(keys[owners[0]])} with {listed}{more}"
        return PairBatch(keys.take(owners), columns, None)

    return map(pairs_of, iter(lambda: list(itertools.islice(rows, _BATCH_LINES)), []))


def _open(
    part: Any, encoding: str, options: TableOptions, row_fields: int
) -> tuple[Iterator[Row], _Where]:
    """Returns the rows below any header, of which `row_fields` name a row, and where they stand."""
    if is_list_of_lists(part):
        return _as_rows(enumerate(part, 1), "List {}".format), "list {}".format
    part_format = stored_format(part, encoding)
    if part_format == "json" and not starts_as_json(file := TextFile(part, encoding)):
        return _as_rows(values_in(file), file.origins.where), file.origins.where
    if options.columns or part_format not in ("delimited", "sheet"):
        records = open_records(part, encoding, options)
        positions, header = records.data_positions, True
        if options.columns:
            positions, header = records.pick(options.columns.split(","))
        elif len(positions) == 1:  # the row is in an index or a partition
            positions = records.outer_positions[:row_fields] + positions
        return records.rows(positions, header or bool(options.header)), records.where
    if part_format == "sheet":
        sheet = open_sheets(part, encoding, options)
        rows = (row for row in sheet.all_rows if any(row[1]))
        return _below_header(rows, options.header, row_fields), sheet.where
    file = TextFile(part, encoding)
    return _below_header(_split_file(file, options), options.header, row_fields), file.origins.where


def _is_collection(value: object) -> bool:
    return isinstance(value, list | tuple | set | np.ndarray)


def _as_rows(lists: Iterable[tuple[int, Any]], where: _Where) -> Iterator[Row]:
    """Spells the elements of numbered Python or JSON lists. `None` and NaN are padding."""
    for number, keys in lists:
        if not _is_collection(keys) or any(isinstance(key, list | tuple | dict) for key in keys):
            raise InputError(f"{where(number)} is not a flat list of identifiers.")
        keys = sorted(keys, key=str) if isinstance(keys, set) else keys
        yield number, ["" if key is None or key != key else str(key) for key in keys]


def _split_file(file: TextFile, options: TableOptions) -> Iterator[Row]:
    """Each line stands on its own, so that a stray quote cannot swallow the next."""
    delimiter = options.separator or _find_delimiter(file.sample)
    padding = "" if options.keep_spaces else PADDING
    for number, line in enumerate(file.lines(), 1):
        splitting.check_field_counts([line], delimiter, file.origins.where, number)
        line = line.rstrip("\r\n")
        last = []
        if (
            line.endswith("]")
            and (parts := _UNQUOTED_LIST.fullmatch(line))
            and split_list(parts[2]) is not None
        ):
            line, last = parts[1].rstrip(PADDING).removesuffix(delimiter), [parts[2]]
        if delimiter == " ":
            line = line.replace("\t", " ").strip(" ")
        rows = splitting.split_rows([line], delimiter, strict=True)[0] if '"' in line else None
        if rows == [] and delimiter in (",", ";") and not _NOTE.match(line):
            raise splitting.unclosed_quote(file.origins.where(number))
        # Other files are often written with no quoting at all.
        fields = rows[0][1] if rows else line.split(delimiter) if line else []
        if delimiter != " ":
            fields = [field.strip(padding) for field in fields]
        if last or any(fields):
            yield number, fields + last


def _find_delimiter(lines: list[str]) -> str:
    """The mark that stands in most lines. Many a basket has one item, and so none at all."""
    unquoted = [_ONE_FIELD.sub("x", line.strip()) for line in lines]
    return splitting.find_delimiter(unquoted, splitting.presence, splitting.DELIMITERS) or " "


def _unpacked(rows: Iterator[Row]) -> Iterator[Row]:
    """Splits `ann<TAB>milk jam` once more, if each row stands once with one field of columns."""
    head = list(itertools.islice(rows, _HEAD_ROWS))
    rows = itertools.chain(head, rows)
    has_distinct_rows = len({tuple(fields[:1]) for _, fields in head}) == len(head) > 1
    if not has_distinct_rows or any(any(fields[2:]) for _, fields in head):
        return rows
    seconds = [fields[1] for _, fields in head if len(fields) == 2]
    mark = _find_delimiter(seconds)
    unlisted = [field for field in seconds if split_list(field) is None]
    if splitting.presence(unlisted, mark) <= len(seconds) / 2:
        return rows
    return (
        (line, [*fields[:1], *(key.strip() for field in fields[1:] for key in field.split(mark))])
        for line, fields in rows
    )


def _below_header(rows: Iterator[Row], header: bool | None, row_fields: int) -> Iterator[Row]:
    """The rows without comments on top, a title that a blank line sets apart, and a header."""
    rows = itertools.dropwhile(lambda row: _NOTE.match(" ".join(row[1])), rows)
    head = list(itertools.islice(rows, _HEAD_ROWS))
    counts = collections.Counter(field for _, fields in head for field in set(fields) if field)
    if header is not False:
        head = head[_count_title_rows(head, counts) :]
    if header is None and len(head) > 1:
        header = _is_header([fields for _, fields in head], counts)
    if not header or not head:
        return itertools.chain(head, rows)

    first = head[0][1]
    rows = (row for row in itertools.chain(head, rows) if row[1] != first)  # as in joined files
    has_index = not first[0] and (not row_fields or (len(first) > 2 and is_word(first[1])))
    return ((line, fields[1:]) for line, fields in rows) if has_index else rows


def _count_title_rows(head: list[Row], counts: collections.Counter[str]) -> int:
    """Nothing in a title recurs. A blank line follows it, or it is wordier than any item."""
    lines = [line for line, _ in head[:_ROWS_AROUND_TITLE]]
    gaps = [index for index in range(1, len(lines)) if lines[index] > lines[index - 1] + 1]
    is_apart = len(gaps) == 1 and gaps[0] <= _MAX_TITLE_ROWS and len(head) > 2 * gaps[0] + 3
    size = gaps[0] if is_apart else 1
    title = [field for _, fields in head[:size] for field in fields if field]
    items = [field for field in counts if field not in title]
    most_words = max((len(item.split()) for item in items), default=0)
    is_phrase = len(title) == 1 and len(title[0].split()) > max(most_words, 1) and len(head) > 5
    return size if (is_apart or is_phrase) and all(counts[field] == 1 for field in title) else 0


def _is_header(head: list[list[str]], counts: collections.Counter[str]) -> bool:
    """Any word may be an item, so only the usual headings count, and one above written lists."""
    first, second = head[:2]
    if split_list(first[-1]) is None and all(split_list(row[-1]) is not None for row in head[1:10]):
        return True
    if first == ["", *map(str, range(len(first) - 1))]:  # as pandas writes it
        return True
    if any(map(_NUMBERED_HEADING.fullmatch, second)):  # identifiers such as item7 may stand once
        return False
    is_usual = [
        is_identifier_heading(cell) or _NUMBERED_HEADING.fullmatch(cell) for cell in first if cell
    ]
    return all(is_usual) and all(counts[cell] <= head.count(first) for cell in first)
