"""Reads lists and sequences, where a line is a row and its columns, and baskets, with no row."""

import collections
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.config.counting import TableOptions
from trainer.errors import EmptyInputError, InputError
from trainer.reading.cells.fields import is_empty, to_numpy
from trainer.reading.cells.list_cells import parse_lists, refuse_listed_rows, split_list
from trainer.reading.cells.missing import MissingKeys
from trainer.reading.cells.words import PADDING, has_digit, is_word
from trainer.reading.formats import splitting
from trainer.reading.formats.headers import is_identifier_heading, order_of
from trainer.reading.formats.json_records import starts_as_json, values_in
from trainer.reading.formats.records import open_records, stored_format
from trainer.reading.formats.sheets import open_sheets
from trainer.reading.formats.splitting import Row
from trainer.reading.report import NO_ROW, Report, shown
from trainer.reading.sources.lines import TextFile
from trainer.reading.tables.packed import (
    HEAD_ROWS,
    find_delimiter,
    unpacked_lists,
    unpacked_sequences,
)
from trainer.reading.tables.pairs import PairBatch, Request, pair_batches

_BATCH_LINES = 1 << 13
# A title has at most this many rows, and is followed by the only blank line among the first rows.
_MAX_TITLE_ROWS = 4
_ROWS_AROUND_TITLE = 10
_MIN_ROWS_BELOW_TITLE = 4
_JUDGED_ROWS = 200
_TITLE_WORD = re.compile(r"(?i)(report|export|basket|transaction|sale|order|purchase)(s|ed)?\W?")
_SHOWN_COLUMNS = 5
# A comment, or the line by which Excel names a delimiter.
_NOTE = re.compile(r"# |sep=")
# A fence of Markdown, or a database's count below its result.
_NO_DATA = re.compile(r"```|\(\d+ rows?( affected)?\)$")
_UNQUOTED_LIST = re.compile(r"""([^\["]*?)(\[(?:['"\d]|np\.).*\]|\[\])""")
_NUMBERED_HEADING = re.compile(r"(?i)(item|product|column|col|v)[ _.]?\d+|item\(s\)")

_SEQUENCE_HEADING = re.compile(r"(?i)(\w+[ _])?(sequence|seq|history)")
_VISIT_HEADING = re.compile(r"(?i)visitor|session")

_Where = Callable[[int], str]

logger = logging.getLogger(__name__)


def is_list_of_lists(source: object) -> bool:
    """Whether it is a list or tuple of one or more collections."""
    return isinstance(source, list | tuple) and bool(source) and all(map(_is_collection, source))


def list_batches(parts: list[Any], request: Request, report: Report) -> Iterator[PairBatch]:
    """Yields the pairs of lines such as `ann milk jam`, from files, a frame or a list of lists."""
    options = request.options
    if options.time:
        for batch in pair_batches(parts, request._replace(real=False, headings={}), report):
            if not report.has_lists:
                raise InputError('With --time, a list must stand in one cell, as ["milk", "jam"].')
            yield batch
        return
    report.layout = "lists: a row and then its columns"
    for part in parts:
        rows, where = _open(part, request, row_fields=1)
        yield from _as_pairs(rows if options.delimiter else unpacked_lists(rows), where, report)


def sequence_batches(parts: list[Any], request: Request, report: Report) -> Iterator[PairBatch]:
    """The same for lines whose columns are oldest first. A row goes on in any later line."""
    report.layout = "sequences: a row and then its columns, oldest first"
    for part in parts:
        rows, where = _open(part, request, row_fields=1)
        if not request.options.delimiter and not is_list_of_lists(part):
            rows = unpacked_sequences(rows, where)
        yield from _as_pairs(rows, where, report)


def basket_batches(parts: list[Any], request: Request, report: Report) -> Iterator[PairBatch]:
    """The same for lines such as `milk,jam`. Baskets are numbered from 1, on through all parts."""
    report.layout = "baskets: rows numbered from 1, and their columns"
    basket_keys = map(str, itertools.count(1))
    for part in parts:
        baskets, where = _open(part, request, row_fields=0)
        rows = ((line, [next(basket_keys), *items]) for line, items in baskets)
        yield from _as_pairs(rows, where, report)


def _as_pairs(rows: Iterator[Row], where: _Where, report: Report) -> Iterator[PairBatch]:
    missing_rows, missing_columns = MissingKeys(), MissingKeys()

    def pairs_of(batch: list[Row]) -> PairBatch:
        keys = pa.array([fields[0] if fields else "" for _, fields in batch], pa.string())
        refuse_listed_rows(keys, where(batch[0][0]))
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


def _open(part: Any, request: Request, row_fields: int) -> tuple[Iterator[Row], _Where]:
    """Returns the rows below any header, of which `row_fields` name a row, and where they stand."""
    encoding, options = request.encoding, request.options
    checks_headings = request.input == "sequences" and not options.columns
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
        if checks_headings:
            _check_headings([records.names[position] for position in positions], records.name)
        return records.rows(positions, header or bool(options.header)), records.where
    rows: Iterator[Row]
    if part_format == "sheet":
        sheet = open_sheets(part, encoding, options)
        rows, where = (row for row in sheet.all_rows if any(row[1])), sheet.where
    else:
        file = TextFile(part, encoding)
        rows, where = _split_file(file, options), file.origins.where
    if checks_headings and options.header is not False:
        head = list(itertools.islice(rows, 2))
        for line, fields in head[:1]:
            _check_headings(fields, where(line))
            if len(head) == 1 and len(fields) > 1 and all(map(_is_heading, fields)):
                raise EmptyInputError(f"{where(line)} is a header, and no sequence follows it.")
        rows = itertools.chain(head, rows)
    return _below_header(rows, where, options.header, row_fields), where


