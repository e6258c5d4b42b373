"""Counts once the events that several exports of a log have.

An event is a pair at a moment, bought or returned, so each piece of whole pairs finds its own
repeats. Whether an export repeats the others is decided from sums over all pieces.
"""

import dataclasses
import logging
from typing import NamedTuple

import numpy as np

from trainer.counting.cells import Array, codes_of, order_of
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import Pieces
from trainer.errors import InputError
from trainer.reading.cells.times import show_time
from trainer.reading.table import DAY

# Of the events that two exports could have in common on their common days, a repeat has nearly all
# alike. Two parts of a day have few alike: only what a row took twice, in the same quantity.
_ALIKE_IN_A_REPEAT = 0.8
_ALIKE_BY_CHANCE = 0.1
# Fewer events of one day may all be alike by chance.
_FEWEST_ALIKE = 3
# Exports that are cut within one busy moment share a part of it. Among more events than this, only
# a part in common is no repeat: it is a clock that is too coarse to tell events apart.
_MOST_AT_A_CUT = 1000
# More moments than this, at only two times of day, are dates in a time zone with summer time.
_FEW_MOMENTS = 7
_CLOCK_UNITS = (DAY, 60, 1)
_LABEL = "Comparing the exports"

_TALLY = np.dtype([("time", "<f8"), ("export", "<i8"), ("events", "<i8"), ("new", "<i8")])
"""How many events an export has at a moment, and how many of those no earlier export has."""

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Exports:
    """When a log's exports are.

    Attributes:
        unit: times are compared in whole days, minutes or seconds, if some export has them only so.
        starts, ends: `[exports]` first and last moments; infinite for an export without lines.
        midnights: the times of day, in UTC, at which a moment is a date alone.
    """

    unit: float | None
    starts: Array
    ends: Array
    midnights: tuple[float, ...] = (0.0,)

    def __len__(self) -> int:
        return len(self.starts)

    def shared_span(self) -> tuple[float, float] | None:
        """The first and the last moment that two exports may both have, if there is any."""
        order = np.argsort(self.starts)
        starts, ends = self.starts[order], self.ends[order]
        shared_ends = np.minimum(np.maximum.accumulate(ends)[:-1], ends[1:])
        is_shared = starts[1:] <= shared_ends
        if not is_shared.any():
            return None
        return starts[1:][is_shared].min(), shared_ends[is_shared].max()


class _Matches(NamedTuple):
    """`[exports]` numbers of each export's events that the exports before it have too.

    Attributes:
        known: all of them.
        clocked: those whose moment is more than a date.
        alike, grown: those whose size is the same, and larger.
    """

    known: Array
    clocked: Array
    alike: Array
    grown: Array


class _Chances(NamedTuple):
    """`[exports]` numbers of events at the moments that each export shares with those before it.

    Attributes:
        earlier: the events that the earlier exports have then.
        comparable: the most events that both could have, by their numbers at each moment.
    """

    earlier: Array
    comparable: Array


def without_repeats(log: TableLines, overlap: bool | None) -> TableLines:
    """A pair and moment that several exports have keeps the largest of their values.

    Purchases and returns are compared apart. Dates without a clock time do not identify an event,
    so there the exports must show that one repeats the other. If they do not, their values add up.
    So do those of a busy log's parts, where a few events agree by chance among many that do not.

    Args:
        log: grouped `by_pair`.
        overlap: the user's word on whether the exports repeat each other, if any.
    """
    if not log.is_dated or log.exports == 1 or overlap is False:
        return log
    exports = _survey(log.lines, log.exports)
    if exports.shared_span() is None:
        return log
    exports = _with_midnights(exports, log.lines)

    is_repeat = np.ones(len(exports), bool)
    matches = _matches(log.lines, exports, is_repeat)
    if overlap is None and matches.known.any():
        # What an export is compared with depends on whether those before it were repeats. Each
        # round settles one more export at least, and usually all.
        chances = _chances(log.lines, exports)
        while (is_repeat != (verdicts := _judge(matches, chances, exports, is_repeat))).any():
            is_repeat = verdicts
            matches = _matches(log.lines, exports, is_repeat)
    repeats = matches.known[is_repeat].sum()
    if not repeats:
        return log
    logger.info("%s events are in an earlier export too, and count once.", f"{repeats:,}")
    return log.with_lines(log.lines.rewritten(_LABEL, _once, exports=exports, is_repeat=is_repeat))


