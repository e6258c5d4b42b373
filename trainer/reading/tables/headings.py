"""Works out which columns of a table hold the pairs, and catches likely mistakes in the choice."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.fields import is_text
from trainer.reading.cells.list_cells import split_list
from trainer.reading.formats.columns import Records
from trainer.reading.formats.grid import LISTS_ADVICE
from trainer.reading.formats.headers import are_numbers, is_identifier_heading, order_of
from trainer.reading.text.guessing import are_sentences, doubt_about

PICK_ADVICE = "Pick the columns with --columns ROW,COLUMN,VALUE"

_PAIR_ROLES = ("row", "column", "value")
_VALUE_NAME = re.compile(r"(?i)(count|play|weight|rating|value|score|amount)s?|quantity")
_TIME_NAME = re.compile(r"(?i)(.*[ _])?(time_?stamp|date|datetime)|ts|\w+ed_at")
_POSSIBLE_TIME_NAME = re.compile(r"(?i)time|date|^(ts|dt|when|year|month|day|hour)$|ed_at$")
_TEXT_NAME = re.compile(r"(?i)(.*[ _])?(text|review|sentence|tweet|comment|body|content|message)s?")
# Unix times from 1989 to 2039 in any unit, and dates such as 20240131.
_TIME_RANGES = (*((6e8 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)), (1.97e7, 2.04e7))
# How much of a table is searched for sentences.
_JUDGED_COLUMNS = 100
_JUDGED_ROWS = 1 << 16
_JUDGED_CELLS = 200
_MIN_JUDGED_ROWS = 5


def choose_columns(records: Records, options: TableOptions) -> tuple[dict[str, int], bool]:
    """Chooses the columns to read from a table of pairs.

    Returns:
        The positions by role: `row`, `column`, and any `value`, `time`, `clock`, `session` and
        `name`; and whether the first row is a header.
    """
    further = options.further_columns
    if options.time and "," in options.time and not records.has(options.time):
        further["time"], further["clock"] = options.time.split(",", 1)
    wanted = options.columns.split(",") if options.columns else []
    picked, is_named = records.pick([*wanted, *further.values()])
    pair, roles = picked[: len(wanted)], dict(zip(further, picked[len(wanted) :], strict=True))
    if not wanted:
        pair = _default_positions(records, picked)
    elif len(wanted) not in (2, 3) or len(set(pair)) < len(wanted):
        raise InputError(f"--columns takes two or three different columns, not {wanted}.")
    if roles.get("time") in pair:
        raise InputError("--time is one of --columns too. Give ROW,COLUMN there to count lines.")
    if "session" in roles and "time" not in roles:
        raise InputError("--session is for a dated log. Say when the events were, with --time.")
    if roles.get("session") in pair[1:]:
        raise InputError("--session is one of --columns too. Name the column of visits or orders.")
    roles = dict(zip(_PAIR_ROLES, pair, strict=False)) | roles

    header = is_named or options.header
    if header is None:
        header = records.has_header([at for role, at in roles.items() if role != "name"])
    if header is None:
        raise InputError(
            f"{records.name}: the first line ({records.listing()}) may be a header or a pair. "
            "Give --header or --no-header."
        )
    if header and not wanted:
        _check_headings(records, [records.names[position] for position in pair])
    return roles, header


def follow_headings(
    records: Records, options: TableOptions, trained: Mapping[str, str]
) -> TableOptions:
    """Fills in the options left open, if a file has the headings that a model's table had."""
    shared = {role: name for role, name in trained.items() if records.has(name)}
    if "row" not in shared or "column" not in shared or options.header is False:
        return options
    time = ",".join(shared[role] for role in ("time", "clock") if role in shared)
    inferred: dict[str, Any] = {
        "time": time if "time" in shared else None,
        "session": shared.get("session") if "time" in shared or options.time else None,
        "name_column": shared.get("name"),
    }
    if len(records.names) > 3 or any(role not in _PAIR_ROLES for role in shared):
        positions = [records.position(shared[role]) for role in _PAIR_ROLES if role in shared]
        inferred["columns"] = ",".join(str(position + 1) for position in positions)
    left_open = {name: value for name, value in inferred.items() if getattr(options, name) is None}
    return msgspec.structs.replace(options, **left_open, header=True)


def are_reversed(first: str, second: str, trained: Mapping[str, str]) -> bool:
    """Whether the second column holds the rows: a model's by its headings, or else the people."""
    row, column = trained.get("row", "").casefold(), trained.get("column", "").casefold()
    if row != column and (first.casefold(), second.casefold()) == (column, row):
        return True
    return order_of(first, second) == -(order_of(row, column) or 1)


def are_headed_pairs(text: str) -> bool:
    """Whether the start of a file is a table, headed by two kinds of identifier and a value."""
    names = re.findall(r'[^\s,;:|"]+', text.lstrip().partition("\n")[0][:200])
    if len(names) != 3 or not all(map(is_identifier_heading, names[:2])):
        return False
    doubt = doubt_about(text) if _VALUE_NAME.fullmatch(names[2]) else None
    return doubt is not None and doubt.is_sure


