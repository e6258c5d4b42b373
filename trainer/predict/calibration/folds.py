"""Models of parts of a table, each with cells that it has not seen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from trainer.counting.cells import codes_of, summed
from trainer.counting.counts import Counts
from trainer.counting.events import time_cut
from trainer.counting.sample import part_of
from trainer.fit.trials import VALIDATION_SHARE
from trainer.predict.calibration.validation import Fold, Validation

if TYPE_CHECKING:
    from trainer.fit.trials import Trials

# With this many cells, the coverage of a 90% interval has a standard error of 0.013.
_ENOUGH_CELLS = 500
_FOLDS = 5


def folds_of(trials: Trials) -> list[Fold]:
    """The trials' own split or, if that has too few cells, several. None of them has diverged."""
    counts = trials.counts
    if VALIDATION_SHARE * counts.filled < _ENOUGH_CELLS:
        return _cross_validated(trials)
    goal = trials.goal
    if goal is None or not len(goal.cells) or trials.has_diverged():
        return []
    # A trial that went on from another, under another prior, has other errors than a whole run.
    model = trials.refitter().fit(goal.training) if trials.went_on() else trials.best_model()
    if model is None:
        return []
    return [Fold(Validation(model, goal.cells), goal.training.all_cells(), counts.is_dated)]


def _cross_validated(trials: Trials) -> list[Fold]:
    counts = trials.counts
    splits = _later_events(counts) if counts.is_dated else _random_cells(counts)
    refitter = trials.refitter()
    folds: list[Fold] = []
    for training, tested in splits:
        if sum(len(fold.validation.cells) for fold in folds) >= _ENOUGH_CELLS:
            break
        if not (len(training) and len(tested)):
            continue
        part = part_of(counts, training)
        if model := refitter.fit(part):
            folds.append(Fold(Validation(model, tested), part.all_cells(), counts.is_dated))
    return folds


def _random_cells(counts: Counts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields four fifths of the cells, with the rest. A pair's values stay together."""
    cells = counts.all_cells()
    pairs, inverse = np.unique_inverse(codes_of(cells))
    fold_of_cell = (np.random.default_rng(0).permutation(len(pairs)) % _FOLDS)[inverse]
    for fold in range(_FOLDS):
        yield cells[fold_of_cell != fold], cells[fold_of_cell == fold]


def _later_events(counts: Counts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the events before each of a log's last tenths, with the cells of that tenth."""
    events = counts.records()
    times = events["time"]
    end = np.inf
    for tenths in range(1, _FOLDS + 1):
        start = time_cut(times, tenths * VALIDATION_SHARE)
        yield events[times < start], summed(events[(start <= times) & (times < end)])
        end = start
