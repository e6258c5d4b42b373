"""Divides a dated log at a moment."""

import dataclasses
import logging

import numpy as np

from trainer.config.counting import ResourceOptions
from trainer.counting import npy, paging
from trainer.counting.counts import Counts
from trainer.counting.history import Guests
from trainer.counting.tables.guests import GuestLines
from trainer.counting.tables.joining import settled, unsettled
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import Space, open_space
from trainer.counting.tables.storing import counts_of
from trainer.errors import InputError
from trainer.reading.cells.times import read_moment, show_time

# A longer log is cut at the quantile of so many of its times.
_SAMPLED_TIMES = 2**22
_LABEL = "Dividing the log"

logger = logging.getLogger(__name__)


def split_by_time(
    counts: Counts, test_after: str | None, fraction: float, resources: ResourceOptions
) -> tuple[Counts, np.ndarray, Guests | None]:
    """Divides a dated log into its earlier and its later events.

    Args:
        test_after: the first moment of the later events, as `--test-after` gives it.
        fraction: without `test_after`, about this share of the events are the later ones.
        resources: those for counting the earlier events again.

    Returns:
        The counts of the earlier events, without the keys that come only later; the history of
        the later events, under the keys of `counts`; and the later guests.
    """
    events, history = counts.events, counts.history
    assert events is not None
    assert history is not None
    first, last = counts.span
    if test_after is None:
        flag = f"--holdout {fraction}"
        cut = time_cut(paging.sample(events["time"], _SAMPLED_TIMES), fraction)
    else:
        flag = f"--test-after {test_after}"
        cut = read_moment(test_after, counts.config.table.date_order, "--test-after")
    if not first < cut <= last:
        purpose = "test on" if cut > last else "train on"
        raise InputError(
            f"{flag} leaves nothing to {purpose}: the log runs from {show_time(first)} to "
            f"{show_time(last)}."
        )

    tested = sum(np.count_nonzero(part["time"] >= cut) for part in npy.in_parts(events))
    sizes = f"{len(events) - tested:,}", f"{tested:,}"
    logger.info("Training on %s events, and testing on %s from %s on.", *sizes, show_time(cut))
    later = paging.joined(part[part["time"] >= cut] for part in npy.in_parts(history))
    earlier_guests, later_guests = _divided(counts.guests, cut)
    with open_space(resources) as space:
        log = _as_known_at(cut, counts, history, space)
        log = dataclasses.replace(log, guests=GuestLines.of(earlier_guests, space))
        return counts_of(log, counts.config), later, later_guests


def time_cut(times: np.ndarray, fraction: float) -> float:
    """The first moment of about the last `fraction`. The events of one moment stay together."""
    cut = np.quantile(times, 1 - fraction, method="higher")
    after_the_first = times[times > times.min()]
    if len(after_the_first):  # leave something before the cut
        cut = max(cut, after_the_first.min())
    return float(cut)


def _as_known_at(cut: float, counts: Counts, history: np.ndarray, space: Space) -> TableLines:
    """The lines before a moment, of which no later return has cancelled any.

    They keep the whole log's originals, from which an update takes those returns.
    """
    originals = counts.originals
    parts = npy.in_parts(history)
    if originals is None or not any(_is_late_return(x, cut).any() for x in npy.in_parts(originals)):
        earlier = (part[part["time"] < cut] for part in parts)
        return TableLines.of_counts(counts, earlier, space).by_pair()

    log = unsettled(TableLines.of_counts(counts, parts, space))
    log = settled(log.with_lines(log.lines.rewritten(_LABEL, _without_late_returns, cut=cut)))
    limits = counts.config.counting
    # The originals also have the keys that a limit has dropped.
    shape = counts.shape if limits.min_count or limits.max_vocab else log.shape
    earlier_lines = log.lines.rewritten(_LABEL, _within, cut=cut, shape=shape)
    return dataclasses.replace(log, lines=earlier_lines, originals=originals)


def _is_late_return(lines: np.ndarray, cut: float) -> np.ndarray:
    return (lines["value"] < 0) & (lines["time"] >= cut)


def _without_late_returns(lines: np.ndarray, cut: float) -> np.ndarray:
    return lines.compress(~_is_late_return(lines, cut))


def _within(lines: np.ndarray, cut: float, shape: tuple[int, int]) -> np.ndarray:
    has_keys = (lines["row"] < shape[0]) & (lines["column"] < shape[1])
    return lines.compress(has_keys & (lines["time"] < cut))


def _divided(guests: Guests | None, cut: float) -> tuple[Guests | None, Guests | None]:
    """The guests' steps before a moment, and those from then on."""
    if guests is None:
        return None, None
    is_earlier = paging.transformed(lambda steps: steps["time"] < cut, guests.steps)
    return guests.only(is_earlier), guests.only(~is_earlier)