def refuse_sentences(records: Records) -> None:
    """Refuses a table with a column of sentences, which is more likely meant as text."""
    positions = list(range(min(len(records.names), _JUDGED_COLUMNS)))
    columns: list[pa.Array] = []
    with contextlib.suppress(InputError, StopIteration):  # reading the pairs explains any fault
        columns, _ = next(records.read(positions, header=True, batch_rows=_JUDGED_ROWS))
    for position, (name, cells) in enumerate(zip(records.names, columns, strict=False)):
        if _holds_sentences(name, cells):
            is_heading = not records.is_grid or re.fullmatch(r"[^\W\d]\w*", name)
            column = name if is_heading else str(position + 1)
            typed = column if re.fullmatch(r"[\w.]+", column) else repr(column)
            other = "pick pairs with --columns" if len(columns) > 3 else "insist with --input pairs"
            raise InputError(
                f"{records.name}: column {column!r} holds sentences, not identifiers. "
                f"Learn from its text with --text-column {typed}, or {other}."
            )


def refuse_times(records: Records, position: int, values: np.ndarray) -> None:
    """Refuses `values` that look like times, which a log's third column often holds."""
    known = values[~np.isnan(values)]
    if len(known) < 2 or _VALUE_NAME.fullmatch(records.names[position]):
        return
    if any(low <= known.min() and known.max() <= high for low, high in _TIME_RANGES):
        pair = f"--columns {position - 1},{position}"
        raise InputError(
            f"{records.name}: column {position + 1} holds times, such as {known[0]:.0f}, not "
            f"values. Give --time {position + 1}, or {pair} to count each line once, or "
            f"{pair},{position + 1} if they are values."
        )


def _holds_sentences(name: str, cells: pa.Array) -> bool:
    """Titles may be as long as sentences, but they recur, or there would be nothing to learn."""
    if not is_text(cells) or len(cells) < _MIN_JUDGED_ROWS:
        return False
    sample = [cell for cell in cells[:_JUDGED_CELLS].to_pylist() if cell and not split_list(cell)]
    if _TEXT_NAME.fullmatch(name):
        return are_sentences(sample, min_words=2)
    if not are_sentences(sample, min_words=6):
        return False
    return are_sentences(sample, min_words=20) or len(cells.unique()) > 0.9 * len(cells)


def _check_headings(records: Records, names: list[str]) -> None:
    is_value = [bool(_VALUE_NAME.fullmatch(name)) for name in names]
    if len(names) == 2 and any(is_value):
        raise InputError(
            f"{records.name}: {names[is_value.index(True)]!r} sounds like a value, so a column may "
            "be missing. If it holds identifiers, give --columns 1,2."
        )
    if len(names) == 3 and (_TIME_NAME.fullmatch(names[2]) or (any(is_value) and not is_value[2])):
        raise InputError(
            f"{records.name}: {names[2]!r} is unlikely to be the value in {records.listing()}. "
            f"{PICK_ADVICE}, or ROW,COLUMN to count lines.{_advice_on_time(records)}"
        )


def _advice_on_time(records: Records) -> str:
    times = [name for name in records.names if _POSSIBLE_TIME_NAME.search(name)]
    return f" To learn from time, add --time {times[0]!r}." if times else ""


def _lack_rows(records: Records, positions: list[int], outer: int) -> bool:
    """Whether some columns are no pair by themselves, so the index or partition `outer` is one."""
    if len(positions) < 2 or _VALUE_NAME.fullmatch(second := records.names[positions[1]]):
        return True
    batches = records.read([outer, positions[1]], header=False, batch_rows=_JUDGED_ROWS)
    keys, cells = next((columns for columns, _ in batches), [pa.nulls(0)] * 2)
    if is_identifier_heading(second) or not are_numbers(list(map(str, cells[:_JUDGED_CELLS]))):
        return False
    name = records.names[outer]
    numbers_lines = len(set(keys.to_pylist())) == len(keys) > 1
    if numbers_lines or not is_identifier_heading(name):
        first, last = (position + 1 for position in positions)
        raise InputError(
            f"{records.name}: the index or folder {name!r} may hold the rows, or not. Give "
            f"--columns {name},{first},{last} or --columns {first},{last}."
        )
    return True


def _default_positions(records: Records, taken: list[int]) -> list[int]:
    """The columns that are not `taken`, which must be two or three."""
    names = records.names
    positions = [position for position in records.data_positions if position not in taken]
    outer = [at for at in records.outer_positions if not _POSSIBLE_TIME_NAME.search(names[at])]
    outer = [at for at in outer if at not in taken and names[at].lower() not in ("id", "index")]
    if outer and len(positions) <= 2 and _lack_rows(records, positions, outer[0]):
        positions[:0] = outer
    if len(positions) in (2, 3):
        return positions
    if len(positions) < 2 and not taken:
        check = "Check --delimiter" if records.is_grid else "For a frame, call reset_index()"
        raise InputError(
            f"{records.name} has one column, and pairs need two or three. {check}. {LISTS_ADVICE}"
        )
    others = ", or give --text-column NAME, --input matrix, --input lists or --input baskets."
    raise InputError(
        f"{records.name} has {len(names)} columns: {records.listing()}. {PICK_ADVICE}"
        + ("." if taken else others + _advice_on_time(records))
    )
