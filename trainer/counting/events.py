"""Divides a dated log at a moment."""

import logging

import numpy as np

from trainer.counting.cells import end_of
from trainer.counting.counts import Counts
from trainer.counting.tables import counts_of
from trainer.errors import InputError
from trainer.reading.table import Table
from trainer.reading.times import read_moment, show_time

logger = logging.getLogger(__name__)


def report_span(counts: Counts) -> None:
    """A mistyped year would otherwise go unseen."""
    if counts.events is None:
        return
    times, end = counts.events["time"], end_of(counts.events["time"])
    logger.info("The log runs from %s to %s.", show_time(times.min()), show_time(end))
    if strays := int((times > end).sum()):
        message = "%d events lie far beyond that, up to %s. They count as of its end."
        logger.warning(message, strays, show_time(times.max()))


def split_by_time(counts: Counts, test_after: str | None, fraction: float) -> tuple[Counts, Table]:
    """The counts of a log's earlier events, without later keys; and the later events."""
    events = counts.events
    assert events is not None
    times, flag = events["time"], f"--holdout {fraction}"
    if test_after is None:
        cut = time_cut(times, fraction)
    else:
        flag = f"--test-after {test_after}"
        cut = read_moment(test_after, counts.config.table.date_order, "--test-after")
    if not times.min() < cut <= times.max():
        raise InputError(
            f"{flag} leaves nothing to {'test on' if cut > times.max() else 'train on'}: the log "
            f"runs from {show_time(times.min())} to {show_time(times.max())}."
        )
    names = dict(zip(counts.columns.keys, counts.columns.names or (), strict=False))
    cells = events["row"], events["column"], events["value"]
    log = Table(counts.rows.keys, counts.columns.keys, *cells, times=times, names=names)
    training, test = log.only(times < cut).trimmed(), log.only(times >= cut)
    sizes = (f"{len(own.values):,}" for own in (training, test))
    logger.info("Training on %s events, and testing on %s from %s on.", *sizes, show_time(cut))
    return counts_of(training, counts.kind, counts.config), test


def time_cut(times: np.ndarray, fraction: float) -> float:
    """The first moment of about the last `fraction`. The events of one moment stay together."""
    later = times[times > times.min()]
    cut = np.quantile(times, 1 - fraction, method="higher")
    return float(max(cut, later.min()) if len(later) else cut)
