"""Works out which columns of a table hold the pairs, and whether its first row names them."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.delimited import LISTS_ADVICE, DelimitedFile
from trainer.reading.fields import is_text, is_word
from trainer.reading.guessing import are_sentences, doubt_about
from trainer.reading.options import TableOptions
from trainer.reading.records import Records, names_identifiers
from trainer.reading.sniffing import filled

PICK = "Pick the columns with --columns ROW,COLUMN,VALUE"
_PAIR = ("row", "column", "value")
_VALUE_NAME = re.compile(r"(?i)(count|play|weight|rating|value|score|amount)s?|quantity")
_TIME_NAME = re.compile(r"(?i)(.*[ _])?(time_?stamp|date|datetime)|ts|\w+ed_at")
_TEXT_NAME = re.compile(r"(?i)(.*[ _])?(text|review|sentence|tweet|comment|body|content|message)s?")
_PERSON_NAME = re.compile(r"(?i)user|customer|client|visitor|member|listener|reader|buyer|session")
_THING_NAME = re.compile(
    r"(?i)item|product|stock|sku|isbn|movie|film|book|song|track|artist|article"
)
# Seconds since 1970 from 1989 to 2039, the same in finer units, and dates such as 20240131.
_TIMES = [(6e8 * 1000**power, 2.2e9 * 1000**power) for power in range(4)] + [(1.97e7, 2.04e7)]

logger = logging.getLogger(__name__)


def choose_columns(records: Records, options: TableOptions) -> tuple[list[int], bool]:
    """The positions of the row, the column, any value and any further columns; and if a header."""
    header = True if records.grid is None else options.header
    further: list[int] = []
    if options.further_columns:
        further, named = records.pick(list(options.further_columns.values()))
        header = named or header
        if header is None and options.time:
            header = not any(map(str.isdigit, records.names[further[0]]))
    if options.columns is None:
        positions = _default_positions(records, further)
    else:
        wanted = options.columns.split(",")
        positions, named = records.pick(wanted)
        header = named or header
        if len(wanted) not in (2, 3) or len(set(positions)) < len(wanted):
            raise InputError(f"--columns takes two or three different columns, not {wanted}.")
        if options.time and further[0] in positions:
            raise InputError(
                "--time is one of --columns too. Give ROW,COLUMN there to count lines."
            )
    if header is None:
        header = _has_header(records, positions)
    if header and options.columns is None:
        _check_headings(records, [records.names[position] for position in positions])
    return positions + further, header


def as_before(records: Records, options: TableOptions, headings: Mapping[str, str]) -> TableOptions:
    """What the user leaves open, in a file that has the `headings` of a model's own table."""
    own = {role: name for role, name in headings.items() if records.has(name)}
    if not {"row", "column"} <= own.keys() or options.header is False:
        return options
    found: dict[str, Any] = {"time": own.get("time"), "name_column": own.get("name")}
    if len(records.names) > 3 or own.keys() - _PAIR:
        found["columns"] = [str(records.position(own[role]) + 1) for role in _PAIR if role in own]
    unset = {name: x for name, x in found.items() if getattr(options, name) is None}
    return dataclasses.replace(options, **unset, header=True)


def are_headed_pairs(text: str) -> bool:
    """Whether the start of a file is a table, headed by two kinds of identifier and a value."""
    names = re.findall(r'[^\s,;:|"]+', text.lstrip().partition("\n")[0][:200])
    if len(names) != 3 or not all(map(names_identifiers, names[:2])):
        return False
    doubt = doubt_about(text)
    return bool(_VALUE_NAME.fullmatch(names[2]) and doubt and doubt.is_sure)


def refuse_sentences(records: Records) -> None:
    """Titles may be as long as sentences, but they recur, or there would be nothing to learn."""
    positions = list(range(min(len(records.names), 100)))
    columns: list[pa.Array] = []
    with contextlib.suppress(InputError):  # reading the pairs explains it, if it matters
        columns, _ = next(records.read(positions, True, 1 << 16), (columns, None))
    is_wide = len(positions) > 3
    for position, cells in enumerate(columns):
        name = records.names[position]
        is_named = bool(_TEXT_NAME.fullmatch(name))
        if not is_text(cells) or len(cells) < 5:
            continue
        some = [cell for cell in cells[:200].to_pylist() if cell]
        if are_sentences(some, 2 if is_named else 6) and (
            is_named
            or are_sentences(some, 20)
            or pc.count_distinct(cells).as_py() > 0.9 * len(cells)
        ):
            is_heading = records.grid is None or bool(re.fullmatch(r"[^\W\d]\w*", name))
            column = name if is_heading else str(position + 1)
            flag = column if re.fullmatch(r"\w+", column) else repr(column)
            other = "pick pairs with --columns" if is_wide else "insist with --input pairs"
            raise InputError(
                f"{records.name}: column {column!r} holds sentences, not identifiers. "
                f"Learn from its text with --text-column {flag}, or {other}."
            )


