"""Works out which columns of a table hold the pairs, and catches likely mistakes in the choice."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells import count_filled, is_word
from trainer.reading.delimited import LISTS_ADVICE, DelimitedFile
from trainer.reading.fields import is_text
from trainer.reading.guessing import are_sentences, doubt_about
from trainer.reading.headers import Column, Role, has_header, is_identifier_heading
from trainer.reading.records import Records

PICK_ADVICE = "Pick the columns with --columns ROW,COLUMN,VALUE"
PAIR_ROLES = ("row", "column", "value")

_VALUE_NAME = re.compile(r"(?i)(count|play|weight|rating|value|score|amount)s?|quantity")
_TIME_NAME = re.compile(r"(?i)(.*[ _])?(time_?stamp|date|datetime)|ts|\w+ed_at")
_POSSIBLE_TIME_NAME = re.compile(r"(?i)time|date|^(ts|when|day)$|ed_at$")
_TEXT_NAME = re.compile(r"(?i)(.*[ _])?(text|review|sentence|tweet|comment|body|content|message)s?")
# A heading that names such keys, as `userId` or `Stock Code` do, and not `user_tag`.
_KEY_NAME = r"(?i)(.*[ _.-])?({})s?([ _.-]?(id|idx|key|no|nr|num|number|code|uuid|name|title))?"
_PERSON_NAME = re.compile(
    _KEY_NAME.format(
        "user|customer|cust|client|visitor|member|listener|reader|reviewer|viewer|buyer|shopper"
        "|subscriber|session|uid"
    )
)
_THING_NAME = re.compile(
    _KEY_NAME.format(
        "item|product|prod|stock|sku|isbn|asin|movie|film|video|book|song|track|album|artist"
        "|article|game|recipe|course|business|iid"
    )
)
_TIME_RANGES = (
    (6e8, 2.2e9),  # seconds since 1970, from 1989 to 2039
    (6e11, 2.2e12),  # the same in milliseconds
    (6e14, 2.2e15),
    (6e17, 2.2e18),
    (1.97e7, 2.04e7),  # dates such as 20240131
)
# How much of a table is searched for sentences.
_JUDGED_COLUMNS = 100
_JUDGED_ROWS = 1 << 16
_JUDGED_CELLS = 200
_MIN_JUDGED_ROWS = 5


def choose_columns(records: Records, options: TableOptions) -> tuple[list[int], bool]:
    """Chooses the columns to read from a table of pairs.

    Returns:
        The positions of the row, the column, any value and any `options.further_columns`; and
        whether the first row is a header.
    """
    header = True if records.grid is None else options.header
    further: list[int] = []
    if options.further_columns:
        further, is_named = records.pick(list(options.further_columns.values()))
        header = is_named or header

    if options.columns is None:
        positions = _default_positions(records, further)
    else:
        wanted = options.columns.split(",")
        positions, is_named = records.pick(wanted)
        header = is_named or header
        if len(wanted) not in (2, 3) or len(set(positions)) < len(wanted):
            raise InputError(f"--columns takes two or three different columns, not {wanted}.")
        if options.time and further[0] in positions:
            raise InputError(
                "--time is one of --columns too. Give ROW,COLUMN there to count lines."
            )

    if header is None:
        header = _guess_header(records, positions, further[0] if options.time else None)
    if header and options.columns is None:
        _check_headings(records, [records.names[position] for position in positions])
    return positions + further, header


def follow_headings(
    records: Records, options: TableOptions, headings: Mapping[str, str]
) -> TableOptions:
    """Fills in the options that the user left open, if a file is headed as a model's table was.

    Args:
        records: the file.
        options: the user's.
        headings: those of the table that the model was trained on, by role.
    """
    shared = {role: name for role, name in headings.items() if records.has(name)}
    if "row" not in shared or "column" not in shared or options.header is False:
        return options
    inferred: dict[str, Any] = {"time": shared.get("time"), "name_column": shared.get("name")}
    has_further_columns = len(records.names) > 3 or any(role not in PAIR_ROLES for role in shared)
    if has_further_columns:
        positions = [records.position(shared[role]) for role in PAIR_ROLES if role in shared]
        inferred["columns"] = ",".join(str(position + 1) for position in positions)
    left_open = {name: value for name, value in inferred.items() if getattr(options, name) is None}
    return TableOptions.parse(msgspec.structs.asdict(options) | left_open | {"header": True})


def are_headed_pairs(text: str) -> bool:
    """Whether the start of a file is a table, headed by two kinds of identifier and a value."""
    first_line = text.lstrip().partition("\n")[0]
    names = re.findall(r'[^\s,;:|"]+', first_line[:200])
    if len(names) != 3:
        return False
    row, column, value = names
    if not (is_identifier_heading(row) and is_identifier_heading(column)):
        return False
    if not _VALUE_NAME.fullmatch(value):
        return False
    doubt = doubt_about(text)
    return doubt is not None and doubt.is_sure


def refuse_sentences(records: Records) -> None:
    """Refuses a table with a column of sentences, which is more likely meant as text."""
    positions = list(range(min(len(records.names), _JUDGED_COLUMNS)))
    columns: list[pa.Array] = []
    # Reading the pairs explains any fault, if it matters.
    with contextlib.suppress(InputError, StopIteration):
        columns, _ = next(records.read(positions, header=True, batch_rows=_JUDGED_ROWS))

    for position, cells in enumerate(columns):
        name = records.names[position]
        if not _holds_sentences(name, cells):
            continue
        is_heading = records.grid is None or re.fullmatch(r"[^\W\d]\w*", name)
        column = name if is_heading else str(position + 1)
        typed = column if re.fullmatch(r"\w+", column) else repr(column)
        other = "pick pairs with --columns" if len(positions) > 3 else "insist with --input pairs"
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
        raise InputError(
            f"{records.name}: column {position + 1} holds times, such as {known[0]:.0f}, not "
            f"values. Give --time {position + 1}, or --columns {position - 1},{position} to count "
            f"each line once, or --columns {position - 1},{position},{position + 1} if they are "
            "values."
        )


def order_of(row: str, column: str) -> int:
    """1 if these headings name people and then things, -1 for the reverse, and otherwise 0."""
    if _PERSON_NAME.fullmatch(row) and _THING_NAME.fullmatch(column):
        return 1
    return -1 if _THING_NAME.fullmatch(row) and _PERSON_NAME.fullmatch(column) else 0


def are_reversed(first: str, second: str, trained: Mapping[str, str]) -> bool:
    """Whether the second of two headed columns holds the rows.

    Args:
        trained: the headings of a model's table, by role. Without them, people are the rows.
    """
    row, column = trained.get("row", ""), trained.get("column", "")
    folded = first.casefold(), second.casefold()
    if row.casefold() != column.casefold() and folded == (column.casefold(), row.casefold()):
        return True
    return order_of(first, second) == -(order_of(row, column) or 1)


def _holds_sentences(name: str, cells: pa.Array) -> bool:
    """Titles may be as long as sentences, but they recur, or there would be nothing to learn."""
    if not is_text(cells) or len(cells) < _MIN_JUDGED_ROWS:
        return False
    sample = [cell for cell in cells[:_JUDGED_CELLS].to_pylist() if cell]
    if _TEXT_NAME.fullmatch(name):
        return are_sentences(sample, min_words=2)
    if not are_sentences(sample, min_words=6):
        return False
    if are_sentences(sample, min_words=20):
        return True
    return pc.count_distinct(cells).as_py() > 0.9 * len(cells)


def _check_headings(records: Records, names: list[str]) -> None:
    misplaced_values = [name for name in names[:2] if _VALUE_NAME.fullmatch(name)]
    if len(names) == 2:
        if misplaced_values:
            raise InputError(
                f"{records.name}: {misplaced_values[0]!r} sounds like a value, so a column may be "
                "missing. If it holds identifiers, give --columns 1,2."
            )
        return
    value = names[2]
    if _TIME_NAME.fullmatch(value) or (misplaced_values and not _VALUE_NAME.fullmatch(value)):
        raise InputError(
            f"{records.name}: {value!r} is unlikely to be the value in {records.listing()}. "
            f"{PICK_ADVICE}, or ROW,COLUMN to count lines.{_advice_on_time(records)}"
        )


def _advice_on_time(records: Records) -> str:
    times = [name for name in records.names if _POSSIBLE_TIME_NAME.search(name)]
    return f" To learn from time, add --time {times[0]!r}." if times else ""


def _default_positions(records: Records, taken: list[int]) -> list[int]:
    """The columns that are not `taken`, which must be two or three."""
    positions = [position for position in _data_positions(records) if position not in taken]
    if len(positions) in (2, 3):
        return positions
    if taken:
        raise InputError(f"{records.name} has the columns {records.listing()}. {PICK_ADVICE}.")
    if len(positions) < 2:
        check = "Check --delimiter" if records.grid else "For a frame, call reset_index()"
        raise InputError(
            f"{records.name} has one column, and pairs need two or three. {check}. {LISTS_ADVICE}"
        )
    raise InputError(
        f"{records.name} has {len(positions)} columns: {records.listing()}. {PICK_ADVICE}, or give "
        "--text-column NAME, --input matrix, --input lists or --input baskets."
        + _advice_on_time(records)
    )


def _data_positions(records: Records) -> list[int]:
    """All columns, but for those that trailing delimiters make and for an unnamed index."""
    positions = list(range(len(records.names)))
    if records.grid is None:
        return positions
    if isinstance(records.grid, DelimitedFile):
        records.grid.refuse_ragged()
    while not any(count_filled(fields[positions[-1] :]) for _, fields in records.grid.head):
        positions.pop()
    if len(positions) > 2 and not records.names[0] and is_word(records.names[-1]):
        del positions[0]  # pandas and R write one
    return positions


def _guess_header(records: Records, positions: list[int], time_position: int | None) -> bool:
    assert records.grid is not None
    first = [records.names[position] for position in positions]
    last_position = max(positions)
    below = []
    for _, fields in records.grid.head:
        if len(fields) > last_position and count_filled(fields):
            row = [fields[position].strip() for position in positions]
            if row != first:
                below.append(row)

    columns = [
        Column(Role.IDENTIFIER, first[side], [row[side] for row in below]) for side in (0, 1)
    ]
    if len(first) == 3:
        columns.append(Column(Role.NUMBER, first[2]))
    if time_position is not None:
        columns.append(Column(Role.TIME, records.names[time_position]))
    header = has_header(columns)
    if header is None:
        raise InputError(
            f"{records.name}: the first line ({records.listing()}) may be a header or a pair. "
            "Give --header or --no-header."
        )
    return header
