"""Divides a dated log at a moment."""

import logging

import numpy as np

from trainer.counting.counts import Counts
from trainer.counting.joining import settled
from trainer.counting.tables import as_table, counts_of
from trainer.errors import InputError
from trainer.reading.table import Table
from trainer.reading.times import read_moment, show_time

logger = logging.getLogger(__name__)


def report_span(counts: Counts) -> None:
    """Logs when a dated log starts and ends."""
    if counts.events is not None:
        times = counts.events["time"]
        logger.info("The log runs from %s to %s.", show_time(times.min()), show_time(times.max()))


def without_strays(counts: Counts) -> Counts:
    """The same counts, unless they are a log that an older release stored with its strays."""
    if counts.events is None or counts.line_values is not None or counts.selection:
        return counts
    log = settled(as_table(counts))
    return counts if log.originals is None else counts_of(log, counts.kind, counts.config)


def split_by_time(counts: Counts, test_after: str | None, fraction: float) -> tuple[Counts, Table]:
    """Divides a dated log into its earlier and its later events.

    Args:
        test_after: the first moment of the later events, as `--test-after` gives it.
        fraction: without `test_after`, about this share of the events are the later ones.

    Returns:
        The counts of the earlier events, without the keys that come only later; and the later
        events, under all the keys.
    """
    log = as_table(counts)
    times = log.times
    assert times is not None
    if test_after is None:
        flag = f"--holdout {fraction}"
        cut = time_cut(times, fraction)
    else:
        flag = f"--test-after {test_after}"
        cut = read_moment(test_after, counts.config.table.date_order, "--test-after")
    first, last = times.min(), times.max()
    if not first < cut <= last:
        purpose = "test on" if cut > last else "train on"
        raise InputError(
            f"{flag} leaves nothing to {purpose}: the log runs from {show_time(first)} to "
            f"{show_time(last)}."
        )

    training = log.only(times < cut).trimmed()
    test = log.only(times >= cut)
    sizes = f"{len(training.values):,}", f"{len(test.values):,}"
    logger.info("Training on %s events, and testing on %s from %s on.", *sizes, show_time(cut))
    return counts_of(training, counts.kind, counts.config), test


def time_cut(times: np.ndarray, fraction: float) -> float:
    """The first moment of about the last `fraction`. The events of one moment stay together."""
    cut = np.quantile(times, 1 - fraction, method="higher")
    after_the_first = times[times > times.min()]
    if len(after_the_first):  # leave something before the cut
        cut = max(cut, after_the_first.min())
    return float(cut)