def refuse_times(records: Records, position: int, values: np.ndarray) -> None:
    """A log's third column is often the time of the event."""
    known = values[~np.isnan(values)]
    if len(known) < 2 or _VALUE_NAME.fullmatch(records.names[position]):
        return
    if any(low <= known.min() and known.max() <= high for low, high in _TIMES):
        raise InputError(
            f"{records.name}: column {position + 1} holds times, such as {known[0]:.0f}, not "
            f"values. Give --time {position + 1}, or --columns {position - 1},{position} to count "
            f"each line once, or --columns {position - 1},{position},{position + 1} if they are "
            "values."
        )


def warn_of_order(headings: dict[str, str]) -> None:
    row, column = headings.get("row", ""), headings.get("column", "")
    if _THING_NAME.search(row) and _PERSON_NAME.search(column) and not _PERSON_NAME.search(row):
        logger.warning(
            "The rows are %r, so each of them will be recommended a %r. For the other way round, "
            "give --columns %r.",
            *(row, column, swapped(headings)),
        )


def swapped(headings: Mapping[str, str]) -> str:
    """The `--columns` that read a table the other way round."""
    return ",".join(headings[role] for role in ("column", "row", "value") if role in headings)


def _check_headings(records: Records, names: list[str]) -> None:
    misplaced = [name for name in names[:2] if _VALUE_NAME.fullmatch(name)]
    if len(names) == 2 and misplaced:
        raise InputError(
            f"{records.name}: {misplaced[0]!r} sounds like a value, so a column may be missing. "
            "If it holds identifiers, give --columns 1,2."
        )
    for value in names[2:]:
        if _TIME_NAME.fullmatch(value) or (misplaced and not _VALUE_NAME.fullmatch(value)):
            raise InputError(
                f"{records.name}: {value!r} is unlikely to be the value in {records.listing()}. "
                f"{PICK}, or ROW,COLUMN to count lines.{_advice_on_time(records)}"
            )


def _advice_on_time(records: Records) -> str:
    times = [
        name for name in records.names if re.search("(?i)time|date|^(ts|when|day)$|ed_at$", name)
    ]
    return f" To learn from time, add --time {times[0]!r}." if times else ""


def _default_positions(records: Records, taken: list[int]) -> list[int]:
    positions = list(range(len(records.names)))
    if isinstance(records.grid, DelimitedFile):
        records.grid.refuse_ragged()
    if records.grid:
        rows = [fields for _, fields in records.grid.head]
        while not any(filled(fields[positions[-1] :]) for fields in rows):  # trailing delimiters
            positions.pop()
        if len(positions) > 2 and not records.names[0] and is_word(records.names[-1]):
            del positions[0]  # the unnamed index that pandas and R write
    positions = [position for position in positions if position not in taken]
    if taken and len(positions) not in (2, 3):
        raise InputError(f"{records.name} has the columns {records.listing()}. {PICK}.")
    if len(positions) < 2:
        check = "Check --delimiter" if records.grid else "For a frame, call reset_index()"
        raise InputError(
            f"{records.name} has one column, and pairs need two or three. {check}. {LISTS_ADVICE}"
        )
    if len(positions) > 3:
        raise InputError(
            f"{records.name} has {len(positions)} columns: {records.listing()}. {PICK}, or give "
            "--text-column NAME, --input matrix, --input lists or --input baskets."
            + _advice_on_time(records)
        )
    return positions


def _has_header(records: Records, positions: list[int]) -> bool:
    assert records.grid is not None
    first = [records.names[position] for position in positions]
    rows = [
        [fields[position].strip() for position in positions]
        for _, fields in records.grid.head
        if len(fields) > max(positions) and filled(fields)
    ]
    below = [[row[side] for row in rows if row != first] for side in (0, 1)]
    if len(first) == 3:  # a bad count on the first line is an error, not a heading
        headings = names_identifiers(first[0]) and names_identifiers(first[1])
        recurs = first[0] in below[0] or first[1] in below[1]
        numbered = not is_word(first[0]) and not is_word(first[1])
        return is_word(first[2]) and (headings or not (recurs or numbered))
    if all(map(names_identifiers, first)):
        return True
    if not all(map(is_word, first)) or first[0] in below[0] or first[1] in below[1]:
        return False
    if any(cells and not any(map(is_word, cells)) for cells in below):
        return True
    shapes = [re.sub(r"\d+", "0", cell) for cell in first]  # u17 is shaped like u4
    if not below[0] or any(
        shape in {re.sub(r"\d+", "0", cell) for cell in cells}
        for shape, cells in zip(shapes, below, strict=True)
    ):
        return False
    raise InputError(
        f"{records.name}: the first line ({records.listing()}) may be a header or a pair. "
        "Give --header or --no-header."
    )
