"""Divides a dated log at a moment."""

import bisect
import dataclasses
import logging
from collections.abc import Iterable, Iterator

import numpy as np

from trainer.config.counting import CountOptions
from trainer.counting import npy, paging
from trainer.counting.cells import cells_of, codes_of, marginals
from trainer.counting.counts import ORIGINALS, Counts
from trainer.counting.fingerprints import Inputs
from trainer.counting.joining import settled
from trainer.counting.progress import shown
from trainer.counting.tables import as_table, counts_of
from trainer.counting.writing import creating, most_frequent
from trainer.errors import InputError
from trainer.reading.times import read_moment, show_time

# A longer log is cut at the quantile of so many of its times.
_SAMPLED_TIMES = 2**22

logger = logging.getLogger(__name__)


def report_span(counts: Counts) -> None:
    """Logs when a dated log starts and ends."""
    if counts.events is not None:
        logger.info("The log runs from %s to %s.", *map(show_time, counts.span))


def without_strays(counts: Counts) -> Counts:
    """The same counts, unless they are a log that an older release stored with its strays."""
    if counts.events is None or counts.line_values is not None or counts.selection:
        return counts
    log = settled(as_table(counts))
    return counts if log.originals is None else counts_of(log, counts.kind, counts.config)


def split_by_time(
    counts: Counts, test_after: str | None, fraction: float
) -> tuple[Counts, np.ndarray]:
    """Divides a dated log into its earlier and its later events.

    Args:
        test_after: the first moment of the later events, as `--test-after` gives it.
        fraction: without `test_after`, about this share of the events are the later ones.

    Returns:
        The counts of the earlier events, without the keys that come only later; and the later
        events, under the keys of `counts`.
    """
    events = counts.events
    assert events is not None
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

    later = paging.joined(part[part["time"] >= cut] for part in counts.record_parts())
    sizes = f"{len(events) - len(later):,}", f"{len(later):,}"
    logger.info("Training on %s events, and testing on %s from %s on.", *sizes, show_time(cut))
    return _counts_before(counts, cut), later


def _counts_before(counts: Counts, cut: float) -> Counts:
    """What counting the events before a moment would give, so their keys are in another order."""

    def earlier_parts() -> Iterator[np.ndarray]:
        return (part[part["time"] < cut] for part in counts.record_parts())

    of_rows, of_columns = marginals(map(cells_of, earlier_parts()), counts.shape, symmetric=False)
    with_cells = CountOptions(min_count=1)
    rows, row_ids = most_frequent(counts.rows.keys, of_rows.cells, with_cells)
    columns, column_ids = most_frequent(counts.columns.keys, of_columns.cells, with_cells)
    if counts.columns.names:
        names = dict(zip(counts.columns.keys, counts.columns.names, strict=True))
        columns = dataclasses.replace(columns, names=[names[key] for key in columns.keys])

    def renumbered(events: np.ndarray) -> np.ndarray:
        events["row"], events["column"] = row_ids[events["row"]], column_ids[events["column"]]
        return events

    with creating(None) as new:
        shards = new.write_events(_in_order(map(renumbered, earlier_parts()), len(rows)))
        if counts.originals is not None:
            with (new.folder / ORIGINALS).open("wb") as file:
                npy.write_array(file, counts.originals)
        Inputs.of(counts).write(new.folder)
        new.finish(counts.kind, rows, columns, shards, counts.config)
    return new.open()


def _in_order(parts: Iterable[np.ndarray], row_count: int) -> Iterator[np.ndarray]:
    """Yields all the events of some parts by cell, in whole rows. A cell's keep their order."""
    builder = paging.ArrayBuilder()
    part_starts, row_sizes = [0], np.zeros(row_count, np.int64)
    for events in parts:
        builder.append(events[np.argsort(events["row"], kind="stable")])
        part_starts.append(part_starts[-1] + len(events))
        row_sizes += np.bincount(events["row"], minlength=row_count)
    stored = builder.build()
    unread = np.split(stored, part_starts[1:-1])

    ranges = paging.row_ranges(np.append(0, np.cumsum(row_sizes)))
    for rows in shown(ranges, "Splitting the log", len(ranges)):
        heads = []
        for index, events in enumerate(unread):
            count = bisect.bisect_left(events["row"], rows.stop)  # NumPy's would copy all the rows
            heads.append(events[:count].copy())
            unread[index] = events[count:]
            paging.release_if_large(stored)
        gathered = np.concatenate(heads)
        yield gathered[np.argsort(codes_of(gathered), kind="stable")]


def time_cut(times: np.ndarray, fraction: float) -> float:
    """The first moment of about the last `fraction`. The events of one moment stay together."""
    cut = np.quantile(times, 1 - fraction, method="higher")
    after_the_first = times[times > times.min()]
    if len(after_the_first):  # leave something before the cut
        cut = max(cut, after_the_first.min())
    return float(cut)