def _check_headings(cells: list[str], place: str) -> None:
    """Refuses headings that show more than a row and its sequence, or those the other way round.

    A log's times or a table's notes would otherwise pass for events.
    """
    names = list(filter(None, cells))
    headings = [name for name in names[:3] if _is_heading(name) and not has_digit(name)]
    if len(headings) < 2 or not _is_heading(names[0]):  # any word may be a column, but no row
        return
    is_reversed = order_of(*names[:2]) < 0 or _SEQUENCE_HEADING.fullmatch(names[0])
    if is_reversed or (len(names) > 2 and len(set(names[1:])) > 1):
        raise InputError(
            f"{place} has the headings {', '.join(map(shown, names[:_SHOWN_COLUMNS]))}. Pick the "
            "sequences with --columns ROW,COLUMN or, for a log, give --time in place of --input."
        )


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
    delimiter = options.separator or find_delimiter(file.sample)
    padding = "" if options.keep_spaces else PADDING
    for number, line in enumerate(file.lines(), 1):
        if len(line) >= splitting.MAX_FIELDS:
            splitting.check_field_counts([line], delimiter, file.origins.where, number)
        line = line.rstrip("\r\n")
        last = []
        if line.endswith("]") and (written := _UNQUOTED_LIST.fullmatch(line)):
            before, items = written.groups()
            is_field = not before or before.rstrip(" ").endswith(delimiter) or delimiter == " "
            if is_field and split_list(items) is not None:
                line, last = before.rstrip(f"{delimiter} "), [items]
        if delimiter == " ":
            line = line.replace("\t", " ").strip(" ")
        fields = line.split(delimiter) if line else []
        if '"' in line:
            if rows := splitting.split_rows([line], delimiter, strict=True)[0]:
                [(_, fields)] = rows
            elif delimiter in (",", ";") and not _NOTE.match(line):  # others often have no quoting
                raise splitting.unclosed_quote(file.origins.where(number))
        if delimiter != " ":
            fields = [field.strip(padding) for field in fields]
        if (last or any(fields)) and not _NO_DATA.match(line):
            yield number, fields + last


def _below_header(
    rows: Iterator[Row], where: _Where, header: bool | None, row_fields: int
) -> Iterator[Row]:
    """The rows without comments on top, a title, a header and an unnamed index."""
    rows = itertools.dropwhile(lambda row: _NOTE.match(" ".join(row[1])), rows)
    head = list(itertools.islice(rows, HEAD_ROWS))
    counts = collections.Counter(itertools.chain.from_iterable(fields for _, fields in head))
    if header is not False and (titles := _count_title_rows(head, counts)):
        logger.info("%s is taken for a title. --no-header reads it.", where(head[0][0]))
        head = head[titles:]
    if not head or not (_is_header(head, counts) if header is None else header):
        return itertools.chain(head, rows)

    first = head[0][1]
    rows = (row for row in itertools.chain(head, rows) if row[1] != first)  # as in joined files
    has_index = not first[0] and (not row_fields or (len(first) > 2 and is_word(first[1])))
    return ((line, fields[1:]) for line, fields in rows) if has_index else rows


def _count_title_rows(head: list[Row], counts: collections.Counter[str]) -> int:
    """Nothing in a title recurs, and it stands above a header or is unlike the lines below."""
    lines = [line for line, _ in head[:_ROWS_AROUND_TITLE]]
    gaps = [index for index in range(1, len(lines)) if lines[index] > lines[index - 1] + 1]
    is_apart = len(gaps) == 1 and gaps[0] <= _MAX_TITLE_ROWS
    size = gaps[0] if is_apart else 1
    title = [field for _, fields in head[:size] for field in fields if field]
    below = [field for _, fields in head[size:_JUDGED_ROWS] for field in fields if field]
    if len(head) - size < _MIN_ROWS_BELOW_TITLE or any(counts[x] > title.count(x) for x in title):
        return 0
    if any(split_list(field) is not None for field in title):
        return 0
    words = " ".join(title).split()
    is_phrase = len(title) == 1 and len(words) > max(len(field.split()) for field in below)
    is_above_codes = all(map(has_digit, below)) and not any(map(has_digit, words[:1]))
    # Where most fields recur, a line of which none does is suspect.
    is_unusual = len(words) > 1 and sum(counts[field] > 1 for field in below) > len(below) / 2
    is_titled = is_unusual and (is_apart or any(map(_TITLE_WORD.fullmatch, words)))
    is_unlike = (is_phrase or is_above_codes or is_titled) and not _is_header(head, counts)
    return size if is_unlike or _is_header(head[size:], counts) else 0


def _is_header(head: list[Row], counts: collections.Counter[str]) -> bool:
    """Any word may be an item, so only the usual headings count, and one above written lists."""
    first, *below = (fields for _, fields in head)
    has_list = [any(split_list(field) is not None for field in row) for row in (first, *below[:5])]
    is_of_pandas = first == ["", *map(str, range(len(first) - 1))]
    if is_of_pandas or (below and not has_list[0] and all(has_list[1:])):
        return True
    if not below or any(map(_NUMBERED_HEADING.fullmatch, below[0])):  # item7 may stand only once
        return False
    repeats = below.count(first)
    return all(
        _is_heading(cell) and counts[cell] == first.count(cell) * (1 + repeats)
        for cell in filter(None, first)
    )


def _is_heading(cell: str) -> bool:
    patterns = _NUMBERED_HEADING, _SEQUENCE_HEADING, _VISIT_HEADING
    return is_identifier_heading(cell) or any(pattern.fullmatch(cell) for pattern in patterns)
