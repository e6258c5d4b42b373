"""Says why a column is recommended, from the parts that its score is the sum of."""

import collections
import dataclasses

import numpy as np

from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.past import OWN, Past
from trainer.model.scorer import Cells
from trainer.model.side import Features
from trainer.query.cells import pairs

Amounts = dict[str, float]

_SHOWN, _SHOWN_FEATURES = 3, 2
_LEAST = 0.005  # less would be shown as 0


def explain(model: Factorization, rows: np.ndarray, columns: np.ndarray) -> list[str]:
    """For each pair, its largest reasons in words, with what each adds to the score."""
    largest = (
        collections.Counter(own).most_common(_SHOWN) for own in amounts(model, rows, columns)
    )
    return ["; ".join(f"{text} ({x:+.2f})" for text, x in own if x >= _LEAST) for own in largest]


def amounts(model: Factorization, rows: np.ndarray, columns: np.ndarray) -> list[Amounts]:
    """They add up to the score, less that of an average column which the row has no tie to."""
    if not len(rows):
        return []
    cells = pairs(model, rows, columns, np.float64)
    steps = _steps(model, cells)
    found = []
    for at, (row, column) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
        own = {name: float(x[at]) for name, x in steps.items()}
        is_new = model.columns.frequencies[column] == 0
        times = round(np.expm1(cells.pair["times"][at])) if "times" in cells.pair else 0
        reasons = collections.defaultdict(float, _of_past(model, row, column, own))
        reasons["its features" if is_new else "popular"] += own["level"]
        reasons["its features" if is_new else "trending"] += own["trend"]
        had = {0: "its features", 1: "had once"}.get(times, f"had {times} times")
        reasons[had] += own["group"]
        found.append({text: x for text, x in reasons.items() if x})
    return found


def _steps(model: Factorization, cells: Cells) -> dict[str, np.ndarray]:
    """What the score gains as each thing in turn goes from its plain value to its true one.

    Within a group the score is a sum, so only the first step, into the group, depends on the order.
    """
    had = model.columns.frequencies > 0
    plain = {name: x[had].mean(dtype=float) for name, x in model.columns.numbers.items()}
    level = dict(cells.column)
    if "popularity" in level:
        level["demand"] = level["popularity"] + plain["demand"] - plain["popularity"]
    changes = {
        "group": {
            name: x for name, x in (*level.items(), *cells.pair.items()) if name in ("new", *OWN)
        },
        "level": level,
        "trend": cells.column,
        **{name: {name: cells.pair[name]} for name in model.links if name in cells.pair},
    }
    known = plain | {name: 0 * x for name, x in cells.pair.items()}
    # One mapping can stand for both, as a column's numbers and a pair's have different names.
    growing = dataclasses.replace(cells, products=0 * cells.products, column=known, pair=known)
    scores = [growing.score]
    for change in changes.values():
        known.update(change)
        scores.append(growing.score)
    return dict(zip([*changes, "match"], np.diff([*scores, cells.score], axis=0), strict=True))


def _of_past(model: Factorization, row: int, column: int, steps: Amounts) -> Amounts:
    """A link's amount is dealt out by what each past column adds to it, and θ·β by their β·β."""
    nothing = np.empty(0, int)
    past = model.past_of(np.array([row])) if model.seen else Past(1, nothing, nothing, {})
    factors, reasons = model.columns.factors, collections.defaultdict[str, float](float)
    likeness = np.maximum(factors[past.columns] @ factors[column], 0) * (past.columns != column)
    like = steps["match"] * _shares(likeness * past.numbers.get("weight", 1.0))
    if not like.any():
        traits = model.rows.features and _rarest(model.rows.features, row, row)
        reasons[f"rows with {traits}" if traits else "this row's taste"] = steps["match"]
    linked = {
        name: steps[name] * _shares(_leads(model, name, past, column))
        for name in model.links
        if name in steps
    }
    like, kin = like + linked.get("neighbours", 0), linked.get("kinship", 0 * like)
    for at in np.flatnonzero(like + kin).tolist():
        other, tie = past.columns[at], "goes"
        if model.columns.features and kin[at] > abs(like[at]):
            tie = f"shares {_rarest(model.columns.features, other, column)}"
        reasons[f"{tie} with {model.columns.label(other)}"] += float(like[at] + kin[at])
    return reasons


def _leads(model: Factorization, kind: str, past: Past, column: int) -> np.ndarray:
    """What each past column adds to the sum that a signal is the logarithm of."""
    links = model.links[kind]
    owners, places = ops.spans(links.starts, past.columns)
    ends = links.columns[places] == column
    strengths = np.bincount(owners[ends], links.weights[places[ends]], len(past.columns))
    return strengths * past.numbers["weight"]


def _shares(amounts: np.ndarray) -> np.ndarray:
    return amounts.astype(float) / max(amounts.sum(dtype=float), 1e-300)


def _rarest(features: Features, one: int, other: int) -> str:
    """Of the features that two keys share, those that the fewest others have too."""
    starts, entries = features.lists
    first, second = (entries[starts[key] : starts[key + 1]] for key in (one, other))
    both = np.intersect1d(first, second)
    both = both[features.holders[both] > 1]
    rarest = both[np.argsort(features.holders[both], kind="stable")[:_SHOWN_FEATURES]]
    return ", ".join(features.names[at] for at in rarest)
