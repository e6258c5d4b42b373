"""Turns a column of dates, times or Unix times into seconds since 1970, in UTC.

Whether 01/02/2011 is in January is a property of the whole table. So each cell is first read in
all of `ORDERS`, and `settle` then finds the one order that fits every cell.
"""

import contextlib
import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.counting.cells import DAY
from trainer.errors import InputError

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_FILLERS = {"st", "nd", "rd", "th", "of", "at", "年", "月", "日"}
_CLOCK = (
    r"(?i)^(?P<date>.*?\S)[ T:,_]+(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:\.\d+)?)(?:,\d+)?)?[ \x{202f}]?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?(?P<year> \d{4})?$"
)
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# Unix times are told from other numbers, and their unit is found, by lying between these years.
_FIRST_UNIX, _LAST_UNIX = 1e8, 1e10  # 1973 and 2286
# A month's days, read as years, span at least this.
_DAYS_AS_YEARS = 27 * 365 * DAY


def read_times(cells: pa.Array) -> np.ndarray:
    """`[cells, orders]` seconds, or `[cells, 1]` if no order matters. NaN is no time."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _seconds(cells)[:, None]
    if pa.types.is_floating(cells.type):  # as text, a large one would have an exponent
        return _from_numbers(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))[:, None]
    try:
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return np.full((len(cells), 1), np.nan)
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            return _seconds(text.cast(iso))[:, None]
    distinct = text.dictionary_encode()
    return _from_text(distinct.dictionary)[distinct.indices.to_numpy()]


def settle(parts: list[np.ndarray], order: str | None, name: str) -> tuple[np.ndarray, str | None]:
    """The `[cells]` times of what `read_times` gave, and their order if they have one."""
    if all(part.shape[1] == 1 for part in parts):
        return np.concatenate(parts)[:, 0], order
    times = np.concatenate([np.broadcast_to(part, (len(part), len(ORDERS))) for part in parts])
    fitting = {own: x for own, x in zip(ORDERS, times.T, strict=True) if not np.isnan(x).any()}
    if order:
        if order not in fitting:
            advice = f"Give --date-order {' or '.join(fitting)}." if fitting else "Write all alike."
            raise InputError(f"Some dates of {name} are not in the order {order}. {advice}")
        return fitting[order].copy(), order
    if not fitting:
        raise InputError(
            f"Some dates of {name} have the day first, and some the month. Write all alike."
        )
    # Days that are read as two-digit years scatter a log over decades.
    longest = max(_DAYS_AS_YEARS, 5 * min(np.ptp(x) for x in fitting.values()))
    fitting = {own: x for own, x in fitting.items() if np.ptp(x) <= longest}
    first, *others = fitting.values()
    if all(np.array_equal(first, other) for other in others):
        return first.copy(), None if others else next(iter(fitting))
    at = int(np.ptp(list(fitting.values()), axis=0).astype(bool).argmax())
    days = " or ".join(dict.fromkeys(show_time(x[at] // DAY * DAY) for x in fitting.values()))
    raise InputError(
        f"The dates of {name} are ambiguous: one may be {days}. "
        f"Say which part comes first, with --date-order {' or '.join(fitting)}."
    )


def read_moment(text: str, order: str | None, flag: str) -> float:
    """One time that the user typed."""
    times = np.broadcast_to(read_times(pa.array([text]))[0], len(ORDERS))
    if order and not np.isnan(own := times[ORDERS.index(order)]):
        return float(own)
    if len(readings := np.unique(times[~np.isnan(times)])) != 1:
        fault = "is ambiguous" if len(readings) else "is not a date"
        raise InputError(f"{flag} {text!r} {fault}. Write it as 2024-01-31 or '2024-01-31 18:00'.")
    return float(readings[0])


def show_time(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")


def _seconds(cells: pa.Array) -> np.ndarray:
    return (cells.to_numpy(zero_copy_only=False) - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Seconds, or thousandths, millionths or billionths of them; or digits such as 20240131."""
    times = np.full(len(numbers), np.nan)
    for unit in (1, 1e3, 1e6, 1e9):
        fits = (_FIRST_UNIX * unit <= numbers) & (numbers < _LAST_UNIX * unit)
        times[fits] = numbers[fits] / unit
    for digits, format in _COMPACT.items():
        # Longer numbers from before 1900 are Unix times.
        centuries = numbers / 10 ** (digits - 2)
        fits = (centuries >= (15 if digits == 8 else 19)) & (centuries < 21)
        text = pa.array(numbers[fits].astype(np.int64)).cast(pa.string())
        read = pc.strptime(text, format, "s", error_is_null=True)
        is_real = pc.equal(pc.strftime(read, format), text)  # strptime turns 31 April into 1 May
        times[fits] = _seconds(pc.if_else(is_real, read, None))
    return times


