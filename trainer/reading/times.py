"""Turns a column of dates, times or Unix times into seconds since 1970, in UTC.

Whether 01/02/2011 is in January is a property of the whole table. So each cell is first read in
all of `ORDERS`, and `settle_order` then finds the one order that fits every cell.
"""

import contextlib
import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.fields import to_numpy
from trainer.reading.table import DAY

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
# Words in a date that say nothing, as in "3rd of May".
_FILLERS = {"st", "nd", "rd", "th", "of", "at", "年", "月", "日"}
_DATE_AND_CLOCK = (
    r"(?i)^(?P<date>.*?\S)[ T:,_]+"
    r"(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?)(?:,\d+)?)?"
    r"[ \x{202f}]?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<offset_hours>\d\d):?(?P<offset_minutes>\d\d)?)?"
    r"(?P<year> \d{4})?$"  # as in "Wed Jan 31 18:05:00 +0000 2024"
)
# By their number of digits.
_COMPACT_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# Unix times are told from other numbers, and their unit is found, by lying between these.
_FIRST_UNIX_TIME = 1e8  # 1973
_LAST_UNIX_TIME = 1e10  # 2286
_UNITS_PER_SECOND = (1, 1e3, 1e6, 1e9)
# A month's days, read as years, span at least this.
_DAYS_AS_YEARS = 27 * 365 * DAY
# An order is implausible if it spreads the dates over this many times the span that another does.
_MAX_SPAN_RATIO = 5


def read_times(cells: pa.Array) -> np.ndarray:
    """Reads a column of any type as times.

    Returns:
        `[cells, orders]` seconds in each of `ORDERS`, or `[cells, 1]` if no order can matter. NaN
        stands where a cell is no time in that order.
    """
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _seconds(cells)[:, None]
    if pa.types.is_floating(cells.type):  # as text, a large one would have an exponent
        return _from_numbers(to_numpy(cells.cast(pa.float64())))[:, None]
    try:
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return np.full((len(cells), 1), np.nan)
    for iso_type in (pa.timestamp("us"), pa.timestamp("us", "UTC")):  # the fast path
        with contextlib.suppress(pa.ArrowInvalid):
            return _seconds(text.cast(iso_type))[:, None]
    distinct = text.dictionary_encode()
    return _from_text(distinct.dictionary)[distinct.indices.to_numpy()]


