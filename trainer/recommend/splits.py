"""Divides a table into what a model learns from and what it is judged on."""

import dataclasses
import logging

import numpy as np

from trainer.counting.cells import DAY, end_of, summed
from trainer.counting.counts import Counts
from trainer.counting.sample import part_of, records_of
from trainer.counting.tables import counts_of
from trainer.errors import InputError
from trainer.reading.table import Table
from trainer.reading.times import read_moment, show_time

VALIDATION_SHARE = 0.1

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
        cut = _cut(times, fraction)
    else:
        flag = f"--test-after {test_after}"
        cut = read_moment(test_after, counts.options.get("date_order"), "--test-after")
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
    return counts_of(training, counts.kind, counts.options), test


@dataclasses.dataclass(frozen=True)
class Validation:
    """The split of the trials that rank. Both parts keep all the keys.

    Attributes:
        training: takes the other cells as empty.
        share: the chance that a filled cell is one of `test`. With time it is 1: every cell is
            tested, on its later events.
        hidden: for each column, whether all its cells are in `test`, to stand for a new one.
        horizon: with time, the days that `test` spans.
    """

    training: Counts
    test: Counts
    share: float
    hidden: np.ndarray
    horizon: float | None = None


def split_for_ranking(counts: Counts, seed: int, hides_columns: bool) -> Validation:
    """A log's last tenth, or a random tenth of another table's cells."""
    chances = np.random.default_rng(seed).random(counts.shape[1])
    hidden = (chances < VALIDATION_SHARE) & hides_columns
    if (events := counts.events) is None:
        training, test = map(records_of, counts.split(VALIDATION_SHARE, seed))
        test = summed(np.concatenate([test, training[hidden[training["column"]]]]))
        share, horizon = VALIDATION_SHARE, None
    else:
        cut = _cut(events["time"], VALIDATION_SHARE)
        training, test = events[events["time"] < cut], events[events["time"] >= cut]
        if not len(training):
            raise InputError(
                f"Every event to train on is at {show_time(cut)}, so time can teach nothing. "
                "Leave out --time."
            )
        share, horizon = 1.0, (max(end_of(events["time"]), cut) - training["time"].max()) / DAY
    hidden &= not hidden[training["column"]].all()
    training = training[~hidden[training["column"]]]
    return Validation(part_of(counts, training), part_of(counts, test), share, hidden, horizon)


def _cut(times: np.ndarray, fraction: float) -> float:
    """The first moment of about the last `fraction`. The events of one moment stay together."""
    later = times[times > times.min()]
    cut = np.quantile(times, 1 - fraction, method="higher")
    return float(max(cut, later.min()) if len(later) else cut)