def _from_text(text: pa.Array) -> np.ndarray:
    is_number = pc.match_substring_regex(text, r"^\d+(\.\d*)?$")
    numbers = _from_numbers(_floats(pc.if_else(is_number, text, None), np.nan))
    if not is_number.false_count:
        return numbers[:, None]
    found = pc.extract_regex(text, _CLOCK)
    parts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    dates = pc.coalesce(pc.binary_join_element_wise(parts["date"], parts["year"], ""), text)
    dates = pc.if_else(is_number, "", dates).dictionary_encode()
    days = np.array([_read_date(date) for date in dates.dictionary.to_pylist()])
    times = days[dates.indices.to_numpy()] + _clock_seconds(parts)[:, None]
    return np.where(np.isnan(numbers)[:, None], times, numbers[:, None])


def _floats(text: pa.Array, missing: float = 0.0) -> np.ndarray:
    numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    return numbers.fill_null(missing).to_numpy()


def _clock_seconds(parts: dict[str, pa.Array]) -> np.ndarray:
    half, sign = (
        pc.utf8_lower(parts[name]).fill_null("").to_numpy(zero_copy_only=False)
        for name in ("half", "sign")
    )
    hour = _floats(parts["hour"])
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    ahead = np.where(sign == "-", -60, 60) * (
        60 * _floats(parts["hours"]) + _floats(parts["minutes"])
    )
    seconds = 3600 * hour + 60 * _floats(parts["minute"]) + _floats(parts["second"])
    return np.where(hour <= 24, seconds - ahead, np.nan)


def _read_date(date: str) -> list[float]:
    """Its midnight in each of `ORDERS`. A month's name, or a year in front, leaves no choice."""
    fields, months = re.findall(r"[0-9]{1,8}", date), []
    for word in re.findall(r"[^\W\d_]+", date.lower()):
        if month := _number_among(word, _MONTHS):
            months.append(month)
        elif word not in _FILLERS and not _number_among(word, _WEEKDAYS):
            fields = []
    if len(months) == 1 and len(fields) == 2:
        year, day = fields if len(fields[0]) == 4 else fields[::-1]
        return [_midnight(year, months[0], day)] * len(ORDERS)
    if months or len(fields) != 3:
        return [np.nan] * len(ORDERS)
    first, second, third = fields
    if len(first) == 4:
        return [_midnight(first, second, third)] * len(ORDERS)
    return [
        _midnight(third, second, first),
        _midnight(third, first, second),
        _midnight(first, second, third) if len(third) <= 2 else np.nan,
    ]


def _number_among(word: str, names: str) -> int:
    """From 1, of the name that three letters or more begin; else 0."""
    found = (at for at, name in enumerate(names.split(), 1) if name.startswith(word))
    return next(found, 0) if len(word) >= 3 else 0


def _midnight(year: str, month: str | int, day: str) -> float:
    """A year of two digits is the latest such year up to the next one."""
    century = {4: 0, 2: 1900 if 2000 + int(year) > datetime.date.today().year + 1 else 2000}
    try:
        date = datetime.date(century[len(year)] + int(year), int(month), int(day))
    except (KeyError, ValueError):
        return np.nan
    return (date - datetime.date(1970, 1, 1)).days * DAY
