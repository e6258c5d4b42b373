"""Turns a column of dates, times or numbers into seconds since 1970, in UTC.

Whether 01/02/2011 is in January is a property of the whole table. So each cell is first read in
all of `ORDERS`, and `settle_order` then finds the one order that fits every cell. Babel knows the
months and zoneinfo the zones. General parsers would make a date of a bad cell too.
"""

import contextlib
import datetime
import functools
import re
import zoneinfo
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from trainer.errors import InputError
from trainer.reading.cells.fields import is_text, map_distinct, matches, to_numpy
from trainer.reading.table import DAY

ORDERS = ("dmy", "mdy", "ymd")

_LANGUAGES = (
    "af ar bg ca cs da de de_AT el es et fi fr hi hr hu id is it ja ko lt lv ms nb nl pl pt "
    "ro ru sk sl sr sr_Latn sv tr uk zh"
)
# What Babel lacks. 0 marks a word that says nothing, as in "3rd of May".
_FILLERS = "st nd rd th er of at um à às de a las tues thur thurs"
_MORE_WORDS = {"sept": 9, "mrz": 3} | dict.fromkeys(_FILLERS.split(), 0)
# What a date's parts mean, by their shape: Y is four digits, M a month's name, n another number.
# The first "mar" of "mar 14 nov 2023" is a Tuesday.
_LAYOUTS = {"Ynn": "ymd", "YMn": "ymd", "nMY": "dmy", "nMn": "dmy", "MnY": "mdy", "Mnn": "mdy"}
_LAYOUTS |= {"MnMY": "_dmy", "YnM": "ydm", "Yn": "ym", "YM": "ym", "nY": "my", "MY": "my"}
_MONTH_IN_DIGITS = re.compile(r"(\d\d?\W+)?(1[5-9]|20)\d\d([\W年년]+\d\d?[月월]?)?")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_TOKEN = regex.compile(rf"\d+|{_WORD.pattern}|(?<!\d{{4}}.*):")  # 12:30 is no day and year
_MAX_CHARACTERS = 120
# Excel rounds a long number to the likes of 1.69983E+09, which is no longer the time.
_NUMBER = r"^(\d{4,}([.,]\d*)?|\d(\.\d*)?(e\+?|E)\d\d?|\d\.\d{6,}E\+\d\d)$"
_COMPACT = r"^(\d{4})(\d\d)(\d\d)[T _](\d\d):?(\d\d):?(\d\d)?"
_DATE_AND_CLOCK = (
    r"(?i)^(?P<date>\D*\d.*?)[ T:,_]+(?P<early_half>[上下]午|午[前後]|오[전후])? ?"
    r"(?P<hour>\d\d?)[:.h](?P<minute>[0-5]\d)(?:[:.](?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?)?)?"
    r"\pZ*(?:(?P<half>[ap])\.?\pZ?m\b\.?)?"
    r" ?(?P<zone>[-+\[a-z].*?)??(?P<year> \d{4})?$"  # as in "Wed Jan 31 18:05:00 +0000 2024"
)
# A zone's name may follow its offset, as in "GMT+0100 (Central European Time)".
_OFFSET = re.compile(
    r"(?:GMT|UTC)? ?([+-])([01]\d|2[0-3]|\d(?!\d))(?::?([0-5]\d))?(?: ?[(\[].*| [-+A-Z\d]{3,5})?"
)
# Unix times are told from other numbers, and their unit is found, by lying between these.
_UNIX_TIMES = (1e8, 1e10)  # 1973 and 2286
# Dates in digits alone: the pattern, and the range of the numbers. 201201 may be 1 December 2020.
_DIGIT_DATES = (
    ("%y%m%d%H%M", 21e8, 60e8),
    ("%y%m%d%H%M%S", 10e10, 60e10),
    ("%Y%m", 2013e2, 2100e2),
    ("%Y%m%d", 1500e4, 2100e4),
    ("%Y%m%d%H", 1900e6, 2100e6),
    ("%Y%m%d%H%M", 1900e8, 2100e8),
    ("%Y%m%d%H%M%S", 1900e10, 2100e10),
)
# What these are depends on the other numbers: five digits, and ten from 19 on.
_OPEN_NUMBER = r"^(\d{5}|(19|[2-5]\d)\d{8})([.,]\d*)?$"
_JUDGED_CELLS = 1000
_SPREADSHEET_DAYS = (29221, 58440)  # 1980 and 2060
_SPREADSHEET_DAY_OF_1970 = 25569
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
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return _from_numbers(cells)[:, None]
    try:
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return np.full((len(cells), 1), np.nan)
    for iso_type in (pa.timestamp("us"), pa.timestamp("us", "UTC")):  # the fast path
        with contextlib.suppress(pa.ArrowInvalid):
            text[:1].cast(iso_type)  # a cast goes on through all the cells that fail
            return _seconds(text.cast(iso_type))[:, None]
    distinct = text.dictionary_encode()
    return _from_text(distinct.dictionary)[distinct.indices.to_numpy()]