def settle_order(
    parts: list[np.ndarray], order: str | None, name: str
) -> tuple[np.ndarray, str | None]:
    """Chooses the one order of day, month and year for a whole table, or refuses to guess.

    Args:
        parts: what `read_times` gave for each batch.
        order: the one that the user gave, if any.
        name: the table, for messages.

    Returns:
        The `[cells]` seconds, and the order if it matters or was given.
    """
    if all(part.shape[1] == 1 for part in parts):
        return np.concatenate(parts)[:, 0], order
    times = np.concatenate([np.broadcast_to(part, (len(part), len(ORDERS))) for part in parts])
    readings = {
        candidate: seconds
        for candidate, seconds in zip(ORDERS, times.T, strict=True)
        if not np.isnan(seconds).any()
    }
    if order in readings:
        return readings[order].copy(), order
    if order:
        advice = f"Give --date-order {' or '.join(readings)}." if readings else "Write all alike."
        raise InputError(f"Some dates of {name} are not in the order {order}. {advice}")
    if not readings:
        raise InputError(
            f"Some dates of {name} have the day first, and some the month. Write all alike."
        )

    readings = _plausible(readings)
    first, *others = readings.values()
    if not others:
        return first.copy(), next(iter(readings))
    if all(np.array_equal(first, other) for other in others):
        return first.copy(), None
    differs = np.ptp(list(readings.values()), axis=0) > 0
    example = int(differs.argmax())
    days = dict.fromkeys(show_time(seconds[example] // DAY * DAY) for seconds in readings.values())
    raise InputError(
        f"The dates of {name} are ambiguous: one may be {' or '.join(days)}. "
        f"Say which part comes first, with --date-order {' or '.join(readings)}."
    )


def read_moment(text: str, order: str | None, flag: str) -> float:
    """Reads one time that the user typed after `flag`, in the table's `order` if it fits that."""
    times = np.broadcast_to(read_times(pa.array([text]))[0], len(ORDERS))
    if order:
        in_order = times[ORDERS.index(order)]
        if not np.isnan(in_order):
            return float(in_order)
    readings = np.unique(times[~np.isnan(times)])
    if len(readings) != 1:
        fault = "is ambiguous" if len(readings) else "is not a date"
        raise InputError(f"{flag} {text!r} {fault}. Write it as 2024-01-31 or '2024-01-31 18:00'.")
    return float(readings[0])


def show_time(seconds: float) -> str:
    """Returns a time as `2024-01-31 18:00:00`, or midnight as the date alone."""
    iso = str(np.datetime64(int(seconds), "s"))
    return iso.replace("T", " ").removesuffix(" 00:00:00")


def _plausible(readings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Drops the orders that take days for two-digit years, which scatters a log over decades."""
    spans = {order: np.ptp(seconds) for order, seconds in readings.items()}
    longest = max(_DAYS_AS_YEARS, _MAX_SPAN_RATIO * min(spans.values()))
    return {order: seconds for order, seconds in readings.items() if spans[order] <= longest}


def _seconds(cells: pa.Array) -> np.ndarray:
    return (to_numpy(cells) - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Seconds, or thousandths, millionths or billionths of them; or digits such as 20240131."""
    times = np.full(len(numbers), np.nan)
    for unit in _UNITS_PER_SECOND:
        fits = (_FIRST_UNIX_TIME * unit <= numbers) & (numbers < _LAST_UNIX_TIME * unit)
        times[fits] = numbers[fits] / unit
    for digits, pattern in _COMPACT_FORMATS.items():
        centuries = numbers / 10 ** (digits - 2)
        first_century = 15 if digits == 8 else 19  # longer numbers from before 1900 are Unix times
        fits = (first_century <= centuries) & (centuries < 21)
        text = pa.array(numbers[fits].astype(np.int64)).cast(pa.string())
        parsed = pc.strptime(text, pattern, "s", error_is_null=True)
        exists = pc.equal(pc.strftime(parsed, pattern), text)  # strptime makes 31 April 1 May
        times[fits] = _seconds(pc.if_else(exists, parsed, None))
    return times


def _from_text(text: pa.Array) -> np.ndarray:
    is_number = pc.match_substring_regex(text, r"^\d+(\.\d*)?$")
    numeric_times = _from_numbers(_floats(pc.if_else(is_number, text, None), np.nan))[:, None]
    if not is_number.false_count:
        return numeric_times

    matches = pc.extract_regex(text, _DATE_AND_CLOCK)
    groups = dict(zip((field.name for field in matches.type), matches.flatten(), strict=True))
    dates_beside_clocks = pc.binary_join_element_wise(groups["date"], groups["year"], "")
    dates = pc.coalesce(dates_beside_clocks, text)  # a cell without a clock is all date
    distinct_dates = pc.if_else(is_number, "", dates).dictionary_encode()
    midnights = np.array([_read_date(date) for date in distinct_dates.dictionary.to_pylist()])
    times = midnights[distinct_dates.indices.to_numpy()] + _clock_seconds(groups)[:, None]
    return np.where(np.isnan(numeric_times), times, numeric_times)


def _floats(text: pa.Array, missing: float = 0.0) -> np.ndarray:
    numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    return numbers.fill_null(missing).to_numpy()


def _clock_seconds(groups: dict[str, pa.Array]) -> np.ndarray:
    """`[cells]` seconds from the date's midnight in UTC; NaN if no clock shows such a time."""
    hour = _floats(groups["hour"])
    minute = _floats(groups["minute"])
    second = _floats(groups["second"])
    half = to_numpy(pc.utf8_lower(groups["half"]).fill_null(""))
    is_am = half == "a"
    is_pm = half == "p"
    offset_hours = _floats(groups["offset_hours"])
    offset_minutes = _floats(groups["offset_minutes"])
    is_behind_utc = to_numpy(pc.equal(groups["sign"], "-").fill_null(False))

    is_end_of_day = (hour == 24) & (minute == 0) & (second == 0) & ~is_pm  # ISO 8601's 24:00
    is_valid = (hour < 24) | is_end_of_day
    is_valid &= ~(is_am & (hour > 12))  # 13:00 PM says the same twice, but 13:00 AM is no time
    is_valid &= second < 61  # 60 is a leap second
    is_valid &= (offset_hours < 24) & (offset_minutes < 60)

    hour = np.where(is_am, hour % 12, hour)
    hour = np.where(is_pm, hour % 12 + 12, hour)
    local_seconds = 3600 * hour + 60 * minute + second
    offset = np.where(is_behind_utc, -1, 1) * (3600 * offset_hours + 60 * offset_minutes)
    return np.where(is_valid, local_seconds - offset, np.nan)


def _read_date(date: str) -> list[float]:
    """Its midnight in each of `ORDERS`. A month's name, or a year in front, leaves no choice."""
    no_date = [np.nan] * len(ORDERS)
    numbers = re.findall(r"[0-9]{1,8}", date)
    months = []
    for word in re.findall(r"[^\W\d_]+", date.lower()):
        if month := _position_among(word, _MONTHS):
            months.append(month)
        elif word not in _FILLERS and not _position_among(word, _WEEKDAYS):
            return no_date

    if len(months) == 1 and len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return [_midnight(year, months[0], day)] * len(ORDERS)
    if months or len(numbers) != 3:
        return no_date
    first, second, third = numbers
    if len(first) == 4:
        return [_midnight(first, second, third)] * len(ORDERS)
    return [
        _midnight(year=third, month=second, day=first),
        _midnight(year=third, month=first, day=second),
        _midnight(year=first, month=second, day=third) if len(third) <= 2 else np.nan,
    ]


def _position_among(word: str, names: str) -> int:
    """The position from 1 of the name that a word of three letters or more begins; else 0."""
    if len(word) >= 3:
        for position, name in enumerate(names.split(), 1):
            if name.startswith(word):
                return position
    return 0


def _midnight(year: str, month: str | int, day: str) -> float:
    """NaN if there is no such day. A year of two digits is the latest such, up to next year."""
    if len(year) not in (2, 4):
        return np.nan
    full_year = int(year)
    if len(year) == 2:
        next_year = datetime.date.today().year + 1
        full_year += 2000 if 2000 + full_year <= next_year else 1900
    try:
        date = datetime.date(full_year, int(month), int(day))
    except ValueError:
        return np.nan
    return (date - datetime.date(1970, 1, 1)).days * DAY
