"""Finds the events whose dates cannot be true, so that a log's span is that of its mass.

A log falls into runs, which long pauses divide. It ends with its last run that is a period of real
activity. What lies beyond that has a mistyped date, or is too little to tell yet. A pause is
longer than a day, so all this is decided from a summary of each day.
"""

import logging

import numpy as np

from trainer.counting.cells import Array, codes_of, order_of
from trainer.counting.tables.pieces import Pieces
from trainer.reading.cells.times import show_time
from trainer.reading.table import DAY

# None of these is fitted to a log. A pause is long from two weeks on or, in a sparse log, from ten
# times the upper quartile of the gaps between its moments.
_SHORTEST_PAUSE = 14 * DAY
_USUAL_GAPS_IN_A_PAUSE = 10
# One day that is this far from all others stands for "no date", as 1970-01-01 and 9999-12-31 do.
_PLACEHOLDER_DISTANCE = 5 * 365 * DAY
# A run is real if it has this many visits, or a tenth of the log's. A visit is a row at a moment,
# so an invoice is one. The run must also have a share of the log's events, or of their usual rate.
_FEWEST_VISITS = 10
_LEAST_SHARE = 0.02
_LEAST_RATE = 0.05
_FEW_DAYS = 3 * DAY
_YEAR = 365.25 * DAY
# More late strays than this share of the events would pass for a rush of demand at the log's end.
_MOST_AT_THE_END = 0.002
# The usual gap is that of so many first moments. If there are more, it is too short to matter, as a
# quarter of them at gaps of over a day would take 180 years.
_MOST_MOMENTS = 2**18
_LABEL = "Checking the dates"

_DAY_SUMMARY = np.dtype([("first", "<f8"), ("last", "<f8"), ("events", "<i8")])
"""A day on which a log has events: its first and last moment, and how many."""

logger = logging.getLogger(__name__)


def redated(lines: Pieces) -> tuple[Pieces, tuple[float, float]]:
    """Moves a log's strays into its span: a few late ones to its end, and others to its start.

    Returns:
        The lines, which are `lines` itself if none is a stray; and the span.
    """
    days, moments = np.empty(0, _DAY_SUMMARY), np.empty(0)
    for more_days, more_moments in lines.map(_LABEL, _summarize):
        days = _merged(np.concatenate([days, more_days]))
        moments = np.union1d(moments, more_moments)[:_MOST_MOMENTS]
    start, end = _span(days, _long_pause(moments), lines)

    late = days["events"][days["first"] > end].sum()
    strays = late + days["events"][days["last"] < start].sum()
    if not strays:
        return lines, (start, end)
    are_few = late <= max(1, _MOST_AT_THE_END * len(lines))
    logger.warning(
        "%s events lie far from all others, such as at %s. They count as of the log's %s.",
        f"{strays:,}",
        show_time(days["last"][-1] if late else days["first"][0]),
        "end" if late and are_few else "start",
    )
    late_time = end if are_few else start
    return lines.changed(_moved, start=start, end=end, late_time=late_time), (start, end)


def active_days(times: np.ndarray, since: float) -> float:
    """The days from the moment `since` to a log's end, with each long pause as a usual gap."""
    moments = np.unique(times)
    gaps = np.diff(moments)
    is_pause = gaps > _long_pause(moments)
    lengths = np.where(is_pause, np.median(gaps), gaps)
    return float(lengths[moments[1:] > since].sum() / DAY)


def _moved(lines: Array, start: float, end: float, late_time: float) -> Array:
    moved = lines.copy()
    moved["time"] = np.where(lines["time"] > end, late_time, np.maximum(lines["time"], start))
    return moved


def _summarize(lines: Array) -> tuple[Array, Array]:
    """The summaries of some lines' days, and their first distinct moments."""
    moments, events = np.unique(lines["time"], return_counts=True)
    summaries = np.empty(len(moments), _DAY_SUMMARY)
    summaries["first"] = summaries["last"] = moments
    summaries["events"] = events
    return _merged(summaries), moments[:_MOST_MOMENTS]


