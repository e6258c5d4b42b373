"""Says why a column is recommended, from the parts that its score is the sum of."""

import collections
import dataclasses

import numpy as np

from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells, NamedParameters
from trainer.model.side import Features
from trainer.recommend.signals.past import REPEAT_SIGNALS, Past
from trainer.recommend.signals.stored import Links, links_of

Reasons = dict[str, float]
"""Each reason in words, with what it adds to a cell's score."""

SHOWN_REASONS = 3
REST = "the rest of its past"
"""The reason that sums those too small to name. It is never shown."""

_SHOWN_FEATURES = 2
# A smaller amount would be shown as 0.
_LEAST_SHOWN = 0.005
# The values that decide which group's weights score a cell.
_GROUP_SIGNALS = ("new", *REPEAT_SIGNALS)


def in_words(reasons: Reasons) -> str:
    """A cell's largest reasons, with what each adds to its score."""
    named = {text: amount for text, amount in reasons.items() if text != REST}
    largest = collections.Counter(named).most_common(SHOWN_REASONS)
    shown = [f"{text} ({amount:+.2f})" for text, amount in largest if amount >= _LEAST_SHOWN]
    return "; ".join(shown)


def average_column(model: Factorization, parameters: NamedParameters) -> dict[str, float]:
    """The mean of each of the columns' `parameters`, over those that some row has had."""
    has_cells = model.columns.frequencies > 0
    return {name: array[has_cells].mean(dtype=float) for name, array in parameters.items()}


def all_reasons(
    model: Factorization,
    row: int | None,
    past: Past,
    columns: np.ndarray,
    cells: Cells,
    averages: dict[str, float],
) -> list[Reasons]:
    """Every reason of each of a visitor's `[n]` columns.

    A cell's reasons add up to its score, less that of an average column which the visitor has no
    tie to.

    Args:
        row, past: the visitor's position, or `None` for a basket, and what they have had.
        columns, cells: the columns' positions, and their cells with the visitor.
        averages: the `average_column`.
    """
    gains = _score_gains(model, cells, averages)
    found = _reasons_in_past(model, row, past, columns, gains)
    for index, reasons in enumerate(found):
        is_new = model.columns.frequencies[columns[index]] == 0
        times = round(np.expm1(cells.pair["times"][index])) if "times" in cells.pair else 0
        texts = {
            "level": "its features" if is_new else "popular",
            "trend": "its features" if is_new else "trending",
            "group": group_text(times),
        }
        for step, text in texts.items():
            reasons[text] = reasons.get(text, 0.0) + float(gains[step][index])
    return [{text: amount for text, amount in reasons.items() if amount} for reasons in found]


def group_text(times: int) -> str:
    """A column that the row has never had is in a group apart only if it is new."""
    if times == 0:
        return "its features"
    return "had once" if times == 1 else f"had {times} times"


def _score_gains(
    model: Factorization, cells: Cells, averages: dict[str, float]
) -> dict[str, np.ndarray]:
    """What `[n]` scores gain as each thing in turn goes from its average value to its true one.

    Within a group the score is a sum, so only the first step, into the group, depends on the order.

    Returns:
        The `[n]` gains of `group`, `level`, `trend`, each kind of link, and `match`, which is θ·β.
    """
    without_trend = dict(cells.column)
    if "sales" in without_trend:  # a trend is against all the column's events, and not its rows
        without_trend["demand"] = without_trend["sales"] + averages["demand"] - averages["sales"]

    # One mapping can hold a column's values and a pair's, as they have different names.
    true_values = {**cells.column, **cells.pair}
    steps = {
        "group": {name: true_values[name] for name in _GROUP_SIGNALS if name in true_values},
        "level": without_trend,
        "trend": cells.column,
    }
    for kind in links_of(model):
        if kind in cells.pair:
            steps[kind] = {kind: cells.pair[kind]}

    def score_with(values: NamedParameters) -> np.ndarray:
        no_match = 0 * cells.products
        return dataclasses.replace(cells, products=no_match, column=values, pair=values).score

    values = averages | {name: 0 * signal for name, signal in cells.pair.items()}
    score = score_with(values)
    gains = {}
    for step, changes in steps.items():
        values.update(changes)
        next_score = score_with(values)
        gains[step] = next_score - score
        score = next_score
    gains["match"] = cells.score - score
    return gains


