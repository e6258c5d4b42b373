"""Finds how much each signal adds to μ: the weights that make a trial's test most probable."""

import dataclasses
import math

import numpy as np

from trainer.counting.cells import end_of
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells
from trainer.recommend.baskets import with_baskets
from trainer.recommend.signals.blend import Blend, Weights, blend_of, with_blend
from trainer.recommend.signals.compute import find_links, with_signals
from trainer.recommend.signals.past import REPEAT_SIGNALS, faded, log_shares
from trainer.recommend.signals.scorer import SIGNALS, pair_signals
from trainer.recommend.signals.stored import Links, past_values
from trainer.recommend.tuning.cases import Cases, basket_cases, row_cases
from trainer.recommend.tuning.regression import regress
from trainer.recommend.tuning.splits import Validation

# Where the weights start, and stay if there are few test cells. A model has only some of these.
_OF_ROW = {"one": 0.0, "row_bias": 0.0, "breadth": 0.0, "activity": 0.0, "mu": 1.0, "match": 0.0}
_OF_COLUMN = {"column_bias": 0.0, "popularity": 0.0, "trend": 1.0}
_OF_LINKS = {"neighbours": 0.5, "kinship": 1.0}
_OF_REPEATS = dict.fromkeys(REPEAT_SIGNALS, 0.3)
_ROW_PRIOR: Weights = {
    "other": _OF_ROW | _OF_COLUMN | _OF_LINKS,
    "own": _OF_ROW | _OF_COLUMN | _OF_LINKS | _OF_REPEATS,
    "new": _OF_ROW | {"kinship": 1.0},
}
_BASKET_PRIOR: Weights = {
    "other": {"one": 0.0, "demand": 1.0, "match": 0.5} | _OF_LINKS,
    "new": {"one": 0.0, "match": 0.5, "kinship": 1.0},
}
# The precision of the prior about those. The intercept, `one`, is left to the data.
_PRECISION = 4.0
_INTERCEPT_PRECISION = 0.01
# A group has weights of its own only in a model that has this signal.
_SIGNAL_OF_GROUP = {"own": "times", "new": "kinship"}

# The half-lives that are tried, in horizons.
_TREND_HALF_LIVES = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 16)
_HALF_LIVES = (1, 4, 16)
# The multiples of `_even_reach` that are tried beside it.
_REACH_FACTORS = (1 / 4, 4)

# The baskets that the weights are fitted to have from 1 to this many columns.
_LARGEST_BASKET = 5
# The least weight of a basket's `demand`, so that an empty basket gets the best sellers.
_LEAST_DEMAND = 0.05

# `with_unsold` starts from this many unsold columns that fare as well as the hidden ones.
_PSEUDOCOLUMNS = 5
# It lowers the rate of new columns by at most this factor.
_LEAST_UNSOLD_RATIO = 1 / 8


@dataclasses.dataclass(frozen=True)
class _Fit:
    """The best `weights` for the signals of some `cells`, and their loss."""

    cells: Cells
    weights: Weights
    loss: float


def find_blend(model: Factorization, split: Validation, half_life: float | None) -> Factorization:
    """Gives a model its signals, and the blend of them that best predicts the split's test.

    Args:
        model: has been trained on `split.training`.
        half_life: that of a row's past in days, or `None` to choose it.
    """
    links = find_links(model)
    blends = _candidate_blends(model, links, split, half_life)
    candidates = [with_signals(model, blend, links) for blend in blends]
    cases = row_cases(candidates[0], split)
    fits = [_fit(_cells_of(each, cases), cases, _ROW_PRIOR, split.share) for each in candidates]
    best = min(range(len(fits)), key=lambda index: fits[index].loss)

    blend = blend_of(candidates[best])
    reach, fit = _choose_reach(blend.reach, fits[best], cases, split.share)
    blend = dataclasses.replace(blend, reach=reach)
    model = with_signals(candidates[best], blend, links)

    baskets = _basket_weights(model, split)
    return with_blend(model, dataclasses.replace(blend, rows=fit.weights, baskets=baskets))


def with_unsold(blend: Blend, split: Validation, only_listed: float) -> Blend:
    """Lowers the scores of new columns, as a catalogue's unsold columns may be new or dead.

    The hidden columns, to which those scores were fitted, were all on sale. A log shows how the
    columns fare that had sold nothing before the test, and the level is lowered to theirs.

    Args:
        only_listed: the number of further unsold columns, which are only in the catalogue.
    """
    if not (split.horizon and "new" in blend.rows and split.hidden.any()):
        return blend
    sales = split.test.columns.frequencies
    was_unsold = (split.training.columns.frequencies == 0) & ~split.hidden
    in_hidden_columns = sales[was_unsold].sum() / max(sales[split.hidden].mean(), 1e-9)
    unsold_count = was_unsold.sum() + only_listed
    ratio = (in_hidden_columns + _PSEUDOCOLUMNS) / (unsold_count + _PSEUDOCOLUMNS)
    shift = math.log(np.clip(ratio, _LEAST_UNSOLD_RATIO, 1))

    def lowered(weights: Weights) -> Weights:
        return weights | {"new": _shifted(weights["new"], shift)}

    return dataclasses.replace(blend, rows=lowered(blend.rows), baskets=lowered(blend.baskets))


def for_whole(blend: Blend, growth: float) -> Blend:
    """The blend for a model of `growth` times the trial's cells.

    That model's row biases are larger by the logarithm of `growth`, so the intercepts make up for
    it.
    """
    rows = {}
    for group, weights in blend.rows.items():
        weight_of_bias = weights["mu"] + weights["row_bias"]
        rows[group] = _shifted(weights, -weight_of_bias * math.log(growth))
    return dataclasses.replace(blend, rows=rows)


