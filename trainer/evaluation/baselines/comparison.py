"""Sets a model beside the baselines, on the same rows of the same test."""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trainer.climbing import climb
from trainer.evaluation import bootstrap
from trainer.evaluation.baselines import methods
from trainer.evaluation.baselines.methods import History
from trainer.evaluation.bootstrap import Result
from trainer.model.factorization import Factorization, as_lists
from trainer.model.side import Lists
from trainer.recommend.metrics import Hits, Wanted
from trainer.recommend.ranking import best_of
from trainer.recommend.signals.blend import blend_of

# A baseline's settings are chosen on a sample of this many rows.
_ROWS_FOR_SETTINGS = 5000

logger = logging.getLogger(__name__)


class Setting(NamedTuple):
    """A baseline's keyword, its values, and the index of the first one to try.

    If the values are in order, only neighbours are tried, for as long as they gain.
    """

    name: str
    values: Sequence[Any]
    first: int
    is_ordered: bool = True


_DAMPING = Setting("damping", [0.0, 0.25, 0.5], first=2)
_PENALTY = Setting("penalty", [1, 3, 10, 30, 100, 300, 1000, 3000, 10_000], first=4)


@dataclasses.dataclass(frozen=True)
class Baseline:
    """A function that makes a scorer from some keywords, and the settings to choose for those."""

    name: str
    make: Callable[..., Any]
    settings: Sequence[Setting] = ()


@dataclasses.dataclass(frozen=True)
class _Attempt:
    """A baseline with some `keywords`, which stand at `indices` among their settings' values."""

    indices: dict[str, int]
    keywords: dict[str, Any]
    scores: Any
    ndcg: float


def compare(
    model: Factorization, training: np.ndarray, wanted: Wanted, hits: Hits, repeats: bool
) -> dict[str, Any]:
    """Ranks with each baseline, and says whether the model beats the best of them.

    A baseline's settings are chosen on the test itself, which can only flatter it.

    Args:
        training: the cells that the model learned from.
        wanted: the test.
        hits: the model's on that test.
        repeats: whether a row's own columns are ranked too.

    Returns:
        The number of `rows` that are judged, the figures of the `baselines` by name after those of
        the `model`, and a `verdict`.
    """
    history = History(training, _events_of(model), model.shape)
    seen = None if repeats else as_lists(training["row"], training["column"], len(model.rows))
    sample = wanted.sample(_ROWS_FOR_SETTINGS)

    def result(found: Hits, settings: dict[str, Any] | None = None) -> Result:
        figures = found.means(wanted.top) | {"catalogue_coverage": found.catalogue_coverage}
        return Result(found.ndcg, figures, settings)

    results = {"model": result(hits)}
    for baseline in _baselines(history, repeats):
        scores, settings = at_its_best(baseline, lambda x: _hits(x, sample, seen).ndcg.mean())
        results[baseline.name] = result(_hits(scores, wanted, seen), settings)
    return side_by_side(results, wanted.rows, wanted.top, digits=3)


def side_by_side(
    results: dict[str, Result], rows: np.ndarray, top: int, digits: int
) -> dict[str, Any]:
    """What `compare` returns, from the results of the `model` and then of the baselines.

    Args:
        rows: `[cases]`, the row of each. The bootstrap draws whole rows.
        digits: the decimal places of the verdict's numbers.
    """
    distinct, owners = np.unique_inverse(rows)
    lines = bootstrap.with_intervals(results, owners)
    if len(distinct) < bootstrap.FEWEST_GROUPS:
        verdict = f"The test has too few rows to judge by: {len(distinct)}."
    else:
        verdict = bootstrap.verdict(lines, "The model", f"NDCG@{top}", digits)
    return {"rows": len(distinct), "baselines": lines, "verdict": verdict}


def _baselines(history: History, repeats: bool) -> Iterator[Baseline]:
    """Those that suit this table and this test."""
    yield Baseline("popular", partial(methods.popular, history))
    fading = []
    if history.events is not None:
        span = max(np.quantile(history.ages, 0.99, method="lower"), 1e-3)
        half_lives = [float(f"{span / 2**halvings:.2g}") for halvings in range(1, 11)]
        recency = Setting("half_life", half_lives, first=4)
        yield Baseline("recently popular", partial(methods.popular, history), [recency])
        fading = [Setting("half_life", [None, *half_lives], first=2)]
    if repeats:
        yield Baseline("own history", partial(methods.own_history, history), fading)
    yield Baseline(
        "item neighbours", partial(methods.item_neighbours, history), [_DAMPING, *fading]
    )
    if min(history.shape) <= methods.LARGEST_INVERSE:
        yield Baseline("EASE", partial(methods.ease, history), [_PENALTY, *fading])
    else:
        message = "EASE is left out: it would invert a square of %s, and the limit is %s."
        logger.warning(message, f"{min(history.shape):,}", f"{methods.LARGEST_INVERSE:,}")


def at_its_best(baseline: Baseline, judge: Callable[[Any], float]) -> tuple[Any, dict[str, Any]]:
    """Searches along each setting in turn, from the last to the first.

    Args:
        judge: gives the NDCG of what the baseline makes.

    Returns:
        What it makes with the best settings, and those of them that are not `None`.
    """
    logger.info("Trying %s.", baseline.name)

    def attempt(indices: dict[str, int]) -> _Attempt:
        keywords = {name: values[indices[name]] for name, values, *_ in baseline.settings}
        scores = baseline.make(**keywords)
        return _Attempt(indices, keywords, scores, judge(scores))

    def step(current: _Attempt, direction: tuple[Setting, int]) -> _Attempt | None:
        setting, change = direction
        index = current.indices[setting.name] + change
        if not 0 <= index < len(setting.values):
            return None
        return attempt(current.indices | {setting.name: index})

    best = attempt({setting.name: setting.first for setting in baseline.settings})
    for setting in reversed(baseline.settings):
        if setting.is_ordered:
            directions = [(setting, 1), (setting, -1)]
            best = climb(best, step, lambda tried: tried.ndcg, directions, len(setting.values))
        else:
            others = (index for index in range(len(setting.values)) if index != setting.first)
            attempts = [best, *(attempt(best.indices | {setting.name: at}) for at in others)]
            best = max(attempts, key=lambda tried: tried.ndcg)
    return best.scores, {name: value for name, value in best.keywords.items() if value is not None}


def _hits(scores: methods.Scores, wanted: Wanted, seen: Lists | None) -> Hits:
    shape = len(wanted.rows), wanted.shape[1]
    batches = (wanted.rows[part] for part in methods.dense_batches(shape))
    return wanted.hits(best_of(rows, scores(rows), wanted.top, seen) for rows in batches)


def _events_of(model: Factorization) -> np.ndarray | None:
    """A log's events. An older release stored strays with their dates, which count as its now."""
    now = blend_of(model).now
    events = model.record.events if model.record else None
    if events is not None and now is not None:
        events = events.copy()
        events["time"] = np.minimum(events["time"], now)
    return events
