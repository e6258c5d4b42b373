"""Sets a model beside the baselines, on the same rows of the same test."""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trainer.climbing import climb
from trainer.evaluation.baselines import methods
from trainer.evaluation.baselines.methods import History
from trainer.model.factorization import Factorization, as_lists
from trainer.model.side import Lists
from trainer.recommend.metrics import Hits, Wanted
from trainer.recommend.ranking import best_of
from trainer.recommend.signals.blend import blend_of

# The bootstrap's resamples of the rows, and the quantiles of them that an interval spans.
_RESAMPLES = 1000
_TAILS = (0.025, 0.975)
# With fewer, a bootstrap's interval is too narrow to judge by.
_FEWEST_ROWS = 20
# A baseline's settings are chosen on a sample of this many rows.
_ROWS_FOR_SETTINGS = 5000

logger = logging.getLogger(__name__)


class _Setting(NamedTuple):
    """A baseline's keyword, its values in order, and the index of the first one to try."""

    name: str
    values: Sequence[Any]
    first: int


_DAMPING = _Setting("damping", [0.0, 0.25, 0.5], first=2)
_PENALTY = _Setting("penalty", [1, 3, 10, 30, 100, 300, 1000, 3000, 10_000], first=4)


@dataclasses.dataclass(frozen=True)
class _Baseline:
    """A function of `methods`, and the settings to choose for it."""

    name: str
    make: Callable[..., methods.Scores]
    settings: Sequence[_Setting] = ()


@dataclasses.dataclass(frozen=True)
class _Attempt:
    """A baseline with some `keywords`, which stand at `indices` among their settings' values."""

    indices: dict[str, int]
    keywords: dict[str, Any]
    scores: methods.Scores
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
    hits_by_name = {"model": hits}
    settings_by_name = {}
    for baseline in _baselines(history, repeats):
        logger.info("Trying %s.", baseline.name)
        best = _at_its_best(baseline, history, wanted.sample(_ROWS_FOR_SETTINGS), seen)
        hits_by_name[baseline.name] = _hits(best.scores, wanted, seen)
        settings_by_name[baseline.name] = {
            name: value for name, value in best.keywords.items() if value is not None
        }

    resampled = _resampled_ndcg(hits_by_name)
    lines: dict[str, dict[str, Any]] = {}
    for name, found in hits_by_name.items():
        lines[name] = found.means(wanted.top) | {
            "interval": np.quantile(resampled[name], _TAILS).tolist(),
            "catalogue_coverage": found.catalogue_coverage,
        }
    for name, settings in settings_by_name.items():
        lines[name] |= {
            "lead": float((hits.ndcg - hits_by_name[name].ndcg).mean()),
            "lead_interval": np.quantile(resampled["model"] - resampled[name], _TAILS).tolist(),
            "settings": settings,
        }
    return {"rows": len(wanted.rows), "baselines": lines, "verdict": _verdict(lines, wanted)}


def _baselines(history: History, repeats: bool) -> Iterator[_Baseline]:
    """Those that suit this table and this test."""
    yield _Baseline("popular", methods.popular)
    fading = []
    if history.events is not None:
        span = max(np.quantile(history.ages, 0.99, method="lower"), 1e-3)
        half_lives = [float(f"{span / 2**halvings:.2g}") for halvings in range(1, 11)]
        recency = _Setting("half_life", half_lives, first=4)
        yield _Baseline("recently popular", methods.popular, [recency])
        fading = [_Setting("half_life", [None, *half_lives], first=2)]
    if repeats:
        yield _Baseline("own history", methods.own_history, fading)
    yield _Baseline("item neighbours", methods.item_neighbours, [_DAMPING, *fading])
    if min(history.shape) <= methods.LARGEST_INVERSE:
        yield _Baseline("EASE", methods.ease, [_PENALTY, *fading])
    else:
        message = "EASE is left out: it would invert a square of %s, and the limit is %s."
        logger.warning(message, f"{min(history.shape):,}", f"{methods.LARGEST_INVERSE:,}")


def _at_its_best(
    baseline: _Baseline, history: History, wanted: Wanted, seen: Lists | None
) -> _Attempt:
    """Climbs along each setting in turn, from the last to the first."""

    def attempt(indices: dict[str, int]) -> _Attempt:
        keywords = {name: values[indices[name]] for name, values, _ in baseline.settings}
        scores = baseline.make(history, **keywords)
        return _Attempt(indices, keywords, scores, _hits(scores, wanted, seen).ndcg.mean())

    def step(current: _Attempt, direction: tuple[_Setting, int]) -> _Attempt | None:
        setting, change = direction
        index = current.indices[setting.name] + change
        if not 0 <= index < len(setting.values):
            return None
        return attempt(current.indices | {setting.name: index})

    best = attempt({setting.name: setting.first for setting in baseline.settings})
    for setting in reversed(baseline.settings):
        directions = [(setting, 1), (setting, -1)]
        best = climb(best, step, lambda tried: tried.ndcg, directions, len(setting.values))
    return best


def _hits(scores: methods.Scores, wanted: Wanted, seen: Lists | None) -> Hits:
    shape = len(wanted.rows), wanted.shape[1]
    batches = (wanted.rows[part] for part in methods.dense_batches(shape))
    return wanted.hits(best_of(rows, scores(rows), wanted.top, seen) for rows in batches)


def _resampled_ndcg(hits_by_name: dict[str, Hits]) -> dict[str, np.ndarray]:
    """Each method's `[resamples]` mean NDCG. All methods get the same rows."""
    ndcg = np.column_stack([hits.ndcg for hits in hits_by_name.values()])
    count = len(ndcg)
    random = np.random.default_rng(0)
    means = []
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        means.append(times_drawn @ ndcg / count)
    return dict(zip(hits_by_name, np.transpose(means), strict=True))


def _verdict(lines: dict[str, dict[str, Any]], wanted: Wanted) -> str:
    if len(wanted.rows) < _FEWEST_ROWS:
        return f"The test has too few rows to judge by: {len(wanted.rows)}."
    best = min(lines.keys() - {"model"}, key=lambda name: (lines[name]["lead"], name))
    lead = lines[best]["lead"]
    lower, upper = lines[best]["lead_interval"]
    gap = f"its NDCG@{wanted.top} differs by {lead:+.3f} [{lower:+.3f}, {upper:+.3f}]"
    if lower > 0:
        return f"The model beats the best baseline, {best}: {gap}."
    if upper < 0:
        return f"The model loses to the baseline {best}: {gap}."
    return f"The model cannot be told from the best baseline, {best}: {gap}."


def _events_of(model: Factorization) -> np.ndarray | None:
    """A log's events. An older release stored strays with their dates, which count as its now."""
    now = blend_of(model).now
    events = model.record.events if model.record else None
    if events is not None and now is not None:
        events = events.copy()
        events["time"] = np.minimum(events["time"], now)
    return events
