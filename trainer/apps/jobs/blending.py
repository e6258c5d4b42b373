"""Finds how much each signal adds to μ: the weights that make a trial's test cells most probable."""

import dataclasses
import math

import numpy as np
import scipy.special

from trainer.data.cells import codes_of, make_cells
from trainer.data.sample import records_of
from trainer.evaluate.splits import Validation
from trainer.fit.signals.assembly import end_of, find_links, with_signals
from trainer.model.blend import Blend, Weights
from trainer.model.factorization import Factorization
from trainer.model.past import OWN, faded, relative
from trainer.model.scorer import SIGNALS, Cells
from trainer.query.baskets import with_baskets
from trainer.query.cells import grids, pair_signals, pairs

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

X = {
    "cells": 2**26,
    "draws": 200_000,
    "soft": 0.7,
    "reach": (1, 4, 16, 64),
    "logistic": 0,
    "rowpow": 0,
}
_MOST_PAST = 150_000
_LARGEST_BASKET = 5
# In horizons.
_TREND_HALF_LIVES = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 16)
_HALF_LIVES = (1, 4, 16)


def find_blend(model: Factorization, split: Validation, half_life: float | None) -> Factorization:
    """`model` has been trained on the split. The result has its signals, and their weights."""
    links, test = find_links(model), np.concatenate(list(split.test.parts()))
    blend = Blend(reach=dict.fromkeys(links, 1.0), horizon=split.horizon)
    half_lives = [half_life]
    if split.horizon:
        blend = dataclasses.replace(blend, trend_half_life=_trend_half_life(split))
        half_lives = [half_life] if half_life else [x * split.horizon for x in _HALF_LIVES]
    sample = _Sample(model, test, split)
    fits = [
        sample.fit(with_signals(model, dataclasses.replace(blend, half_life=x), links), _ROWS)
        for x in half_lives
    ]
    best = min(fits, key=lambda fit: fit.loss)
    blend = dataclasses.replace(best.blend, rows=best.weights)
    model = with_signals(model, blend, links)
    blend = dataclasses.replace(blend, baskets=_basket_weights(model, test, split))
    return dataclasses.replace(
        model, specification=dataclasses.replace(model.specification, blend=blend)
    )


def for_whole(blend: Blend, growth: float) -> Blend:
    """For a model of `growth` times the trial's cells, whose rows' biases are larger by its log."""
    rows = {
        group: own | {"one": own["one"] - (own["mu"] + own["row_bias"]) * math.log(growth)}
        for group, own in blend.rows.items()
    }
    return dataclasses.replace(blend, rows=rows)


def _trend_half_life(split: Validation) -> float:
    """The one whose faded sales best foretell each column's share of the test's events."""
    events, later = records_of(split.training), records_of(split.test)
    blend, width = Blend(now=end_of(events["time"])), split.training.shape[1]
    sales = np.bincount(later["column"], minlength=width) * (split.training.columns.frequencies > 0)

    def fit(half_life: float) -> float:
        demand = np.bincount(events["column"], faded(events, blend, half_life), width)
        shares = np.exp(relative(demand))
        return sales @ np.log(shares / shares.sum())

    return max((x * (split.horizon or 1) for x in reversed(_TREND_HALF_LIVES)), key=fit)


def _basket_weights(model: Factorization, test: np.ndarray, split: Validation) -> Weights:
    """A few of each row's columns, the freshest if there is time, stand for its basket."""
    cells, random = model.filled_cells(), np.random.default_rng(0)
    keys = random.random(len(cells)) - (model.past["just"] * 1e6 if split.horizon else 0)
    order = np.lexsort((keys, cells["row"]))
    places = np.arange(len(cells)) - np.searchsorted(cells["row"], cells["row"])
    sizes = random.integers(1, _LARGEST_BASKET + 1, len(model.rows))
    chosen = cells[np.sort(order[places < sizes[cells["row"]]])]
    baskets = with_baskets(model, chosen, len(model.rows))
    sample = _Sample(baskets, test, split, known=model)
    weights = sample.fit(baskets, _BASKETS, reaches=(1,)).weights
    weights["other"]["demand"] = max(weights["other"]["demand"], _LEAST_DEMAND)
    return weights


@dataclasses.dataclass(frozen=True)
class _Fit:
    loss: float
    weights: Weights
    blend: Blend


