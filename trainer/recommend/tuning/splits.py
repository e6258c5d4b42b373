"""Divides a table into what a model learns from and what it is judged on."""

import dataclasses

import numpy as np

from trainer.counting.cells import summed
from trainer.counting.counts import Counts
from trainer.counting.events import time_cut
from trainer.counting.sample import part_of
from trainer.counting.tables.strays import active_days
from trainer.errors import InputError
from trainer.fit.trials import VALIDATION_SHARE
from trainer.reading.cells.times import show_time


@dataclasses.dataclass(frozen=True)
class Validation:
    """The split of the trials that rank. Both parts keep all the keys.

    Attributes:
        training: takes the other cells as empty.
        share: the probability that a filled cell is one of `test`. With time it is 1: every cell is
            tested, on its later events.
        hidden: for each column, whether all its cells are in `test`, to stand for a new one.
        horizon: with time, the days that `test` spans, without any long pause.
    """

    training: Counts
    test: Counts
    share: float
    hidden: np.ndarray
    horizon: float | None = None


def split_for_ranking(counts: Counts, seed: int, hides_columns: bool) -> Validation:
    """Holds out a log's last tenth, or a random tenth of another table's cells.

    Args:
        hides_columns: whether a tenth of the columns are held out whole, to stand for new ones.
    """
    draws = np.random.default_rng(seed).random(counts.shape[1])
    hidden = (draws < VALIDATION_SHARE) & hides_columns
    if counts.events is None:
        training, test = map(Counts.records, counts.split(VALIDATION_SHARE, seed))
        of_hidden_columns = training[hidden[training["column"]]]
        test = summed(np.concatenate([test, of_hidden_columns]))
        share = VALIDATION_SHARE
        horizon = None
    else:
        training, test, horizon = _split_events(counts.events)
        share = 1.0
    if hidden[training["column"]].all():  # nothing would be left to train on
        hidden[:] = False
    training = training[~hidden[training["column"]]]
    return Validation(part_of(counts, training), part_of(counts, test), share, hidden, horizon)


def _split_events(events: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The earlier events, the later ones, and the days from the end of the first to the log's."""
    times = events["time"]
    cut = time_cut(times, VALIDATION_SHARE)
    earlier, later = events[times < cut], events[times >= cut]
    if not len(earlier):
        raise InputError(
            f"Every event to train on is at {show_time(cut)}, so time can teach nothing. "
            "Leave out --time."
        )
    return earlier, later, active_days(times, since=earlier["time"].max())