def _survey(lines: Pieces, count: int) -> _Exports:
    starts, ends, has_fraction = zip(*lines.map(_LABEL, _survey_piece, count), strict=True)
    first, last = np.min(starts, axis=0), np.max(ends, axis=0)
    has_lines = first <= last
    is_whole = ~np.any(has_fraction, axis=0)[:, has_lines]
    unit = next(iter(np.compress(is_whole.any(axis=1), _CLOCK_UNITS)), None)
    first[has_lines], last[has_lines] = (_rounded(ends[has_lines], unit) for ends in (first, last))
    return _Exports(unit, first, last)


def _survey_piece(lines: Array, count: int) -> tuple[Array, Array, Array]:
    """Each export's first and last time, and `[units, exports]`: whether some time is not whole."""
    times, exports = lines["time"].copy(), lines["export"].copy()
    starts, ends = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(starts, exports, times)
    np.maximum.at(ends, exports, times)
    are_fractions = (_rounded(times, unit) != times for unit in _CLOCK_UNITS)
    return starts, ends, np.array([np.bincount(exports, each, count) > 0 for each in are_fractions])


def _rounded(times: Array, unit: float | None) -> Array:
    return times if unit is None else np.floor(times / unit) * unit


def _with_midnights(exports: _Exports, lines: Pieces) -> _Exports:
    """In a time zone, dates alone are not at 00:00 UTC."""
    samples = zip(*lines.map(_LABEL, _some_moments, exports.unit), strict=True)
    moments, times_of_day = (np.unique(np.concatenate(parts)) for parts in samples)
    if len(moments) > _FEW_MOMENTS and len(times_of_day) <= 2:
        return dataclasses.replace(exports, midnights=tuple(times_of_day))
    return exports


def _some_moments(lines: Array, unit: float | None) -> tuple[Array, Array]:
    """Enough of the distinct moments and times of day to tell whether they are few."""
    moments = np.unique(_rounded(lines["time"], unit))
    return moments[: _FEW_MOMENTS + 1], np.unique(moments % DAY)[: _FEW_MOMENTS + 1]


class _Entries:
    """The entries of a piece within the shared span. An entry is one export's lines of one event.

    Attributes:
        positions: `[lines]` of those lines in the piece, by event and then by export.
        entry_of_line: `[lines]`.
        firsts: `[entries]` positions in the piece of the entries' first lines.
        moments, exports: `[entries]`.
        sizes: `[entries]` absolute sums of their values.
        earlier: `[entries]` sizes of their events in the earlier exports; 0 if those lack one.
    """

    def __init__(self, piece: Array, exports: _Exports, is_repeat: Array) -> None:
        start, end = exports.shared_span() or (np.inf, np.inf)
        times = _rounded(piece["time"], exports.unit)
        is_shared = (start <= times) & (times <= end)
        is_return = piece["value"] < 0
        by_sign = np.concatenate(
            [np.flatnonzero(is_shared & ~is_return), np.flatnonzero(is_shared & is_return)]
        )
        self.positions = by_sign[order_of(piece.take(by_sign), times[by_sign])]

        lines, times = piece.take(self.positions), times[self.positions]
        starts_event = _changes(codes_of(lines)) | _changes(times) | _changes(lines["value"] < 0)
        starts_entry = starts_event | _changes(lines["export"])
        self.entry_of_line = np.cumsum(starts_entry) - 1
        self.firsts = self.positions[starts_entry]
        self.moments = times[starts_entry]
        self.exports = lines["export"][starts_entry]
        self.sizes = np.bincount(self.entry_of_line, abs(lines["value"]))
        self.earlier = np.zeros(len(self.sizes))

        # The second entries of all events, then the third ones, and so on.
        has_next = np.append(~starts_event[starts_entry][1:], False)
        current = np.flatnonzero(starts_event[starts_entry] & has_next)
        while len(current):
            added = np.where(
                is_repeat[self.exports[current]], self.gain(current), self.sizes[current]
            )
            self.earlier[current + 1] = self.earlier[current] + added
            current = current[has_next[current + 1]] + 1

    def is_alike(self, entries: Array) -> Array:
        """Whether these entries have the size that their events had already."""
        return np.isclose(self.sizes[entries], self.earlier[entries], 1e-9, 0)

    def gain(self, entries: Array) -> Array:
        """What these entries add to their events, if their exports are repeats."""
        return np.maximum(self.sizes[entries] - self.earlier[entries], 0) * ~self.is_alike(entries)


def _changes(values: Array) -> Array:
    """Whether each value differs from the one before it, as the first does."""
    is_change = np.ones(len(values), bool)
    is_change[1:] = values[1:] != values[:-1]
    return is_change


