"""Sets a model beside the baselines, on the same rows of the same test."""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from trainer.evaluation.baselines import methods
from trainer.evaluation.baselines.methods import History
from trainer.model.factorization import Factorization, as_lists
from trainer.model.side import Lists
from trainer.recommend.metrics import Hits, Wanted
from trainer.recommend.ranking import best_of

_Choices = dict[str, tuple[Sequence[Any], int]]

_RESAMPLES, _TAILS = 1000, (0.025, 0.975)
# With fewer, a bootstrap's interval is too narrow to judge by.
_FEWEST_ROWS = 20
_ROWS_FOR_SETTINGS = 5000

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Baseline:
    """Each of `choices` is a setting's values in order, and the place of the first one to try."""

    make: Callable[..., methods.Scores]
    choices: _Choices = dataclasses.field(default_factory=dict)


def compare(
    model: Factorization, training: np.ndarray, wanted: Wanted, hits: Hits, repeats: bool
) -> dict[str, Any]:
    """The `baselines` by name, after the `model`, whose `hits` these are; and a `verdict`.

    A baseline's settings are chosen on the test itself, which can only flatter it.
    """
    history = History(training, model.record.events if model.record else None, model.shape)
    seen = None if repeats else as_lists(training["row"], training["column"], len(model.rows))
    found: dict[str, tuple[Hits, dict[str, Any]]] = {"model": (hits, {})}
    for name, baseline in _baselines(history, repeats):
        logger.info("Trying %s.", name)
        scores, settings = _at_its_best(baseline, history, wanted.sample(_ROWS_FOR_SETTINGS), seen)
        found[name] = _hits(scores, wanted, seen), settings
    means = _resampled_means(np.column_stack([own.ndcg for own, _ in found.values()]))
    lines = {}
    for (name, (own, settings)), drawn in zip(found.items(), means.T, strict=True):
        lines[name] = own.means(wanted.top) | {
            "interval": np.quantile(drawn, _TAILS).tolist(),
            "catalogue_coverage": own.catalogue_coverage,
        }
        if name != "model":
            lines[name] |= {
                "lead": float((hits.ndcg - own.ndcg).mean()),
                "lead_interval": np.quantile(means[:, 0] - drawn, _TAILS).tolist(),
                "settings": {key: x for key, x in settings.items() if x is not None},
            }
    return {"rows": len(wanted.rows), "baselines": lines, "verdict": _verdict(lines, wanted)}


def _baselines(history: History, repeats: bool) -> Iterator[tuple[str, _Baseline]]:
    fading: _Choices = {}
    yield "popular", _Baseline(methods.popular)
    if history.events is not None:
        length = max(np.quantile(history.ages, 0.99, method="lower"), 1e-3)
        days = [float(f"{length / 2**x:.2g}") for x in range(1, 11)]
        yield "recently popular", _Baseline(methods.popular, {"half_life": (days, 4)})
        fading = {"half_life": ([None, *days], 2)}
    if repeats:
        yield "own history", _Baseline(methods.own_history, fading)
    damping: _Choices = {"damping": ([0.0, 0.25, 0.5], 2)}
    yield "item neighbours", _Baseline(methods.item_neighbours, damping | fading)
    if min(history.shape) <= methods.LARGEST_INVERSE:
        penalties: _Choices = {"penalty": ([1, 3, 10, 30, 100, 300, 1000, 3000, 10_000], 4)}
        yield "EASE", _Baseline(methods.ease, penalties | fading)
    else:
        message = "EASE is left out: it would invert a square of %s, and the limit is %s."
        logger.warning(message, f"{min(history.shape):,}", f"{methods.LARGEST_INVERSE:,}")


def _at_its_best(
    baseline: _Baseline, history: History, wanted: Wanted, seen: Lists | None
) -> tuple[methods.Scores, dict[str, Any]]:
    """Each setting in turn is stepped one way, or else the other, while that gains."""

    def attempt(places: dict[str, int]) -> tuple[float, methods.Scores, dict[str, Any]]:
        settings = {name: baseline.choices[name][0][at] for name, at in places.items()}
        scores = baseline.make(history, **settings)
        return _hits(scores, wanted, seen).ndcg.mean(), scores, settings

    places = {name: first for name, (_, first) in baseline.choices.items()}
    best = attempt(places)
    for name, (values, first) in reversed(baseline.choices.items()):
        for step in (1, -1):
            while 0 <= (at := places[name] + step) < len(values):
                if (tried := attempt(places | {name: at}))[0] <= best[0]:
                    break
                best, places[name] = tried, at
            if places[name] != first:
                break
    return best[1:]


def _hits(scores: methods.Scores, wanted: Wanted, seen: Lists | None) -> Hits:
    batches = (wanted.rows[part] for part in methods.parts((len(wanted.rows), wanted.shape[1])))
    return wanted.hits(best_of(rows, scores(rows), wanted.top, seen) for rows in batches)


def _resampled_means(figures: np.ndarray) -> np.ndarray:
    """`[resamples, methods]` from `[rows, methods]`. All methods get the same rows."""
    random, count = np.random.default_rng(0), len(figures)
    draws = (
        np.bincount(random.integers(count, size=count), None, count) for _ in range(_RESAMPLES)
    )
    return np.array([times @ figures for times in draws]) / count


def _verdict(lines: dict[str, dict[str, Any]], wanted: Wanted) -> str:
    if len(wanted.rows) < _FEWEST_ROWS:
        return f"The test has too few rows to judge by: {len(wanted.rows)}."
    name = min(lines.keys() - {"model"}, key=lambda name: (lines[name]["lead"], name))
    lower, upper = lines[name]["lead_interval"]
    gap = (
        f"its NDCG@{wanted.top} differs by {lines[name]['lead']:+.3f} [{lower:+.3f}, {upper:+.3f}]"
    )
    if lower > 0:
        return f"The model beats the best baseline, {name}: {gap}."
    if upper < 0:
        return f"The model loses to the baseline {name}: {gap}."
    return f"The model cannot be told from the best baseline, {name}: {gap}."