class _Sample:
    """All the test cells of some rows, and empty cells drawn where the score is high.

    Each stands for as many as the inverse of its chance, so sums over them are those of the rows.
    """

    def __init__(
        self,
        model: Factorization,
        test: np.ndarray,
        split: Validation,
        known: Factorization | None = None,
    ) -> None:
        known, random = known or model, np.random.default_rng(0)
        is_had = known.columns.frequencies > 0
        rows = random.permutation(np.flatnonzero(known.rows.frequencies))
        affordable = np.searchsorted(np.cumsum(model.rows.frequencies[rows]), _MOST_PAST)
        rows = np.sort(rows[: 1 + min(affordable, X["cells"] // len(model.columns))])
        test = test[np.isin(test["row"], rows)]
        each = max(X["draws"] / len(rows), 1)
        drawn = []
        for own, cells in grids(_plain(model), rows, own=False):
            rough = cells.products + cells.column["bias"]
            chances = np.exp(np.float32(X["soft"]) * (rough - rough.max(axis=1, keepdims=True)))
            chances *= (each / chances.sum(axis=1, keepdims=True)).astype(np.float32)
            chances[:, split.hidden] += min(1, each / 2 / max(1, split.hidden.sum()))
            i, j = np.divmod(
                np.flatnonzero(random.random(chances.shape, np.float32) < chances), len(is_had)
            )
            drawn.append(make_cells(own[i], j, 1 / np.minimum(chances[i, j], 1)))
        seen = known.filled_cells()
        seen = seen[np.isin(seen["row"], rows)]
        whole = np.concatenate([test, seen])
        whole["value"] = 1
        cells = np.concatenate([whole, *drawn])
        cells = cells[np.unique(codes_of(cells), return_index=True)[1]]
        is_seen = np.isin(codes_of(cells), codes_of(seen))
        is_judged = (is_had | split.hidden)[cells["column"]]
        if known is not model or not split.horizon:
            is_judged &= ~is_seen
        self._cells, is_seen = cells[is_judged], is_seen[is_judged]
        self._filled = np.isin(codes_of(self._cells), codes_of(test))
        is_new = split.hidden[self._cells["column"]]
        self._groups = {"other": ~is_new & ~is_seen, "own": is_seen, "new": is_new}
        self._shares = {"other": split.share, "own": 1.0, "new": 1.0}
        self._cells["value"] *= known.rows.frequencies[self._cells["row"]] ** -X[
            "rowpow"
        ] / np.mean(known.rows.frequencies[test["row"]] ** -X["rowpow"])

    def fit(self, model: Factorization, starts: Weights, reaches: tuple[float, ...] = ()) -> _Fit:
        cells, blend = (
            pairs(_plain(model), self._cells["row"], self._cells["column"]),
            model.specification.blend,
        )
        cells = cells.paired(pair_signals(model, self._cells["row"], self._cells["column"]))
        sums = {name: np.expm1(cells.pair[name]) for name in model.links}
        reach = dict(blend.reach)

        def at(own: dict[str, float]) -> Cells:
            return cells.paired(
                {**cells.pair, **{n: np.log1p(x * sums[n]) for n, x in own.items()}}
            )

        if not reaches:
            for name in model.links:
                group = "new" if name == "kinship" else "other"
                linked = sums[name][self._filled & (sums[name] > 0)]
                typical = float(np.median(linked)) if len(linked) else 1.0
                options = [reach | {name: x / typical} for x in X["reach"]]
                reach = min(
                    options, key=lambda own: self._solve(at(own), starts[group], group, blend)[0]
                )
            cells = at(reach)
        groups = {"other", *["own"] * ("times" in cells.pair), *["new"] * ("kinship" in cells.pair)}
        fits = {
            group: self._solve(cells, starts[group], group, blend)
            for group in starts
            if group in groups
        }
        weights = {group: own for group, (_, own) in fits.items()}
        return _Fit(
            sum(loss for loss, _ in fits.values()), weights, dataclasses.replace(blend, reach=reach)
        )

    def _solve(
        self, cells: Cells, start: dict[str, float], group: str, blend: Blend
    ) -> tuple[float, dict[str, float]]:
        lacking = set() if blend.horizon else {"trend", "activity"}
        start = {
            n: x
            for n, x in start.items()
            if n not in lacking | (_LINKED.keys() - cells.pair.keys())
        }
        members = self._groups[group]
        design = np.column_stack(
            [np.broadcast_to(SIGNALS[name](cells), len(members))[members] for name in start]
        ).astype(np.float64)
        precisions = np.array([_OF_LEVEL if name == "one" else _PRECISION for name in start])
        loss, found = _regress(
            design,
            self._filled[members],
            self._cells["value"][members],
            self._shares[group],
            np.array(list(start.values())),
            precisions,
        )
        return loss, dict(zip(start, found.tolist(), strict=True))


def _plain(model: Factorization) -> Factorization:
    own = dataclasses.replace(model.specification, blend=Blend())
    return dataclasses.replace(model, specification=own)


def _regress(
    design: np.ndarray,
    filled: np.ndarray,
    counts: np.ndarray,
    share: float,
    start: np.ndarray,
    precisions: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Fisher scoring for a score that is a log rate: a cell is filled with the chance 1 - exp(-rate).

    A cell that training saw as empty is then a test cell with the odds `share (exp(rate) - 1)`.
    """

    def at(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        rates = np.exp(np.clip(design @ weights, -30, 5))
        chances = -np.expm1(-rates)
        log_odds, slopes = math.log(share) + rates + np.log(chances), rates / chances
        if X["logistic"]:
            log_odds, slopes = math.log(share) + np.log(rates), 1 + 0 * rates
        expected = scipy.special.expit(log_odds)
        loss = counts @ (np.logaddexp(0, log_odds) - filled * log_odds)
        loss += precisions @ (weights - start) ** 2 / 2
        gradient = design.T @ (counts * slopes * (expected - filled)) + precisions * (
            weights - start
        )
        curvatures = counts * slopes**2 * expected * (1 - expected)
        return loss, gradient, (design.T * curvatures) @ design + np.diag(precisions)

    weights = start.copy()
    if filled.any():
        weights[0] += math.log(counts @ filled / share) - scipy.special.logsumexp(
            design @ start, b=counts
        )
    loss, gradient, information = at(weights)
    step = np.linalg.solve(information, gradient)
    for _ in range(50):
        if step @ gradient < 0.01:
            break
        if (tried := at(weights - step))[0] < loss:
            weights, (loss, gradient, information) = weights - step, tried
            step = np.linalg.solve(information, gradient)
        else:
            step /= 2
    return loss, weights
