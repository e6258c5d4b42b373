"""Says why a column is recommended, from the parts that its score is the sum of."""

import collections
import dataclasses
from collections.abc import Iterator

import numpy as np

from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells
from trainer.model.side import Features
from trainer.recommend.signals.past import OWN, Past, links_of, past_of

Amounts = dict[str, float]

_SHOWN, _SHOWN_FEATURES = 3, 2
_REST = "the rest of its past"
_LEAST = 0.005  # less would be shown as 0


def explain(model: Factorization, rows: np.ndarray, columns: np.ndarray) -> list[str]:
    """For each pair, its largest reasons in words, with what each adds to the score."""
    found = []
    for own in amounts(model, rows, columns):
        own.pop(_REST, None)
        largest = collections.Counter(own).most_common(_SHOWN)
        found.append("; ".join(f"{text} ({x:+.2f})" for text, x in largest if x >= _LEAST))
    return found


def amounts(model: Factorization, rows: np.ndarray, columns: np.ndarray) -> list[Amounts]:
    """They add up to the score, less that of an average column which the row has no tie to."""
    if not len(rows):
        return []
    cells = model.cells(rows, columns, np.float64)
    steps = _steps(model, cells)
    of_past: list[Amounts] = []
    for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows)) + 1):
        of_past += _of_past(
            model, rows[run[0]], columns[run], {n: x[run] for n, x in steps.items()}
        )
    found = []
    for at, column in enumerate(columns.tolist()):
        own = {name: float(x[at]) for name, x in steps.items()}
        is_new = model.columns.frequencies[column] == 0
        times = round(np.expm1(cells.pair["times"][at])) if "times" in cells.pair else 0
        reasons = collections.defaultdict(float, of_past[at])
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
    if "sales" in level:  # a trend is against all the column's events, and not its rows
        level["demand"] = level["sales"] + plain["demand"] - plain["sales"]
    changes = {
        "group": {
            name: x for name, x in (*level.items(), *cells.pair.items()) if name in ("new", *OWN)
        },
        "level": level,
        "trend": cells.column,
        **{name: {name: cells.pair[name]} for name in links_of(model) if name in cells.pair},
    }
    known = plain | {name: 0 * x for name, x in cells.pair.items()}
    # One mapping can stand for both, as a column's numbers and a pair's have different names.
    growing = dataclasses.replace(cells, products=0 * cells.products, column=known, pair=known)
    scores = [growing.score]
    for change in changes.values():
        known.update(change)
        scores.append(growing.score)
    return dict(zip([*changes, "match"], np.diff([*scores, cells.score], axis=0), strict=True))


def _of_past(
    model: Factorization, row: int, columns: np.ndarray, steps: dict[str, np.ndarray]
) -> Iterator[Amounts]:
    """A link's amount is dealt out by what each past column adds to it, and θ·β by their β·β."""
    nothing = np.empty(0, int)
    past = past_of(model, np.array([row])) if model.seen else Past(1, nothing, nothing, {})
    factors, weights = model.columns.factors, past.numbers.get("weight", 1.0)
    likeness = np.maximum(factors[columns] @ factors[past.columns].T, 0) * weights
    likeness *= past.columns != columns[:, None]
    linked = {
        name: _dealt(steps[name], _leads(model, name, past, columns) * weights)
        for name in links_of(model).keys() & steps.keys()
    }
    likes = _dealt(steps["match"], likeness) + linked.get("neighbours", 0)
    kins = linked.get("kinship", 0 * likes)
    for at, (column, like, kin) in enumerate(zip(columns, likes, kins, strict=True)):
        reasons, both = collections.defaultdict[str, float](float), like + kin
        if not likeness[at].any():
            traits = model.rows.features and _rarest(model.rows.features, row, row)
            reasons[f"rows with {traits}" if traits else "this row's taste"] = steps["match"][at]
        order = np.argsort(-both, kind="stable")
        for place in order[:_SHOWN].tolist():
            other, tie = past.columns[place], "goes"
            if model.columns.features and kin[place] > abs(like[place]):
                tie = f"shares {_rarest(model.columns.features, other, column)}"
            reasons[f"{tie} with {model.columns.label(other)}"] += float(both[place])
        yield reasons | {_REST: float(both[order[_SHOWN:]].sum())}


def _leads(model: Factorization, kind: str, past: Past, columns: np.ndarray) -> np.ndarray:
    """`[columns, past]`: the links from each past column."""
    links, (distinct, order) = links_of(model)[kind], np.unique_inverse(columns)
    slots = np.full(len(model.columns), len(distinct))  # the last takes all other links
    slots[distinct] = np.arange(len(distinct))
    owners, places = ops.spans(links.starts, past.columns)
    cells = slots[links.columns[places]], owners
    return ops.spread(*cells, links.weights[places], (len(distinct) + 1, len(past.columns)))[order]


def _dealt(amounts: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """Each of `[n]` amounts, in proportion to its `[n, past]` claims."""
    claims = claims.astype(float)
    return amounts[:, None] * claims / np.maximum(claims.sum(axis=1, keepdims=True), 1e-300)


def _rarest(features: Features, one: int, other: int) -> str:
    """Of the features that two keys share, those that the fewest others have too."""
    starts, entries = features.lists
    first, second = (entries[starts[key] : starts[key + 1]] for key in (one, other))
    both = np.intersect1d(first, second)
    both = both[features.holders[both] > 1]
    rarest = both[np.argsort(features.holders[both], kind="stable")[:_SHOWN_FEATURES]]
    return ", ".join(features.names[at] for at in rarest)