def _shifted(weights: dict[str, float], shift: float) -> dict[str, float]:
    """One group's weights, with `shift` added to the intercept."""
    return weights | {"one": weights["one"] + shift}


def _candidate_blends(
    model: Factorization, links: dict[str, Links], split: Validation, half_life: float | None
) -> list[Blend]:
    """A blend without weights for each half-life that is to be tried."""
    reach = {kind: _even_reach(model, links[kind]) for kind in links}
    blend = Blend(reach=reach, half_life=half_life, horizon=split.horizon)
    if not split.horizon:
        return [blend]
    blend = dataclasses.replace(blend, trend_half_life=_trend_half_life(split, split.horizon))
    if half_life:
        return [blend]
    half_lives = [horizons * split.horizon for horizons in _HALF_LIVES]
    return [dataclasses.replace(blend, half_life=days) for days in half_lives]


def _even_reach(model: Factorization, links: Links) -> float:
    """The factor that makes the links sum to about 1, for a typical row and an average column."""
    running_totals = np.append(0, np.cumsum(links.weights, dtype=float))
    totals = np.diff(running_totals[links.starts])
    mean_total = np.average(totals, weights=model.columns.frequencies)
    if not mean_total:
        return 1
    row_sizes = model.rows.frequencies
    typical_size = np.median(row_sizes[row_sizes > 0])
    return float(len(totals) / mean_total / typical_size**0.5)


def _trend_half_life(split: Validation, horizon: float) -> float:
    """The half-life whose faded sales best predict each column's share of the test's events."""
    events = split.training.records()
    at_end = Blend(now=end_of(events["time"]))
    width = split.training.shape[1]
    later_sales = np.bincount(split.test.records()["column"], minlength=width)
    later_sales *= split.training.columns.frequencies > 0

    def log_likelihood(half_life: float) -> float:
        demand = np.bincount(events["column"], faded(events, at_end, half_life), width)
        shares = np.exp(log_shares(demand))
        return later_sales @ np.log(shares / shares.sum())

    longest_first = [horizons * horizon for horizons in reversed(_TREND_HALF_LIVES)]
    return max(longest_first, key=log_likelihood)


def _choose_reach(
    even_reach: dict[str, float], best: _Fit, cases: Cases, share: float
) -> tuple[dict[str, float], _Fit]:
    """Tries other reaches for each kind of link in turn, from the `best` fit at the even ones."""
    reach = dict(even_reach)
    for kind in even_reach:
        cells = best.cells
        link_sums = np.expm1(cells.pair[kind])
        for factor in _REACH_FACTORS:
            rescaled = cells.paired({**cells.pair, kind: np.log1p(factor * link_sums)})
            fit = _fit(rescaled, cases, _ROW_PRIOR, share)
            if fit.loss < best.loss:
                best = fit
                reach[kind] = even_reach[kind] * factor
    return reach, best


def _basket_weights(model: Factorization, split: Validation) -> Weights:
    """The weights with which a basket from each row best predicts that row's test cells."""
    baskets = with_baskets(model, _draw_baskets(model, split), len(model.rows))
    cases = basket_cases(baskets, model, split)
    weights = _fit(_cells_of(baskets, cases), cases, _BASKET_PRIOR, split.share).weights
    weights["other"]["demand"] = max(weights["other"]["demand"], _LEAST_DEMAND)
    if "new" in weights:  # for an empty basket, no better than an average seller
        weights["new"]["one"] = min(weights["new"]["one"], weights["other"]["one"])
    return weights


def _draw_baskets(model: Factorization, split: Validation) -> np.ndarray:
    """A few of each row's cells: the freshest in a log, and else random ones."""
    random = np.random.default_rng(0)
    cells = model.filled_cells()
    rows = cells["row"]
    sort_keys = random.random(len(cells))
    if split.horizon:
        sort_keys -= past_values(model)["just"] * 1e6
    order = np.lexsort((sort_keys, rows))
    place_in_row = np.arange(len(cells)) - np.searchsorted(rows, rows)
    sizes = random.integers(1, _LARGEST_BASKET + 1, len(model.rows))
    chosen = order[place_in_row < sizes[rows]]
    return cells[np.sort(chosen)]


def _cells_of(model: Factorization, cases: Cases) -> Cells:
    """The cases with all their signals, also if the model has no weights for them yet."""
    cells = model.cells(cases.rows, cases.columns)
    return cells.paired(cells.pair or pair_signals(model, cases.rows, cases.columns))


def _fit(cells: Cells, cases: Cases, prior: Weights, share: float) -> _Fit:
    """Runs one regression for each group that the model has, on the signals that it has."""
    missing = {*_OF_LINKS, *REPEAT_SIGNALS} - cells.pair.keys()
    if "activity" not in cells.row:  # the table has no times
        missing |= {"trend", "activity"}

    weights: Weights = {}
    total_loss = 0.0
    for group, means in prior.items():
        if _SIGNAL_OF_GROUP.get(group) in missing:
            continue
        names = [name for name in means if name not in missing]
        members = cases.groups[group]
        signals = [np.broadcast_to(SIGNALS[name](cells), len(members))[members] for name in names]
        precisions = [_INTERCEPT_PRECISION if name == "one" else _PRECISION for name in names]
        loss, fitted = regress(
            design=np.column_stack(signals).astype(np.float64),
            filled=cases.filled[members],
            case_weights=cases.weights[members],
            share=share if group == "other" else 1.0,
            prior_means=np.array([means[name] for name in names]),
            prior_precisions=np.array(precisions),
        )
        weights[group] = dict(zip(names, fitted.tolist(), strict=True))
        total_loss += loss
    return _Fit(cells, weights, total_loss)