def _merged(summaries: Array) -> Array:
    """One summary for each day, in order."""
    summaries = summaries.take(np.argsort(summaries["first"], kind="stable"))
    starts = np.flatnonzero(np.diff(summaries["first"] // DAY, prepend=-np.inf))
    days = summaries.take(starts)
    days["last"] = np.maximum.reduceat(summaries["last"], starts)
    days["events"] = np.add.reduceat(summaries["events"], starts)
    return days


def _span(days: Array, pause: float, lines: Pieces) -> tuple[float, float]:
    """The first and the last moment that can be believed."""
    days = _without_placeholders(days, pause, lines)
    runs = _runs(days, pause)
    last = runs[_last_real_run(runs, lines)] if len(runs) > 1 else runs[0]
    return float(days["first"][0]), _end_before_trickle(last, pause)


def _last_real_run(runs: list[Array], lines: Pieces) -> int:
    """Its position among the `runs`."""
    visits = _count_visits(lines, runs)
    events = np.array([run["events"].sum() for run in runs])
    rates = events / [max(_length(run), DAY) for run in runs]

    main = events.argmax()
    is_visited = visits >= min(_FEWEST_VISITS, visits.sum() / 10)
    is_busy = (events >= _LEAST_SHARE * events.sum()) | (rates >= _LEAST_RATE * rates[main])
    is_slip = [_is_a_wrong_year(run, runs[main]) for run in runs]
    is_real = is_visited & is_busy & ~np.array(is_slip)
    is_real[visits.argmax()] = True
    return int(np.flatnonzero(is_real)[-1])


def _is_a_wrong_year(run: Array, main: Array) -> bool:
    """Whether a few days would lie in a long run, or just after it, in another year."""
    start = run["first"][0]
    years = np.ceil((start - main["last"][-1] - _SHORTEST_PAUSE) / _YEAR)
    would_lie_within = years > 0 and start - years * _YEAR >= main["first"][0]
    return would_lie_within and _length(run) < _FEW_DAYS < _length(main)


def _end_before_trickle(run: Array, pause: float) -> float:
    """The end of a run. Wrong years that are scattered over a log follow it as a long trickle."""
    events = run["events"]
    is_mass = events.cumsum() - events < (1 - _LEAST_SHARE) * events.sum()
    is_busy = is_mass | (events >= _LEAST_RATE * np.median(events[is_mass]))
    busy_end, end = run["last"][is_busy][-1], run["last"][-1]
    return float(end if (end // DAY - busy_end // DAY) * DAY <= pause else busy_end)


def _without_placeholders(days: Array, pause: float, lines: Pieces) -> Array:
    """Keeps the eras that are longer than a day, and the one with the most distinct moments."""
    eras = _runs(days, max(pause, _PLACEHOLDER_DISTANCE))
    if len(eras) == 1:
        return days
    main = eras[_count_visits(lines.changed(_of_one_row), eras).argmax()]
    return np.concatenate([era for era in eras if era is main or _length(era) > DAY])


def _long_pause(moments: np.ndarray) -> float:
    if len(moments) < 2:
        return _SHORTEST_PAUSE
    usual_gap = np.quantile(np.diff(moments), 0.75, method="lower")
    return max(_SHORTEST_PAUSE, _USUAL_GAPS_IN_A_PAUSE * float(usual_gap))


def _runs(days: Array, pause: float) -> list[Array]:
    """Cuts some days at each gap that is longer than `pause`."""
    return np.split(days, np.flatnonzero(days["first"][1:] - days["last"][:-1] > pause) + 1)


def _length(run: Array) -> float:
    return float(run["last"][-1] - run["first"][0])


def _count_visits(lines: Pieces, runs: list[Array]) -> Array:
    """`[runs]`: how many distinct rows at a moment each has."""
    visits = lines.rewritten(_LABEL, _visits).by_key(_LABEL, _visit_key)
    starts = np.array([run["first"][0] for run in runs])
    ends = np.array([run["last"][-1] for run in runs])
    return np.sum(list(visits.map(_LABEL, _visits_within, starts, ends)), axis=0)


def _of_one_row(lines: Array) -> Array:
    """So that each distinct moment is one visit."""
    lines = lines.copy()
    lines["row"] = 0
    return lines


def _visits(lines: Array) -> Array:
    """One line for each row and moment, in column 0."""
    lines = lines.copy()
    lines["column"] = 0
    lines = lines.take(order_of(lines, lines["time"]))
    is_new_row = np.diff(lines["row"], prepend=-1) != 0
    return lines.compress(is_new_row | (np.diff(lines["time"], prepend=0) != 0))


def _visit_key(visits: Array) -> Array:
    return codes_of(visits) ^ visits["time"].view(np.int64)


def _visits_within(lines: Array, starts: Array, ends: Array) -> Array:
    times = np.sort(_visits(lines)["time"])
    return np.searchsorted(times, ends, side="right") - np.searchsorted(times, starts)