def read_times_among(cells: pa.Array, sample: Callable[[], pa.Array]) -> np.ndarray:
    """As `read_times`, for one batch of a column, so that no reading depends on where it was cut.

    Args:
        cells: the batch.
        sample: gives cells from all over the column. It is called only if they can matter: to
            tell hours and day numbers from other numbers, or to settle a zone's or a month's name.
    """
    first = cells[:_JUDGED_CELLS]
    may_be_numbers = is_text(first) or pa.types.is_integer(first.type) or first.type == pa.float64()
    if not (may_be_numbers and matches(first.cast(pa.string()), _OPEN_NUMBER).any()):
        with contextlib.suppress(InputError):
            return read_times(cells)
    return read_times(pa.concat_arrays([cells, sample().cast(cells.type)]))[: len(cells)]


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
    differs = np.ptp(list(readings.values()), axis=0) > 0
    if not differs.any():
        return first.copy(), None if others else next(iter(readings))
    example = int(differs.argmax())
    days = dict.fromkeys(show_time(seconds[example] // DAY * DAY) for seconds in readings.values())
    raise InputError(
        f"The dates of {name} are ambiguous: one may be {' or '.join(days)}. "
        f"Say which part comes first, with --date-order {' or '.join(readings)}."
    )


def read_moment(text: str, order: str | None, flag: str) -> float:
    """Reads one time that the user typed after `flag`, in the table's `order` if it fits that."""
    times = np.broadcast_to(read_times(pa.array([text]))[0], len(ORDERS))
    if order and not np.isnan(times[ORDERS.index(order)]):
        return float(times[ORDERS.index(order)])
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


def _from_numbers(cells: pa.Array) -> np.ndarray:
    """Unix time in any unit, a spreadsheet's days, or digits from 202401 to 20240131180500."""
    numbers = to_numpy(cells.cast(pa.float64(), safe=False))
    times = np.full(len(numbers), np.nan)
    for unit in (1, 1e3, 1e6, 1e9):
        fits = (_UNIX_TIMES[0] * unit <= numbers) & (numbers < _UNIX_TIMES[1] * unit)
        times[fits] = numbers[fits] / unit
    fits = (_SPREADSHEET_DAYS[0] <= numbers) & (numbers < _SPREADSHEET_DAYS[1])
    if fits.sum() > np.isfinite(numbers).sum() / 2:  # else they count something else
        times[fits] = np.round((numbers[fits] - _SPREADSHEET_DAY_OF_1970) * DAY)
    for pattern, low, high in _DIGIT_DATES:
        fits = (low <= numbers) & (numbers < high)
        text = pa.array(numbers[fits].astype(np.int64)).cast(pa.string())
        parsed = pc.strptime(text, pattern, "s", error_is_null=True)
        exists = pc.equal(pc.strftime(parsed, pattern), text).fill_null(False)  # not 31 April
        may_be_unix = "%y" in pattern or pattern.endswith("%H")
        if not may_be_unix or exists.true_count >= exists.false_count:
            times[fits] = _seconds(pc.if_else(exists, parsed, None))
    return times


def _from_text(text: pa.Array) -> np.ndarray:
    is_number = matches(text, _NUMBER)
    numbers = pc.replace_substring(pc.if_else(is_number, text, None), ",", ".")
    numeric_times = _from_numbers(numbers)[:, None]
    if is_number.all():
        return numeric_times

    text = pc.if_else(is_number | (to_numpy(pc.binary_length(text)) > _MAX_CHARACTERS), "", text)
    text = pc.replace_substring_regex(text, _COMPACT, r"\1-\2-\3 \4:\5:\6")
    found = pc.extract_regex(text, _DATE_AND_CLOCK)
    parts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    # A cell without a clock is all date.
    dates = pc.coalesce(pc.binary_join_element_wise(parts["date"], parts["year"], ""), text)
    months = _months_in(pc.unique(dates).to_pylist())
    local_times = map_distinct(lambda date: _read_date(date, months), dates)
    local_times += _clock_seconds(parts)[:, None]
    times = _in_utc(local_times, parts["zone"].fill_null(""))
    return np.where(is_number[:, None], numeric_times, times)


def _clock_seconds(parts: dict[str, pa.Array]) -> np.ndarray:
    """`[cells]` seconds from midnight; NaN if no clock shows such a time. 24:00 is ISO 8601's."""

    def number(name: str) -> np.ndarray:
        digits = pc.utf8_lpad(parts[name].fill_null(""), 1, "0")
        return to_numpy(pc.replace_substring(digits, ",", ".").cast(pa.float64()))

    hour = number("hour")
    half = pc.binary_join_element_wise(parts["half"], parts["early_half"], "")
    is_am = matches(half, "[aA上前전]")
    is_pm = matches(half, "[pP下後후]")
    is_valid = hour <= np.select([is_am, is_pm], [12, 23], 24)  # 13:00 PM says the same twice
    hour = np.select([is_am, is_pm], [hour % 12, hour % 12 + 12], hour)
    seconds = 3600 * hour + 60 * number("minute") + number("second")
    return np.where(is_valid & ((hour < 24) | (seconds == DAY)), seconds, np.nan)


def _in_utc(local_times: np.ndarray, zones: pa.Array) -> np.ndarray:
    """Takes each cell's offset off its `[cells, orders]` times. A place's varies with the hour."""
    names = set(pc.unique(zones).to_pylist())
    if "CDT" in names:  # so CST is not China's
        zones = pc.replace_substring(zones, "CST", "-06")
    times = local_times - map_distinct(_offset_seconds, zones)[:, None]
    places = {name for name in names if "/" in name}
    for place in places and places & zoneinfo.available_timezones():
        is_there = to_numpy(pc.equal(zones, place))[:, None] & (abs(local_times) < _UNIX_TIMES[1])
        hours, inverse = np.unique(local_times[is_there] // 3600, return_inverse=True)
        start = datetime.datetime(1970, 1, 1, tzinfo=zoneinfo.ZoneInfo(place))
        hours_in_utc = [(start + datetime.timedelta(hours=hour)).timestamp() for hour in hours]
        times[is_there] = np.array(hours_in_utc)[inverse] + local_times[is_there] % 3600
    return times


def _offset_seconds(zone: str) -> float:
    """How far a zone such as `+02:00`, `GMT+2` or `PST` is ahead of UTC; NaN if it is unknown."""
    if zone.upper() in ("", "Z", "UTC", "GMT", "UHR"):
        return 0.0
    if offset := _OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups("0")
        return 3600 * int(sign + hours) + 60 * int(sign + minutes)
    offsets = sorted(_offsets_by_name().get(zone, [np.nan]))
    if len(offsets) > 1:
        choices = " or ".join(str(datetime.timezone(datetime.timedelta(0, s))) for s in offsets)
        raise InputError(f"The time zone {zone} may be {choices}. Write the offset in its place.")
    return offsets[0]


@functools.cache
def _offsets_by_name() -> dict[str, set[float]]:
    """Manila and Havana are left out, since PST and CDT are taken to be North America's."""
    offsets: dict[str, set[float]] = {}
    for key in zoneinfo.available_timezones() - {"Asia/Manila", "America/Havana", "Cuba"}:
        for month in (1, 7):
            moment = datetime.datetime(2024, month, 1, tzinfo=zoneinfo.ZoneInfo(key))
            offset = moment.utcoffset() or datetime.timedelta()
            offsets.setdefault(f"{moment:%Z}", set()).add(offset.total_seconds())
    return offsets


def _read_date(date: str, months: dict[str, int]) -> list[float]:
    """Its midnight in each of `ORDERS`. A month's name, or a year in front, leaves no choice."""
    shape = ""
    numbers = []
    for token in _TOKEN.findall(date.lower()):
        if token.isdecimal():
            shape += {1: "n", 2: "n", 4: "Y"}.get(len(token), "?")
            numbers.append(token)
        elif months.get(token) != 0:
            shape += "M" if token in months else "?"
            numbers.append(str(months.get(token)))
    if shape in ("Yn", "nY") and not _MONTH_IN_DIGITS.fullmatch(date):
        shape = "?"
    layouts = {"nnn": ORDERS, "nnY": ("dmy", "mdy", "")}.get(shape, [_LAYOUTS.get(shape, "")] * 3)
    return [_midnight(dict(zip(layout, numbers, strict=False))) for layout in layouts]


def _midnight(parts: dict[str, str]) -> float:
    """NaN if there is no such day. A year of two digits is the latest such, up to next year."""
    if len(parts.get("y", "")) not in (2, 4):
        return np.nan
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if 2000 + year <= datetime.date.today().year + 1 else 1900
    try:
        date = datetime.date(year, int(parts["m"]), int(parts.get("d", 1)))
    except ValueError:
        return np.nan
    return (date - datetime.date(1970, 1, 1)).days * DAY


def _months_in(dates: list[str]) -> dict[str, int]:
    """What these dates' words mean, in English and in the languages that know most of the rest."""
    likely_dates = [date for date in dates if re.search(r"\d\D+\d|(19|20)\d\d", date)]
    words = set(_WORD.findall(" ".join(likely_dates).lower()))
    english = dict(sorted(_date_words("en"))) if words else {}
    foreign = words - english.keys()
    scores = {
        language: len(foreign & dict(_date_words(language)).keys())
        for language in (_LANGUAGES.split() if foreign else ())
    }
    best = [language for language, score in scores.items() if 0 < score == max(scores.values())]
    meanings = sorted(pair for language in best for pair in _date_words(language))
    months = dict(meanings)
    for word, month in meanings:
        if word in foreign and month not in (0, months[word]):
            raise InputError(
                f"{word!r} is month {month} or {months[word]}, by the language. Write its number."
            )
    return months | english


@functools.cache
def _date_words(language: str) -> set[tuple[str, int]]:
    """The words of a language's dates, each with its month, or with 0 if it names none."""
    import babel

    locale = babel.Locale.parse(language)
    phrases = [re.sub(r"%\(\w+\)s", " ", form.format) for form in locale.date_formats.values()]
    words = set(_MORE_WORDS.items())
    for context in ("format", "stand-alone"):
        for width in ("abbreviated", "wide"):
            phrases += locale.days[context][width].values()
            for month, name in locale.months[context][width].items():
                word = _WORD.findall(name.lower())[-1]
                if not re.search(r"\d", name):
                    short = word if language == "fi" else word[:3]  # its mar would be November
                    words |= {(word, month), (short, month)}
    return words | {(word, 0) for word in _WORD.findall(" ".join(phrases).lower())}
