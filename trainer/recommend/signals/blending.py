"""Finds how much each signal adds to μ: the weights that make a trial's test most probable."""

import dataclasses
import math

import numpy as np

from trainer.counting.cells import end_of
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells
from trainer.recommend.basket_rows import with_baskets
from trainer.recommend.signals.assembly import even_reach, find_links, with_signals
from trainer.recommend.signals.blend import Blend, Weights, blend_of, with_blend
from trainer.recommend.signals.cases import Cases, draw_cases
from trainer.recommend.signals.past import OWN, faded, past_values, relative
from trainer.recommend.signals.regression import regress
from trainer.recommend.signals.scorer import SIGNALS, pair_signals
from trainer.recommend.splits import Validation

# Where the weights start, and stay if there are few test cells. A model has only some of these.
_OF_ROW = {"one": 0.0, "row_bias": 0.0, "breadth": 0.0, "activity": 0.0, "mu": 1.0, "match": 0.0}
_OF_COLUMN = {"column_bias": 0.0, "popularity": 0.0, "trend": 1.0}
_LINKED = {"neighbours": 0.5, "kinship": 1.0}
_ROWS: Weights = {
    "other": _OF_ROW | _OF_COLUMN | _LINKED,
    "own": _OF_ROW | _OF_COLUMN | _LINKED | dict.fromkeys(OWN, 0.3),
    "new": _OF_ROW | {"kinship": 1.0},
}
_BASKETS: Weights = {
    "other": {"one": 0.0, "demand": 1.0, "match": 0.5} | _LINKED,
    "new": {"one": 0.0, "match": 0.5, "kinship": 1.0},
}
# The precision of the prior about those. The level is left to the data.
_PRECISION, _OF_LEVEL = 4.0, 0.01
_LEAST_DEMAND = 0.05  # so that an empty basket gets the best sellers

_REACHES = (1 / 4, 4)  # beside the even one
_LARGEST_BASKET = 5
_PSEUDOCOLUMNS, _LEAST_RATIO = 5, 1 / 8
# In horizons.
_TREND_HALF_LIVES = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 16)
_HALF_LIVES = (1, 4, 16)


@dataclasses.dataclass(frozen=True)
class _Fit:
    loss: float
    weights: Weights


def find_blend(model: Factorization, split: Validation, half_life: float | None) -> Factorization:
    """`model` has been trained on the split. The result has its signals, and their weights."""
    links, test = find_links(model), split.test.all_cells()
    blend = Blend(reach=even_reach(model, links), horizon=split.horizon)
    half_lives = [half_life]
    if split.horizon:
        blend = dataclasses.replace(blend, trend_half_life=_trend_half_life(split))
        half_lives = [half_life] if half_life else [x * split.horizon for x in _HALF_LIVES]
    models = [
        with_signals(model, dataclasses.replace(blend, half_life=x), links) for x in half_lives
    ]
    cases = draw_cases(models[0], model, test, split.hidden, repeats=bool(split.horizon))
    tried = [(own, _scored(own, cases)) for own in models]
    fits = [_fit(cells, cases, _ROWS, split.share) for _, cells in tried]
    (model, cells), best = min(zip(tried, fits, strict=True), key=lambda pair: pair[1].loss)
    reach = dict(blend_of(model).reach)
    for name in links:
        start = cells
        for factor in _REACHES:
            moved = start.paired(
                {**start.pair, name: np.log1p(factor * np.expm1(start.pair[name]))}
            )
            fit = _fit(moved, cases, _ROWS, split.share)
            if fit.loss < best.loss:
                best, cells, reach[name] = fit, moved, blend.reach[name] * factor
    blend = dataclasses.replace(blend_of(model), reach=reach)
    model = with_signals(model, blend, links)
    baskets = _for_baskets(model, test, split)
    return with_blend(model, dataclasses.replace(blend, rows=best.weights, baskets=baskets))


