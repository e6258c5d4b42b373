"""Divides a table into what a model learns from and what it is judged on."""

import dataclasses

import numpy as np

from trainer.counting.cells import end_of, summed
from trainer.counting.counts import Counts
from trainer.counting.events import time_cut
from trainer.counting.sample import part_of
from trainer.errors import InputError
from trainer.fit.trials import VALIDATION_SHARE
from trainer.reading.table import DAY
from trainer.reading.times import show_time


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
        training, test = map(Counts.records, counts.split(VALIDATION_SHARE, seed))
        test = summed(np.concatenate([test, training[hidden[training["column"]]]]))
        share, horizon = VALIDATION_SHARE, None
    else:
        cut = time_cut(events["time"], VALIDATION_SHARE)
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