def _once(piece: Array, exports: _Exports, is_repeat: Array) -> Array:
    """The first line of a known event takes what is new in it, and its others are dropped."""
    entries = _Entries(piece, exports, is_repeat)
    is_known = (entries.earlier > 0) & is_repeat[entries.exports]
    firsts = entries.firsts[is_known]
    lines = piece.copy()
    lines["value"][entries.positions[is_known[entries.entry_of_line]]] = 0
    lines["value"][firsts] = np.copysign(entries.gain(is_known), piece["value"][firsts])
    return lines.compress(lines["value"] != 0)


def _matches(lines: Pieces, exports: _Exports, is_repeat: Array) -> _Matches:
    return _Matches(*np.sum(list(lines.map(_LABEL, _matches_in, exports, is_repeat)), axis=0))


def _matches_in(piece: Array, exports: _Exports, is_repeat: Array) -> _Matches:
    entries = _Entries(piece, exports, is_repeat)
    known = np.flatnonzero(entries.earlier > 0)
    clocked = known[~np.isin(entries.moments[known] % DAY, exports.midnights)]
    alike = known[entries.is_alike(known)]
    grown = known[entries.sizes[known] > entries.earlier[known]]
    of_each = (entries.exports[some] for some in (known, clocked, alike, grown))
    return _Matches(*(np.bincount(each, minlength=len(exports)) for each in of_each))


def _chances(lines: Pieces, exports: _Exports) -> _Chances:
    tallies = lines.rewritten(_LABEL, _tallies_of, exports=exports).by_key(_LABEL, _moment_key)
    return _Chances(*np.sum(list(tallies.map(_LABEL, _chances_in, len(exports))), axis=0))


def _tallies_of(piece: Array, exports: _Exports) -> Array:
    """Each export's numbers of events at each moment, as an array of `_TALLY`."""
    entries = _Entries(piece, exports, np.ones(len(exports), bool))
    tallies = np.ones(len(entries.sizes), _TALLY)
    tallies["time"], tallies["export"] = entries.moments, entries.exports
    tallies["new"] = entries.earlier == 0
    return _summed(tallies)


def _moment_key(tallies: Array) -> Array:
    return tallies["time"].view(np.int64)


def _summed(tallies: Array) -> Array:
    """One tally for each moment and export, in that order."""
    tallies = tallies.take(np.lexsort((tallies["export"], tallies["time"])))
    starts = np.flatnonzero(_changes(tallies["time"]) | _changes(tallies["export"]))
    sums = tallies.take(starts)
    for field in ("events", "new"):
        sums[field] = np.add.reduceat(tallies[field], starts)
    return sums


def _chances_in(tallies: Array, count: int) -> _Chances:
    """Those of `count` exports, at some moments whose `tallies` are all here."""
    tallies = _summed(tallies)
    all_before = np.cumsum(tallies["new"]) - tallies["new"]
    before_the_moment = np.maximum.accumulate(all_before * _changes(tallies["time"]))
    earlier = all_before - before_the_moment
    comparable = np.minimum(earlier, tallies["events"])
    return _Chances(
        *(np.bincount(tallies["export"], each, count) for each in (earlier, comparable))
    )


def _judge(matches: _Matches, chances: _Chances, exports: _Exports, assumed: Array) -> Array:
    """`[exports]`: whether each repeats the earlier ones' lines, or adds to them.

    Args:
        assumed: the verdicts under which the `matches` were found.
    """
    known, clocked, alike, grown = matches
    earlier, comparable = chances
    could_hold_earlier = alike + grown >= _ALIKE_IN_A_REPEAT * earlier
    is_mostly_alike = could_hold_earlier | (alike >= _ALIKE_IN_A_REPEAT * comparable)
    is_enough = (alike >= _FEWEST_ALIKE) | ((alike > 0) & (exports.starts < exports.ends))
    agreeing = np.where(clocked > 0, known, alike)
    adds = (agreeing <= _ALIKE_BY_CHANCE * comparable) & ~could_hold_earlier
    is_mostly_known = known >= _ALIKE_IN_A_REPEAT * comparable
    by_the_clock = ~adds & (is_mostly_known | (comparable <= _MOST_AT_A_CUT))
    repeats = (known == 0) | np.where(clocked > 0, by_the_clock, is_enough & is_mostly_alike)

    is_open = ~repeats & ~adds
    first = is_open.argmax()
    if is_open.any() and np.array_equal(repeats[:first], assumed[:first]):
        moment, doubt = "on the same date", "no clock time tells"
        if clocked[first]:
            moment, doubt = "at the same time", "differ in many others. Nothing tells"
        raise InputError(
            f"Two exports have {known[first]:,} pairs {moment}, from "
            f"{show_time(exports.starts[first])} on, and {doubt} whether those are the same "
            "events. Give --overlap to count them once, or --no-overlap to add them up."
        )
    return repeats