def with_unsold(blend: Blend, split: Validation, listed: float) -> Blend:
    """A catalogue's unsold columns may be new or dead, and a log shows how they fare.

    The hidden columns were all on sale, so their level is lowered to that of those which had sold
    nothing before the test. `listed` more are only in the catalogue.
    """
    if not (split.horizon and "new" in blend.rows and split.hidden.any()):
        return blend
    sales, is_unsold = split.test.columns.frequencies, split.training.columns.frequencies == 0
    unsold = sales[is_unsold & ~split.hidden]
    worth = unsold.sum() / max(sales[split.hidden].mean(), 1e-9)
    ratio = (worth + _PSEUDOCOLUMNS) / (len(unsold) + listed + _PSEUDOCOLUMNS)
    shift = math.log(np.clip(ratio, _LEAST_RATIO, 1))
    rows, baskets = (
        own | {"new": own["new"] | {"one": own["new"]["one"] + shift}}
        for own in (blend.rows, blend.baskets)
    )
    return dataclasses.replace(blend, rows=rows, baskets=baskets)


def for_whole(blend: Blend, growth: float) -> Blend:
    """For a model of `growth` times the trial's cells, whose rows' biases are larger by its log."""
    rows = {
        group: own | {"one": own["one"] - (own["mu"] + own["row_bias"]) * math.log(growth)}
        for group, own in blend.rows.items()
    }
    return dataclasses.replace(blend, rows=rows)


def _trend_half_life(split: Validation) -> float:
    """The one whose faded sales best foretell each column's share of the test's events."""
    events, later = split.training.records(), split.test.records()
    blend, width = Blend(now=end_of(events["time"])), split.training.shape[1]
    sales = np.bincount(later["column"], minlength=width) * (split.training.columns.frequencies > 0)

    def fit(half_life: float) -> float:
        demand = np.bincount(events["column"], faded(events, blend, half_life), width)
        shares = np.exp(relative(demand))
        return sales @ np.log(shares / shares.sum())

    return max((x * (split.horizon or 1) for x in reversed(_TREND_HALF_LIVES)), key=fit)


def _for_baskets(model: Factorization, test: np.ndarray, split: Validation) -> Weights:
    """A few of each row's columns, the freshest if there is time, stand for its basket."""
    cells, random = model.filled_cells(), np.random.default_rng(0)
    keys = random.random(len(cells)) - (past_values(model)["just"] * 1e6 if split.horizon else 0)
    order = np.lexsort((keys, cells["row"]))
    places = np.arange(len(cells)) - np.searchsorted(cells["row"], cells["row"])
    sizes = random.integers(1, _LARGEST_BASKET + 1, len(model.rows))
    chosen = cells[np.sort(order[places < sizes[cells["row"]]])]
    baskets = with_baskets(model, chosen, len(model.rows))
    cases = draw_cases(baskets, model, test, split.hidden, repeats=False, effort=1 / 2)
    weights = _fit(_scored(baskets, cases), cases, _BASKETS, split.share).weights
    weights["other"]["demand"] = max(weights["other"]["demand"], _LEAST_DEMAND)
    if "new" in weights:  # for an empty basket, no better than an average seller
        weights["new"]["one"] = min(own["one"] for own in weights.values())
    return weights


def _scored(model: Factorization, cases: Cases) -> Cells:
    cells = model.cells(cases.rows, cases.columns)
    return cells.paired(cells.pair or pair_signals(model, cases.rows, cases.columns))


def _fit(cells: Cells, cases: Cases, starts: Weights, share: float) -> _Fit:
    """Each group that the model has gets a regression of its own."""
    lacking = {*_LINKED, *OWN} - cells.pair.keys()
    if "activity" not in cells.row:  # no time
        lacking |= {"trend", "activity"}
    needs, total, weights = {"own": "times", "new": "kinship"}, 0.0, {}
    for group in (group for group in starts if needs.get(group) not in lacking):
        start = {name: x for name, x in starts[group].items() if name not in lacking}
        members = cases.groups[group]
        signals = [np.broadcast_to(SIGNALS[name](cells), len(members))[members] for name in start]
        loss, found = regress(
            np.column_stack(signals).astype(np.float64),
            cases.filled[members],
            cases.weights[members],
            share if group == "other" else 1.0,
            np.array(list(start.values())),
            np.array([_OF_LEVEL if name == "one" else _PRECISION for name in start]),
        )
        total, weights[group] = total + loss, dict(zip(start, found.tolist(), strict=True))
    return _Fit(total, weights)
