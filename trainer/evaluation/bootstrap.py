"""Says whether a model leads its baselines, by a paired bootstrap of the test."""

from typing import Any, NamedTuple

import numpy as np

FEWEST_GROUPS = 20
"""With fewer rows or queries, a bootstrap's interval is too narrow to judge by."""

# The number of resamples, and the quantiles of them that an interval spans.
_RESAMPLES = 1000
_TAILS = (0.025, 0.975)


class Result(NamedTuple):
    """A method's `[cases]` NDCG, its `figures` by name, and a baseline's chosen `settings`."""

    ndcg: np.ndarray
    figures: dict[str, float]
    settings: dict[str, Any] | None = None


def with_intervals(results: dict[str, Result], groups: np.ndarray) -> dict[str, dict[str, Any]]:
    """Each method's figures with the `interval` of its NDCG, and the model's `lead` over it.

    Args:
        results: those of the `model`, and then of the baselines.
        groups: `[cases]`, the row or query of each, counted from 0. Whole groups are drawn.
    """
    resampled = _resampled_ndcg(results, groups)
    lines: dict[str, dict[str, Any]] = {}
    for name, (ndcg, figures, settings) in results.items():
        lines[name] = {**figures, "interval": _interval(resampled[name])}
        if name != "model":
            lines[name]["lead"] = float((results["model"].ndcg - ndcg).mean())
            lines[name]["lead_interval"] = _interval(resampled["model"] - resampled[name])
        if settings is not None:
            lines[name]["settings"] = settings
    return lines


def verdict(lines: dict[str, dict[str, Any]], subject: str, metric: str, digits: int = 3) -> str:
    """A sentence on the lead over the best baseline.

    Args:
        lines: what `with_intervals` gave.
        subject, metric: what the sentence calls the model, and the NDCG.
        digits: the decimal places of its numbers.
    """
    best = min(lines.keys() - {"model"}, key=lambda name: (lines[name]["lead"], name))
    lead = lines[best]["lead"]
    lower, upper = lines[best]["lead_interval"]
    gap = f"its {metric} differs by {lead:+.{digits}f} [{lower:+.{digits}f}, {upper:+.{digits}f}]"
    if lower > 0:
        return f"{subject} beats the best baseline, {best}: {gap}."
    if upper < 0:
        return f"{subject} loses to the baseline {best}: {gap}."
    return f"{subject} cannot be told from the best baseline, {best}: {gap}."


def _resampled_ndcg(results: dict[str, Result], groups: np.ndarray) -> dict[str, np.ndarray]:
    """Each method's `[resamples]` mean NDCG. All methods get the same groups."""
    totals = np.column_stack([np.bincount(groups, result.ndcg) for result in results.values()])
    sizes = np.bincount(groups)
    count = len(sizes)
    random = np.random.default_rng(0)
    means = []
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        means.append(times_drawn @ totals / (times_drawn @ sizes))
    return dict(zip(results, np.transpose(means), strict=True))


def _interval(resampled: np.ndarray) -> list[float]:
    return np.quantile(resampled, _TAILS).tolist()