def _reasons_in_past(
    model: Factorization,
    row: int | None,
    past: Past,
    columns: np.ndarray,
    gains: dict[str, np.ndarray],
) -> list[Reasons]:
    """Traces the gains of θ·β and of the links, for one row's `[n]` columns, to its past columns.

    A link's gain is shared out by what each past column adds to it, and that of θ·β by their β·β.
    """
    weights = past.parameters.get("weight", 1.0)
    factors = model.columns.factors
    likeness = np.maximum(factors[columns] @ factors[past.columns].T, 0) * weights
    likeness *= past.columns != columns[:, None]

    def through_links(kind: str) -> np.ndarray:
        if kind not in gains:
            return np.zeros(likeness.shape)
        links = link_weights(links_of(model)[kind], past.columns, columns)
        return shared_out(gains[kind], links * weights)

    by_use = shared_out(gains["match"], likeness) + through_links("neighbours")
    by_features = through_links("kinship")

    found = []
    for index, column in enumerate(columns):
        reasons = _name_past_columns(model, column, past, by_use[index], by_features[index])
        if not likeness[index].any():  # no past column has taken a share of θ·β
            reasons = {_taste_text(model, row): gains["match"][index]} | reasons
        found.append(reasons)
    return found


def _name_past_columns(
    model: Factorization, column: int, past: Past, by_use: np.ndarray, by_features: np.ndarray
) -> Reasons:
    """Names the past columns that add the most to a column's score, and sums the others.

    Args:
        by_use, by_features: `[past]`, what each adds through shared rows and shared features.
    """
    amounts = by_use + by_features
    order = np.argsort(-amounts, kind="stable")
    reasons: Reasons = collections.defaultdict(float)
    for place in order[:SHOWN_REASONS].tolist():
        past_column = past.columns[place]
        tie = "goes"
        if model.columns.features and by_features[place] > abs(by_use[place]):
            tie = f"shares {rarest_shared(model.columns.features, past_column, column)}"
        reasons[f"{tie} with {model.columns.label(past_column)}"] += float(amounts[place])
    reasons[REST] = float(amounts[order[SHOWN_REASONS:]].sum())
    return reasons


def _taste_text(model: Factorization, row: int | None) -> str:
    features = model.rows.features
    traits = rarest_shared(features, row, row) if features and row is not None else ""
    return f"rows with {traits}" if traits else "this row's taste"


def link_weights(links: Links, past: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`[columns, past]`: the weight of the link from each `past` column to each of `columns`."""
    distinct, order = np.unique_inverse(columns)
    slots = np.full(len(links.starts) - 1, len(distinct))  # the last slot takes all other links
    slots[distinct] = np.arange(len(distinct))
    sources, places = ops.spans(links.starts, past)
    shape = len(distinct) + 1, len(past)
    by_slot = ops.spread(slots[links.columns[places]], sources, links.weights[places], shape)
    return by_slot[order]


def shared_out(amounts: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """Divides each of `[n]` amounts in proportion to its `[n, past]` claims."""
    claims = claims.astype(float)
    totals = np.maximum(claims.sum(axis=1, keepdims=True), 1e-300)
    return amounts[:, None] * claims / totals


def rarest_shared(features: Features, first: int, second: int) -> str:
    """Names the features that two keys share, and that the fewest other keys have."""
    starts, entries = features.lists
    of_first = entries[starts[first] : starts[first + 1]]
    of_second = entries[starts[second] : starts[second + 1]]
    shared = np.intersect1d(of_first, of_second)
    shared = shared[features.holders[shared] > 1]
    rarest = shared[np.argsort(features.holders[shared], kind="stable")[:_SHOWN_FEATURES]]
    return ", ".join(features.names[feature] for feature in rarest)
