"""A group's fit as text, and as JSON."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from trainer.cli.column_fit.groups import GroupFit

_MEMBERS = (
    *("kind", "method", "base", "converged", "params", "standard_errors", "covariance"),
    *("log_likelihood", "aic", "bic"),
)


def as_text(fit: GroupFit, level: float, quantiles: Sequence[float]) -> str:
    if fit.result is None:
        return f"Not fitted. {fit.problem}"
    rival = "Least squares" if fit.rows.predictors else "A normal distribution"
    lines = [fit.result.summary(level), f"{rival} has AIC {fit.normal_aic:.2f} (lower is better)."]
    if fit.symmetry:
        test = "Symmetry: likelihood ratio {statistic:.2f}, p = {p_value:.3g}".format(
            **fit.symmetry
        )
        lines.append(test + (" (not to be trusted, as the fit is poor)" if fit.warning else ""))
    if quantiles:
        lines += _quantile_table(fit, level, quantiles)
    return "\n".join(lines)


def as_json(
    fit: GroupFit, level: float, quantiles: Sequence[float], is_chosen: bool
) -> dict[str, Any]:
    """`is_chosen` says that the kind was `auto`."""
    result, record = (
        fit.result,
        {"group": fit.group, "size": len(fit.values), "missing": fit.missing},
    )
    if result is None:
        return record | {"converged": False, "problem": fit.problem}
    comparison = result.comparison if is_chosen else {}
    return {
        **record,
        **{name: getattr(result, name) for name in _MEMBERS},
        "level": level,
        "confidence_intervals": result.confidence_intervals(level),
        "p_values": result.p_values if fit.rows.predictors else {},
        "quantiles": _quantiles(fit, level, quantiles),
        "normal_aic": fit.normal_aic,
        "comparison": [
            {"kind": kind, "base": base, "aic": aic} for (kind, base), aic in comparison.items()
        ],
        "symmetry_test": fit.symmetry,
        "goodness": result.goodness._asdict(),
        "problem": fit.problem,
        "warning": fit.warning,
    }


def _quantiles(fit: GroupFit, level: float, levels: Sequence[float]) -> list[dict[str, float]]:
    """Each beside the data's own, unless not even one value is expected beyond it."""
    data = fit.result.residuals if fit.rows.predictors else fit.values
    return [
        {
            "p": p,
            **fit.result.quantile(p, level)._asdict(),
            "observed": np.quantile(data, p) if min(p, 1 - p) * len(data) > 0.999 else math.nan,
        }
        for p in levels
    ]


def _quantile_table(fit: GroupFit, level: float, levels: Sequence[float]) -> list[str]:
    from tfp_lambert.estimation.tables import aligned, figure

    title = "Error's quantile" if fit.rows.predictors else "Quantile"
    rows = [[title, "estimate", f"{100 * level:g}% from", "to", "observed"]]
    for record in _quantiles(fit, level, levels):
        p, estimate, lower, upper, observed = record.values()
        reach = min(estimate - lower, upper - estimate)
        rows.append([f"{p:.12g}", *(figure(x, reach) for x in (estimate, lower, upper, observed))])
    return aligned(rows)
