"""Ranks every column for each tested event, with the model and with the baselines."""

import dataclasses
import functools
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from trainer.config.options import flag, whole
from trainer.errors import InputError
from trainer.evaluation.baselines import comparison
from trainer.evaluation.baselines.sequential import Scores, SequentialBaselines
from trainer.evaluation.bootstrap import Result
from trainer.evaluation.next_event import splits
from trainer.evaluation.next_event.splits import NextTest
from trainer.model.factorization import Factorization
from trainer.model.record import Withheld
from trainer.recommend.metrics import most_judged, sample_rows
from trainer.recommend.order.demand import Demand
from trainer.recommend.order.grids import Grids, contexts_before
from trainer.recommend.order.learning import scores_of
from trainer.recommend.order.stored import without_order

_EVENTS_FOR_SETTINGS = 4000

logger = logging.getLogger(__name__)


def evaluate_next(
    model: Factorization,
    source: Any,
    top: int,
    baselines: bool,
    rivals: Sequence[Factorization],
    options: dict[str, Any],
) -> dict[str, Any]:
    """The hit rate and the NDCG of the next event. The arguments are those of `evaluate_table`."""
    top = whole("--top", top, 1)
    test = _choose_test(model, source, rivals, options)
    most = most_judged(len(model.columns))
    if len(test.events) > most:
        sizes = f"{most:,}", f"{len(test.events):,}"
        logger.info("The figures are those of a random %s of the test's %s events.", *sizes)
    test = _sample(test, most)

    gains = _gains(test, _model_ranks(test), top)
    metrics = {"events": len(test.events), **_means(gains, top)}
    return metrics | _comparison(test, gains, top) if baselines else metrics


def _choose_test(
    model: Factorization, source: Any, rivals: Sequence[Factorization], options: dict[str, Any]
) -> NextTest:
    for each in (model, *rivals):
        if each.history is None:
            raise without_order(each)
    if source is not None:
        return splits.events_of_table(model, source, options, rivals)
    if options:
        raise InputError(f"{flag(next(iter(options)))} applies to a test table. Leave it out.")
    if withheld := model.part(Withheld):
        logger.info("Testing on the events that training held out, each after those before it.")
        return splits.withheld_events(model, withheld)
    return splits.last_events(model)


def _sample(test: NextTest, most: int) -> NextTest:
    chosen = sample_rows(np.arange(len(test.events)), most)
    return dataclasses.replace(test, events=test.events[chosen], rows=test.rows[chosen])


Ranks = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Some of a test's events by index, with the columns that score above each, and the same as it."""


def _model_ranks(test: NextTest) -> Ranks:
    """Each event is ranked as `recommend` would be asked for it: with its visit so far."""
    sequences, pool = test.sequences, test.material.rankable()
    grids = Grids(test.transitions, test.material.sequences, pool)
    cases = _rankable_cases(test, pool)
    events = test.events[cases]
    first_visits = sequences.visits[sequences.row_starts[sequences.rows[events]]]
    situations = np.where(sequences.visits[events] == first_visits, "basket", "visit")
    situations[sequences.opens_visit[events]] = "row"
    for situation in np.unique(situations).tolist():
        members = cases[situations == situation]
        for batch, grid in grids.before(sequences, test.events[members]):
            wanted = np.searchsorted(pool, sequences.columns[test.events[members[batch]]])
            yield members[batch], *_places(scores_of(grid, test.blend, situation), wanted)


def _baseline_ranks(test: NextTest, demand: Demand, scores: Scores) -> Ranks:
    cases = _rankable_cases(test, test.material.rankable())
    events = test.events[cases]
    for batch, context, sales in contexts_before(test.sequences, events, demand):
        yield cases[batch], *_places(scores(context, sales), test.sequences.columns[events[batch]])


def _rankable_cases(test: NextTest, pool: np.ndarray) -> np.ndarray:
    """The indices of the events whose columns training knew. The others are missed."""
    return np.flatnonzero((test.events >= 0) & np.isin(test.sequences.columns[test.events], pool))


def _places(scores: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many of each row's scores are above that of its wanted column, and equal to it.

    A column that is left out has infinitely many above it.
    """
    of_wanted = scores[np.arange(len(wanted)), wanted]
    pairs = list(zip(scores, of_wanted, strict=True))  # by row is quicker than with an axis
    above = [np.count_nonzero(row > score) for row, score in pairs]
    equal = [np.count_nonzero(row == score) for row, score in pairs]
    return np.where(of_wanted > -np.inf, above, np.inf), np.array(equal)


def _gains(test: NextTest, ranks: Iterable[tuple[np.ndarray, ...]], top: int) -> np.ndarray:
    """`[2, events]`: each one's hit and NDCG, as their means over all ways to break its ties."""
    top = min(top, test.material.width)
    by_rank = np.stack([np.ones(top), 1 / np.log2(np.arange(top) + 2)])
    totals = np.pad(np.cumsum(by_rank, axis=1), [(0, 0), (1, 0)])
    gains = np.zeros((2, len(test.events)))
    for cases, above, equal in ranks:
        first, last = (np.minimum(count, top).astype(int) for count in (above, above + equal))
        gains[:, cases] = (totals[:, last] - totals[:, first]) / equal
    return gains


def _means(gains: np.ndarray, top: int) -> dict[str, float]:
    hit_rate, ndcg = gains.mean(axis=1).tolist()
    return {f"ndcg@{top}": ndcg, f"hit_rate@{top}": hit_rate}


def _comparison(test: NextTest, gains: np.ndarray, top: int) -> dict[str, Any]:
    """The baselines at their best settings, beside the model's `gains`."""
    demand = Demand(test.material.sequences, test.material.width)

    def gains_of(scores: Scores, part: NextTest) -> np.ndarray:
        return _gains(part, _baseline_ranks(part, demand, scores), top)

    def ndcg_of(part: NextTest, scores: Scores) -> float:
        return gains_of(scores, part)[1].mean()

    results = {"model": Result(gains[1], _means(gains, top))}
    judge = functools.partial(ndcg_of, _sample(test, _EVENTS_FOR_SETTINGS))
    for baseline in SequentialBaselines(test.material):
        scores, settings = comparison.at_its_best(baseline, judge)
        found = gains_of(scores, test)
        results[baseline.name] = Result(found[1], _means(found, top), settings)
    return comparison.side_by_side(results, test.rows, top, digits=4)
