"""A group's fit as text, and as JSON."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from trainer.cli.column_fit.groups import GroupFit
from trainer.cli.column_fit.observed import Observed


def as_text(fit: GroupFit, level: float, quantiles: Sequence[float]) -> str:
    """The summary that `lambert fit` prints.

    Args:
        level: that of the confidence intervals.
        quantiles: the probabilities whose quantiles are estimated.
    """
    from tfp_lambert.estimation.result import NOTABLE_CUT

    if fit.result is None:
        return f"Not fitted. {fit.problem}"
    normal_aic = fit.result.normal.aic
    lines = [
        fit.result.summary(level),
        f"{_rival(fit)} has AIC {normal_aic:.2f} (lower is better).",
    ]
    if fit.symmetry:
        statistic, p_value = fit.symmetry["statistic"], fit.symmetry["p_value"]
        caution = " (not to be trusted, as the fit is poor)" if fit.warning else ""
        # Half of a symmetric family can describe very skewed values.
        is_reshaped = fit.result.link != "identity" or fit.result.cut_share > NOTABLE_CUT
        title = "Symmetry before the bounds and link" if is_reshaped else "Symmetry"
        lines.append(f"{title}: likelihood ratio {statistic:.2f}, p = {p_value:.3g}{caution}")
    if quantiles and fit.result.converged:
        lines += _quantile_table(fit, level, quantiles)
    return "\n".join(lines)


def as_json(
    fit: GroupFit, level: float, quantiles: Sequence[float], is_chosen: bool
) -> dict[str, Any]:
    """The record that `lambert fit --json` prints.

    Args:
        level, quantiles: as for `as_text`.
        is_chosen: whether the kind was `auto`, so that there are other fits to compare with.
    """
    record = {"group": fit.group, "size": len(fit.values), "missing": fit.missing}
    result = fit.result
    if result is None:
        return record | {"converged": False, "problem": fit.problem}
    comparison = result.comparison if is_chosen else {}
    return {
        **record,
        "kind": result.kind,
        "method": result.method,
        "base": result.base,
        "link": result.link,
        "support": dataclasses.asdict(result.support),
        "assumptions": result.assumptions,
        "has_mean": result.has_mean,
        "converged": result.converged,
        "params": result.params,
        "standard_errors": result.standard_errors,
        "covariance": result.covariance,
        "log_likelihood": result.log_likelihood,
        "aic": result.aic,
        "bic": result.bic,
        "level": level,
        "confidence_intervals": result.confidence_intervals(level),
        "p_values": result.p_values if fit.rows.predictors else {},
        "quantiles": [
            _quantile(fit, level, probability) for probability in quantiles if result.converged
        ],
        "normal_aic": result.normal.aic,
        "comparison": [
            {"kind": kind, "base": base, "aic": aic} for (kind, base), aic in comparison.items()
        ],
        "symmetry_test": fit.symmetry,
        "goodness": result.goodness._asdict(),
        "problem": fit.problem,
        "warning": fit.warning,
    }


def _rival(fit: GroupFit) -> str:
    if fit.rows.predictors:
        return "Least squares" if fit.result.normal.is_plain else "A line with normal errors"
    return "A normal distribution" + ("" if fit.result.normal.is_plain else " on that support")


def _quantile(fit: GroupFit, level: float, probability: float) -> dict[str, float]:
    """The estimate beside the data's own, unless not even one value is expected beyond it."""
    observed = math.nan
    if min(probability, 1 - probability) * fit.result.size > 0.999:
        if not fit.rows.predictors:
            observed = fit.observed.quantile(probability)
        elif (errors := fit.result.errors) is not None:
            observed = Observed.of(errors, fit.rows.weights, None).quantile(probability)
    estimate = fit.result.quantile(probability, level)
    return {"p": probability, **estimate._asdict(), "observed": observed}


def _quantile_table(fit: GroupFit, level: float, quantiles: Sequence[float]) -> list[str]:
    from tfp_lambert.estimation.tables import aligned, figure

    def text(value: float, uncertainty: float) -> str:
        is_whole = fit.result.support.is_count and value % 1.0 == 0.0
        return f"{value:.0f}" if is_whole else figure(value, uncertainty)

    title = "Error's quantile" if fit.rows.predictors else "Quantile"
    if fit.rows.predictors and fit.result.link != "identity":
        title += f", as a {fit.result.link}"
    rows = [[title, "estimate", f"{100 * level:g}% from", "to", "observed"]]
    for probability in quantiles:
        _, estimate, lower, upper, observed = _quantile(fit, level, probability).values()
        uncertainty = min(estimate - lower, upper - estimate) or upper - lower
        figures = [text(value, uncertainty) for value in (estimate, lower, upper, observed)]
        rows.append([f"{probability:.12g}", *figures])
    return aligned(rows)
