"""Says why a column is likely to come next, by tracing its score to the visitor's events."""

import collections
from collections.abc import Mapping

import numpy as np

from trainer.model.factorization import Factorization
from trainer.recommend import reasons
from trainer.recommend.order.context import Context
from trainer.recommend.order.signals import MATCH, SAME, SIGNALS
from trainer.recommend.order.stored import Transitions, learned_by
from trainer.recommend.reasons import Reasons

# How a past column is tied to the recommended one, by the kind of link that joins them.
_FOLLOWS = ("next", "chain", "after", "later")
_RESEMBLES = ("kinship", "new_kinship")


def trace_reasons(
    model: Factorization,
    context: Context,
    columns: np.ndarray,
    gains: Mapping[str, np.ndarray],
) -> list[Reasons]:
    """What a visitor's events add to each of `[n]` columns.

    With a column's `LevelReasons` that is its score, less that of an average column which the
    visitor has no tie to.

    Args:
        gains: the `[n]` parts of the scores: by signal of links, and under `SAME` and `MATCH`.
    """
    transitions, _ = learned_by(model)
    past, places = np.unique_inverse(context.columns)
    by_column = {name: np.bincount(places, each) for name, each in context.weights.items()}

    cosines = transitions.targets[columns] @ transitions.sources[past].T
    likeness = (np.maximum(cosines, 0) + 1e-9) * by_column["recent"]
    amounts = reasons.shared_out(gains[MATCH], likeness)
    follows, by_features = np.zeros(amounts.shape, bool), np.zeros(amounts.shape)
    for name in gains.keys() & SIGNALS.keys():
        weighing, kind, _ = SIGNALS[name]
        links = reasons.link_weights(transitions.links[kind], past, columns) * by_column[weighing]
        shares = reasons.shared_out(gains[name], links)
        amounts += shares
        if kind in _FOLLOWS:
            follows |= links > 0
        if kind in _RESEMBLES:
            by_features += shares

    found = []
    for index, column in enumerate(columns.tolist()):
        named: Reasons = collections.defaultdict(float)
        is_own = past == column
        if is_own.any():
            text = reasons.group_text(round(by_column["whole past"][is_own][0]))
            named[text] += float(gains[SAME][index] + amounts[index, is_own][0])

        order = np.argsort(-amounts[index], kind="stable")
        order = order[~is_own[order]]
        for place in order[: reasons.SHOWN_REASONS].tolist():
            tie = "follows" if follows[index, place] else "goes with"
            is_by_features = by_features[index, place] > amounts[index, place] / 2
            if model.columns.features and (is_by_features or _is_new(transitions, column)):
                shared = reasons.rarest_shared(model.columns.features, past[place], column)
                tie = f"shares {shared} with" if shared else tie
            named[f"{tie} {model.columns.label(past[place])}"] += float(amounts[index, place])
        named[reasons.REST] = float(amounts[index, order[reasons.SHOWN_REASONS :]].sum())
        found.append(named)
    return found


class LevelReasons:
    """What a column gains by selling well, and by selling better of late than that would imply."""

    def __init__(self, model: Factorization, transitions: Transitions) -> None:
        self._transitions = transitions
        has_cells = model.columns.frequencies > 0
        levels = {name: level[has_cells] for name, level in transitions.levels.items()}
        self._means = {name: level.mean() for name, level in levels.items()}
        centred = levels["popularity"] - self._means["popularity"]
        variation = max(centred @ centred, 1e-9)
        # The slope of each level's regression on popularity.
        self._slopes = {name: centred @ level / variation for name, level in levels.items()}

    def of(self, column: int, weights: Mapping[str, float]) -> Reasons:
        """One column's reasons, under these weights of the levels."""
        levels = self._transitions.levels
        excess = levels["popularity"][column] - self._means["popularity"]
        named: Reasons = collections.defaultdict(float)
        for name, level in levels.items():
            gain = weights[name] * (level[column] - self._means[name])
            expected = weights[name] * self._slopes[name] * excess
            if _is_new(self._transitions, column):
                named["its features"] += float(gain)
            elif name in ("popularity", "new"):
                named["popular"] += float(gain)
            else:
                named["popular"] += float(expected)
                named["trending"] += float(gain - expected)
        return named


def _is_new(transitions: Transitions, column: int) -> bool:
    return "new" in transitions.levels and bool(transitions.levels["new"][column])
