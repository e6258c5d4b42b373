"""Finds the events whose dates cannot be true, so that a log's span is that of its mass.

A log falls into runs, which long pauses divide. It ends with its last run that is a period of real
activity. What lies beyond that has a mistyped date, or is too little to tell yet.
"""

import dataclasses
import logging

import numpy as np

from trainer.reading.table import DAY, Table
from trainer.reading.times import show_time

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

logger = logging.getLogger(__name__)


def redated(log: Table) -> Table:
    """Moves the strays into the log's span: a few late ones to its end, and others to its start."""
    times = log.times
    if times is None or not len(times):
        return log
    start, end = _span(times, log.rows)
    is_late = times > end
    is_stray = is_late | (times < start)
    if not is_stray.any():
        return log
    are_few = np.count_nonzero(is_late) <= max(1, _MOST_AT_THE_END * len(times))
    logger.warning(
        "%s events lie far from all others, such as at %s. They count as of the log's %s.",
        f"{np.count_nonzero(is_stray):,}",
        show_time(times.max() if is_late.any() else times.min()),
        "end" if is_late.any() and are_few else "start",
    )
    inside = np.where(is_late & are_few, end, start)
    return dataclasses.replace(log, times=np.where(is_stray, inside, times))


def active_days(times: np.ndarray, since: float) -> float:
    """The days from the moment `since` to a log's end, with each long pause as a usual gap."""
    moments = np.unique(times)
    gaps = np.diff(moments)
    is_pause = gaps > _long_pause(moments)
    lengths = np.where(is_pause, np.median(gaps), gaps)
    return float(lengths[moments[1:] > since].sum() / DAY)


def _span(times: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """The first and the last moment that can be believed."""
    moments = np.unique(times)
    pause = _long_pause(moments)
    moments = _without_placeholders(moments, pause)
    runs = _runs(moments, pause)
    last = runs[0]
    if len(runs) > 1:
        is_dated = np.isin(times, moments)
        last = runs[_last_real_run(runs, times[is_dated], rows[is_dated])]
    return moments[0], _end_before_trickle(times[(last[0] <= times) & (times <= last[-1])], pause)


def _last_real_run(runs: list[np.ndarray], times: np.ndarray, rows: np.ndarray) -> int:
    """Its position among the `runs`, which hold the moments of these events."""
    moments = np.concatenate(runs)
    run_of_event = np.searchsorted([run[0] for run in runs], times, side="right") - 1
    _, firsts = np.unique(np.searchsorted(moments, times) << 32 | rows, return_index=True)
    visits = np.bincount(run_of_event[firsts])
    events = np.bincount(run_of_event)
    rates = events / [max(np.ptp(run), DAY) for run in runs]

    main = events.argmax()
    is_visited = visits >= min(_FEWEST_VISITS, visits.sum() / 10)
    is_busy = (events >= _LEAST_SHARE * len(times)) | (rates >= _LEAST_RATE * rates[main])
    is_slip = [_is_a_wrong_year(run, runs[main]) for run in runs]
    is_real = is_visited & is_busy & ~np.array(is_slip)
    is_real[visits.argmax()] = True
    return np.flatnonzero(is_real)[-1]


def _is_a_wrong_year(run: np.ndarray, main: np.ndarray) -> bool:
    """Whether a few days would lie in a long run, or just after it, in another year."""
    years = np.ceil((run[0] - main[-1] - _SHORTEST_PAUSE) / _YEAR)
    return (
        years > 0 and run[0] - years * _YEAR >= main[0] and np.ptp(run) < _FEW_DAYS < np.ptp(main)
    )


def _end_before_trickle(times: np.ndarray, pause: float) -> float:
    """The end of a run. Wrong years that are scattered over a log follow it as a long trickle."""
    days, events = np.unique_counts(times // DAY)
    is_mass = events.cumsum() - events < (1 - _LEAST_SHARE) * len(times)
    is_busy = is_mass | (events >= _LEAST_RATE * np.median(events[is_mass]))
    last_busy_day = days[is_busy][-1]
    if (days[-1] - last_busy_day) * DAY <= pause:
        return times.max()
    return times[times // DAY <= last_busy_day].max()


def _without_placeholders(moments: np.ndarray, pause: float) -> np.ndarray:
    eras = _runs(moments, max(pause, _PLACEHOLDER_DISTANCE))
    main = max(eras, key=len)
    return np.concatenate([era for era in eras if era is main or np.ptp(era) > DAY])


def _long_pause(moments: np.ndarray) -> float:
    if len(moments) < 2:
        return _SHORTEST_PAUSE
    usual_gap = np.quantile(np.diff(moments), 0.75, method="lower")
    return max(_SHORTEST_PAUSE, _USUAL_GAPS_IN_A_PAUSE * float(usual_gap))


def _runs(moments: np.ndarray, pause: float) -> list[np.ndarray]:
    """Cuts distinct moments in rising order at each gap that is longer than `pause`."""
    return np.split(moments, np.flatnonzero(np.diff(moments) > pause) + 1)
